package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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
		SRAMWornOut, cluster.SRAMWornOut, endangers, "SRAM errors over the limit", "its uncorrectable SRAM errors have passed NVIDIA's limit for a return",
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
		if !slices.ContainsFunc(n.Devices, func(g *fleet.GPU) bool { return g.Readings.Of(rule.metric).Set() }) {
			continue
		}
		a.judgeEach(n, &Finding{Rule: rule.name, effect: rule.effect, Advice: rule.advice}, func(g *fleet.GPU) (s symptom) {
			if r := g.Readings.Of(rule.metric); r.Set() {
				s = symptom{fleet.Drain, rule.problem, strings.Replace(rule.evidence, "%v", fmt.Sprint(r.Value), 1), r.Origin}
			}
			return s
		})
	}
	a.judgeCount(n)
	a.judgeXids(n)
	a.judgeDriver(n)
	if a.already(brokenGPU) == nil { // a broken GPU takes its siblings' links with it
		a.judgeNVLinks(n)
	}
	a.judgeClocks(n)
	a.judgePCIe(n)
	a.judgeCorrected(n)
}

// brokenGPU is true of a finding that explains any other trouble of its node's GPUs.
func brokenGPU(f *Finding) bool {
	return f.part == gpuPart && f.Verdict == fleet.Drain && f.effect > spares
}

// A symptom is what a rule sees in one GPU. The zero symptom is none.
type symptom struct {
	verdict  fleet.Health
	problem  string // a few words
	evidence string
	origin   *cluster.Origin
}

// judgeEach reports f if any GPU that has no finding yet shows its symptom, and says whether it did.
func (a *assessor) judgeEach(n *fleet.Node, f *Finding, look func(*fleet.GPU) symptom) bool {
	var gpus []*fleet.GPU
	var problem string
	for _, g := range n.Devices {
		if g.Problem() != "" && a.already(func(other *Finding) bool { return slices.Contains(other.gpus, g) && other.explains(f) }) != nil {
			continue
		}
		if s := look(g); s.verdict > fleet.OK {
			if s.verdict > f.Verdict {
				f.Verdict, problem = s.verdict, s.problem
			}
			gpus, f.Evidence = append(gpus, g), append(f.Evidence, Evidence{describe(g) + ": " + s.evidence, s.origin})
		}
	}
	if gpus != nil {
		a.reportGPUs(gpus, problem, new(*f))
	}
	return gpus != nil
}

// explains reports whether f may be the cause of another finding on the same GPU. What spares running work does not slow it.
func (f *Finding) explains(other *Finding) bool { return f.effect != spares || other.effect != slows }

// reportGPUs reports one problem of some GPUs of one node.
func (a *assessor) reportGPUs(gpus []*fleet.GPU, problem string, f *Finding) {
	f.Node, f.Summary, f.part = gpus[0].Node, cmp.Or(f.Summary, fleet.Labels(gpus)+": "+problem), gpuPart
	for _, g := range gpus {
		if f.Verdict >= g.Health {
			g.Health = f.Verdict
			g.SetProblem(problem)
		}
	}
	f.gpus, f.Jobs = gpus, holders(f.Node, gpus)
	a.report(f)
}

