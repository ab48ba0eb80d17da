package findings

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// These are the names of the rules.
const (
	GPULost        = "gpu-lost"
	GPUMissing     = "gpu-missing"
	GPUReset       = "gpu-needs-reset"
	ECC            = "ecc-uncorrectable"
	ECCRising      = "ecc-corrected"
	SRAMThreshold  = "sram-threshold"
	RemapFailed    = "remap-failed"
	RemapPending   = "remap-pending"
	RepairPending  = "repair-pending"
	Unrepairable   = "memory-unrepairable"
	InfoROMCorrupt = "inforom-corrupt"
	Unhealthy      = "gpu-unhealthy"
	DriverHung     = "driver-hung"
	DriverDown     = "driver-down"
	Xid            = "xid"
	XidRepeats     = "xid-repeats"
	Slowdown       = "hw-slowdown"
	Hot            = "gpu-hot"
	Straggler      = "straggler"
	PCIeDegraded   = "pcie-degraded"
	PCIeReplays    = "pcie-replays"
	NVLinkDown     = "nvlink-down"
	NVLinkErrors   = "nvlink-errors"
	SwitchFabric   = "nvswitch-fabric"

	PortDown     = "port-down"
	PortSlow     = "port-slow"
	PortFlapping = "port-flapping"
	PortErrors   = "port-errors"
	MountStalled = "mount-stalled"
	MountFull    = "mount-full"

	JobHung    = "job-hung"
	JobStarved = "job-starved"
	JobXid     = "job-xid"
	GPUsIdle   = "gpus-idle"

	JobTimeLimit = "job-time-limit"
	JobLoss      = "job-loss"

	SwitchFault    = "switch-fault"
	IMEXDomain     = "imex-domain"
	SharedFault    = "shared-fault"
	StorageStalled = "storage-stalled"
	StorageFull    = "storage-full"
	RepeatOffender = "repeat-offender"
	Drift          = "version-drift"

	NodesDown      = "nodes-down"
	FabricDown     = "fabric-down"
	QueueStalled   = "queue-stalled"
	DrainForgotten = "drain-forgotten"
)

// A Finding describes one problem with a node, with something that nodes share, or with a job.
type Finding struct {
	ID       string // stays the same while the finding lasts
	Rule     string
	Verdict  fleet.Health // Watch or Drain; only a finding about one node can be Drain
	Severity Severity

	Node    *fleet.Node   // the faulty node; nil unless the finding is about one node
	Shared  string        // the name of the faulty switch, file system or other shared resource, if any
	Members []*fleet.Node // the nodes that show the shared fault
	Parts   []*Finding    // the findings of the members that were merged into this one
	Jobs    []*fleet.Job  // the affected jobs, largest first

	Summary  string
	Reason   string // a shorter summary, for use as a drain reason
	Cost     string // what the fault costs, such as "stalls 16 GPUs"; any detail follows ": "
	Advice   string // what to do next, given the node's present state
	Evidence []Evidence

	GPUsAtStake int
	Since       time.Time              // when the fault began or, if that is unknown, when gpuctl first saw it
	Stale       bool                   // the evidence has not been confirmed recently
	Easing      bool                   // the finding is clearing: the fault is absent now, and the finding ends if it stays absent
	Disputed    bool                   // another source disagrees, and the evidence says how
	Snooze      *cluster.JournalRecord // nil unless the finding is snoozed
	Owner       *cluster.JournalRecord // the claim on the finding or on its node; nil if nobody is on it

	fix          string // the rule's part of the advice; it must be true whether or not the node is in service
	effect       effect
	gpus         []*fleet.GPU // the faulty GPUs
	part         part         // a new finding about the same part replaces one that is clearing
	needsReboot  bool         // a reset of the GPUs is not enough
	minor        bool         // healthy hardware sometimes shows this too, so it sorts last among findings of equal cost
	intermittent bool         // the signal comes and goes, so the finding stays for ClearAfter after it was last seen
	seenAt       time.Time
	shares       []string  // the rails or mounts that it may have in common with other nodes' findings
	onset        time.Time // when the fault was seen to begin; zero if that was not seen

	disabled     []*fleet.Node // the members on which the fault stops work
	jam          *jam          // nil unless the finding is about a stalled queue
	seenStuck    bool          // one of its jobs was seen to make no progress
	outOfService bool          // all of its nodes are out of service or under maintenance
}

