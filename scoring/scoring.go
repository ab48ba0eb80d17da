// Package scoring turns a snapshot of a cluster into MFU, goodput, queue wait,
// findings and ClusterMAX scores.
//
// It is pure: it does no I/O and reads no clock, so a live cluster and a
// simulated one are judged by the same code, and the same input gives the same
// result. docs/numbers.md explains each figure.
package scoring

import (
	"sync"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/clustermax"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/queuewait"
	"gpuctl/scoring/internal/timeline"
)

// Settings are the assumptions and thresholds of scoring.
type Settings struct {
	Window time.Duration // that goodput, queue wait and events cover

	CheckpointInterval time.Duration // assumed of every job
	RestartTime        time.Duration // likewise
	InferLinks         bool          // take a resubmitted job for a restart

	QueueTarget time.Duration // the wait that jobs should stay within; 0 for none

	GPUNumbering string // what the scheduler's GPU numbers follow: "index", "minor", or anything else to work it out
	Thresholds   Thresholds
}

// Thresholds are the settings of the findings.
type Thresholds = findings.Settings

// DefaultSettings returns the settings that apply where a user gives none.
func DefaultSettings() Settings {
	return Settings{
		Window:             24 * time.Hour,
		CheckpointInterval: time.Hour, RestartTime: 5 * time.Minute, InferLinks: true,
		Thresholds: findings.DefaultSettings(),
	}
}

// State carries what one assessment leaves to the next. The zero State is the
// start, and a State is never modified.
type State struct {
	findings   findings.State
	clustermax clustermax.State
	log        timeline.Log

	// What the scheduler reports changes far less often than readings do.
	window     time.Duration
	assumed    goodput.Settings
	queue      *cluster.Queue
	accounting *cluster.Accounting
	goodput    *goodput.Report
	wait       *queuewait.Report
}

// Assess scores a snapshot, as of its own time.
func Assess(prev State, snapshot *cluster.Snapshot, settings Settings) (*Assessment, State) {
	f := fleet.Join(snapshot, map[string]fleet.Numbering{"index": fleet.ByIndex, "minor": fleet.ByMinor}[settings.GPUNumbering])
	a := &Assessment{Snapshot: snapshot, Settings: settings, Nodes: f.Nodes, Jobs: f.Jobs, MFU: mfu.Assess(f)}
	next := prev.withPeriods(snapshot, settings)
	a.Goodput, a.Wait = next.goodput, next.wait
	a.Findings, next.findings = findings.Assess(prev.findings, f, settings.Thresholds)
	log := prev.log.With(a.Findings, f.Now)
	next.log = log
	a.events = sync.OnceValue(func() []Event { return timeline.Events(f, log, f.Now.Add(-settings.Window)) })
	a.absences = sync.OnceValue(func() []*Absence { return timeline.Absences(f) })
	a.Scorecard, next.clustermax = clustermax.Assess(prev.clustermax, f, a.Findings)
	a.GPUs = countGPUs(a)
	return a, next
}

// withPeriods brings goodput and queue wait up to date. Each is taken as of
// when its data was read, so that stale data does not go on accruing time.
func (s State) withPeriods(snapshot *cluster.Snapshot, settings Settings) State {
	records, queue := snapshot.Accounting, snapshot.Queue
	assumed := goodput.Settings{CheckpointInterval: settings.CheckpointInterval, RestartTime: settings.RestartTime, InferLinks: settings.InferLinks}
	newRecords := records != s.accounting || settings.Window != s.window || assumed != s.assumed
	var attempts []*cluster.Job
	if records != nil {
		attempts = records.Attempts
	}
	if newRecords {
		s.goodput = nil
		if records != nil {
			s.goodput = goodput.Assess(attempts, records.Origin.At.Add(-settings.Window), records.Origin.At, assumed)
		}
	}
	if newRecords || queue != s.queue || s.wait != nil && s.wait.Target != settings.QueueTarget {
		s.wait = nil
		if queue != nil {
			s.wait = queuewait.Assess(queue.Jobs, attempts, queue.Origin.At.Add(-settings.Window), queue.Origin.At, settings.QueueTarget)
		}
	}
	s.window, s.assumed, s.queue, s.accounting = settings.Window, assumed, queue, records
	return s
}