// holders returns the jobs that hold any of the GPUs, or may.
func holders(n *fleet.Node, gpus []*fleet.GPU) []*fleet.Job {
	unattributed := len(gpus) == 0
	for _, g := range gpus {
		unattributed = unattributed || len(g.Jobs) == 0 && (g.Allocated || n.Numbering == fleet.Unmatched)
	}
	return gpuJobs(n, func(j *fleet.Job) bool {
		holds := func(g *fleet.GPU) bool { return slices.Contains(g.Jobs, j) }
		// A job whose GPUs on this node are not known may be the one that holds it.
		return slices.ContainsFunc(gpus, holds) || unattributed && (len(gpus) == 0 || !slices.ContainsFunc(n.Devices, holds))
	})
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
	case l == nil || l.Count >= expected || n.Hypervisor:
		return
	case l.Partial: // a job's cgroup hides the others
		return
	case n.Sliced() && l.Count >= len(n.GPUs): // the scheduler counts slices
		return
	case len(n.GPUs) == 0 && (!a.Snapshot.Site.Operator || a.booting(n)): // none ever seen: more likely a login that may not use them
		return
	case slices.ContainsFunc(n.Devices, func(g *fleet.GPU) bool { return g.Readings.Of(cluster.Lost).Set() }):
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
	f.Node, f.Jobs, f.effect, f.part = n, gpuJobs(n, nil), endangers, gpuPart
	f.Summary = fmt.Sprintf("%d of %d GPUs missing", expected-l.Count, expected)
	a.report(f)
}

// judgeDriver is about the driver. A node that cannot be reached is unknown, not faulty.
func (a *assessor) judgeDriver(n *fleet.Node) {
	const advice = "Look for Xid errors in the node's kernel log. If it keeps hanging, drain the node and reboot it."
	for _, l := range n.Listings {
		if l.Hangs == 0 && !l.DriverDown {
			continue
		}
		f := &Finding{Node: n, Verdict: fleet.Watch, Jobs: gpuJobs(n, nil), effect: endangers, part: gpuPart}
		switch {
		case l.Hangs > 0:
			f.Rule, f.Summary, f.Advice, f.wavers = DriverHung, l.Source+" hangs", advice, true
			f.Evidence = []Evidence{{"the node answers, but " + l.Source + " has timed out " + cluster.Count(l.Hangs, "time") + " in a row", l.Tried}}
			if l.Hangs >= a.HangsToDrain {
				f.Verdict = fleet.Drain
			}
		case l.DriverDown && n.GPUsTotal > 0 && !n.Hypervisor && !a.booting(n):
			f.Rule, f.Summary, f.Verdict, f.Evidence = DriverDown, "the NVIDIA driver is not working", fleet.Drain, []Evidence{{l.Problem, l.Tried}}
			f.Advice = "No new GPU job can start here. Drain the node and reboot it; if that does not help, install the driver again."
		default:
			continue
		}
		if cause := a.already(brokenGPU); cause != nil {
			cause.Evidence = append(cause.Evidence, f.Evidence...)
		} else {
			a.report(f)
		}
	}
	if a.already(func(f *Finding) bool { return f.Rule == DriverHung }) != nil {
		return
	}
	a.judgeEach(n, &Finding{Rule: DriverHung, effect: endangers, Advice: advice, wavers: true}, func(g *fleet.GPU) (s symptom) {
		const each = 20 * time.Second // about what one timeout of nvidia-smi takes
		if r := g.Readings.Of(cluster.Hung); r.Set() {
			lasted := a.lasted(condition{DriverHung, n.Name, g.Index}, r.Origin.At)
			s = symptom{drainIf(lasted >= time.Duration(a.HangsToDrain)*each), "does not answer", "calls to the driver have hung for " + cluster.Brief(lasted), r.Origin}
		}
		return s
	})
}

func drainIf(grave bool) fleet.Health {
	if grave {
		return fleet.Drain
	}
	return fleet.Watch
}

func (a *assessor) judgeCorrected(n *fleet.Node) {
	a.judgeEach(n, &Finding{
		Rule: ECCRising, wavers: true,
		Advice: "The errors are being corrected, so results are sound. Such a rate often comes before an uncorrectable one: test the GPU when the node is next empty.",
	}, func(g *fleet.GPU) (s symptom) {
		if grown := g.Growth(cluster.ECCCorrected, time.Hour); grown > a.CorrectedPerHour {
			s = symptom{fleet.Watch, "corrected memory errors rising", fmt.Sprintf("%.0f corrected errors within an hour", grown), g.Readings.Of(cluster.ECCCorrected).Origin}
		}
		return s
	})
}
