package table

import (
	"cmp"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// TallyRows returns the tallies of goodput, the cluster's first; none without accounting.
func TallyRows(a *scoring.Assessment) []*scoring.Tally {
	if a.Goodput == nil {
		return nil
	}
	return a.Goodput.Tallies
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
