package table

import (
	"cmp"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// QueueRows returns the queues, the cluster's first; none if the queue has not been read.
func QueueRows(a *scoring.Assessment) []*scoring.Queue {
	if a.Wait == nil {
		return nil
	}
	return a.Wait.Groups
}

// TallyRows returns the tallies of goodput, the cluster's first; none without accounting.
func TallyRows(a *scoring.Assessment) []*scoring.Tally {
	if a.Goodput == nil {
		return nil
	}
	return a.Goodput.Tallies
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

// Tallies returns the columns of goodput. site names the cluster's row.
func Tallies(site func() string) []Column[*scoring.Tally] {
	type row = *scoring.Tally
	return []Column[row]{
		{Key: "scope", Title: "SCOPE", Get: func(t row) Value { return text(t.Scope).in(Quiet) }},
		{Key: "name", Title: "NAME", Get: func(t row) Value { return text(cmp.Or(t.Name, site())) }},
		{Key: "runtime_goodput_percent", Title: "GOODPUT", Format: Estimate, Get: func(t row) Value { return number(t.RuntimePercent()) }},
		{Key: "floor_percent", Title: "FLOOR", Format: Percent, Get: func(t row) Value { return number(t.FloorPercent()) }},
		{Key: "ettr_percent", Title: "ETTR", Spare: 4, Format: Estimate, Get: func(t row) Value { return number(t.ETTRPercent()) }},
		{Key: "allocated_gpu_hours", Title: "GPU HOURS", Format: Hours, Get: func(t row) Value { return number(t.Allocated) }},
		{Key: "lost_gpu_hours", Title: "LOST", Format: Hours, Get: func(t row) Value { return number(t.Lost()) }},
		{Key: "restart_gpu_hours", Title: "RESTART", Spare: 3, Format: Hours, Get: func(t row) Value { return number(t.Restart) }},
		{Key: "interruptions", Title: "STOPS", Spare: 5, Format: Whole, Get: func(t row) Value { return count(t.Interruptions) }},
		{Key: "most_lost_to", Title: "MOST LOST TO", Spare: 1, Get: func(t row) Value {
			cause, lost := t.Worst()
			return text(cause.String()).when(lost)
		}},
		{Title: "JOB", Spare: 6, Elastic: true, Get: func(t row) Value {
			if t.Scope != "job" {
				return text("")
			}
			return text(t.User + ", " + t.JobName).in(Quiet)
		}},
	}
}

// WhyNoGoodput says why an assessment has no goodput, or "" if it has.
func WhyNoGoodput(a *scoring.Assessment) string {
	switch records := a.Snapshot.Source(cluster.Records); {
	case a.Goodput != nil && len(a.Goodput.Tallies) > 0:
		return ""
	case records == nil:
		return "needs a scheduler with accounting"
	case a.Goodput == nil && records.State == cluster.SourceLoading:
		return "reading accounting…"
	case a.Goodput == nil:
		return records.Error
	case a.Snapshot.Site.GPUsUnaccounted:
		return "accounting does not record GPUs; add gres/gpu to AccountingStorageTRES"
	default:
		return "no GPU job ran in the last " + cluster.Brief(a.Goodput.To.Sub(a.Goodput.From))
	}
}

// GoodputBasis says what an assessment's goodput assumes. It must have one.
func GoodputBasis(a *scoring.Assessment) string {
	basis := "goodput assumes a checkpoint every " + cluster.Brief(a.Goodput.CheckpointInterval) + " and " +
		cluster.Brief(a.Goodput.RestartTime) + " to restart; the floor assumes no checkpoints"
	if a.Snapshot.Site.OwnJobsOnly {
		return basis + "; your jobs only"
	}
	return basis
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
