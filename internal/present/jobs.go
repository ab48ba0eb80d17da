package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// JobRows returns the jobs in their usual order: running jobs, largest first, and then pending jobs by priority.
func JobRows(a *scoring.Assessment) []*scoring.Job {
	return table.SortedBy(a.Jobs, false, func(j *scoring.Job) (int32, float64, string) {
		if j.State == cluster.Pending {
			return 1, -float64(j.Priority), j.ID
		}
		return 0, -float64(j.GPUs), j.ID
	})
}

// JobsCaveat returns a note if other users' jobs are hidden, and otherwise "".
func JobsCaveat(a *scoring.Assessment) string {
	if a.Snapshot.Site.OwnJobsOnly {
		return "your jobs only"
	}
	return ""
}

// WhyNoEndedJobs says why the ended jobs cannot be listed, or "" if they can.
func WhyNoEndedJobs(a *scoring.Assessment) string {
	if a.Snapshot.Accounting == nil {
		return cmp.Or(WhyNoQueue(a), "--since needs the scheduler's accounting, which could not be read")
	}
	return WhyNoQueue(a)
}

// EndedJobsCaveat says what a list of ended jobs leaves out, or "" if nothing. Accounting must have been read.
func EndedJobsCaveat(a *scoring.Assessment) string {
	return strings.Trim(JobsCaveat(a)+"; "+a.Snapshot.Accounting.Limitation, "; ")
}

// OwnJobsCaveat returns a note if the user has no job in the queue.
// It names the user, who may have logged in with another account than they meant to.
func OwnJobsCaveat(a *scoring.Assessment) string {
	if len(OwnJobs(a, JobRows(a))) > 0 {
		return ""
	}
	return fmt.Sprintf("the user %q has no job in the queue; add --since 1d to list ended jobs", a.Snapshot.Site.User)
}

// OwnJobs keeps the jobs of the user as whom gpuctl reads the scheduler. It modifies jobs.
func OwnJobs(a *scoring.Assessment, jobs []*scoring.Job) []*scoring.Job {
	return slices.DeleteFunc(jobs, func(j *scoring.Job) bool { return j.User != a.Snapshot.Site.User })
}

// Jobs returns the columns of a job. now is used to compute how long the job has run or waited.
func Jobs(now func() time.Time) []table.Column[*scoring.Job] {
	type row = *scoring.Job
	return slices.Concat([]table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("the scheduler's id for it"),
			Title: "JOB",
			Get:   func(j row) table.Value { return table.TextValue(j.ID) },
		},
		{
			Key: "name", Doc: table.Text.Doc("its name"),
			Title: "NAME", Flexible: true,
			Get: func(j row) table.Value { return table.TextValue(j.Name) },
		},
		{
			Key: "user", Doc: table.Text.Doc("its owner"),
			Title: "USER",
			Get:   func(j row) table.Value { return table.TextValue(j.User) },
		},
		{
			Key: "account", Doc: table.Text.Doc("the account that it is charged to"),
			Title: "ACCOUNT", HideOrder: 8,
			Get: func(j row) table.Value { return table.OptionalText(j.Account).WithTone(table.Quiet) },
		},
		{
			Key: "partition", Doc: table.Text.Doc("its partition or queue"),
			Title: "PARTITION", HideOrder: 6,
			Get: func(j row) table.Value { return table.TextValue(j.Partition).WithTone(table.Quiet) },
		},
		{
			Key: "qos", Doc: table.Text.Doc("its quality of service"),
			Get: func(j row) table.Value { return table.OptionalText(j.QOS) },
		},
		{
			Key: "state", Doc: table.Text.Doc("in lower case, such as `pending` or `running`"),
			Title: "STATE",
			Get:   jobState,
		},
		{
			Key: "gpus", Doc: table.Number.Doc("how many GPUs it holds or asks for; of a folded array, each task does"),
			Title: "GPUS", Format: Whole,
			Get: func(j row) table.Value { return table.IntValue(j.GPUs) },
			Show: func(j row) string {
				switch {
				case j.Tasks > 1:
					return strconv.Itoa(j.Tasks) + "×" + strconv.Itoa(j.GPUs)
				case j.HeldGPUs() != float64(j.GPUs) && j.SharesGPUs:
					return strconv.FormatFloat(j.HeldGPUs(), 'f', 2, 64)
				default:
					return textfmt.Thousands(j.GPUs)
				}
			},
		},
		{
			Key: "held_gpus", Doc: table.Number.Doc("what its time is multiplied by to give GPU-hours: a share of a GPU counts as that fraction"),
			Get: func(j row) table.Value { return table.NumberValue(j.HeldGPUs()).If(!j.Start.IsZero()) },
		},
		{
			Key: "tasks", Doc: table.Number.Doc("how many tasks of a folded array it stands for"),
			Format: Whole,
			Get:    func(j row) table.Value { return table.IntValue(j.Tasks) },
		},
	}, jobMFUColumns(), []table.Column[row]{
		{
			Key: "mfu_basis", Doc: table.Text.Doc("where `mfu_percent` comes from: `log`, `model` or `counters`"),
			Title: "MFU FROM", HideOrder: 7,
			Get: func(j row) table.Value { return table.OptionalText(j.MFUBasis).WithTone(table.Quiet) },
		},
		{
			Key: "mfu_gpus", Doc: table.Number.Doc("how many of its GPUs `mfu_percent` covers"),
			Format: Whole,
			Get:    func(j row) table.Value { return table.IntValue(j.MFUGPUs).If(j.MFUPercent.Known) },
		},
		{
			Key: "util_percent", Doc: table.Number.Doc("its GPUs' mean utilisation"),
			Title: "UTIL", HideOrder: 2, Format: wholePercent,
			Get: func(j row) table.Value { return figure(j.UtilPercent) },
		},
		{
			Key: "temp_celsius", Doc: table.Number.Doc("its hottest GPU's temperature"),
			Title: "TEMP", HideOrder: 9, Format: celsius,
			Get: func(j row) table.Value { return figure(j.TempCelsius) },
		},
		{
			Key: "elapsed_seconds", Doc: table.Number.Doc("how long it has run"),
			Title: "TIME", HideOrder: 1, Format: formatSeconds,
			Get: func(j row) table.Value {
				return table.SecondsValue(max(0, cmp.Or(j.End, now()).Sub(j.Start))).StaleIf(j.Outdated).If(!j.Start.IsZero())
			},
		},
	}, progressColumns(), []table.Column[row]{
		{
			Key: "wait_seconds", Doc: table.Number.Doc("how long it waited, or has so far, since it became eligible"),
			Title: "WAIT", HideOrder: 4, Format: formatSeconds,
			Get: func(j row) table.Value {
				wait := cmp.Or(j.Start, j.End, now()).Sub(j.Eligible)
				return table.SecondsValue(wait).If(!j.Eligible.IsZero() && wait >= 0)
			},
		},
		{
			Key: "submit_time", Doc: table.Time.Doc("when it was submitted"),
			Get: func(j row) table.Value { return table.TimeValue(j.Submit) },
		},
		{
			Key: "start_time", Doc: table.Time.Doc("when it started"),
			Get: func(j row) table.Value { return table.TimeValue(j.Start) },
		},
		{
			Key: "end_time", Doc: table.Time.Doc("when it ended"),
			Get: func(j row) table.Value { return table.TimeValue(j.End) },
		},
		{
			Key: "restarts", Doc: table.Number.Doc("how often it has been started again"),
			Format: Whole,
			Get:    func(j row) table.Value { return table.IntValue(j.Restarts) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("where it runs"),
			Title: "NODES", HideOrder: 3, Flexible: true,
			Get:  func(j row) table.Value { return table.ListValue(j.Nodes) },
			Show: func(j row) string { return hostlist.Fold(j.Nodes) },
		},
		{
			Key: "reason", Doc: table.Text.Doc("the scheduler's reason for its state"),
			Title: "REASON", HideOrder: 5, Flexible: true,
			Get: func(j row) table.Value { return table.TextValue(j.Reason) },
		},
	}, jobFailureColumns())
}

