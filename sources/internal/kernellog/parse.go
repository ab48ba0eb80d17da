package kernellog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/cluster"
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
	// This one starts a message of three lines, which has other endings too.
	named   = regexp.MustCompile(`^NVRM: The NVIDIA GPU ` + address)
	process = regexp.MustCompile(`^pid=[^,]*, name=.{0,15}?, `)
	fatal   = regexp.MustCompile(`\bFatal\b`)
)

func busID(address string) string { return cluster.BusID(address + ".0") }

// parse reads the lines of a log from a machine that started at booted.
func parse(log string, booted time.Time) []entry {
	const fallenOff = 79
	var entries []entry
	var lastNamed string
	uuids := map[string]string{}
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		stamp := prefix.FindStringSubmatch(line)
		message := line[len(stamp[0]):]
		var x cluster.Xid
		if m := identity.FindStringSubmatch(message); m != nil {
			uuids[busID(m[1])] = strings.Clone(m[2])
		} else if m := named.FindStringSubmatch(message); m != nil {
			lastNamed = m[1]
		} else if m := gpuXid.FindStringSubmatch(message); m != nil {
			x = newXid(m)
		} else if m := switchXid.FindStringSubmatch(message); m != nil && !strings.HasPrefix(m[3], "Severity") && !strings.HasPrefix(m[3], "Data {") {
			x = newXid(m)
			x.Switch = true
		} else if m := fallen.FindStringSubmatch(message); m != nil {
			x = cluster.Xid{Code: fallenOff, BusID: busID(m[1]), Text: "GPU has fallen off the bus."}
		} else if strings.HasPrefix(message, "NVRM: fallen off the bus") && lastNamed != "" {
			x = cluster.Xid{Code: fallenOff, BusID: busID(lastNamed), Text: "GPU has fallen off the bus."}
		}
		if x.Code != 0 {
			x.UUID, x.At = uuids[x.BusID], timeOf(stamp, booted)
			x.Undated = x.At.IsZero()
			entries = append(entries, entry{x, strings.Clone(line)})
		}
	}
	return entries
}

func newXid(m []string) cluster.Xid {
	const longest = 300
	code, _ := strconv.Atoi(m[2])
	text := strings.ToValidUTF8(strings.Clone(m[3][:min(len(m[3]), longest)]), "?")
	return cluster.Xid{Code: code, BusID: busID(m[1]), Text: text, Fatal: fatal.MatchString(process.ReplaceAllString(text, ""))}
}

// timeOf is zero for a line with no time, or with one in an unknown zone.
func timeOf(stamp []string, booted time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(cmp.Or(stamp[1], stamp[2]+"e-6"), 64); err == nil {
		return booted.Add(time.Duration(seconds * float64(time.Second)))
	}
	at, _ := time.Parse(time.RFC3339, stamp[3])
	return at
}
