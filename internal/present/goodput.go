package present

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// TallyRows returns the goodput totals, with the cluster's first. There are none without accounting.
func TallyRows(a *scoring.Assessment) []*scoring.Tally {
	if a.Goodput == nil {
		return nil
	}
	return a.Goodput.AllTallies()
}

// Tallies returns the columns of goodput.
func Tallies(assessment func() *scoring.Assessment) []table.Column[*scoring.Tally] {
	type row = *scoring.Tally
	return slices.Concat([]table.Column[row]{
		{
			Key: "scope", Doc: table.Text.Doc("`cluster`, `account`, `user` or `job`"),
			Title: "SCOPE",
			Get:   func(t row) table.Value { return table.TextValue(t.Scope).WithTone(table.Quiet) },
		},
		{
			Key: "name", Doc: table.Text.Doc("its name, or a job's id"),
			Title: "NAME",
			Get:   func(t row) table.Value { return table.TextValue(cmp.Or(t.Name, assessment().Snapshot.Site.Name)) },
			Show:  func(t row) string { return cmp.Or(t.Name, allJobs(assessment())) },
		},
	}, tallyColumns(), []table.Column[row]{
		{
			Key: "cluster_goodput_percent", Doc: table.Number.Doc("productive GPU-hours as a share of all the installed GPUs' time"),
			Title: "OF ALL GPUS", HideOrder: 7, Format: Estimate,
			Get: func(t row) table.Value {
				a := assessment()
				known := a.GPUs.Total > 0 && !a.GPUs.Unsized && a.Snapshot.Accounting.Limitation == ""
				return table.NumberValue(a.Goodput.ClusterPercent(t, a.GPUs.Total)).If(known)
			},
		},
		ownJobsOnly[row](assessment),
		{
			Title: "JOB", HideOrder: 8, Flexible: true,
			Get: func(t row) table.Value {
				if t.Scope != "job" {
					return table.TextValue("")
				}
				return table.TextValue(t.User + ", " + t.JobName).WithTone(table.Quiet)
			},
		},
	})
}

// allJobs returns the name of the total over all jobs that the user can see.
func allJobs(a *scoring.Assessment) string {
	if a.Snapshot.Site.OwnJobsOnly {
		return "your jobs only"
	}
	return a.Snapshot.Site.Name
}

func ownJobsOnly[T any](assessment func() *scoring.Assessment) table.Column[T] {
	return table.Column[T]{
		Key: "own_jobs_only", Doc: table.Bool.Doc("whether other users' jobs are hidden from you, and so left out"),
		Get: func(T) table.Value { return table.BoolValue(assessment().Snapshot.Site.OwnJobsOnly) },
	}
}

func classDoc(c scoring.Class) table.Doc {
	return table.Number.Doc([...]string{
		"spent on work that was kept", "spent starting up", "spent blocked by checkpoints", "spent on work that was not kept",
		"held while the GPUs did nothing", "held while the GPUs were busy with no tensor activity",
	}[c])
}

