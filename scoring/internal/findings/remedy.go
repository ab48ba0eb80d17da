package findings

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// ruleRemedies gives the mildest remedy for each rule about a node. A rule that is not listed needs only a test.
var ruleRemedies = map[string]cluster.Remedy{
	ECC: cluster.ResetRemedy, RemapPending: cluster.ResetRemedy, RepairPending: cluster.ResetRemedy, GPUReset: cluster.ResetRemedy,

	GPULost: cluster.RebootRemedy, GPUMissing: cluster.RebootRemedy, DriverHung: cluster.RebootRemedy, DriverDown: cluster.RebootRemedy,
	NVLinkDown: cluster.RebootRemedy, NVLinkErrors: cluster.RebootRemedy, SwitchFabric: cluster.RebootRemedy,
	PCIeDegraded: cluster.RebootRemedy, Unhealthy: cluster.RebootRemedy, MountStalled: cluster.RebootRemedy,

	RemapFailed: cluster.HandsRemedy, SRAMThreshold: cluster.HandsRemedy, Unrepairable: cluster.HandsRemedy,
	InfoROMCorrupt: cluster.HandsRemedy, Slowdown: cluster.HandsRemedy, Hot: cluster.HandsRemedy, PCIeReplays: cluster.HandsRemedy,
	PortDown: cluster.HandsRemedy, PortSlow: cluster.HandsRemedy, PortFlapping: cluster.HandsRemedy, PortErrors: cluster.HandsRemedy,
}

// Remedy returns the mildest remedy that the finding calls for. A reset that cannot name its GPUs becomes a reboot.
func (f *Finding) Remedy() cluster.Remedy {
	remedy := cmp.Or(ruleRemedies[f.Rule], cluster.NoRemedy)
	if f.Rule == Xid && f.Verdict == fleet.Drain {
		remedy = cluster.ResetRemedy
	}
	if remedy == cluster.ResetRemedy && (f.needsReboot || f.GPUIDs() == nil) {
		return cluster.RebootRemedy
	}
	return remedy
}

// GPUIDs returns the UUIDs of the faulty GPUs, or nil unless all of them are NVIDIA's and are known.
func (f *Finding) GPUIDs() (ids []string) {
	for _, g := range f.gpus {
		if !strings.HasPrefix(g.UUID, "GPU-") {
			return nil
		}
		ids = append(ids, g.UUID)
	}
	return ids
}

// OfHardware reports whether the finding is about a GPU, the fabric or a file system, and not about a job or a node's record.
func (f *Finding) OfHardware() bool {
	return f.part == gpuPart || f.part == fabricPart || f.part == storagePart
}

// lastResets returns when a repair last reset each GPU, by its UUID.
func lastResets(s *cluster.Snapshot) map[string]time.Time {
	if s.Journal == nil {
		return nil
	}
	resets := map[string]time.Time{}
	for i := range s.Journal.Records {
		if r := &s.Journal.Records[i]; r.Action == cluster.Reset && r.Effect == cluster.Done && r.Workflow != nil && r.Cluster == s.Site.Name {
			for _, id := range r.Workflow.GPUs {
				resets[id] = r.Time
			}
		}
	}
	return resets
}

// wasReset reports whether an incident needs only a reset, and the journal shows one since. The kernel log has no line for it.
func (a *assessor) wasReset(i *xids.Incident) bool {
	if i.Action > xids.ResetGPU || i.Recovery.NeedsReboot() || len(i.GPUs) == 0 {
		return false
	}
	return !slices.ContainsFunc(i.GPUs, func(g *fleet.GPU) bool { return !a.resets()[g.UUID].After(i.Xids[len(i.Xids)-1].At) })
}

// StalledByDeadGPU returns the jobs that are known to hold a broken GPU of the finding, and that hang or show no work on any GPU.
func (f *Finding) StalledByDeadGPU(now time.Time) (jobs []*fleet.Job) {
	if !brokenGPU(f) || !f.Stalls() {
		return nil
	}
	const idlePercent = 5
	mayWork := func(g *fleet.GPU) bool {
		util := g.Readings.Of(cluster.UtilPercent)
		if !util.Fresh(now) { // a broken GPU may not answer
			return !slices.Contains(f.gpus, g)
		}
		return util.Value >= idlePercent && (f.Rule != GPULost || !slices.Contains(f.gpus, g))
	}
	for _, j := range f.Jobs {
		holds := slices.ContainsFunc(f.gpus, func(g *fleet.GPU) bool { return slices.Contains(g.Jobs, j) })
		if holds && (f.seenStuck || !slices.ContainsFunc(j.Devices, mayWork)) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}
