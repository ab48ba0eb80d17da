package present

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// QueueRows returns the queues, with the cluster's first. There are none if the queue has not been read.
func QueueRows(a *scoring.Assessment) []*scoring.Queue {
	if a.Wait == nil {
		return nil
	}
	return a.Wait.Groups
}

// Queues returns the columns of a queue.
func Queues(assessment func() *scoring.Assessment) []table.Column[*scoring.Queue] {
	type row = *scoring.Queue
	percentile := func(name, meaning, title string, get func(row) scoring.Quantile) []table.Column[row] {
		return []table.Column[row]{
			{
				Key: name + "_seconds", Doc: table.Number.Doc(meaning + ", once it has been reached"),
				Format: formatSeconds,
				Get:    func(q row) table.Value { return exactQuantile(get(q)) },
			},
			{
				Key: name + "_above_seconds", Doc: table.Number.Doc("until then, what it is known to exceed"),
				Format: formatSeconds,
				Get:    func(q row) table.Value { return table.SecondsValue(get(q).Wait).If(get(q).Above) },
			},
			{
				Title: title, Format: formatSeconds,
				Get:  func(q row) table.Value { return table.SecondsValue(get(q).Wait).If(get(q).Known) },
				Show: func(q row) string { return Wait(get(q)) },
			},
		}
	}
	columns := []table.Column[row]{
		{
			Key: "scope", Doc: table.Text.Doc("`cluster`, `partition`, `qos` or `size`"),
			Title: "SCOPE",
			Get:   func(q row) table.Value { return table.TextValue(q.Scope).WithTone(table.Quiet) },
		},
		{
			Key: "name", Doc: table.Text.Doc("its name"),
			Title: "NAME",
			Get:   func(q row) table.Value { return table.TextValue(cmp.Or(q.Name, assessment().Snapshot.Site.Name)) },
			Show:  func(q row) string { return cmp.Or(q.Name, allJobs(assessment())) },
		},
		ownJobsOnly[row](assessment),
	}
	columns = append(columns, percentile("p50", "the median wait from eligible to start", "MEDIAN", func(q row) scoring.Quantile { return q.P50 })...)
	columns = append(columns, percentile("p90", "the wait that nine jobs in ten stay within", "P90", func(q row) scoring.Quantile { return q.P90 })...)
	columns = append(columns, []table.Column[row]{
		{
			Key: "started_jobs", Doc: table.Number.Doc("jobs that became eligible in the period, and have started"),
			Title: "STARTED", HideOrder: 2, Format: Whole,
			Get: func(q row) table.Value { return table.IntValue(q.Started) },
		},
		{
			Key: "pending_jobs", Doc: table.Number.Doc("jobs that wait now, with held ones and each task of an array"),
			Title: "PENDING", Format: Whole,
			Get: func(q row) table.Value { return table.IntValue(q.Pending) },
		},
		{
			Key: "held_jobs", Doc: table.Number.Doc("those of them that are held, deferred or blocked by a dependency"),
			Title: "HELD", HideOrder: 3, Format: Whole,
			Get: func(q row) table.Value { return table.IntValue(q.Blocked) },
		},
		{
			Key: "pending_gpus", Doc: table.Number.Doc("the GPUs that waiting jobs want"),
			Title: "GPUS", HideOrder: 1, Format: Whole,
			Get: func(q row) table.Value { return table.IntValue(q.PendingGPUs) },
		},
		{
			Key: "oldest_seconds", Doc: table.Number.Doc("the longest wait so far of an eligible job"),
			Title: "OLDEST", Format: formatSeconds,
			Get: func(q row) table.Value { return table.SecondsValue(q.Oldest).If(q.Pending > q.Blocked) },
		},
		{
			Key: "oldest_job", Doc: table.Text.Doc("that job"),
			Title: "OLDEST JOB", HideOrder: 5,
			Get: func(q row) table.Value { return table.OptionalText(q.OldestID).WithTone(table.Quiet) },
		},
		{
			Key: "target_met_percent", Doc: table.Number.Doc("met ÷ (met + missed), given a `queue.target`"),
			Title: "ON TARGET", HideOrder: 1, Format: TargetShare,
			Get: func(q row) table.Value {
				percent, assessment := q.Attainment.MetPercent()
				return table.NumberValue(percent).If(assessment)
			},
		},
		{
			Key: "delayed_jobs", Doc: table.Number.Doc("jobs that were or are held, deferred or blocked before becoming eligible"),
			Format: Whole,
			Get:    func(q row) table.Value { return table.IntValue(q.Delayed) },
		},
	}...)
	delay := percentile("delay_p50", "their median time from submission to eligibility", "HELD FOR", func(q row) scoring.Quantile { return q.DelayP50 })
	delay[len(delay)-1].HideOrder = 4
	return slices.Concat(columns, delay, distributionColumns())
}

// TargetColumns returns the counts behind a queue's ON TARGET column. Their values are missing if no target is set.
func TargetColumns(target func() time.Duration) []table.Column[*scoring.Queue] {
	type row = *scoring.Queue
	jobs := func(key string, doc table.Doc, get func(row) int) table.Column[row] {
		return table.Column[row]{
			Key: key, Doc: doc,
			Format: Whole,
			Get:    func(q row) table.Value { return table.IntValue(get(q)).If(target() > 0) },
		}
	}
	return []table.Column[row]{
		{
			Key: "target_seconds", Doc: table.Number.Doc("the config's `queue.target`"),
			Format: formatSeconds,
			Get:    func(row) table.Value { return table.SecondsValue(target()).If(target() > 0) },
		},
		jobs("target_met_jobs", table.Number.Doc("jobs that started within it"), func(q row) int { return q.Attainment.Met }),
		jobs("target_missed_jobs", table.Number.Doc("jobs that waited longer"), func(q row) int { return q.Attainment.Missed }),
		jobs("target_undecided_jobs", table.Number.Doc("jobs that still wait within it"),
			func(q row) int { return q.Attainment.Undecided }),
	}
}

// TargetShare formats the share of jobs that met a target. It rounds down, so that 100% means all of them.
func TargetShare(percent float64) string { return wholePercent(math.Floor(percent)) }

// WhyNoQueue says why an assessment has no queue, or returns "" if the queue was read.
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
		return strings.TrimSuffix("your jobs only; "+Window(a).Shortfall(), "; ")
	default:
		return Window(a).Shortfall()
	}
}

// exactQuantile returns a percentile. The value is missing while only a lower bound is known.
func exactQuantile(q scoring.Quantile) table.Value {
	return table.SecondsValue(q.Wait).If(q.Known && !q.Above)
}
