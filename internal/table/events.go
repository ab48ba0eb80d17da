package table

import (
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// Events returns the columns of an event. now tells today from earlier.
func Events(now func() time.Time) []Column[scoring.Event] {
	type row = scoring.Event
	return []Column[row]{
		{Key: "time", Doc: Moment.Is("when it happened"), Title: "TIME", Get: func(e row) Value { return moment(e.At).when(!e.Undated) }, Show: func(e row) string {
			at := e.At.In(now().Location())
			switch {
			case e.Undated:
				return "undated"
			case at.YearDay() == now().YearDay() && at.Year() == now().Year():
				return at.Format(time.TimeOnly)
			default:
				return at.Format("Jan 2 15:04")
			}
		}},
		{
			Key: "kind", Doc: Text.Is("`xid`, `finding`, `cleared`, `drain`, `down`, `return`, `job`, or an action of the journal"),
			Title: "KIND", Get: func(e row) Value { return verdict(e.Kind, HealthTone(e.Gravity)) },
		},
		{Key: "subject", Doc: Text.Is("where it happened, in words"), Title: "WHERE", Get: func(e row) Value { return text(e.Subject) }},
		{Key: "nodes", Doc: List.Is("the nodes that it concerns"), Get: func(e row) Value { return list(e.Nodes) }},
		{Key: "job", Doc: Text.Is("the job that it concerns"), Get: func(e row) Value { return Known(e.Job) }},
		{Key: "summary", Doc: Text.Is("what happened"), Title: "WHAT", Elastic: true, Least: 38, Get: func(e row) Value { return text(e.Summary) }},
		{Key: "user", Doc: Text.Is("who did it, or owns the job"), Title: "WHO", Spare: 1, Get: func(e row) Value { return text(e.By).in(Quiet) }},
		{Key: "source", Doc: Text.Is("what told of it"), Title: "SOURCE", Spare: 2, Get: func(e row) Value { return text(e.Source).in(Quiet) }},
	}
}

// Absences returns the columns of a node that is out of service.
func Absences() []Column[*scoring.Absence] {
	type row = *scoring.Absence
	return []Column[row]{
		{Key: "name", Doc: Text.Is("the node's name"), Title: "NODE", Get: func(a row) Value { return text(a.Name) }},
		{Key: "state", Doc: stateDoc, Get: func(a row) Value { return Known(a.State) }},
		{Key: "drain", Doc: drainDoc, Get: func(a row) Value { return text(a.DrainState()) }},
		{Title: "STATE", Get: func(a row) Value { return NodeState(a.Node) }},
		{
			Key: "gpus_total", Doc: Number.Is("how many GPUs it has"),
			Title: "GPUS", Spare: 1, Format: Whole, Get: func(a row) Value { return count(a.GPUsTotal).when(!a.TotalUnknown) },
		},
		{
			Key: "out_seconds", Doc: Number.Is("how long it has been out of service"),
			Title: "FOR", Format: brief, Get: func(a row) Value { return seconds(a.Lasted).when(!a.ReasonAt.IsZero()) },
		},
		{
			Key: "lost_gpu_hours", Doc: Number.Is("all since then, less what jobs used"),
			Title: "GPU-H LOST", Format: func(v float64) string { return "~" + Hours(v) }, Get: func(a row) Value { return figure(a.LostGPUHours) },
		},
		{Key: "reason_by", Doc: Text.Is("who took it out"), Title: "WHO", Get: func(a row) Value { return Known(a.ReasonBy) }},
		{Key: "reason", Doc: Text.Is("why"), Title: "WHY", Elastic: true, Get: func(a row) Value { return text(a.Reason) }},
		{Key: "reason_time", Doc: Moment.Is("when"), Get: func(a row) Value { return moment(a.ReasonAt) }},
	}
}

// WorkAtRisk says what a requeue throws away. Unless the job's log has been read, it gives both bounds.
func WorkAtRisk(a *scoring.Assessment, j *cluster.Job) string {
	ran := max(0, a.Snapshot.Time.Sub(j.Start))
	cost := func(d time.Duration) string {
		return cluster.Brief(d) + ", " + Hours(d.Hours()*float64(j.GPUs)) + " GPU-hours"
	}
	if d := a.Dossier(j.ID, "", scoring.JobDescription{}); d != nil && len(d.Run) > 0 && d.Run[len(d.Run)-1].KeptUntil.After(j.Start) {
		return "all since the last checkpoint in its log: " + cost(max(0, a.Snapshot.Time.Sub(d.Run[len(d.Run)-1].KeptUntil)))
	}
	if interval := a.Settings.CheckpointInterval; interval < ran {
		return "all since its last checkpoint: up to " + cost(interval) + ", if it saves that often, and " + cost(ran) + ", if it never does"
	}
	return "all since its last checkpoint: up to " + cost(ran)
}
