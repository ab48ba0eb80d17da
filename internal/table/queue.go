package table

import (
	"cmp"

	"gpuctl/scoring"
)

// QueueRows returns the queues, the cluster's first; none if the queue has not been read.
func QueueRows(a *scoring.Assessment) []*scoring.Queue {
	if a.Wait == nil {
		return nil
	}
	return a.Wait.Groups
}

// Queues returns the columns of a queue. site names the cluster's row.
func Queues(site func() string) []Column[*scoring.Queue] {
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
		{Key: "name", Title: "NAME", Get: func(q row) Value { return text(cmp.Or(q.Name, site())) }},
	}
	columns = append(columns, percentile("p50", "P50", func(q row) scoring.Quantile { return q.P50 })...)
	columns = append(columns, percentile("p90", "P90", func(q row) scoring.Quantile { return q.P90 })...)
	return append(columns, []Column[row]{
		{Key: "started_jobs", Title: "STARTED", Spare: 2, Format: Whole, Get: func(q row) Value { return count(q.Started) }},
		{Key: "pending_jobs", Title: "PENDING", Format: Whole, Get: func(q row) Value { return count(q.Pending) }},
		{Key: "held_jobs", Title: "HELD", Spare: 3, Format: Whole, Get: func(q row) Value { return count(q.Blocked) }},
		{Key: "pending_gpus", Title: "GPUS", Spare: 1, Format: Whole, Get: func(q row) Value { return count(q.PendingGPUs) }},
		{Key: "oldest_seconds", Title: "OLDEST", Format: brief, Get: func(q row) Value { return seconds(q.Oldest).when(q.Pending > q.Blocked) }},
	}...)
}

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
		return ""
	}
}

// reached is a percentile that is missing while it is only a lower bound.
func reached(q scoring.Quantile) Value { return seconds(q.Wait).when(q.Known && !q.Above) }
