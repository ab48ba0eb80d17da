package cluster

import "time"

// A Past is what the history store holds about a cluster, as far as it has been loaded. It is immutable.
type Past struct {
	// Findings has the open findings, those of the loaded period, and every one that called for a drain. The oldest is first.
	Findings []*FindingRecord
	// Outages has every stored outage. Use [Snapshot.Outages], which adds what the scheduler says.
	Outages []OutageRecord
	// Watched has the periods in which gpuctl read the cluster's GPUs, oldest first. The times between them are gaps.
	Watched []Span
	// Figures has the fleet's figures in the loaded period, by [SeriesKey.Figure]. The oldest sample is first.
	Figures map[string][]Sample

	Xids      map[string][]Xid       // by node, oldest first
	Baselines map[string][]*Baseline // by node
	GPUs      []GPUPlacement         // the placements of the GPUs that have moved or been removed, oldest first
	Jobs      map[JobKey]*JobSummary
}

// A Span is a period of time.
type Span struct{ From, To time.Time }

// A Sample is the mean of one of the fleet's figures over an hour or a minute.
type Sample struct {
	Start  time.Time
	Length time.Duration
	Mean   float64
	// Weight is the number of seconds that were measured. For MFU, it is the number of GPU-seconds.
	Weight float64
}

// TotalSeries is the number of GPUs in the cluster. Only the history store has it.
var TotalSeries = SeriesKey{Figure: "total"}

// A FindingRecord is one occurrence of a finding, from its start to its end. It has no text from a job's log.
type FindingRecord struct {
	ID, Rule string
	Subject  string   // the node, the job or the shared resource, in words
	Nodes    []string // as the finding's Nodes method gives them
	Jobs     []string // the ids of the affected jobs, largest first
	Serials  []string // the serial numbers of the faulty GPUs, where they are known
	Critical bool     // it has been critical at some time

	// These describe the finding as it was at DescribedAt, which is when it last became worse or gained evidence.
	Summary, Cost, Advice string
	Evidence              []string // each with its source
	Source                string   // the source of the first evidence
	GPUsAtStake           int
	DescribedAt           time.Time

	Start      time.Time // when the fault began or, if that is unknown, DetectedAt
	DetectedAt time.Time // when gpuctl first saw it
	DrainAt    time.Time // when it first called for a drain; zero if it never did
	LastSeen   time.Time
	End        time.Time // zero until gpuctl has seen that the fault is over

	Basis []Signal // what must be read again before the finding can end
}

// Open reports whether the finding has not been seen to end.
func (r *FindingRecord) Open() bool { return r.End.IsZero() }

// A Signal names the readings of one part of a node that a finding was based on.
type Signal struct {
	Node    string
	Part    string // "gpu", "fabric", "storage" or "job"
	Devices int    // the number of GPUs, ports or mounts whose state was known
	GPUs    []GPUSignal
}

// A GPUSignal names the readings of one GPU that could show a fault.
type GPUSignal struct {
	Index   int
	Metrics []string // by stored name
}

// An OutageRecord is a stored outage. If it is Open, the node was still out of service when it was last seen, which was at End.
type OutageRecord struct {
	Outage
	Open bool
}

// A GPUPlacement is a period that one GPU spent in one slot of one node.
type GPUPlacement struct {
	Serial, UUID, Model string
	Node, BusID         string
	FirstSeen           time.Time
	GoneAt              time.Time // when another GPU was seen in its slot, or it was seen elsewhere; zero while it is there
}

// A JobSummary is what the history store keeps of one attempt.
type JobSummary struct {
	*Job
	GPUModel string // the driver's name; empty if it was not known

	MFUPercent float64
	MFUBasis   string        // "log", "model" or "counters"; empty if the MFU was never known
	MFUOver    time.Duration // how much of the attempt MFUPercent covers

	Idle, Stalled []Span
	Failure       *Failure // without its Line; nil if the cause was not known
}
