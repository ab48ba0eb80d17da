package findings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A gpuRule finds fault with any GPU whose metric is above zero.
type gpuRule struct {
	name     string
	metric   cluster.GPUMetric
	effect   effect
	problem  string // a noun phrase
	evidence string // what the reading says; %v is its value
	advice   string
}

// gpuRules are in order of gravity. One cause sets off several (a memory error
// brings a pending remap and a request for a reset), so a GPU gets only the first.
var gpuRules = []gpuRule{
	{
		GPULost, cluster.Lost, stalls, "lost", "the driver cannot reach it",
		"Drain the node and reboot it. If the GPU does not come back, have it reseated or replaced.",
	},
	{
		RemapFailed, cluster.RemapFailed, endangers, "row remap failed", "a bad memory row could not be replaced",
		"Drain the node and have the GPU replaced: a reset will not mend it.",
	},
	{
		ECC, cluster.ECCUncorrected, endangers, "uncorrectable ECC error", "uncorrectable memory errors since the driver loaded: %v",
		"Drain the node and reset the GPU. Results since the job's last checkpoint may be wrong.",
	},
	{
		RemapPending, cluster.RemapPending, spares, "row remap pending", "a bad memory row will be replaced at the next reset",
		"Drain the node when it suits, and reset the GPU. Running work can safely finish.",
	},
	{
		GPUReset, cluster.NeedsReset, endangers, "reset required", "the driver asks for a recovery action",
		"Drain the node, then reset the GPU or reboot.",
	},
}

func (a *assessor) judgeGPUs(n *fleet.Node) {
	for _, rule := range gpuRules {
		var gpus []*fleet.GPU
		var evidence []Evidence
		for _, g := range n.Devices {
			if r := g.Readings[rule.metric]; r.Set() && g.Problem == "" {
				gpus = append(gpus, g)
				evidence = append(evidence, Evidence{describe(g) + ": " + strings.Replace(rule.evidence, "%v", fmt.Sprint(r.Value), 1), r.Origin})
			}
		}
		if gpus != nil {
			a.reportGPUs(gpus, rule.problem, &Finding{Rule: rule.name, Verdict: fleet.Drain, effect: rule.effect, Evidence: evidence, Advice: rule.advice})
		}
	}
	a.judgeCount(n)
	a.judgeSlowdown(n)
	a.judgeHangs(n)
}

// reportGPUs reports one problem of some GPUs of one node.
func (a *assessor) reportGPUs(gpus []*fleet.GPU, problem string, f *Finding) {
	f.Node, f.Summary = gpus[0].Node, labels(gpus)+": "+problem
	unattributed := false
	for _, g := range gpus {
		g.Health, g.Problem = f.Verdict, problem
		unattributed = unattributed || len(g.Jobs) == 0 && (g.Allocated || !f.Node.NumberedAlike)
	}
	f.Jobs = gpuJobs(f.Node, func(j *fleet.Job) bool {
		holds := func(g *fleet.GPU) bool { return slices.Contains(g.Jobs, j) }
		// A job whose GPUs on this node are not known may be the one that holds it.
		return slices.ContainsFunc(gpus, holds) || unattributed && !slices.ContainsFunc(f.Node.Devices, holds)
	})
	a.report(f)
}

func labels(gpus []*fleet.GPU) string {
	switch {
	case len(gpus) == 1:
		return gpus[0].Label()
	case len(gpus) == len(gpus[0].Node.Devices):
		return fmt.Sprintf("all %d GPUs", len(gpus))
	}
	indices := make([]string, len(gpus))
	for i, g := range gpus {
		indices[i] = strings.TrimPrefix(g.Label(), "GPU ")
	}
	return "GPUs " + strings.Join(indices, ",")
}

func describe(g *fleet.GPU) string {
	if g.BusID == "" || g.Index < 0 {
		return g.Label()
	}
	return g.Label() + " at " + g.BusID
}

