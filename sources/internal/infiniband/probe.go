// Package infiniband reads InfiniBand and RoCE ports from a node's
// /sys/class/infiniband, which needs no privilege. The files are described in
// the kernel's Documentation/ABI/stable/sysfs-class-infiniband.
package infiniband

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/shell"
)

const root = "/sys/class/infiniband"

// The data counters count four-byte words, whatever the link's width.
const wordBytes = 4

// files are read under each port. A later one beats an earlier one for the same metric.
var files = []struct {
	path   string
	metric cluster.PortMetric
	scale  float64
}{
	{"state", cluster.PortState, 1},
	{"phys_state", cluster.PhysState, 1},
	{"rate", cluster.RateGbps, 1},
	{"counters/port_xmit_data", cluster.TxBytes, wordBytes},
	{"counters/port_rcv_data", cluster.RxBytes, wordBytes},
	{"counters_ext/port_xmit_data_64", cluster.TxBytes, wordBytes}, // old kernels
	{"counters_ext/port_rcv_data_64", cluster.RxBytes, wordBytes},
	{"counters/link_downed", cluster.LinkDowned, 1},
	{"counters/link_error_recovery", cluster.LinkRecoveries, 1},
	{"counters/symbol_error", cluster.SymbolErrors, 1},
	{"counters/port_rcv_errors", cluster.ReceiveErrors, 1},
	{"counters/port_xmit_discards", cluster.TransmitDiscards, 1},
	{"counters/local_link_integrity_errors", cluster.IntegrityErrors, 1},
	{"counters/excessive_buffer_overrun_errors", cluster.BufferOverruns, 1},
}

// A Probe reads one node.
type Probe struct {
	// refused holds the files that gave EINVAL. Each read of one can write an
	// error to the node's kernel log, so none is read twice.
	refused map[string]bool
}

// NewProbe returns a probe.
func NewProbe() *Probe { return &Probe{refused: map[string]bool{}} }

// Ask adds this visit's commands to s.
func (p *Probe) Ask(s *shell.Script, _ time.Time) {
	grep := []string{"timeout -k 1 5 grep -H ''"}
	for _, path := range slices.Sorted(maps.Keys(p.refused)) {
		grep = append(grep, shell.Quote("--exclude="+path))
	}
	grep = append(grep, "--", "*/board_id", "*/ports/*/link_layer")
	for _, f := range files {
		grep = append(grep, "*/ports/*/"+f.path)
	}
	s.Add("ports", "cd "+root+" 2>/dev/null || exit 0; ls -d */device/physfn; "+strings.Join(grep, " "))
}

var invalidRead = regexp.MustCompile(`(?m)^grep: (\S+): Invalid argument`)

// Read turns the results into a report. stamp gives the time and the TTL.
func (p *Probe) Read(results shell.Results, stamp cluster.Origin) cluster.Report {
	stamp.Source, stamp.Via = "sysfs", root+"/*/ports/*"
	report := cluster.Report{Subsystem: cluster.FabricSubsystem, Origin: &stamp}
	switch r := results.Get("ports"); { // grep fails for any file that is missing, which is normal
	case !r.Finished():
		report.Problem = r.Err.Error()
	case r.TimedOut(), r.NotFound():
		report.Problem = fmt.Sprintf("cannot read %s: %v", root, r.Err)
	default:
		for _, m := range invalidRead.FindAllStringSubmatch(r.Stderr, -1) {
			if strings.Contains(m[1], "/counters") { // a rate is invalid only while the link is down
				p.refused[m[1]] = true
			}
		}
		report.Ports = Parse(r.Stdout, report.Origin)
	}
	return report
}

// Parse reads lines of PATH:VALUE. A value that is not a number, such as
// "N/A (no PMA)", costs only itself. Virtual functions are left out: they come
// and go with virtual machines, and repeat their adapter's link.
func Parse(out string, o *cluster.Origin) []cluster.Port {
	values := map[string]string{}
	var states []string
	for line := range strings.Lines(out) {
		path, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), root+"/"), ":")
		if values[path] = value; strings.HasSuffix(path, "/state") {
			states = append(states, path)
		}
	}

	var ports []cluster.Port
	for _, state := range states {
		dir := strings.TrimSuffix(state, "state")
		device, numberText, _ := strings.Cut(strings.TrimSuffix(dir, "/"), "/ports/")
		number, err := strconv.Atoi(numberText)
		if _, virtual := values[device+"/device/physfn"]; err != nil || virtual {
			continue
		}
		port := cluster.Port{
			Device: strings.Clone(device), Number: number,
			LinkLayer: strings.Clone(values[dir+"link_layer"]), Adapter: strings.Clone(values[device+"/board_id"]),
		}
		for _, f := range files {
			// "4: ACTIVE", "2.5 Gb/sec (1X)" or a bare count
			text := values[dir+f.path]
			v, err := strconv.ParseFloat(text[:len(text)-len(strings.TrimLeft(text, "0123456789."))], 64)
			if stuck := f.scale == wordBytes && v == math.MaxUint32; err == nil && !stuck {
				port.Readings[f.metric] = o.Read(v * f.scale)
			}
		}
		ports = append(ports, port)
	}
	return ports
}