// Evidence is one observation behind a finding.
type Evidence struct {
	Text   string
	Origin *cluster.Origin
}

// An effect is what a fault does to jobs. A greater value is more severe.
type effect uint8

const (
	harmless       effect = iota // nothing is affected so far
	affectsNewJobs               // running jobs are safe, but new jobs should not start here
	risksJobs                    // running jobs may fail, or give wrong results
	slows                        // running jobs are slower
	stalls                       // running jobs make no progress
)

// on describes the effect on a number of GPUs.
func (e effect) on(gpus int) string {
	count := textfmt.Count(gpus, "GPU")
	switch e {
	case stalls:
		return "stalls " + count
	case slows:
		return "slows " + count
	default:
		return "puts " + count + " at risk"
	}
}

// A part is the kind of component that a finding is about.
type part uint8

const (
	otherPart part = iota
	gpuPart
	fabricPart
	storagePart
	jobPart
	schedulerPart // a finding about the scheduler sets its own cost
)

// Subject names the node, the shared resource or the job that the finding is about.
func (f *Finding) Subject() string {
	switch {
	case f.Node != nil:
		return f.Node.Name
	case f.Shared != "":
		return f.Shared
	default:
		return "job " + f.Jobs[0].ID
	}
}

// Nodes names the nodes that show the fault, or else the job's nodes.
func (f *Finding) Nodes() (names []string) {
	switch {
	case f.Node != nil:
		return []string{f.Node.Name}
	case f.Shared == "":
		return f.Jobs[0].Nodes
	}
	for _, n := range f.Members {
		names = append(names, n.Name)
	}
	return names
}

// On reports whether the finding is about the node, alone or as a member of a shared fault.
func (f *Finding) On(n *fleet.Node) bool {
	healthyMembers := f.Rule == QueueStalled || f.Rule == DrainForgotten // the members of these findings are healthy
	return n != nil && !healthyMembers && (f.Node == n || slices.Contains(f.Members, n))
}

// Handled reports whether the node is out of service already, or under maintenance.
func (f *Finding) Handled() bool { return f.Node != nil && f.outOfService }

// Stalls reports whether the fault has stalled a job. Draining the node does not help that job.
func (f *Finding) Stalls() bool { return f.effect == stalls && len(f.Jobs) > 0 }

// MayStall reports whether a finding explains why one of its jobs has stopped computing. A file system that does not answer stops only the jobs that use it.
func MayStall(f *Finding) bool {
	return f.Stalls() || f.Rule == MountStalled || f.Rule == StorageStalled
}

// IdleGPUs reports whether the finding is about GPUs that its one job holds and does not use.
func (f *Finding) IdleGPUs() bool { return f.Rule == GPUsIdle }

// Open reports whether the finding still needs attention.
func (f *Finding) Open() bool { return f.Snooze == nil && !f.contained() }

// contained reports whether the fault can harm no job: its nodes accept none, and it has stalled none.
func (f *Finding) contained() bool { return f.outOfService && !f.Stalls() }

// NeedsRepair reports whether the fault remains after a reset and a reboot.
func (f *Finding) NeedsRepair() bool {
	return f.Rule == RemapFailed || f.Rule == SRAMThreshold || f.Rule == Unrepairable
}

// Current reports whether the finding is based on fresh readings, and no source disagrees.
func (f *Finding) Current() bool { return !f.Stale && !f.Easing && !f.Disputed }
