package scoring

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/activity"
	"gpuctl/scoring/internal/clustermax"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/queuewait"
	"gpuctl/scoring/internal/timeline"
)

// An Assessment is a snapshot and everything computed from it. It is immutable, and safe for concurrent use.
type Assessment struct {
	Snapshot *cluster.Snapshot
	Settings Settings

	Nodes  []*Node // in the snapshot's order
	Jobs   []*Job
	Placed []*Job // the jobs that are not pending, or that have nodes

	Watched time.Duration // how long GPUs have been read; some faults take minutes to appear

	GPUs      GPUCounts
	MFU       mfu.Summary
	Goodput   *goodput.Report   // nil without accounting
	Wait      *queuewait.Report // nil until the queue has been read
	Findings  []*Finding        // most costly first
	Scorecard *clustermax.Scorecard

	fleet     *fleet.Fleet
	models    fleet.Models
	observed  activity.Observations
	evidence  func() goodput.Evidence
	events    func() []Event
	absences  func() []*Absence
	repairs   func() []*Absence
	lemons    func() []*Lemon
	periodMFU func() PeriodMFU

	findingRecords func() []*cluster.FindingRecord
	firstRead      time.Time // when this run first read a GPU

	scorecardState     clustermax.State
	scorecardIsCurrent bool // the scorecard was judged from this snapshot
}

// Events returns what has happened within the window, newest first.
func (a *Assessment) Events() []Event { return a.events() }

// EventsSince returns what has happened since a time, newest first. Beyond the window it has only what the history holds.
func (a *Assessment) EventsSince(from time.Time) []Event {
	return timeline.Events(a.fleet, a.FindingRecords(), a.firstRead, from)
}

// FindingRecords returns each occurrence of a finding that this run has seen or the history holds, oldest first.
// A record stays open while its fault cannot be read, so it may be open though its finding is not among the Findings.
func (a *Assessment) FindingRecords() []*cluster.FindingRecord { return a.findingRecords() }

// OutOfService returns the nodes that accept no jobs, ordered by lost GPU-hours, highest first.
func (a *Assessment) OutOfService() []*Absence { return a.absences() }

// These types are the parts of an assessment.
type (
	// A Node is a machine with its jobs and its health.
	Node = fleet.Node
	// A GPU is a device with the jobs that hold it.
	GPU = fleet.GPU
	// A Port is a fabric port with its node.
	Port = fleet.Port
	// A Job is a job with the hardware that it holds.
	Job = fleet.Job
	// Progress says how far a job has trained.
	Progress = fleet.Progress
	// A Figure is a computed value, which may be unknown or stale.
	Figure = fleet.Figure
	// Gauges aggregates the readings of some GPUs and ports.
	Gauges = fleet.Gauges
	// Health is a verdict on a node or a part of one.
	Health = fleet.Health
	// A Finding describes one problem.
	Finding = findings.Finding
	// A Severity says how urgent a finding is.
	Severity = findings.Severity
	// An Event is one thing that happened. Its Gravity says how severe it is.
	Event = timeline.Event
	// An Absence is a node that is out of service, or that a repair has returned to service.
	Absence = timeline.Absence
	// A Queue is the queue of the cluster, a partition, a QOS or a size of job.
	Queue = queuewait.Group
	// A Quantile is a percentile of the queue wait.
	Quantile = queuewait.Quantile
)

// These are the values of [Health]. A greater value is more severe.
const (
	HealthUnknown = fleet.Unknown
	HealthOK      = fleet.OK
	HealthWatch   = fleet.Watch
	HealthDrain   = fleet.Drain
)

// These are the values of [Severity].
const (
	SeverityWarning  = findings.Warning
	SeverityCritical = findings.Critical
)

// SwitchFault is the rule of a finding about the ports of several nodes that fail because of one switch.
const SwitchFault = findings.SwitchFault

// These are the values of an [Event]'s Kind, in addition to the actions of journal records.
const (
	EventXid     = timeline.KindXid     // a GPU or an NVSwitch logged an error
	EventFinding = timeline.KindFinding // a finding appeared, or its verdict became worse
	EventCleared = timeline.KindCleared // a finding ended
	EventDrain   = timeline.KindDrain   // a node was taken out of service
	EventDown    = timeline.KindDown    // a node failed
	EventReturn  = timeline.KindReturn  // a node returned to service
	EventJob     = timeline.KindJob     // a job failed
	EventGap     = timeline.KindGap     // a time ended in which gpuctl read no GPU
	EventLink    = timeline.KindLink    // a link went down during such a time
	EventMoved   = timeline.KindMoved   // a GPU left a slot, or came from another
)

// NewJob returns a job that is in no assessment, and so has no hardware and no figures.
func NewJob(j *cluster.Job) *Job { return fleet.NewJob(j) }

// Node returns the named node, or nil.
func (a *Assessment) Node(name string) *Node {
	if i, ok := a.Snapshot.NodeIndex(name); ok {
		return a.Nodes[i]
	}
	return nil
}

// MayShowLater reports whether id could belong to a finding that needs more than one reading to appear.
func (a *Assessment) MayShowLater(id string) bool { return findings.MayShowLater(a.Snapshot, id) }

// GPUCounts say what the cluster's GPUs are doing.
type GPUCounts struct {
	Total        int
	Allocated    int
	Free         int // unallocated, on nodes that accept an ordinary job now
	SetAside     int // unallocated, on healthy nodes that are reserved, powered down or in no open partition
	OutOfService int // unallocated, on nodes that are drained, down, not responding or under maintenance
	HeldIdle     int // allocated but idle; included in Allocated
	Read         int // the GPUs that have a current reading

	// Unsized is set if the scheduler hides capacity from this user. Total and the unallocated counts are then unknown.
	Unsized bool
	// UseUnknown is set if the scheduler hides other users' jobs. Allocated then counts only visible jobs, and the unallocated counts are unknown.
	UseUnknown bool
}

func countGPUs(a *Assessment) GPUCounts {
	c := GPUCounts{Unsized: a.Snapshot.Site.CapacityHidden}
	if len(a.Nodes) == 0 && a.Snapshot.Site.Hidden != "" { // a tenant sees their own jobs, but not the nodes
		c.Unsized = true
		for _, j := range a.Jobs {
			if j.State == cluster.Running {
				c.Allocated += j.GPUs
			}
		}
	}
	availability := a.Snapshot.Availability()
	for _, n := range a.Nodes {
		c.Unsized = c.Unsized || n.TotalUnknown
		c.Total += n.GPUCount()
		c.Allocated += n.GPUsAllocated
		rest := max(0, n.GPUCount()-n.GPUsAllocated)
		switch available := availability(n.Node); {
		case n.UseUnknown:
			c.UseUnknown = true
		case available == cluster.SetAside:
			c.SetAside += rest
		case available == cluster.Available:
			withheld := min(rest, n.GPUsWithheld)
			c.Free += rest - withheld
			c.OutOfService += withheld
		default:
			c.OutOfService += rest
		}
		if l := n.BestRead(cluster.GPUSubsystem, a.Snapshot.Time); l != nil && l.Origin.Fresh(a.Snapshot.Time) {
			c.Read += l.Count
		}
	}
	for _, f := range a.Findings {
		if f.Rule == findings.GPUsIdle {
			c.HeldIdle += f.GPUsAtStake
		}
	}
	return c
}
