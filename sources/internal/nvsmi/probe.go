// Package nvsmi reads NVML's view of a node's GPUs through nvidia-smi: CSV for
// the gauges on every visit, the far heavier XML for identity and health once a
// minute, and dmon for tensor activity.
//
// Its exit code says little. It is 0 with a GPU lost, and errors go to standard
// output, so the values are what is judged.
package nvsmi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/shell"
)

const (
	source = "nvidia-smi"

	xmlEvery = time.Minute
	// gpmRetry is how long to leave dmon alone on GPUs that gave no tensor activity, as those before Hopper do.
	gpmRetry = 10 * time.Minute

	xmlArgs  = "-q -x"
	dmonArgs = "dmon -c 2 -s u --gpm-metrics 2,3,5"
)

// A Probe reads one node.
type Probe struct {
	timeout time.Duration

	hung         bool
	health       []cluster.GPU // from the last XML
	xmlAt, gpmAt time.Time     // when each is next due
}

// NewProbe returns a probe that gives each call of nvidia-smi the timeout.
func NewProbe(timeout time.Duration) *Probe { return &Probe{timeout: timeout} }

// Ask adds this visit's commands to s.
func (p *Probe) Ask(s *shell.Script, now time.Time) {
	s.Add("cgroup", "cat /proc/self/cgroup")
	s.Line("smi() { timeout -k 1 " + shell.Seconds(p.timeout) + ` nvidia-smi "$@"; }`)
	if p.hung { // a call that is stuck in the driver cannot be killed, so do not add another
		s.Line("if ps -C nvidia-smi -o stat= | grep -q '^D'; then smi() { return 124; }; fi")
	}
	// Driver 530 alone refuses the old name of the reasons field, with exit code 2.
	s.Add("csv", fmt.Sprintf(`out=$(smi %s); c=$?; if [ $c = 2 ]; then smi %s; else printf '%%s\n' "$out"; exit $c; fi`,
		csvArgs("clocks_throttle_reasons"), csvArgs("clocks_event_reasons")))
	s.Line("case $rc in 124 | 127 | 137) ;; 0)")
	if !now.Before(p.gpmAt) {
		s.Add("dmon", "smi "+dmonArgs)
	}
	if !now.Before(p.xmlAt) {
		s.Add("xml", "smi "+xmlArgs)
	}
	s.Line(";; *)")
	s.Add("list", "smi -L") // one lost GPU can fail a whole query; this still shows the others
	s.Line(";; esac")
}

var jobCgroup = regexp.MustCompile(`/job_(\d+)|slurmstepd`)

// Read turns the results into a report. stamp gives the time and the TTL.
func (p *Probe) Read(results shell.Results, stamp cluster.Origin) cluster.Report {
	origin := func(args string) *cluster.Origin {
		return &cluster.Origin{Source: source, Via: "nvidia-smi " + args, At: stamp.At, TTL: stamp.TTL}
	}
	report := cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: origin("--query-gpu=… --format=csv")}
	cgroup, csv := results.Get("cgroup"), results.Get("csv")
	if job := jobCgroup.FindStringSubmatch(cgroup.Stdout); job != nil {
		report.Partial, report.Job = true, job[1]
	}

	p.hung = csv.TimedOut() || cgroup.Finished() && errors.Is(csv.Err, shell.ErrNoAnswer)
	switch {
	case p.hung:
		report.Hung = true
		report.Problem = "nvidia-smi did not answer in " + cluster.Brief(p.timeout) + "; look for driver errors in the node's kernel log"
		return report
	case csv.NotFound():
		report.Problem = "nvidia-smi is not installed, or not on the PATH of an SSH command"
		return report
	case !csv.Finished():
		report.Problem = csv.Err.Error()
		return report
	}

	gpus, err := parseCSV(csv.Stdout, report.Origin)
	if len(gpus) == 0 {
		gpus = parseList(results.Get("list").Stdout, report.Origin)
	}
	gpus = addUnreachable(gpus, csv.Stdout+results.Get("list").Stdout, p.health, report.Origin)
	switch {
	case err != nil: // a row that cannot be read must not pass for a missing GPU
		report.Problem = err.Error()
		return report
	case len(gpus) == 0 && !strings.Contains(csv.Stdout, "No devices were found"):
		report.Problem = "nvidia-smi: " + cmp.Or(shell.Summary(csv.Stdout+csv.Stderr), "it printed nothing")
		return report
	}

	p.readHealth(results.Get("xml"), origin(xmlArgs))
	p.addHealth(gpus)
	if dmon := results.Get("dmon"); dmon.Finished() {
		found := addActivity(gpus, dmon.Stdout, origin(dmonArgs))
		if !found && !slices.ContainsFunc(gpus, ailing) {
			p.gpmAt = stamp.At.Add(gpmRetry)
		}
	}
	report.GPUs = gpus
	return report
}

func (p *Probe) readHealth(xml shell.Result, origin *cluster.Origin) {
	if !xml.Finished() {
		return
	}
	origin.TTL += xmlEvery
	p.xmlAt = origin.At.Add(xmlEvery)
	if health, err := parseXML(xml.Stdout, origin); err == nil { // otherwise the last stays, and ages
		p.health = health
	}
	if slices.ContainsFunc(p.health, ailing) {
		p.xmlAt = origin.At // a fault is confirmed, or cleared, on every visit
	}
}

// addHealth fills in what the gauges lack from the last XML.
func (p *Probe) addHealth(gpus []cluster.GPU) {
	for i := range gpus {
		g := &gpus[i]
		at := slices.IndexFunc(p.health, func(h cluster.GPU) bool {
			if g.UUID != "" && h.UUID != "" {
				return g.UUID == h.UUID
			}
			return g.BusID != "" && g.BusID == h.BusID
		})
		if at < 0 {
			continue
		}
		h := &p.health[at]
		g.UUID, g.Model, g.BusID = cmp.Or(g.UUID, h.UUID), cmp.Or(g.Model, h.Model), cmp.Or(g.BusID, h.BusID)
		g.Minor, g.Serial, g.Driver = h.Minor, h.Serial, h.Driver
		if g.Readings[cluster.Lost].Set() {
			continue
		}
		for _, m := range healthMetrics {
			if !g.Readings[m].Known() || !g.Readings[m].Set() && h.Readings[m].Set() {
				g.Readings[m] = h.Readings[m]
			}
		}
	}
}

// healthMetrics are those that the XML is read for.
var healthMetrics = []cluster.GPUMetric{
	cluster.ECCCorrected, cluster.ECCUncorrected, cluster.RemappedRows, cluster.RemapPending, cluster.RemapFailed,
	cluster.PCIeWidth, cluster.PCIeReplays, cluster.NeedsReset, cluster.Lost,
}

func ailing(g cluster.GPU) bool {
	r := &g.Readings
	return r[cluster.Lost].Set() || r[cluster.NeedsReset].Set() || r[cluster.RemapPending].Set() || r[cluster.RemapFailed].Set() ||
		r[cluster.ECCUncorrected].Set()
}
