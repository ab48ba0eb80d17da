package activity

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/progress"
)

// stillPercent is the MFU below which GPUs do not compute.
const stillPercent = 1

func isStill(mfu fleet.Figure) bool { return mfu.Known && !mfu.Stale && mfu.Value < stillPercent }

func computes(mfu fleet.Figure) bool { return mfu.Known && !mfu.Stale && mfu.Value >= stillPercent }

// SetRecent sets the recent MFU and the activity of each job and node. w must be the result of [Observations.With] for the same fleet.
func (w Observations) SetRecent(f *fleet.Fleet, found []*findings.Finding) {
	stalled := stalledJobs(found)
	for _, j := range f.Placed {
		t := w.byAttempt[j.Key]
		j.Recent = t.mfu.recent()
		if j.State == cluster.Running && !computes(j.CountersMFU) {
			j.Recent.Activity = t.activity(stalled[j])
			progress.DropRatesIfStalled(j)
		}
	}
	for i, n := range f.Nodes {
		n.Recent = w.nodes[i].mfu.recent()
		if !computes(n.MFUPercent) {
			n.Recent.Activity = nodeActivity(n)
		}
	}
}

// stalledJobs returns the jobs that a current finding has stalled.
func stalledJobs(found []*findings.Finding) map[*fleet.Job]bool {
	stalled := map[*fleet.Job]bool{}
	for _, f := range found {
		if f.Stale || f.Easing || !findings.MayStall(f) {
			continue
		}
		for _, j := range f.Jobs {
			if f.Rule == findings.JobHung || isStill(j.CountersMFU) { // a job may survive the fault of one GPU
				stalled[j] = true
			}
		}
	}
	return stalled
}

// activity returns why a running job does not compute. A stall comes first, because a save can hang too.
func (t tracker) activity(stalledByFault bool) fleet.Activity {
	switch lasting := t.lasting(); {
	case stalledByFault, lasting == goodput.Stalled:
		return fleet.Stalled
	case t.saving:
		return fleet.Saving
	case lasting == goodput.Idle:
		return fleet.Idle
	default:
		return ""
	}
}

// lasting returns the class of the interval that the job is in, if that is already long enough to count.
func (t tracker) lasting() goodput.Class {
	if intervals := t.longEnough(); t.open && len(intervals) == len(t.intervals) {
		return intervals[len(intervals)-1].Class
	}
	return goodput.Productive
}

// isSaving reports whether a job has stopped computing to write a checkpoint.
func (t tracker) isSaving(f *fleet.Fleet, j *fleet.Job) bool {
	if computes(j.CountersMFU) {
		return false
	}
	return logShowsSave(f.Snapshot.Logs[j.Key.ID], j, f.Now) ||
		t.tensor && t.lasting() == goodput.Productive && isStill(j.CountersMFU) && writesHeavily(j, f.Now)
}

// logShowsSave reports whether the job's log, which may be nil, ends in a save that has begun recently and has not finished.
func logShowsSave(log *cluster.JobLog, j *fleet.Job, now time.Time) bool {
	const longestSave = 10 * time.Minute
	if log == nil || len(log.Marks) == 0 || len(log.Steps) == 0 || log.StepsLag || !log.Origin.Fresh(now) {
		return false
	}
	mark, step := log.Marks[len(log.Marks)-1], log.Steps[len(log.Steps)-1]
	return mark.Kind == cluster.Saving && mark.Start == step.Start && mark.Gaps == log.Gaps && step.Number <= mark.Step &&
		log.SteppedAt.After(j.Start) && now.Sub(log.SteppedAt) < longestSave
}

// writesHeavily reports whether the job's nodes write as fast as a checkpoint does. On a shared node, the writer may be another job.
func writesHeavily(j *fleet.Job, now time.Time) bool {
	const minBytesPerSecond = 100e6
	for _, n := range j.On {
		var written float64
		for i := range n.System.Mounts {
			if r := n.System.Mounts[i].Readings[cluster.WrittenBytesPerSecond]; r.Fresh(now) {
				written += r.Value
			}
		}
		if written >= minBytesPerSecond && len(n.Jobs) == 1 {
			return true
		}
	}
	return false
}

// nodeActivity returns the activity that all of a node's jobs share.
func nodeActivity(n *fleet.Node) fleet.Activity {
	if len(n.Jobs) == 0 {
		if n.Scheduled && !n.Outdated && !n.UseUnknown && n.GPUsTotal > 0 && n.GPUsAllocated == 0 {
			return fleet.NoJob
		}
		return ""
	}
	activity := n.Jobs[0].Recent.Activity
	if slices.ContainsFunc(n.Jobs, func(j *fleet.Job) bool { return j.Recent.Activity != activity }) {
		return ""
	}
	return activity
}
