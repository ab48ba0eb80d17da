package kernellog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
)

// An entry is an Xid and the line that it came from.
type entry struct {
	cluster.Xid
	line string
}

const address = `([0-9A-Fa-f]+:[0-9A-Fa-f]+:[0-9A-Fa-f]+)(?:\.\d)?`

// Each message is matched from its start, since users choose some of the text of other lines.
var (
	prefix    = regexp.MustCompile(`^(?:\[ *([\d.]+)\]|\d+,\d+,(\d+),[^;]*;|(\d{4}-\S+)|\[\w{3} [^]]*\])? *(?:\[ *[TC]\d+\] *)?(?:\S+ kernel: )?`)
	gpuXid    = regexp.MustCompile(`^NVRM: Xid \((?:PCI:)?` + address + `[^)]*\): (\d{1,6})(?:, *(.*))?$`)
	switchXid = regexp.MustCompile(`^nvidia-nvswitch\d+: SXid \((?:PCI:)?` + address + `\): (\d{1,6}), *(.*)`)
	identity  = regexp.MustCompile(`^NVRM: GPU at (?:PCI:)?` + address + `: (GPU-[0-9a-f-]+)`)
	fallen    = regexp.MustCompile(`^NVRM: GPU (?:at )?` + address + `:? (?:GPU )?has fallen off the bus`)
	// multilineStart matches the first line of a three-line message. That message does not always end with the GPU falling off the bus.
	multilineStart  = regexp.MustCompile(`^NVRM: The NVIDIA GPU ` + address)
	multilineFallen = regexp.MustCompile(`^NVRM: .*fallen off the bus and`)
	process         = regexp.MustCompile(`^pid=[^,]*, name=.{0,15}?, `)
	fatal           = regexp.MustCompile(`\bFatal\b`)
)

func busID(address string) string { return cluster.BusID(address + ".0") }

// parse reads the lines of a log from a machine that started at booted.
func parse(log string, booted time.Time) []entry {
	var entries []entry
	var opening entry // the first line of a message of several
	uuids := map[string]string{}
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		stamp := prefix.FindStringSubmatch(line)
		message := line[len(stamp[0]):]
		at, uptime := timeOf(stamp, booted)
		if m := identity.FindStringSubmatch(message); m != nil {
			uuids[busID(m[1])] = strings.Clone(m[2])
		}
		if m := multilineStart.FindStringSubmatch(message); m != nil {
			opening = entry{fallenOff(m[1]), line}
			opening.At, opening.Uptime = at, uptime
		}
		x, ok := parseError(message)
		x.At, x.Uptime = at, uptime
		e := entry{x, line}
		if !ok && opening.line != "" && multilineFallen.MatchString(message) { // only the first line has a time
			e, ok = opening, true
			opening = entry{}
		}
		if ok {
			e.UUID = uuids[e.BusID]
			e.Undated = e.At.IsZero()
			e.line = strings.Clone(e.line)
			entries = append(entries, e)
		}
	}
	return entries
}

// parseError reads an error that takes one line.
func parseError(message string) (x cluster.Xid, ok bool) {
	if m := gpuXid.FindStringSubmatch(message); m != nil {
		x = newXid(m)
		return x, x.Code != 0
	}
	if m := switchXid.FindStringSubmatch(message); m != nil {
		x = newXid(m)
		x.Switch = true
		return x, x.Code != 0 && !strings.HasPrefix(m[3], "Severity") && !strings.HasPrefix(m[3], "Data {")
	}
	if m := fallen.FindStringSubmatch(message); m != nil {
		return fallenOff(m[1]), true
	}
	return parseMessage(message)
}

func fallenOff(address string) cluster.Xid {
	return cluster.Xid{Code: 79, BusID: busID(address), Text: "GPU has fallen off the bus."}
}

func newXid(m []string) cluster.Xid {
	code, _ := strconv.Atoi(m[2])
	text := clip(m[3])
	return cluster.Xid{Code: code, BusID: busID(m[1]), Text: text, Fatal: fatal.MatchString(process.ReplaceAllString(text, ""))}
}

// clip returns a copy of the start of a line's text.
func clip(text string) string {
	const maxBytes = 300
	return strings.ToValidUTF8(strings.Clone(text[:min(len(text), maxBytes)]), "?")
}

// timeOf returns a zero time for a line with no time, or with one in an unknown zone. uptime is 0 unless the line gives it.
func timeOf(stamp []string, booted time.Time) (at time.Time, uptime time.Duration) {
	if seconds, err := strconv.ParseFloat(cmp.Or(stamp[1], stamp[2]+"e-6"), 64); err == nil {
		uptime = time.Duration(seconds * float64(time.Second))
		return booted.Add(uptime), uptime
	}
	at, _ = time.Parse(time.RFC3339, stamp[3])
	return at, 0
}
