// Package kernellog reads NVIDIA's Xid and SXid errors, and AMD's errors, from a node's
// kernel log, with dmesg or else journalctl. A log that cannot be read is unknown, not clean.
package kernellog

import (
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// filterScript keeps the drivers' lines. If one device floods the log with one error, it keeps one such line a minute,
// so that the flood cannot push out its cause. It fails if the log has no lines at all,
// because that is what journalctl prints without permission.
var filterScript = `awk '
{ key = "" }
/amdgpu |NVRM: GPU / && match($0, /` + anyWording() + `/) {
	key = substr($0, RSTART, RLENGTH)
	if (match($0, /[0-9a-f]+:[0-9a-f]+:[0-9a-f]+\.[0-9]: /)) key = key substr($0, RSTART, RLENGTH)
}
key != "" || /SXid|NVRM: (Xid|GPU at|The NVIDIA GPU)|fallen off the bus/ {
	if (match($0, /S?Xid \([^)]*\): [0-9]+/) && !/\): 154,/) key = substr($0, RSTART, RLENGTH) ($0 ~ /Fatal/)
	if (key != "") {
		t = $0; sub(/^\[ */, "", t); t += 0
		if (!t) key = $0 # printk.time=0
		if (key in last && t - last[key] < 60) next
		last[key] = t
	}
	kept[n++] = $0
}
END { for (i = n > 1000 ? n - 1000 : 0; i < n; i++) print kept[i]; exit !NR }'`

const (
	dmesg      = "dmesg"
	journalctl = "journalctl -k -b -q -n 50000 -o short-monotonic"
)

// A Collector reads one node.
type Collector struct {
	visitedAt time.Time
	dated     map[string]time.Time // the time given to each line on the last visit
}

// NewCollector returns a collector.
func NewCollector() *Collector { return new(Collector) }

// Ask adds this visit's commands to s.
func (c *Collector) Ask(s *shell.Script, _ time.Time) {
	s.Add(dmesg, capture(dmesg)+`printf '%s\n' "$log" | `+filterScript)
	s.Line("if [ $rc != 0 ]; then")
	s.Add("journal", capture(journalctl)+`printf %s "$log" | `+filterScript)
	s.Line("fi")
	s.Add("log uptime", "cat /proc/uptime")
}

// capture puts a command's output in $log, and exits if the command fails. A pipe would hide the failure, and a partial log would look complete.
func capture(command string) string {
	return `log=$(timeout 5 ` + command + `) || exit; `
}

// Read turns the results into a report. stamp gives the time and the TTL.
func (c *Collector) Read(results shell.Results, stamp cluster.Origin) []cluster.Report {
	stamp.Source, stamp.Via = "kernel log", dmesg
	log := results.Get(dmesg)
	if log.Finished() && log.Err != nil {
		stamp.Via, log = journalctl, results.Get("journal")
	}
	report := cluster.Report{Subsystem: cluster.KernelSubsystem, Origin: &stamp}
	seconds, _, whole := strings.Cut(results.Get("log uptime").Stdout, " ")
	uptime, err := strconv.ParseFloat(seconds, 64)
	switch {
	case !log.Finished():
		report.Problem = log.Err.Error()
	case log.Err != nil:
		report.Problem = "the kernel log cannot be read, so Xid errors are unknown; join the group adm or systemd-journal, or set kernel.dmesg_restrict=0"
	case err != nil || !whole:
		report.Problem = "/proc/uptime cannot be read, so the times in the kernel log are unknown"
	default:
		report.Xids = c.date(parse(log.Stdout, stamp.At.Add(-time.Duration(uptime*float64(time.Second)))), &stamp)
	}
	return []cluster.Report{report}
}

// date gives each line the same time on every visit. Over months the kernel's clock drifts from the uptime,
// so the time of a new line is clamped to between the last visit and this one.
func (c *Collector) date(entries []entry, o *cluster.Origin) []cluster.Xid {
	dated, xids := make(map[string]time.Time, len(entries)), make([]cluster.Xid, len(entries))
	for i, e := range entries {
		at, old := c.dated[e.line]
		switch {
		case old:
		case e.At.After(o.At):
			at = o.At
		case e.At.Before(c.visitedAt) && !e.Undated && c.visitedAt.Sub(e.At) < time.Hour:
			at = c.visitedAt
		case e.Undated: // but it is known to be new, unless this is the first visit
			at = o.At
			e.Undated = c.visitedAt.IsZero()
		default:
			at = e.At
		}
		e.At, e.Origin = at, o
		dated[e.line], xids[i] = at, e.Xid
	}
	c.dated, c.visitedAt = dated, o.At
	return xids
}
