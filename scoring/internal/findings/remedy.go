package findings

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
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

// Remedy returns the mildest remedy that the finding calls for. If that is a reset, it also returns the UUIDs of the GPUs.
// A reset that cannot name its GPUs becomes a reboot.
func (f *Finding) Remedy() (remedy cluster.Remedy, gpus []string) {
	remedy, listed := ruleRemedies[f.Rule]
	if f.Rule == Xid && f.Verdict == fleet.Drain {
		remedy, listed = cluster.ResetRemedy, true
	}
	switch {
	case !listed:
		return cluster.NoRemedy, nil
	case remedy != cluster.ResetRemedy:
		return remedy, nil
	}
	gpus = f.GPUIDs()
	if f.needsReboot || gpus == nil {
		return cluster.RebootRemedy, nil
	}
	return remedy, gpus
}

// GPUIDs returns the UUIDs of the faulty GPUs, or nil unless all of them are known.
func (f *Finding) GPUIDs() (ids []string) {
	for _, g := range f.gpus {
		if g.UUID == "" {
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
