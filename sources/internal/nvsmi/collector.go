// Package nvsmi reads a node's GPUs through nvidia-smi. On every visit it reads the gauges as CSV, and tensor activity with dmon.
// Once a minute it reads the much slower XML for identity and health, and also the NVLinks, processes and MIG slices.
//
// nvidia-smi's exit code says little: it is 0 when a GPU is lost, and errors go to standard output. So this package judges the values themselves.
// But a call that fails never counts as evidence of health, whatever it printed.
package nvsmi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
)

const (
	source = "nvidia-smi"

	xmlEvery = time.Minute
	// gpmRetry is how long to wait before running dmon again on GPUs that gave no tensor activity. GPUs before Hopper never give any.
	gpmRetry = 10 * time.Minute

	xmlArgs = "-q -x"
)

// A Collector reads one node.
type Collector struct {
	timeout time.Duration

	hung     bool
	health   []cluster.GPU              // from the last XML
	infoROMs map[string]cluster.Reading // from the last check, by bus address

	healthGap, infoROMGap string // why the last XML, and the last InfoROM check, were incomplete

	xmlAt, gpmAt, infoROMAt time.Time // when each is next due
}

// NewCollector returns a collector that gives each call of nvidia-smi the timeout.
func NewCollector(timeout time.Duration) *Collector { return &Collector{timeout: timeout} }

// Ask adds this visit's commands to s.
func (c *Collector) Ask(s *shell.Script, now time.Time) {
	s.Add("cgroup", "cat /proc/self/cgroup")
	s.Line("resetting() " + linux.ResettingCommand()) // a reset may begin between two calls
	s.Line("smi() { ! resetting && timeout -k 1 " + shell.Seconds(c.timeout) + ` nvidia-smi "$@"; }`)
	if c.hung { // a call that is stuck in the driver cannot be killed, so do not add another
		s.Line("if ps -C nvidia-smi -o stat= | grep -q '^D'; then smi() { return 124; }; fi")
	}
	// Only driver 530 rejects the old name of the reasons field. It exits with code 2.
	s.Add("csv", fmt.Sprintf(`out=$(smi %s); c=$?; if [ $c = 2 ]; then smi %s; else printf '%%s\n' "$out"; exit $c; fi`,
		csvArgs("clocks_throttle_reasons"), csvArgs("clocks_event_reasons")))
	s.Line(fmt.Sprintf("case $rc in 124 | 127 | 137) ;; 0 | %d)", exitInfoROMCorrupt))
	if !now.Before(c.gpmAt) {
		s.Add("dmon", "! resetting && timeout -k 1 "+shell.Seconds(c.timeout+dmonDuration)+" nvidia-smi "+dmonArgs)
	}
	if !now.Before(c.xmlAt) {
		s.Add("xml", "smi "+xmlArgs)
		s.Line("if [ $rc != 124 ]; then")
		s.Add("links", "smi nvlink -s")
		s.Add("link errors", "smi nvlink -e")
		s.Add("processes", listProcesses)
		s.Add("slices", "smi -L")
		if !now.Before(c.infoROMAt) {
			s.Add("inforom", checkInfoROM)
		}
		AskFabricManager(s)
		s.Line("fi")
	}
	s.Line(";; *)")
	s.Add("list", "smi -L") // one lost GPU can fail a whole query; this still shows the others
	s.Line(";; esac")
}

// ReadAllNext makes the next visit read everything again, because a reset changes what the slow calls have reported.
func (c *Collector) ReadAllNext() {
	c.xmlAt, c.gpmAt, c.infoROMAt = time.Time{}, time.Time{}, time.Time{}
}

var driverDown = regexp.MustCompile(`couldn't communicate with the NVIDIA driver|Driver/library version mismatch|Driver Not Loaded`)

// Read turns the results into a report. stamp gives the time and the TTL.
func (c *Collector) Read(results shell.Results, stamp cluster.Origin) cluster.Report {
	origin := func(args string) *cluster.Origin {
		command := strings.TrimSpace("nvidia-smi " + args)
		return &cluster.Origin{Source: source, Via: command, Exact: command, At: stamp.At, TTL: stamp.TTL}
	}
	report := cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: origin("--query-gpu=… --format=csv")}
	report.Origin.Exact = "nvidia-smi " + csvArgs("clocks_throttle_reasons")
	cgroup, csv := results.Get("cgroup"), results.Get("csv")
	report.Job, report.Partial = linux.JobOf(cgroup.Stdout)

	c.hung = csv.TimedOut() || cgroup.Finished() && errors.Is(csv.Err, shell.ErrNoAnswer)
	switch {
	case c.hung:
		report.Hung = true
		report.Problem = "nvidia-smi did not answer in " + textfmt.Duration(c.timeout) + "; look for driver errors in the node's kernel log"
		return report
	case csv.NotFound():
		report.Problem = "nvidia-smi is not installed, or not on the PATH of an SSH command"
		return report
	case !csv.Finished():
		report.Problem = csv.Err.Error()
		return report
	}

	gpus, err := c.listGPUs(csv, results.Get("list"), report.Origin)
	if err != nil {
		report.Problem = err.Error()
		report.DriverDown = driverDown.MatchString(csv.Stdout)
		return report
	}
	report.Gap = failure("--query-gpu", csv)
	if report.Gap == "" {
		listed, wholeXML := len(gpus), false
		if !stamp.At.Before(c.xmlAt) {
			wholeXML = c.readHealth(results, gpus, origin)
			c.readInfoROM(results.Get("inforom"), gpus, origin(""))
		}
		switch {
		case wholeXML:
			gpus = c.addTruncated(gpus)
		case listed < len(c.health) && !slices.ContainsFunc(gpus, isLost): // only the XML can tell a missing GPU from a missing row
			c.xmlAt = stamp.At
			report.Problem = cmp.Or(c.healthGap, fmt.Sprintf("nvidia-smi listed %d of %d GPUs, which the next reading will check", listed, len(c.health)))
			return report
		}
		report.Gap = cmp.Or(c.healthGap, c.infoROMGap)
		if len(gpus) > listed {
			report.Gap = "nvidia-smi --query-gpu: " + cutShort
		}
	}
	c.addHealth(gpus)
	if dmon := results.Get("dmon"); dmon.Finished() {
		found := addActivity(gpus, dmon.Stdout, origin(dmonArgs))
		if !found && !slices.ContainsFunc(gpus, hasFault) {
			c.gpmAt = stamp.At.Add(gpmRetry)
		}
	}
	report.GPUs = gpus
	return report
}

