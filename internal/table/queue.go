package table

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gpuctl/scoring"
)

// QueueRows returns the queues, the cluster's first; none if the queue has not been read.
func QueueRows(a *scoring.Assessment) []*scoring.Queue {
	if a.Wait == nil {
		return nil
	}
	return a.Wait.Groups
}

// Queues returns the columns of a queue.
func Queues(known func() *scoring.Assessment) []Column[*scoring.Queue] {
	type row = *scoring.Queue
	percentile := func(name, title string, get func(row) scoring.Quantile) []Column[row] {
		return []Column[row]{
			{Key: name + "_seconds", Format: brief, Get: func(q row) Value { return reached(get(q)) }},
			{Key: name + "_above_seconds", Format: brief, Get: func(q row) Value { return seconds(get(q).Wait).when(get(q).Above) }},
			{Title: title, Format: brief, Get: func(q row) Value { return seconds(get(q).Wait).when(get(q).Known) }, Show: func(q row) string { return Wait(get(q)) }},
		}
	}
	columns := []Column[row]{
		{Key: "scope", Title: "SCOPE", Get: func(q row) Value { return text(q.Scope).in(Quiet) }},
		{Key: "name", Title: "NAME", Get: func(q row) Value { return text(cmp.Or(q.Name, known().Snapshot.Site.Name)) }, Show: func(q row) string { return cmp.Or(q.Name, AllJobs(known())) }},
		ownJobsOnly[row](known),
	}
	columns = append(columns, percentile("p50", "P50", func(q row) scoring.Quantile { return q.P50 })...)
	columns = append(columns, percentile("p90", "P90", func(q row) scoring.Quantile { return q.P90 })...)
	columns = append(columns, []Column[row]{
		{Key: "started_jobs", Title: "STARTED", Spare: 2, Format: Whole, Get: func(q row) Value { return count(q.Started) }},
		{Key: "pending_jobs", Title: "PENDING", Format: Whole, Get: func(q row) Value { return count(q.Pending) }},
		{Key: "held_jobs", Title: "HELD", Spare: 3, Format: Whole, Get: func(q row) Value { return count(q.Blocked) }},
		{Key: "pending_gpus", Title: "GPUS", Spare: 1, Format: Whole, Get: func(q row) Value { return count(q.PendingGPUs) }},
		{Key: "oldest_seconds", Title: "OLDEST", Format: brief, Get: func(q row) Value { return seconds(q.Oldest).when(q.Pending > q.Blocked) }},
		{Key: "oldest_job", Title: "JOB", Spare: 5, Get: func(q row) Value { return Known(q.OldestID).in(Quiet) }},
		{Key: "target_met_percent", Title: "MET", Spare: 1, Format: TargetShare, Get: func(q row) Value {
			percent, known := q.Attainment.MetPercent()
			return number(percent).when(known)
		}},
		{Key: "delayed_jobs", Format: Whole, Get: func(q row) Value { return count(q.Delayed) }},
	}...)
	delay := percentile("delay_p50", "HELD FOR", func(q row) scoring.Quantile { return q.DelayP50 })
	delay[len(delay)-1].Spare = 4
	return slices.Concat(columns, delay, shapeColumns())
}

// TargetColumns returns the columns that say what a queue's MET rests on. They are missing without a target.
func TargetColumns(target func() time.Duration) []Column[*scoring.Queue] {
	type row = *scoring.Queue
	jobs := func(key string, get func(row) int) Column[row] {
		return Column[row]{Key: key, Format: Whole, Get: func(q row) Value { return count(get(q)).when(target() > 0) }}
	}
	return []Column[row]{
		{Key: "target_seconds", Format: brief, Get: func(row) Value { return seconds(target()).when(target() > 0) }},
		jobs("target_met_jobs", func(q row) int { return q.Attainment.Met }),
		jobs("target_missed_jobs", func(q row) int { return q.Attainment.Missed }),
		jobs("target_undecided_jobs", func(q row) int { return q.Attainment.Undecided }),
	}
}

// TargetShare writes the share that met a target. It rounds down, so that 100% means all.
func TargetShare(percent float64) string { return wholePercent(math.Floor(percent)) }

// WhyNoQueue says why an assessment has no jobs to tell of, or "" if the queue was read.
func WhyNoQueue(a *scoring.Assessment) string {
	if a.Snapshot.Queue != nil {
		return ""
	}
	return "no scheduler's queue could be read"
}

// WaitCaveat says what an assessment's queue wait leaves out, or "" if nothing.
func WaitCaveat(a *scoring.Assessment) string {
	switch {
	case a.Snapshot.Accounting == nil:
		return "without accounting, only jobs now in the queue count"
	case a.Snapshot.Site.OwnJobsOnly:
		return "your jobs only"
	default:
		return a.Snapshot.Accounting.Reach
	}
}

// reached is a percentile that is missing while it is only a lower bound.
func reached(q scoring.Quantile) Value { return seconds(q.Wait).when(q.Known && !q.Above) }