func tallyColumns() []table.Column[*scoring.Tally] {
	type row = *scoring.Tally
	class := func(key, title string, hideOrder int, c scoring.Class) table.Column[row] {
		return table.Column[row]{
			Key: key + "_gpu_hours", Doc: classDoc(c),
			Title: title, HideOrder: hideOrder, Format: Hours,
			Get:  func(t row) table.Value { return table.NumberValue(t.Hours[c]) },
			Show: func(t row) string { return classHours(t, c) },
		}
	}
	columns := []table.Column[row]{
		{
			Key: "runtime_goodput_percent", Doc: table.Number.Doc("productive GPU-hours as a share of those allocated"),
			Title: "GOODPUT", Format: Estimate,
			Get: func(t row) table.Value { return table.NumberValue(t.RuntimePercent()) },
		},
		{
			Key: "floor_percent", Doc: table.Number.Doc("the same share if interrupted attempts had no checkpoint"),
			Title: "WORST CASE", Format: Percent,
			Get: func(t row) table.Value { return table.NumberValue(t.FloorPercent()) },
		},
		{
			Key: "ettr_percent", Doc: table.Number.Doc("the effective training time ratio: the same share, if time in the queue counts as allocated"),
			Title: "WITH QUEUE TIME", HideOrder: 2, Format: Estimate,
			Get: func(t row) table.Value { return table.NumberValue(t.ETTRPercent()) },
		},
		{
			Key: "allocated_gpu_hours", Doc: table.Number.Doc("the GPU-hours that jobs held"),
			Title: "GPU-HOURS", Format: Hours,
			Get: func(t row) table.Value { return table.NumberValue(t.Allocated()) },
		},
		{
			Key: "wasted_gpu_hours", Doc: table.Number.Doc("the GPU-hours that were not productive"),
			Title: "WASTED", Format: Hours,
			Get: func(t row) table.Value { return table.NumberValue(t.Wasted()) },
		},
		class("productive", "", 0, scoring.ClassProductive), class("startup", "", 0, scoring.ClassStartup), class("saving", "", 0, scoring.ClassSaving),
		class("lost", "WORK LOST", 3, scoring.ClassLost), class("idle", "IDLE", 5, scoring.ClassIdle),
		class("stalled", "STALLED", 5, scoring.ClassStalled),
		{
			Key: "startup_assumed_gpu_hours", Doc: table.Number.Doc("the part of start-up that is assumed, not measured"),
			Get: func(t row) table.Value { return table.NumberValue(t.Assumed[scoring.ClassStartup]) },
		},
		{
			Key: "lost_assumed_gpu_hours", Doc: table.Number.Doc("the part of lost work that is assumed"),
			Get: func(t row) table.Value { return table.NumberValue(t.Assumed[scoring.ClassLost]) },
		},
		{
			Key: "queued_gpu_hours", Doc: table.Number.Doc("spent eligible in the queue"),
			Get: func(t row) table.Value { return table.NumberValue(t.Queued) },
		},
		{
			Key: "interruptions", Doc: table.Number.Doc("the attempts that were interrupted"),
			Title: "INTERRUPTED", HideOrder: 6, Format: Whole,
			Get: func(t row) table.Value { return table.IntValue(t.Interruptions) },
		},
		{
			Key: "most_lost_to", Doc: table.Text.Doc("the cause that lost most work"),
			Title: "MOST LOST TO", HideOrder: 4,
			Get: func(t row) table.Value {
				cause, lost := t.Worst()
				return table.TextValue(cause.String()).If(lost)
			},
		},
	}
	for cause := range scoring.Cause(len(scoring.Tally{}.LostTo)) {
		key := "lost_to_" + strings.ReplaceAll(cause.String(), " ", "_") + "_gpu_hours"
		columns = append(columns, table.Column[row]{
			Key: key, Doc: table.Number.Doc("the lost work that is charged to " + cause.String()),
			Get: func(t row) table.Value { return table.NumberValue(t.LostTo[cause]) },
		})
	}
	return columns
}

// TimelineColumn returns a JSON field with a tally's hours in each part of the window.
// It is empty for jobs, because there are too many of them.
func TimelineColumn(assessment func() *scoring.Assessment) table.Column[*scoring.Tally] {
	const parts = 24
	type part struct {
		from  time.Time
		hours scoring.GPUHours
	}
	columns := []table.Column[part]{{
		Key: "from_time", Doc: table.Time.Doc("when the part begins"),
		Get: func(p part) table.Value { return table.TimeValue(p.from) },
	}}
	for c := range scoring.Class(len(scoring.GPUHours{})) {
		columns = append(columns, table.Column[part]{
			Key: strings.ReplaceAll(c.String(), "-", "") + "_gpu_hours", Doc: classDoc(c),
			Get: func(p part) table.Value { return table.NumberValue(p.hours[c]) },
		})
	}
	return table.Nested("timeline", "the hours in each 24th of the period; empty for a job", columns, func(t *scoring.Tally) (timeline []part) {
		if t.Scope == "job" {
			return nil
		}
		r := assessment().Goodput
		for i, hours := range assessment().Timeline(t, parts) {
			timeline = append(timeline, part{r.From.Add(r.To.Sub(r.From) / parts * time.Duration(i)), hours})
		}
		return timeline
	})
}