// listGPUs returns all of the node's GPUs, or an error. A truncated reply must not look like a node with missing GPUs.
func (c *Collector) listGPUs(csv, list shell.Result, o *cluster.Origin) ([]cluster.GPU, error) {
	gpus, err := parseCSV(csv.Stdout, o)
	if err != nil {
		return nil, err
	}
	for _, g := range parseList(list.Stdout, o) {
		if !slices.ContainsFunc(gpus, func(row cluster.GPU) bool { return row.Index == g.Index }) {
			gpus = append(gpus, g)
		}
	}
	gpus = addUnreachable(gpus, csv.Stdout+list.Stdout, c.health, o)
	switch {
	case len(gpus) == 0 && strings.Contains(csv.Stdout, "No devices were found"):
		return nil, nil
	case len(gpus) == 0:
		return nil, errors.New("nvidia-smi: " + cmp.Or(shell.Summary(csv.Stdout+csv.Stderr), "it printed nothing"))
	case !succeeded(csv) && !succeeded(list) && !slices.ContainsFunc(gpus, isLost):
		return nil, errors.New(failure("--query-gpu", csv))
	default:
		return gpus, nil
	}
}

func isLost(g cluster.GPU) bool { return g.Readings[cluster.Lost].Set() }

func sameGPU(g *cluster.GPU) func(cluster.GPU) bool {
	return func(other cluster.GPU) bool {
		if g.UUID != "" && other.UUID != "" {
			return g.UUID == other.UUID
		}
		return g.BusID != "" && g.BusID == other.BusID
	}
}

// addTruncated adds the GPUs that this visit's XML lists after the last row of the CSV. If there are any, the CSV was truncated.
func (c *Collector) addTruncated(gpus []cluster.GPU) []cluster.GPU {
	for _, h := range c.health[min(len(gpus), len(c.health)):] {
		if !slices.ContainsFunc(gpus, sameGPU(&h)) {
			gpus = append(gpus, cluster.GPU{Index: h.Index, UUID: h.UUID, BusID: h.BusID})
		}
	}
	return gpus
}

// addHealth adds the values that the CSV lacks, from the last XML.
func (c *Collector) addHealth(gpus []cluster.GPU) {
	for i := range gpus {
		g := &gpus[i]
		at := slices.IndexFunc(c.health, sameGPU(g))
		if at < 0 {
			continue
		}
		h := &c.health[at]
		g.UUID, g.Model, g.BusID = cmp.Or(g.UUID, h.UUID), cmp.Or(g.Model, h.Model), cmp.Or(g.BusID, h.BusID)
		g.Minor, g.Serial, g.Driver = h.Minor, h.Serial, h.Driver
		g.VBIOS, g.Domain, g.Contents = h.VBIOS, h.Domain, h.Contents
		if g.Readings[cluster.Lost].Set() {
			continue
		}
		g.Readings[cluster.InfoROMValid] = c.infoROMs[g.BusID]
		if action := h.Readings[cluster.NeedsReset]; cluster.Recovery(action.Value).OnNode() { // the CSV does not say which action is needed
			g.Readings[cluster.NeedsReset] = action
		}
		for m := range cluster.NumGPUMetrics {
			if m == cluster.MIGEnabled { // h has only a copy from an earlier CSV
				continue
			}
			if !g.Readings[m].Known() || !g.Readings[m].Set() && h.Readings[m].Set() {
				g.Readings[m] = h.Readings[m]
			}
		}
	}
}

func hasFault(g cluster.GPU) bool {
	r := &g.Readings
	return r[cluster.Lost].Set() || r[cluster.NeedsReset].Set() || r[cluster.RemapPending].Set() || r[cluster.RemapFailed].Set() ||
		r[cluster.ECCUncorrected].Set() || r[cluster.RepairPending].Set()
}
