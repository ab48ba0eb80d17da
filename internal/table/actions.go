package table

import (
	"strings"

	"gpuctl/internal/cluster"
)

// Results returns the columns of what an action did, or would do, to a node or a job.
func Results(plan *cluster.Plan) []Column[cluster.Result] {
	type row = cluster.Result
	if plan.Job != nil {
		return []Column[row]{
			{Key: "job", Title: "JOB", Get: func(r row) Value { return text(r.Job.ID) }},
			{Key: "action", Title: "ACTION", Get: func(row) Value { return text(string(plan.Action)) }},
			{Key: "result", Title: "RESULT", Get: func(r row) Value { return text(string(r.Effect)) }},
			{Key: "state", Title: "STATE", Get: func(r row) Value { return Known(string(r.Job.State)) }},
			{Key: "detail", Get: func(r row) Value { return Known(r.Detail) }},
			{Key: "commands", Get: func(row) Value { return list(plan.Commands) }},
		}
	}
	if plan.Action == cluster.Evict {
		return []Column[row]{
			{Key: "node", Title: "NODE", Get: func(r row) Value { return text(r.Node) }},
			{Key: "workload", Title: "WORKLOAD", Get: func(r row) Value { return Known(r.Workload) }},
			{Key: "action", Title: "ACTION", Get: func(row) Value { return text(string(plan.Action)) }},
			{Key: "result", Title: "RESULT", Get: func(r row) Value { return text(string(r.Effect)) }},
			{Key: "detail", Title: "DETAIL", Get: func(r row) Value { return Known(r.Detail) }},
			{Key: "commands", Get: func(row) Value { return list(plan.Commands) }},
		}
	}
	return []Column[row]{
		{Key: "node", Title: "NODE", Get: func(r row) Value { return text(r.Node) }},
		{Key: "action", Title: "ACTION", Get: func(row) Value { return text(string(plan.Action)) }},
		{Key: "result", Title: "RESULT", Get: func(r row) Value { return text(string(r.Effect)) }},
		{Key: "state", Title: "STATE", Get: func(r row) Value { return Known(r.After.State) }},
		{Key: "drain", Title: "DRAIN", Get: func(r row) Value { return text(r.After.DrainState()).when(r.After.State != "") }},
		{Key: "reason", Title: "REASON", Get: func(r row) Value { return text(r.After.Reason) }},
		{Key: "detail", Get: func(r row) Value { return Known(r.Detail) }},
		{Key: "commands", Get: func(row) Value { return list(plan.Commands) }},
	}
}

// Journal returns the columns of a record of the journal.
func Journal() []Column[cluster.JournalRecord] {
	type row = cluster.JournalRecord
	return []Column[row]{
		{Key: "time", Title: "TIME", Get: func(r row) Value { return moment(r.Time) }},
		{Key: "cluster", Title: "CLUSTER", Get: func(r row) Value { return text(r.Cluster) }},
		{Key: "user", Title: "USER", Get: func(r row) Value { return Known(r.User) }},
		{Key: "action", Title: "ACTION", Get: func(r row) Value { return text(string(r.Action)) }},
		{Title: "ON", Get: func(r row) Value { return text(r.Subject()) }},
		{Key: "node", Get: func(r row) Value { return Known(r.Node) }},
		{Key: "job", Get: func(r row) Value { return Known(r.Job) }},
		{Key: "workload", Get: func(r row) Value { return Known(r.Workload) }},
		{Key: "finding", Get: func(r row) Value { return Known(r.Finding) }},
		{Key: "until_time", Get: func(r row) Value { return moment(r.Until) }},
		{Key: "result", Title: "RESULT", Get: func(r row) Value { return text(string(r.Effect)) }},
		{Key: "state_before", Title: "BEFORE", Get: func(r row) Value { return Known(strings.ToLower(r.StateBefore)) }},
		{Key: "state_after", Title: "AFTER", Get: func(r row) Value { return Known(strings.ToLower(r.StateAfter)) }},
		{Key: "reason", Title: "REASON", Get: func(r row) Value { return text(r.Reason) }},
		{Key: "reason_before", Title: "REPLACED", Get: func(r row) Value { return text(r.ReasonBefore) }},
		{Key: "detail", Get: func(r row) Value { return Known(r.Detail) }},
		{Key: "commands", Get: func(r row) Value { return list(r.Commands) }},
	}
}

// EvictionNotes says what each of a plan's evictions loses, and why any other workload stays.
func EvictionNotes(plan *cluster.Plan) (notes []string) {
	for _, e := range plan.Evictions {
		note := e.Name + " on " + e.Node + " (" + cluster.Count(e.GPUs, "GPU") + ") will stop, and lose what it has not saved"
		if e.Orphan {
			note += "; nothing will start it again"
		}
		notes = append(notes, note)
	}
	for _, r := range plan.Skipped {
		if r.Workload != "" {
			notes = append(notes, r.Workload+" on "+r.Node+" stays: "+r.Detail)
		}
	}
	return notes
}
