package present

import (
	"cmp"
	"fmt"
	"time"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// JobSizes returns the columns that show how often jobs of one size fail.
func JobSizes(assessment func() *scoring.Assessment) []table.Column[*scoring.JobSize] {
	type row = *scoring.JobSize
	positiveSeconds := func(d time.Duration) table.Value { return table.SecondsValue(d).If(d > 0) }
	return []table.Column[row]{
		{
			Key: "size", Doc: table.Text.Doc("the jobs' size in GPUs, such as `9-64`, or `all`"),
			Title: "GPUS",
			Get:   func(s row) table.Value { return table.TextValue(cmp.Or(s.Name, "all")) },
		},
		{
			Key: "attempts", Doc: table.Number.Doc("the times that such jobs held GPUs"),
			Title: "ATTEMPTS", HideOrder: 2, Format: Whole,
			Get: func(s row) table.Value { return table.IntValue(s.Attempts) },
		},
		{
			Key: "running_hours", Doc: table.Number.Doc("how long they ran in all, whatever their GPUs"),
			Title: "HOURS RUN", HideOrder: 1, Format: Hours,
			Get: func(s row) table.Value { return table.NumberValue(s.RunningHours) },
		},
		{
			Key: "failures", Doc: table.Number.Doc("the attempts that the infrastructure ended"),
			Title: "FAILURES", Format: Whole,
			Get: func(s row) table.Value { return table.IntValue(s.Failures) },
		},
		{
			Key: "mttf_seconds", Doc: table.Number.Doc("running time ÷ failures"),
			Title: "FAILS EVERY", Format: formatSeconds,
			Get: func(s row) table.Value { return positiveSeconds(s.MTTF()) },
			Show: func(s row) string {
				if s.Failures == 0 {
					return "none in " + Hours(s.RunningHours) + "h"
				}
				return textfmt.Duration(s.MTTF())
			},
		},
		{
			Key: "expected_mttf_seconds", Doc: table.Number.Doc("the same, if the cluster's failures were spread evenly over its node-hours"),
			Title: "AT CLUSTER RATE", Format: formatSeconds,
			Get: func(s row) table.Value { return positiveSeconds(assessment().Goodput.ExpectedMTTF(s.Nodes())) },
		},
		{
			Key: "best_checkpoint_seconds", Doc: table.Number.Doc("the checkpoint interval that would lose least"),
			Title: "SAVE EVERY", Format: formatSeconds,
			Get: func(s row) table.Value { return positiveSeconds(assessment().BestInterval(s)) },
		},
	}
}

// SizesBasis says what the expected figures are based on. The assessment must have goodput.
func SizesBasis(a *scoring.Assessment) string {
	all := a.Goodput.Sizes[0]
	basis := fmt.Sprintf("FAILURES counts only infrastructure failures; EXPECTED is the time between failures at the cluster's rate of %s in %s node-hours; "+
		"SAVE EVERY is the best checkpoint interval if a save takes %s",
		textfmt.Count(all.Failures, "failure"), Hours(all.NodeHours), textfmt.Duration(a.Settings.SaveTime))
	if a.Snapshot.Site.OwnJobsOnly {
		return basis + "; your jobs only"
	}
	return basis
}

// Culprits returns the columns of a node whose failures have ended jobs.
func Culprits() []table.Column[*scoring.Culprit] {
	type row = *scoring.Culprit
	return []table.Column[row]{
		{
			Key: "node", Doc: table.Text.Doc("the node; `null` for the failures whose node is not known"),
			Title: "NODE",
			Get:   func(c row) table.Value { return table.OptionalText(c.Node) },
			Show:  func(c row) string { return cmp.Or(c.Node, "not known") },
		},
		{
			Key: "attempts_ended", Doc: table.Number.Doc("the attempts that its failures ended"),
			Title: "JOBS ENDED", Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(len(c.Jobs)) },
		},
		{
			Key: "lost_gpu_hours", Doc: table.Number.Doc("the work that those lost"),
			Title: "GPU-HOURS LOST", Format: estimatedHours,
			Get: func(c row) table.Value { return table.NumberValue(c.GPUHours) },
		},
		{
			Key: "latest_time", Doc: table.Time.Doc("its last such failure"),
			Title: "LATEST", HideOrder: 1,
			Get: func(c row) table.Value { return table.TimeValue(c.Latest) },
		},
		{
			Key: "jobs", Doc: table.List.Doc("a job's id for each attempt"),
			Title: "JOBS", Flexible: true,
			Get: func(c row) table.Value { return table.ListValue(c.Jobs) },
		},
	}
}

// FailureCauses returns the columns of a reason for which jobs have failed.
func FailureCauses() []table.Column[*scoring.FailureCause] {
	type row = *scoring.FailureCause
	return []table.Column[row]{
		{
			Key: "cause_kind", Doc: table.Text.Doc("as in `diagnose`"),
			Title: "KIND",
			Get:   func(c row) table.Value { return table.TextValue(string(c.Kind)) },
		},
		{
			Key: "attempts_ended", Doc: table.Number.Doc("the attempts that failed for this reason"),
			Title: "JOBS ENDED", Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(len(c.Jobs)) },
		},
		{
			Key: "lost_gpu_hours", Doc: table.Number.Doc("the work that those lost"),
			Title: "GPU-HOURS LOST", Format: estimatedHours,
			Get: func(c row) table.Value { return table.NumberValue(c.GPUHours) },
		},
		{
			Key: "latest_time", Doc: table.Time.Doc("the last such failure"),
			Title: "LATEST", HideOrder: 1,
			Get: func(c row) table.Value { return table.TimeValue(c.Latest) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("the nodes at fault"),
			Title: "NODES", HideOrder: 2, Flexible: true, Sparse: true,
			Get:  func(c row) table.Value { return table.ListValue(c.Nodes) },
			Show: func(c row) string { return hostlist.Fold(c.Nodes) },
		},
		{
			Key: "cause", Doc: table.Text.Doc("the reason, as a sentence"),
			Title: "CAUSE", Flexible: true,
			Get: func(c row) table.Value { return table.TextValue(c.Cause) },
		},
		{
			Key: "jobs", Doc: table.List.Doc("a job's id for each attempt"),
			Get: func(c row) table.Value { return table.ListValue(c.Jobs) },
		},
	}
}

// CausesBasis says how many of the causes come from logs. The assessment must have goodput.
func CausesBasis(a *scoring.Assessment) string {
	failed, read := 0, 0
	for attempt := range a.Goodput.Scan() {
		if attempt.Interrupted() {
			failed++
			if ending := a.Snapshot.Endings.Of(attempt.Key); ending != nil && ending.Problem == "" {
				read++
			}
		}
	}
	if read == failed {
		return ""
	}
	return fmt.Sprintf("gpuctl read the logs of %s of these %s. The other causes come from the scheduler and from the nodes' faults",
		textfmt.Thousands(read), textfmt.Count(failed, "attempt"))
}
