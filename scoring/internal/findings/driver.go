package findings

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// judgeDriver finds a driver that hangs or does not work. A node that cannot be reached is unknown, not faulty.
func (a *assessor) judgeDriver(n *fleet.Node) {
	const fix = "Look for Xid errors in the node's kernel log. If the driver keeps hanging, the node needs a reboot."
	for _, l := range n.Reads {
		if l.Hangs == 0 && !l.DriverDown {
			continue
		}
		f := &Finding{Node: n, Verdict: fleet.Watch, Jobs: gpuJobs(n, nil), effect: risksJobs, part: gpuPart}
		switch {
		case l.Hangs > 0:
			f.Rule, f.Summary, f.fix, f.intermittent = DriverHung, l.Source+" hangs", fix, true
			f.Evidence = []Evidence{{"the node answers, but " + l.Source + " has timed out " + textfmt.Count(l.Hangs, "time") + " in a row", l.Tried}}
			if l.Hangs >= a.HangsToDrain {
				f.Verdict = fleet.Drain
			}
		case l.DriverDown && n.GPUsTotal > 0 && !n.Hypervisor && !a.booting(n):
			f.Rule, f.Summary, f.Verdict, f.Evidence = DriverDown, "the NVIDIA driver is not working", fleet.Drain, []Evidence{{l.Problem, l.Tried}}
			f.fix = "No GPU job can start until the node is rebooted. If a reboot does not help, reinstall the driver."
		default:
			continue
		}
		if cause := a.existing(brokenGPU); cause != nil {
			cause.Evidence = append(cause.Evidence, f.Evidence...)
		} else {
			a.report(f)
		}
	}
	if a.existing(func(f *Finding) bool { return f.Rule == DriverHung }) != nil {
		return
	}
	a.judgeEach(n, &Finding{Rule: DriverHung, effect: risksJobs, fix: fix, intermittent: true}, func(g *fleet.GPU) (s symptom) {
		const timeout = 20 * time.Second // about the length of one nvidia-smi timeout
		if r := g.Readings.Of(cluster.Hung); r.Set() {
			lasted := a.lasted(condition{DriverHung, n.Name, g.Index}, r.Origin.At)
			s = symptom{
				verdict:  drainIf(lasted >= time.Duration(a.HangsToDrain)*timeout),
				problem:  "does not answer",
				evidence: "calls to the driver have hung for " + textfmt.Duration(lasted),
				origin:   r.Origin,
			}
		}
		return s
	})
}
