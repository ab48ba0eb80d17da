package findings

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// A remedy holds the effect and the texts of a finding for a recovery action that concerns one node.
type remedy struct {
	action  cluster.Recovery
	effect  effect
	problem string
	fix     string
}

// needsReboot is also true for an unknown action, because a reboot does the work of every known one.
func (r remedy) needsReboot() bool {
	return r.action.NeedsReboot() || r.action == cluster.RecoveryUnknown
}

const resetIsNotEnough = "The driver says that a GPU reset is not enough."

// remedies are ordered most severe first. Each action also does the work of the actions after it.
var remedies = []remedy{
	{cluster.RecoverySystemReboot, risksJobs, "system reboot required", "The whole machine needs a reboot. " + resetIsNotEnough},
	{cluster.RecoveryReboot, risksJobs, "reboot required", rebootNeeded + " " + resetIsNotEnough},
	{cluster.RecoveryBusReset, risksJobs, "PCIe bus reset required", rebootNeeded + " A reboot resets the bus. " + resetIsNotEnough},
	{cluster.RecoveryUnknown, risksJobs, "recovery required", "`nvidia-smi -q` names the action that the driver asks for, under GPU Recovery Action."},
	{cluster.RecoveryReset, risksJobs, "reset required", resetOrRebootNeeded},
	{
		cluster.RecoveryDrainP2P, risksJobs, "peer-to-peer traffic must stop",
		"Stop the jobs that use the GPU's NVLinks. The driver then says whether the GPU needs a reset.",
	},
	{cluster.RecoveryDrainAndReset, affectsNewJobs, "drain and reset required", resetNeeded + " Running jobs can finish first."},
}

// remedyOrder returns the index in remedies of an action that concerns one node.
func remedyOrder(action cluster.Recovery) int {
	if at := slices.IndexFunc(remedies, func(r remedy) bool { return r.action == action }); at >= 0 {
		return at
	}
	return remedyOrder(cluster.RecoveryUnknown)
}

// judgeRecovery reports the most severe action that the driver asks for, on the GPUs that have no other finding.
func (a *assessor) judgeRecovery(n *fleet.Node) {
	mostSevere := len(remedies)
	for _, g := range n.Devices {
		if !g.Recovery().OnNode() {
			continue
		}
		if cause := a.existing(func(f *Finding) bool { return slices.Contains(f.gpus, g) }); cause != nil {
			cause.applyRecovery(g.Recovery())
		} else {
			mostSevere = min(mostSevere, remedyOrder(g.Recovery()))
		}
	}
	if mostSevere == len(remedies) {
		return
	}
	r := remedies[mostSevere]
	a.judgeEach(n, &Finding{Rule: GPUReset, effect: r.effect, fix: r.fix, needsReboot: r.needsReboot()}, func(g *fleet.GPU) (s symptom) {
		if g.Recovery().OnNode() {
			s = symptom{fleet.Drain, r.problem, recoveryEvidence(g), g.Readings.Of(cluster.NeedsReset).Origin}
		}
		return s
	})
}

func recoveryEvidence(g *fleet.GPU) string {
	return "the driver asks for a recovery action: " + g.Recovery().String()
}

// applyRecovery replaces a finding's advice to reset a GPU, if the driver asks for a reboot.
func (f *Finding) applyRecovery(action cluster.Recovery) {
	if !action.NeedsReboot() || f.Rule == GPULost || f.NeedsRepair() || strings.Contains(f.fix, resetIsNotEnough) {
		return
	}
	r := remedies[remedyOrder(action)]
	f.fix, f.effect, f.needsReboot = r.fix, max(f.effect, r.effect), true
	if f.Rule == ECC {
		f.fix += " " + resultsMayBeWrong
	}
}

// judgeIMEX reports that a node's GPUs ask for their IMEX domain to be recovered. byIMEXDomain merges such findings.
func (a *assessor) judgeIMEX(n *fleet.Node, incidents []*xids.Incident) {
	const problem = "IMEX domain needs recovery"
	if a.judgeEach(n, &Finding{Rule: IMEXDomain, effect: risksJobs}, func(g *fleet.GPU) (s symptom) {
		if g.Recovery() == cluster.RecoveryIMEXDomain {
			s = symptom{fleet.Watch, problem, recoveryEvidence(g), g.Readings.Of(cluster.NeedsReset).Origin}
		}
		return s
	}) {
		return
	}
	for _, i := range slices.Backward(incidents) {
		readSince := func(g *fleet.GPU) bool {
			r := g.Readings.Of(cluster.NeedsReset)
			return r.Known() && r.Origin.At.After(i.Latest)
		}
		if !i.OfDomain() || i.Cause.Undated || a.Now.Sub(i.Latest) > a.XidWindow || slices.ContainsFunc(i.GPUs, readSince) {
			continue
		}
		a.report(&Finding{
			Rule: IMEXDomain, Verdict: fleet.Watch, Node: n, Jobs: holders(n, i.GPUs), Summary: i.Summary(),
			Evidence: []Evidence{a.xidEvidence(i)}, effect: risksJobs, part: gpuPart, gpus: i.GPUs,
		})
		return
	}
}

// byIMEXDomain makes one finding for a domain, even if only one of its nodes has been read so far.
func (a *assessor) byIMEXDomain() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.Rule != IMEXDomain {
				return nil
			}
			return []scope{{domain: f.Node.Domain}}
		},
		enough: func(scope, []*Finding) bool { return true },
		describe: func(p scope, f *Finding) {
			f.Rule, f.Shared = IMEXDomain, cmp.Or(p.domain, "cluster")
			f.Summary = "IMEX domain needs recovery, reported by " + textfmt.Count(len(f.Members), "node")
			f.fix = "The fault is in the domain, so draining these nodes will not fix it. " +
				"Find the node that left it with `nvidia-imex-ctl -N`. Then stop the domain's jobs and restart nvidia-imex on its nodes."
		},
	}
}
