package store

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// evidence is what was known of an ended attempt when it was saved. The attempt is saved again when there is more.
type evidence struct{ log, ending bool }

// maxEndedJobs limits a batch, so that the first save on a large cluster does not hold the lock for long.
const maxEndedJobs = 10_000

// changedJobs returns the attempts that have ended since the last save. With running, it adds the attempts that have been sampled.
func (t *Tracker) changedJobs(a *scoring.Assessment, running bool) (changes []JobChange, next map[cluster.JobKey]evidence) {
	s := a.Snapshot
	if running {
		for _, sampled := range t.samples.jobs {
			c := JobChange{JobSummary: a.Summarize(sampled.job), Counters: sampled.counters, SeenAt: sampled.at}
			c.MFUPercent, c.MFUBasis, c.MFUOver = sampled.logged.Value, sampled.basis, time.Duration(sampled.logged.Weight*float64(time.Second))
			if t.Thorough || c.Counters.Weight > 0 || measured(c.JobSummary) {
				changes = append(changes, c)
			}
		}
	}
	if s.Accounting == nil {
		return changes, t.saved.jobs
	}
	next = make(map[cluster.JobKey]evidence, len(t.saved.jobs))
	room := maxEndedJobs
	for _, j := range s.Accounting.Attempts {
		if j.GPUs == 0 || j.Start.IsZero() || j.End.IsZero() {
			continue
		}
		now := evidence{log: s.Logs[j.Key.ID] != nil, ending: s.Endings.Of(j.Key) != nil}
		if !t.Thorough && now == (evidence{}) && j.State != cluster.NodeFail {
			continue
		}
		if then, saved := t.saved.jobs[j.Key]; saved && then == now {
			next[j.Key] = then
		} else if room > 0 {
			if summary := a.Summarize(j); t.Thorough || measured(summary) {
				changes = append(changes, JobChange{JobSummary: summary})
			}
			next[j.Key] = now
			room--
		}
	}
	return changes, next
}

// measured reports whether a summary has anything that the scheduler's own record lacks.
func measured(s *cluster.JobSummary) bool {
	return s.MFUBasis != "" || s.Failure != nil || len(s.Idle)+len(s.Stalled) > 0
}
