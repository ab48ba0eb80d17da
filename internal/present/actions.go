package present

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
)

// The documentation of the fields that several actions share.
var (
	resultDoc = table.Text.Doc("`done`, `unchanged`, `held` for a node that stays out of service for someone else's reason, " +
		"`failed`, `unknown`, or in a dry run `planned`")
	detailDoc   = table.Text.Doc("an explanation of the result")
	commandsDoc = table.List.Doc("the commands that ran, or that would run")
)

// Results returns the columns of what an action did, or would do, to a node or a job.
func Results(plan *cluster.Plan) []table.Column[cluster.Result] {
	type row = cluster.Result
	if plan.Job != nil {
		return []table.Column[row]{
			{
				Key: "job", Doc: table.Text.Doc("the job's id"),
				Title: "JOB",
				Get:   func(r row) table.Value { return table.TextValue(r.Job.ID) },
			},
			{
				Key: "action", Doc: table.Text.Doc("`requeue`, `cancel` or `tell`"),
				Title: "ACTION",
				Get:   func(row) table.Value { return table.TextValue(string(plan.Action)) },
			},
			{
				Key: "result", Doc: resultDoc,
				Title: "RESULT",
				Get:   func(r row) table.Value { return table.TextValue(string(r.Effect)) },
			},
			{
				Key: "state", Doc: table.Text.Doc("the job's state afterwards"),
				Title: "STATE",
				Get:   func(r row) table.Value { return table.OptionalText(string(r.Job.State)) },
			},
			{
				Key: "detail", Doc: detailDoc,
				Get: func(r row) table.Value { return table.OptionalText(r.Detail) },
			},
			{
				Key: "commands", Doc: commandsDoc,
				Get: func(row) table.Value { return table.ListValue(plan.Commands) },
			},
		}
	}
	if plan.Action == cluster.Evict {
		return []table.Column[row]{
			{
				Key: "node", Doc: table.Text.Doc("the node's name"),
				Title: "NODE",
				Get:   func(r row) table.Value { return table.TextValue(r.Node) },
			},
			{
				Key: "workload", Doc: table.Text.Doc("the pod, with its namespace"),
				Title: "WORKLOAD",
				Get:   func(r row) table.Value { return table.OptionalText(r.Workload) },
			},
			{
				Key: "action", Doc: table.Text.Doc("`evict`"),
				Title: "ACTION",
				Get:   func(row) table.Value { return table.TextValue(string(plan.Action)) },
			},
			{
				Key: "result", Doc: resultDoc,
				Title: "RESULT",
				Get:   func(r row) table.Value { return table.TextValue(string(r.Effect)) },
			},
			{
				Key: "detail", Doc: detailDoc,
				Title: "DETAIL",
				Get:   func(r row) table.Value { return table.OptionalText(r.Detail) },
			},
			{
				Key: "commands", Doc: commandsDoc,
				Get: func(row) table.Value { return table.ListValue(plan.Commands) },
			},
		}
	}
	return []table.Column[row]{
		{
			Key: "node", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(r row) table.Value { return table.TextValue(r.Node) },
		},
		{
			Key: "action", Doc: table.Text.Doc("`drain`, `undrain` or `reboot`"),
			Title: "ACTION",
			Get:   func(row) table.Value { return table.TextValue(string(plan.Action)) },
		},
		{
			Key: "result", Doc: resultDoc,
			Title: "RESULT",
			Get:   func(r row) table.Value { return table.TextValue(string(r.Effect)) },
		},
		{
			Key: "state", Doc: table.Text.Doc("the node's state, as read back afterwards"),
			Title: "STATE",
			Get:   func(r row) table.Value { return table.OptionalText(r.After.State) },
		},
		{
			Key: "drain", Doc: drainDoc,
			Title: "DRAIN",
			Get:   func(r row) table.Value { return table.TextValue(r.After.DrainState()).If(r.After.State != "") },
			Show: func(r row) string {
				switch {
				case r.After.State == "":
					return table.Dash
				case r.After.DrainState() == "none":
					return "not drained"
				default:
					return r.After.DrainState()
				}
			},
		},
		{
			Key: "reason", Doc: table.Text.Doc("the reason that the scheduler now holds"),
			Title: "REASON",
			Get:   func(r row) table.Value { return table.TextValue(r.After.Reason) },
		},
		{
			Key: "detail", Doc: detailDoc,
			Get: func(r row) table.Value { return table.OptionalText(r.Detail) },
		},
		{
			Key: "commands", Doc: commandsDoc,
			Get: func(row) table.Value { return table.ListValue(plan.Commands) },
		},
	}
}