// judgeCount compares with the scheduler's count, since the driver's own drops with the GPU.
func (a *assessor) judgeCount(n *fleet.Node) {
	l := n.Listing(cluster.GPUSubsystem, a.Now)
	expected := max(n.GPUsTotal, len(n.GPUs))
	switch {
	case l == nil || l.Count >= expected:
		return
	case l.Partial: // a job's cgroup hides the others
		return
	case n.Sliced() && l.Count >= len(n.GPUs): // the scheduler counts slices
		return
	case len(n.GPUs) == 0: // none ever seen: more likely a login that may not use them
		return
	case slices.ContainsFunc(n.Devices, func(g *fleet.GPU) bool { return g.Readings[cluster.Lost].Set() }):
		return
	}
	f := &Finding{
		Rule: GPUMissing, Verdict: fleet.Drain, effect: stalls, Advice: gpuRules[0].advice,
		Evidence: []Evidence{{fmt.Sprintf("%s lists %d of the %d GPUs that the node should have", l.Source, l.Count, expected), l.Origin}},
	}
	var gone []*fleet.GPU
	for _, g := range n.Devices {
		if g.Vanished() {
			gone = append(gone, g)
			f.Evidence = append(f.Evidence, Evidence{describe(g) + " (" + g.UUID + ") was listed earlier", l.Origin})
		}
	}
	if gone != nil {
		a.reportGPUs(gone, "missing", f)
		return
	}
	f.Node, f.Jobs, f.effect = n, gpuJobs(n, nil), endangers
	f.Summary = fmt.Sprintf("%d of %d GPUs missing", expected-l.Count, expected)
	a.report(f)
}

// judgeSlowdown leaves the software power cap alone: a fully loaded GPU sits at it.
func (a *assessor) judgeSlowdown(n *fleet.Node) {
	var gpus []*fleet.GPU
	var reasons cluster.Reasons
	var evidence []Evidence
	verdict := fleet.Watch
	for _, g := range n.Devices {
		if g.Reasons()&cluster.ReasonsHardware == 0 || g.Problem != "" {
			continue
		}
		origin := g.Readings[cluster.ClockReasons].Origin
		// Measured between readings, so that one old reading never grows into a drain.
		lasted := origin.At.Sub(a.since(condition{Slowdown, n.Name, g.Index}, origin.At))
		if lasted >= a.settings.SlowdownDrainAfter {
			verdict = fleet.Drain
		}
		gpus, reasons = append(gpus, g), reasons|g.Reasons()&cluster.ReasonsHardware
		evidence = append(evidence, Evidence{fmt.Sprintf("%s: %s for %s, at %s of %s MHz and %s °C",
			describe(g), g.Reasons(), cluster.Brief(lasted),
			value(g, cluster.ClockMHz), value(g, cluster.MaxClockMHz), value(g, cluster.TempCelsius)), origin})
	}
	if gpus != nil {
		a.reportGPUs(gpus, reasons.String(), &Finding{
			Rule: Slowdown, Verdict: verdict, effect: slows, Evidence: evidence,
			Advice: "Check the node's cooling and power supplies. Drain it if this lasts " + cluster.Brief(a.settings.SlowdownDrainAfter) + ".",
		})
	}
}

func value(g *fleet.GPU, m cluster.GPUMetric) string {
	if !g.Readings[m].Known() {
		return "–"
	}
	return strconv.FormatFloat(g.Readings[m].Value, 'f', 0, 64)
}

// judgeHangs is about the driver. A node that cannot be reached is unknown, not faulty.
func (a *assessor) judgeHangs(n *fleet.Node) {
	const drainAfter = 3
	for _, l := range n.Listings {
		if l.Hangs == 0 || n.Health == fleet.Drain {
			continue
		}
		f := &Finding{
			Rule: DriverHung, Verdict: fleet.Watch, Node: n, Jobs: gpuJobs(n, nil), effect: endangers,
			Summary:  l.Source + " hangs",
			Evidence: []Evidence{{"the node answers, but " + l.Source + " has timed out " + cluster.Count(l.Hangs, "time") + " in a row", l.Tried}},
			Advice:   "Look for Xid errors in the node's kernel log. If it keeps hanging, drain the node and reboot it.",
		}
		if l.Hangs >= drainAfter {
			f.Verdict = fleet.Drain
		}
		a.report(f)
	}
}
