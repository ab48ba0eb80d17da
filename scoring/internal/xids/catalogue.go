package xids

import (
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gpuctl/cluster"
)

// xidsTSV follows the actions of NVIDIA's Xid catalog of October 2025.
// gpuctl chooses the action for the codes that only the driver's nverror.h names (595.45), and for those that have no action in the catalog.
// Whether a code is the application's fault is also gpuctl's own interpretation.
//
//go:embed xids.tsv
var xidsTSV string

// An Action is the response that an Xid calls for. A greater value is more severe.
type Action uint8

// These are the values of [Action].
const (
	Ignore Action = iota
	Watch
	RestartJob
	ResetGPU // drain the node, then reset the GPU
	Drain    // drain the node, then reboot or repair it
)

// A Meaning describes one Xid.
type Meaning struct {
	What        string // what the device did: "fell off the bus"
	Application bool   // the job is usually the cause
	Action      Action
	Investigate bool             // the action is Watch only because the right one is not known
	Recovery    cluster.Recovery // what an Xid 154 asks for
}

var catalogue = sync.OnceValue(func() map[int]Meaning {
	actions := map[string]Action{"ignore": Ignore, "watch": Watch, "investigate": Watch, "restart-job": RestartJob, "reset-gpu": ResetGPU, "drain": Drain}
	meanings := map[int]Meaning{}
	_, rows, _ := strings.Cut(xidsTSV, "\n")
	for row := range strings.Lines(rows) {
		c := strings.Split(strings.TrimSpace(row), "\t")
		code, _ := strconv.Atoi(c[0])
		meanings[code] = Meaning{What: c[1], Application: c[2] == "application", Action: actions[c[3]], Investigate: c[3] == "investigate"}
	}
	return meanings
})

// messages describes the driver errors that have no code. gpuctl chooses their actions.
var messages = map[cluster.DriverMessage]Meaning{
	cluster.AMDUncorrectable: {What: "had an uncorrectable hardware error", Action: Drain},
	cluster.AMDPoison:        {What: "gave corrupt data to one process", Action: RestartJob},
	cluster.AMDDeferred:      {What: "found corrupt data that no process has used", Action: Watch},
	cluster.AMDBadPageLimit:  {What: "has too many bad memory pages", Action: Drain},
	cluster.AMDPageFault:     {What: "ran a program that used an invalid address", Application: true, Action: RestartJob},
	cluster.AMDRingTimeout:   {What: "stopped making progress", Action: RestartJob},
	cluster.AMDReset:         {What: "was reset by its driver", Action: Watch, Investigate: true},
	cluster.AMDResetFailed:   {What: "failed to reset", Action: Drain},
	cluster.AMDLost:          {What: "fell off the bus", Action: Drain},
	cluster.AMDPCIError:      {What: "had a fatal PCIe error", Action: Drain},
	cluster.AMDOverheated:    {What: "reached its critical temperature", Action: Drain},
	cluster.AMDInitFailed:    {What: "failed to initialise", Action: Watch, Investigate: true},
	cluster.NVIDIAInitFailed: {What: "failed to initialise", Action: Watch, Investigate: true},
	cluster.NVIDIANoPower:    {What: "lacks auxiliary power", Action: Drain},
}

// RecoveryChanged is the Xid by which the driver asks for a recovery action, or withdraws the request.
const RecoveryChanged = 154

var newRecovery = regexp.MustCompile(` to 0x([0-9A-Fa-f]{1,8}) \(`)

// recoveryOf returns the action that an Xid 154 asks for. Only the text in the kernel log contains it.
func recoveryOf(x *cluster.Xid) (r cluster.Recovery, ok bool) {
	if x.Code != RecoveryChanged || x.Switch {
		return 0, false
	}
	m := newRecovery.FindStringSubmatch(x.Text)
	if m == nil {
		return 0, false
	}
	number, _ := strconv.ParseUint(m[1], 16, 32) // the pattern matches only valid numbers
	return cluster.Recovery(number), true
}

// recovered reports whether the driver has withdrawn its request for a recovery action.
func recovered(x *cluster.Xid) bool {
	r, ok := recoveryOf(x)
	return ok && r == cluster.RecoveryNone
}

// ofNVLink5 reports whether x is one of Blackwell's NVLink errors, whose remedy is the recovery action that follows.
func ofNVLink5(x *cluster.Xid) bool { return !x.Switch && x.Code >= 144 && x.Code <= 150 }

func meaningOf(x *cluster.Xid) Meaning {
	if x.Switch {
		if x.Fatal || slices.Contains([]int{12020, 22003, 22011}, x.Code) || x.Code >= 23001 && x.Code <= 23017 {
			return Meaning{What: "had a fatal error", Action: Drain}
		}
		return Meaning{What: "had a non-fatal error", Action: Watch}
	}
	if r, ok := recoveryOf(x); ok {
		return meaningOfRecovery(r)
	}
	m, listed := catalogue()[x.Code]
	if x.Message != "" {
		m, listed = messages[x.Message]
	}
	switch {
	case !listed:
		return Meaning{What: "had an error that gpuctl does not know", Action: Watch, Investigate: true}
	case ofNVLink5(x) && x.Fatal:
		m.Action = ResetGPU
	}
	return m
}

func meaningOfRecovery(r cluster.Recovery) Meaning {
	switch r {
	case cluster.RecoveryNone:
		return Meaning{What: "no longer needs recovery"}
	case cluster.RecoveryIMEXDomain:
		return Meaning{What: "asks for its IMEX domain to be recovered", Action: Watch, Recovery: r}
	default:
		return Meaning{What: "asks for a recovery action: " + r.String(), Action: ResetGPU, Recovery: r}
	}
}
