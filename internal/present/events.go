package present

import (
	"cmp"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// actionSummaries say what happened in an action that was given no reason or note.
var actionSummaries = map[cluster.Action]string{
	cluster.Requeue: "put back in the queue", cluster.Cancel: "cancelled", cluster.Tell: "its owner was sent a message",
	cluster.Undo: "the drain was undone", cluster.Undrain: "returned to service", cluster.Repair: "a repair began",
	cluster.Claim: "someone is working on it", cluster.Unclaim: "the claim was removed", cluster.Unsnooze: "no longer snoozed",
}

// Events returns the columns of an event. now is used to leave out today's date.
func Events(now func() time.Time) []table.Column[scoring.Event] {
	type row = scoring.Event
	return []table.Column[row]{
		{
			Key: "time", Doc: table.Time.Doc("when it happened"),
			Title: "TIME",
			Get:   func(e row) table.Value { return table.TimeValue(e.At).If(!e.Undated) },
			Show: func(e row) string {
				if e.Undated {
					return "undated"
				}
				return recentTime(e.At, now())
			},
		},
		{
			Key:   "kind",
			Doc:   table.Text.Doc("`xid`, `finding`, `cleared`, `drain`, `down`, `return`, `job`, `gap`, `link`, `moved`, or an action of the journal"),
			Title: "KIND",
			Get:   func(e row) table.Value { return table.BadgeValue(e.Kind, HealthTone(e.Gravity)) },
		},
		{
			Key: "subject", Doc: table.Text.Doc("where it happened, in words"),
			Title: "WHERE",
			Get:   func(e row) table.Value { return table.TextValue(e.Subject) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("the nodes that it concerns"),
			Get: func(e row) table.Value { return table.ListValue(e.Nodes) },
		},
		{
			Key: "job", Doc: table.Text.Doc("the job that it concerns"),
			Get: func(e row) table.Value { return table.OptionalText(e.Job) },
		},
		{
			Key: "summary", Doc: table.Text.Doc("what happened"),
			Title: "WHAT", Flexible: true, MinWidth: 38,
			Get:  func(e row) table.Value { return table.TextValue(e.Summary) },
			Show: func(e row) string { return cmp.Or(e.Summary, actionSummaries[cluster.Action(e.Kind)]) },
		},
		{
			Key: "user", Doc: table.Text.Doc("who did it, or owns the job"),
			Title: "WHO", HideOrder: 1,
			Get: func(e row) table.Value { return table.TextValue(e.By).WithTone(table.Quiet) },
		},
		{
			Key: "source", Doc: table.Text.Doc("the source that reported it"),
			Title: "SOURCE", HideOrder: 2,
			Get: func(e row) table.Value { return table.TextValue(e.Source).WithTone(table.Quiet) },
		},
	}
}

// recentTime writes a time in the zone of now, and leaves out today's date.
func recentTime(at, now time.Time) string {
	at = at.In(now.Location())
	if at.YearDay() == now.YearDay() && at.Year() == now.Year() {
		return at.Format(time.TimeOnly)
	}
	return at.Format("Jan 2 15:04")
}
