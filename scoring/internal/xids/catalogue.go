package xids

import (
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gpuctl/internal/cluster"
)

// xidsTSV follows the actions of NVIDIA's Xid catalog of October 2025. Whose
// fault a code is, is gpuctl's own reading.
//
//go:embed xids.tsv
var xidsTSV string

// An Action is what an Xid calls for. Graver ones are greater.
type Action uint8

// The actions.
const (
	Ignore Action = iota
	Watch
	RestartJob
	ResetGPU // drain, then reset
	Drain    // then reboot or repair
)

// A Meaning is what one Xid says.
type Meaning struct {
	What        string // what the device did: "fell off the bus"
	Application bool   // the job is to blame, as a rule
	Action      Action
}

var catalogue = sync.OnceValue(func() map[int]Meaning {
	meanings := map[int]Meaning{}
	_, rows, _ := strings.Cut(xidsTSV, "\n")
	for row := range strings.Lines(rows) {
		c := strings.Split(strings.TrimSpace(row), "\t")
		code, _ := strconv.Atoi(c[0])
		meanings[code] = Meaning{c[1], c[2] == "application", Action(slices.Index([]string{"ignore", "watch", "restart-job", "reset-gpu", "drain"}, c[3]))}
	}
	return meanings
})

// RecoveryChanged is the Xid by which the driver asks for a recovery action, or withdraws the request.
const RecoveryChanged = 154

var newRecovery = regexp.MustCompile(` to 0x([0-9a-f]+) \(`)

// recovered reports whether the driver has withdrawn its request for a recovery action.
func recovered(x *cluster.Xid) bool {
	if x.Code != RecoveryChanged {
		return false
	}
	m := newRecovery.FindStringSubmatch(x.Text)
	return m != nil && m[1] == "0"
}

func meaningOf(x *cluster.Xid) Meaning {
	if x.Switch {
		if x.Fatal || slices.Contains([]int{12020, 22003, 22011}, x.Code) || x.Code >= 23001 && x.Code <= 23017 {
			return Meaning{What: "had a fatal error", Action: Drain}
		}
		return Meaning{What: "had an error that is not fatal", Action: Watch}
	}
	m, listed := catalogue()[x.Code]
	switch {
	case !listed:
		return Meaning{What: "had an error that gpuctl does not know", Action: Watch}
	case x.Code >= 144 && x.Code <= 150 && x.Fatal:
		m.Action = ResetGPU
	case x.Code != RecoveryChanged:
	case recovered(x):
		m = Meaning{What: "no longer needs recovery"}
	case newRecovery.MatchString(x.Text):
		m = Meaning{What: "asks for a recovery action", Action: ResetGPU}
	}
	return m
}
