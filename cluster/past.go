package cluster

import (
	"math"
	"time"
)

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
	Tests     map[string][]TestResult // by node; see [Past.TestResults]
	Scores    []ScoreRecord           // one for each recent day on which the cluster was scored, oldest first
}

// A ScoreRecord is the ClusterMAX scorecard at one time. The history store holds its JSON, so the names in the tags never change.
type ScoreRecord struct {
	At     time.Time `json:"at"`
	Score  int       `json:"score"`
	Total  int       `json:"total"`  // the number of scored criteria that applied, including the unknown ones
	Passed []string  `json:"passed"` // the ids of the scored criteria that passed
	Failed []string  `json:"failed"`
}

// Checked returns the number of criteria that passed or failed.
func (r *ScoreRecord) Checked() int { return len(r.Passed) + len(r.Failed) }

// Job returns the summary of an attempt, or nil. p may be nil.
func (p *Past) Job(key JobKey) *JobSummary {
	if p == nil {
		return nil
	}
	return p.Jobs[key]
}

// TestResults returns the latest result of each test, by node. If that is unknown, the test's last pass or failure follows it.
// p may be nil.
func (p *Past) TestResults() map[string][]TestResult {
	if p == nil {
		return nil
	}
	return p.Tests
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
// The history store holds its JSON, so the names in the tags never change.
type FindingRecord struct {
	ID       string   `json:"id"`
	Rule     string   `json:"rule"`
	Subject  string   `json:"subject"`            // the node, the job or the shared resource, in words
	Nodes    []string `json:"nodes,omitempty"`    // as the finding's Nodes method gives them
	Jobs     []string `json:"jobs,omitempty"`     // the ids of the affected jobs, largest first
	Serials  []string `json:"serials,omitempty"`  // the serial numbers of the faulty GPUs, where they are known
	Critical bool     `json:"critical,omitempty"` // it has been critical at some time

	// These describe the finding as it was at DescribedAt, which is when it last became worse or gained evidence.
	Summary     string    `json:"summary"`
	Cost        string    `json:"cost"`
	Advice      string    `json:"advice"`
	Evidence    []string  `json:"evidence"` // each with its source
	Source      string    `json:"source"`   // the source of the first evidence
	GPUsAtStake int       `json:"gpus_at_stake"`
	DescribedAt time.Time `json:"described_at"`

	Start      time.Time `json:"start"`             // when the fault began or, if that is unknown, DetectedAt
	DetectedAt time.Time `json:"detected_at"`       // when gpuctl first saw it
	DrainAt    time.Time `json:"drain_at,omitzero"` // when it first called for a drain; zero if it never did
	LastSeen   time.Time `json:"last_seen"`
	End        time.Time `json:"end,omitzero"` // zero until gpuctl has seen that the fault is over

	Basis []Signal `json:"basis,omitempty"` // what must be read again before the finding can end
}

// Open reports whether the finding has not been seen to end.
func (r *FindingRecord) Open() bool { return r.End.IsZero() }

// OfJob reports whether the record is about its first job, and not about a node or the cluster.
func (r *FindingRecord) OfJob() bool { return len(r.Jobs) > 0 && r.Subject == "job "+r.Jobs[0] }

// A Signal names the readings of one part of a node that a finding was based on.
type Signal struct {
	Node    string      `json:"node"`
	Part    string      `json:"part"`              // "gpu", "fabric", "storage" or "job"
	Devices int         `json:"devices,omitempty"` // the number of GPUs, ports or mounts whose state was known
	GPUs    []GPUSignal `json:"gpus,omitempty"`
}

// A GPUSignal names the readings of one GPU that could show a fault.
type GPUSignal struct {
	Index   int      `json:"index"`
	Metrics []string `json:"metrics"` // by stored name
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

// Label names the GPU by its serial number, or by its UUID if that is all that was read.
func (g *GPUPlacement) Label() string {
	if g.Serial == "" {
		return g.UUID
	}
	return "the GPU with serial " + g.Serial
}

// Ended is the state of a stored attempt whose end gpuctl did not see. Its End is when it was last seen running.
const Ended JobState = "ended"

// A JobSummary is what the history store keeps of one attempt.
type JobSummary struct {
	Job      *Job   // nil unless the job was asked for by its id
	GPUModel string // the driver's name; empty if it was not known

	MFUPercent float64
	MFUBasis   string        // "log", "model" or "counters"; empty if the MFU was never known
	MFUOver    time.Duration // how much of the attempt MFUPercent covers

	Idle, Stalled []Span
	Failure       *Failure // without its Line; nil if the cause was not known
}

// Fill replaces each NaN among n values of a series with the mean of the stored samples of that time. The values cover the span
// up to now, as [History.Recent] returns them. Only the fleet's series are stored. p may be nil.
func (p *Past) Fill(values []float64, key SeriesKey, now time.Time, span time.Duration) {
	if p == nil || key.Subject != (Subject{}) || len(values) == 0 {
		return
	}
	length, step := time.Hour, span/time.Duration(len(values))
	if span <= MinutesKept {
		length = time.Minute
	}
	sums, weights := make([]float64, len(values)), make([]float64, len(values))
	for _, s := range p.Figures[key.Figure] {
		offset := s.Start.Sub(now.Add(-span))
		for i := max(0, int(offset/step)); s.Length == length && i < len(values) && time.Duration(i)*step < offset+length; i++ {
			sums[i] += s.Mean * s.Weight
			weights[i] += s.Weight
		}
	}
	for i, v := range values {
		if math.IsNaN(v) {
			values[i] = sums[i] / weights[i]
		}
	}
}

// MinutesKept is how long the history store keeps the fleet's figures by the minute.
const MinutesKept = 3 * time.Hour