// Journal returns the columns of a record of the journal.
func Journal() []table.Column[cluster.JournalRecord] {
	type row = cluster.JournalRecord
	return []table.Column[row]{
		{
			Key: "time", Doc: table.Time.Doc("when the action was requested"),
			Title: "TIME",
			Get:   func(r row) table.Value { return table.TimeValue(r.Time) },
		},
		{
			Key: "cluster", Doc: table.Text.Doc("the cluster's name"),
			Title: "CLUSTER",
			Get:   func(r row) table.Value { return table.TextValue(r.Cluster) },
		},
		{
			Key: "user", Doc: table.Text.Doc("who requested it"),
			Title: "USER",
			Get:   func(r row) table.Value { return table.OptionalText(r.User) },
		},
		{
			Key: "action", Doc: table.Text.Doc("`drain`, `undrain`, `undo`, `reboot`, `requeue`, `cancel`, `tell`, `evict`, `exec`, " +
				"`snooze`, `unsnooze`, `claim`, `unclaim`, `note`, `trip-breaker` or `reset-breaker`; " +
				"or `repair`, `roll`, and their steps `collect`, `reset`, `run`, `test`, `escalate` and `ticket`"),
			Title: "ACTION",
			Get:   func(r row) table.Value { return table.TextValue(string(r.Action)) },
		},
		{Title: "ON", Get: func(r row) table.Value { return table.TextValue(r.Subject()) }},
		{
			Key: "node", Doc: table.Text.Doc("the node that was acted on"),
			Get: func(r row) table.Value { return table.OptionalText(r.Node) },
		},
		{
			Key: "job", Doc: table.Text.Doc("the job that was requeued or cancelled, or whose owner was told"),
			Get: func(r row) table.Value { return table.OptionalText(r.Job) },
		},
		{
			Key: "workload", Doc: table.Text.Doc("the pod that was evicted"),
			Get: func(r row) table.Value { return table.OptionalText(r.Workload) },
		},
		{
			Key: "finding", Doc: table.Text.Doc("the finding that was snoozed, unsnoozed, claimed or unclaimed"),
			Get: func(r row) table.Value { return table.OptionalText(r.Finding) },
		},
		{
			Key: "until_time", Doc: table.Time.Doc("when a snooze ends"),
			Get: func(r row) table.Value { return table.TimeValue(r.Until) },
		},
		{
			Key: "result", Doc: table.Text.Doc("`done`, `unchanged`, `held`, `failed`, or `unknown` if no outcome is recorded"),
			Title: "RESULT",
			Get:   func(r row) table.Value { return table.TextValue(string(r.Effect)) },
		},
		{
			Key: "state_before", Doc: table.Text.Doc("the scheduler's state before, or the verdict that was snoozed"),
			Title: "BEFORE",
			Get:   func(r row) table.Value { return table.OptionalText(strings.ToLower(r.StateBefore)) },
		},
		{
			Key: "state_after", Doc: table.Text.Doc("the scheduler's state afterwards"),
			Title: "AFTER",
			Get:   func(r row) table.Value { return table.OptionalText(strings.ToLower(r.StateAfter)) },
		},
		{
			Key: "reason", Doc: table.Text.Doc("the reason given, the text of a note, or the command of `exec`"),
			Title: "REASON",
			Get:   func(r row) table.Value { return table.TextValue(r.Reason) },
			Show: func(r row) string {
				if r.Workflow != nil {
					return StepDetail(&r)
				}
				return r.Reason
			},
		},
		{
			Key: "reason_before", Doc: table.Text.Doc("the reason that the node had before"),
			Title: "EARLIER REASON",
			Get:   func(r row) table.Value { return table.TextValue(r.ReasonBefore) },
			Show: func(r row) string {
				if r.Workflow != nil && cluster.ClaimIn(r.ReasonBefore).ID == r.Workflow.ID { // every step would repeat it
					return ""
				}
				return r.ReasonBefore
			},
		},
		{
			Key: "workflow", Doc: table.Text.Doc("the id of the repair or the roll that it is a step of"),
			Get: func(r row) table.Value {
				if r.Workflow == nil {
					return table.Value{}
				}
				return table.TextValue(r.Workflow.ID)
			},
		},
		{
			Key: "detail", Doc: detailDoc,
			Get: func(r row) table.Value { return table.OptionalText(r.Detail) },
		},
		{
			Key: "commands", Doc: table.List.Doc("what was run"),
			Get: func(r row) table.Value { return table.ListValue(r.Commands) },
		},
	}
}
