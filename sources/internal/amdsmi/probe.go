// Package amdsmi reads AMD GPUs through amd-smi's JSON.
package amdsmi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/linux"
	"gpuctl/sources/internal/shell"
)

const identifyEvery = 10 * time.Minute

// A Probe reads one node.
type Probe struct {
	timeout    time.Duration
	identities map[int][]object // by index: the GPU's part of "list" and of "static"
	identifyAt time.Time
}

// NewProbe returns a probe that gives each call of amd-smi the timeout.
func NewProbe(timeout time.Duration) *Probe { return &Probe{timeout: timeout} }

// Ask adds this visit's commands to s.
func (p *Probe) Ask(s *shell.Script, now time.Time) {
	smi := "timeout -k 1 " + shell.Seconds(p.timeout) + " amd-smi "
	s.Add("amd cgroup", "cat /proc/self/cgroup")
	s.Add("amd metric", smi+"metric --json")
	if !now.Before(p.identifyAt) {
		s.Line("if [ $rc = 0 ]; then")
		s.Add("amd list", smi+"list --json")
		s.Add("amd static", smi+"static --json")
		s.Line("fi")
	}
}

// Ran reports whether the results hold this probe's.
func (p *Probe) Ran(results shell.Results) bool { return results.Get("amd cgroup").Finished() }

// Read turns the results into a report. stamp gives the time and the TTL.
func (p *Probe) Read(results shell.Results, stamp cluster.Origin) cluster.Report {
	stamp.Source, stamp.Via = "amd-smi", "amd-smi metric --json"
	stamp.Exact = stamp.Via
	report := cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: &stamp}
	report.Job, report.Partial = linux.JobOf(results.Get("amd cgroup").Stdout)
	r := results.Get("amd metric")
	metrics, err := parse(r.Stdout)
	switch {
	case r.TimedOut():
		report.Hung, report.Problem = true, "amd-smi did not answer in "+cluster.Brief(p.timeout)+"; look for driver errors in the node's kernel log"
	case r.Err != nil || err != nil:
		report.Problem = fmt.Sprint("amd-smi: ", cmp.Or(r.Err, err))
	default:
		p.identify(results, len(metrics), stamp.At)
		for _, m := range metrics {
			report.GPUs = append(report.GPUs, p.gpuOf(m, &stamp))
		}
	}
	return report
}

func (p *Probe) identify(results shell.Results, count int, now time.Time) {
	if results.Get("amd static").Finished() {
		p.identities, p.identifyAt = map[int][]object{}, now.Add(identifyEvery)
		for _, name := range []string{"amd list", "amd static"} {
			gpus, _ := parse(results.Get(name).Stdout) // without it the GPUs have only their indices
			for _, g := range gpus {
				p.identities[g.index()] = append(p.identities[g.index()], g)
			}
		}
	} else if len(p.identities) != count { // the indices have shifted
		p.identities, p.identifyAt = nil, now
	}
}

// An object is one GPU's part of a reply. Any value, or whole section, may be the text "N/A".
type object map[string]any

// parse reads an array, or from amd-smi 26 an object that holds one. Warnings may come first.
func parse(out string) ([]object, error) {
	start := strings.Index("\n"+out, "\n[")
	if wrapped := strings.Index(out, `"gpu_data"`); wrapped >= 0 {
		start = wrapped + strings.Index(out[wrapped:], "[")
	}
	var gpus []object
	if start < 0 || json.NewDecoder(strings.NewReader(out[start:])).Decode(&gpus) != nil {
		return nil, errors.New("its reply is not the JSON expected: " + shell.Summary(out))
	}
	return gpus, nil
}

// at follows a dotted path. From ROCm 6.1 a number is wrapped with its unit.
func (o object) at(path string) any {
	var v any = map[string]any(o)
	for key := range strings.SplitSeq(path, ".") {
		section, _ := v.(map[string]any)
		v = section[key]
	}
	if wrapped, ok := v.(map[string]any); ok {
		return wrapped["value"]
	}
	return v
}

func (o object) index() int {
	i, _ := o["gpu"].(float64)
	return int(i)
}

const mebibyte = 1 << 20

// gauges list each reading's paths. A later one beats an earlier.
var gauges = []struct {
	path   string
	metric cluster.GPUMetric
	scale  float64
}{
	{"usage.gfx_activity", cluster.UtilPercent, 1},
	{"power.socket_power", cluster.PowerWatts, 1},
	{"limit.socket_power", cluster.PowerLimitWatts, 1},
	{"limit.ppt0.socket_power_limit", cluster.PowerLimitWatts, 1},
	{"temperature.edge", cluster.TempCelsius, 1},
	{"temperature.hotspot", cluster.TempCelsius, 1},
	{"temperature.mem", cluster.MemoryTempCelsius, 1},
	{"clock.gfx_0.clk", cluster.ClockMHz, 1},
	{"clock.gfx_0.max_clk", cluster.MaxClockMHz, 1},
	{"mem_usage.used_vram", cluster.MemoryUsedBytes, mebibyte},
	{"mem_usage.total_vram", cluster.MemoryTotalBytes, mebibyte},
	{"ecc.total_correctable_count", cluster.ECCCorrected, 1},
	{"ecc.total_uncorrectable_count", cluster.ECCUncorrected, 1},
	{"pcie.width", cluster.PCIeWidth, 1},
	{"pcie.replay_count", cluster.PCIeReplays, 1},
}

func (p *Probe) gpuOf(metrics object, o *cluster.Origin) cluster.GPU {
	g := cluster.GPU{Index: metrics.index()}
	g.Readings[cluster.Lost] = o.Flag(false)
	for _, part := range append([]object{metrics}, p.identities[g.Index]...) {
		for _, gauge := range gauges {
			if v, ok := part.at(gauge.path).(float64); ok {
				g.Readings[gauge.metric] = o.Read(v * gauge.scale)
			}
		}
		for path, into := range map[string]*string{
			"uuid": &g.UUID, "bdf": &g.BusID, "asic.market_name": &g.Model, "asic.asic_serial": &g.Serial, "driver.version": &g.Driver,
			"vbios.version": &g.VBIOS, "ifwi.version": &g.VBIOS, // its newer name
		} {
			if text, ok := part.at(path).(string); ok && text != "N/A" {
				*into = text
			}
		}
	}
	g.BusID = cluster.BusID(g.BusID)
	return g
}