// JobsWithEnd returns the columns of a list that has ended jobs. They are those of [Jobs], how long ago each job ended, and why it failed.
func JobsWithEnd(now func() time.Time) []table.Column[*scoring.Job] {
	columns := Jobs(now)
	at := slices.IndexFunc(columns, func(c table.Column[*scoring.Job]) bool { return c.Key == "elapsed_seconds" })
	return slices.Insert(columns, at+1, table.Column[*scoring.Job]{
		Title: "ENDED", HideOrder: 1, Sparse: true, Format: func(seconds float64) string { return formatSeconds(seconds) + " ago" },
		Get: func(j *scoring.Job) table.Value {
			return table.SecondsValue(max(0, now().Sub(j.End))).If(!j.End.IsZero())
		},
	}, table.Column[*scoring.Job]{
		Title: "CAUSE", HideOrder: 1, Sparse: true,
		Get: func(j *scoring.Job) table.Value {
			if j.Failure == nil {
				return table.Value{}
			}
			return table.TextValue(string(j.Failure.Kind))
		},
	})
}

// endedBadly reports whether a job was ended by something other than its own success or its owner.
func endedBadly(s cluster.JobState) bool {
	return s.Final() && s != cluster.Completed && s != cluster.Cancelled
}

// JobMFU formats a job's latest MFU, as an estimate if it comes from counters. It returns "" if the MFU is not known.
func JobMFU(j *scoring.Job) string {
	switch {
	case !j.MFUPercent.Known:
		return ""
	case listedJobMFU(j).exact:
		return Percent(j.MFUPercent.Value)
	default:
		return Estimate(j.MFUPercent.Value)
	}
}

// jobState returns a job's state, with the symbol of the worst finding that affects the job.
func jobState(j *scoring.Job) table.Value {
	tone := table.Quiet
	switch {
	case j.Health > scoring.HealthOK:
		tone = HealthTone(j.Health)
	case j.State == cluster.Running:
		tone = table.Plain
	case endedBadly(j.State):
		tone = table.Warning
	}
	return table.BadgeValue(string(j.State), tone).StaleIf(j.Outdated)
}

// NeedsJobStep reports whether a step inside a job is the only way left to read its GPUs.
func NeedsJobStep(a *scoring.Assessment, j *scoring.Job) bool {
	loading := slices.ContainsFunc(a.Snapshot.Sources, func(s cluster.SourceStatus) bool {
		return s.Role == cluster.TelemetryRole && s.State == cluster.SourceLoading
	})
	return j.State == cluster.Running && j.GPUs > 0 && j.User == a.Snapshot.Site.User && a.Snapshot.Site.Scheduler == "slurm" && !loading &&
		!slices.ContainsFunc(j.On, func(n *scoring.Node) bool { return n.UtilPercent.Known && !n.UtilPercent.Stale })
}