// Attempts returns the columns of an attempt, which is one period in which a job held GPUs.
func Attempts() []table.Column[*scoring.Attempt] {
	type row = *scoring.Attempt
	tally := func(a row) *scoring.Tally { return new(a.Tally(a.Start, a.Ends())) }
	return []table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("the job's id"),
			Title: "JOB",
			Get:   func(a row) table.Value { return table.TextValue(a.ID) },
		},
		{Title: "NAME", Flexible: true, Get: func(a row) table.Value { return table.TextValue(a.Name) }},
		{Title: "USER", HideOrder: 5, Get: func(a row) table.Value { return table.TextValue(a.User) }},
		{
			Key: "state", Doc: table.Text.Doc("how the attempt ended, or its state now"),
			Title: "STATE",
			Get:   func(a row) table.Value { return table.TextValue(string(a.State)) },
		},
		{
			Key: "gpus", Doc: table.Number.Doc("how many GPUs it held"),
			Title: "GPUS", HideOrder: 4, Format: Whole,
			Get: func(a row) table.Value { return table.IntValue(a.GPUs) },
		},
		{
			Key: "start_time", Doc: table.Time.Doc("when it began"),
			Title: "STARTED", HideOrder: 2,
			Get: func(a row) table.Value { return table.TimeValue(a.Start) },
		},
		{
			Key: "end_time", Doc: table.Time.Doc("when it ended"),
			Get: func(a row) table.Value { return table.TimeValue(a.End) },
		},
		{
			Key: "elapsed_seconds", Doc: table.Number.Doc("how long it ran"),
			Title: "TIME", Format: formatSeconds,
			Get: func(a row) table.Value { return table.SecondsValue(a.Ends().Sub(a.Start)) },
		},
		{
			Key: "lost_gpu_hours", Doc: table.Number.Doc("its work that was not kept"),
			Title: "GPU-HOURS LOST", Format: Hours,
			Get:  func(a row) table.Value { return table.NumberValue(tally(a).Hours[scoring.ClassLost]) },
			Show: func(a row) string { return classHours(tally(a), scoring.ClassLost) },
		},
		{
			Key: "charged_to", Doc: table.Text.Doc("the cause of its interruption"),
			Title: "INTERRUPTED BY", HideOrder: 1,
			Get: func(a row) table.Value { return table.OptionalText(a.Cause.String()) },
			Show: func(a row) string {
				if len(a.Culprits) == 0 {
					return a.Cause.String()
				}
				return a.Cause.String() + " (" + hostlist.Fold(a.Culprits) + ")"
			},
		},
		{
			Key: "failed_nodes", Doc: table.List.Doc("the nodes behind a failure of the infrastructure"),
			Get: func(a row) table.Value { return table.ListValue(a.Culprits) },
		},
		{
			Key: "link_inferred", Doc: table.Bool.Doc("whether gpuctl only inferred that it continues the previous attempt"),
			Get: func(a row) table.Value { return table.BoolValue(a.Inferred) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("where it ran"),
			Title: "NODES", HideOrder: 3, Flexible: true,
			Get:  func(a row) table.Value { return table.ListValue(a.Nodes) },
			Show: func(a row) string { return hostlist.Fold(a.Nodes) },
		},
	}
}

// WhyNoGoodput says why an assessment has no goodput, or "" if it has.
func WhyNoGoodput(a *scoring.Assessment) string {
	switch records := a.Snapshot.Source(cluster.AccountingRole); {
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
		return strings.TrimSuffix("no GPU job ran in the last "+textfmt.Duration(a.Goodput.To.Sub(a.Goodput.From))+"; "+Window(a).Shortfall(), "; ")
	}
}

// GoodputBasis says what an assessment's goodput assumes, and what it cannot see. The assessment must have goodput.
func GoodputBasis(a *scoring.Assessment) string { return PeriodBasis(a, Window(a)) }

// PeriodBasis is [GoodputBasis] for a part of the window.
func PeriodBasis(a *scoring.Assessment, p Period) string {
	basis := "without a job's log, gpuctl assumes a " + textfmt.Duration(a.Goodput.RestartTime) + " restart and a checkpoint every " +
		textfmt.Duration(a.Goodput.CheckpointInterval)
	if a.Snapshot.Activity == nil {
		basis += "; without Prometheus, idle and stalled GPUs are counted only while gpuctl runs"
	} else if period := a.Snapshot.Activity.Period; period > 5*time.Minute {
		basis += "; idle and stalled GPUs are read in periods of " + textfmt.Duration(period) + ", so a pause shorter than two periods may be missed"
	}
	if shortfall := p.Shortfall(); shortfall != "" {
		basis += "; " + shortfall
	}
	if a.Snapshot.Site.SharesUnaccounted {
		basis += "; jobs that hold shares of a GPU are left out, until gres/shard or gres/mps is in AccountingStorageTRES"
	}
	if a.Snapshot.Site.OwnJobsOnly {
		return basis + "; your jobs only"
	}
	return basis
}

// GoodputLegend says what the columns of [Tallies] mean, where their titles cannot.
func GoodputLegend() string {
	return "WORST CASE is goodput if interrupted jobs had no checkpoint; WITH QUEUE TIME also counts time in the queue as wasted"
}
