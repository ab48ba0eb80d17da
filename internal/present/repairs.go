package present

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Repairs returns the columns of a node that is out of service, or that a repair has returned to service.
func Repairs(now func() time.Time) []table.Column[*scoring.Absence] {
	type row = *scoring.Absence
	// ofRepair makes a value missing for a node that has no repair.
	ofRepair := func(get func(*cluster.RepairStatus) table.Value) func(row) table.Value {
		return func(a row) table.Value {
			if a.Repair == nil {
				return table.Value{}
			}
			return get(a.Repair)
		}
	}
	absences := Absences()
	node := table.Pick(absences, "name")
	node[0].Key = "node"
	loss := table.Pick(absences, "out_seconds", "lost_gpu_hours")
	loss[1].HideOrder = 2
	return slices.Concat(node, []table.Column[row]{
		{
			Key: "stage",
			Doc: table.Text.Doc("`draining`, `collecting`, `fixing`, `testing`, `returned` or `needs-person`; " +
				"null if the node has no repair, or if this journal does not have it"),
			Title: "STAGE",
			Get:   ofRepair(Stage),
			Show: func(a row) string {
				if a.Repair == nil {
					return NodeState(a.Node).Text
				}
				return string(a.Repair.Stage)
			},
		},
		{
			Key: "kind", Doc: table.Text.Doc("`repair` or `roll`"),
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.TextValue(string(r.Kind)) }),
		},
		{
			Key: "owner", Doc: table.Text.Doc("who runs its repair, or else who has claimed it, or else who took it out"),
			Title: "OWNER",
			Get:   func(a row) table.Value { return table.OptionalText(absenceOwner(a)) },
		},
		{
			Key: "ticket", Doc: table.Text.Doc("the ticket that was given to its repair"),
			Title: "TICKET", Sparse: true, HideOrder: 1,
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.OptionalText(r.Ticket) }),
		},
		{
			Key: "attempts", Doc: table.Number.Doc("how many remedies have been tried"),
			Title: "ATTEMPTS", Format: Whole, HideOrder: 3,
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.IntValue(r.Attempts).If(r.Stage != "") }),
		},
	}, loss, []table.Column[row]{
		{
			Key: "detail", Doc: table.Text.Doc("what its repair is doing, or why it needs a person; without a repair, the node's reason"),
			Title: "STATUS", Flexible: true, MinWidth: 30,
			Get:  func(a row) table.Value { return table.TextValue(absenceDetail(a)) },
			Show: func(a row) string { return AbsenceStatus(a, now()) },
		},
		{
			Key: "step_time", Doc: table.Time.Doc("when the latest step of its repair began"),
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.TimeValue(r.Changed) }),
		},
		{
			Key: "fault", Doc: table.Text.Doc("the finding that its repair began with"),
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.OptionalText(r.Summary) }),
		},
		{
			Key: "ticket_file", Doc: table.Text.Doc("the path of the vendor ticket on the owner's machine, if the node needs a person"),
			Get: ofRepair(func(r *cluster.RepairStatus) table.Value { return table.OptionalText(r.TicketFile) }),
		},
	}, untitled(table.Pick(absences, "state", "drain", "gpus_total", "reason")))
}

// untitled returns the columns as ones that only programs read.
func untitled[T any](columns []table.Column[T]) []table.Column[T] {
	for i := range columns {
		columns[i].Title = ""
	}
	return columns
}

// Stage returns the stage of a repair, with its tone.
func Stage(r *cluster.RepairStatus) table.Value {
	switch r.Stage {
	case "":
		return table.Value{}
	case cluster.NeedsPerson:
		return table.BadgeValue(string(r.Stage), table.Broken)
	case cluster.Returned:
		return table.BadgeValue(string(r.Stage), table.Good)
	default:
		return table.BadgeValue(string(r.Stage), table.Warning)
	}
}

func absenceOwner(a *scoring.Absence) string {
	switch {
	case a.Repair != nil:
		return a.Repair.Owner
	case a.Owner != nil:
		return a.Owner.User
	default:
		return a.ReasonBy
	}
}

func absenceDetail(a *scoring.Absence) string {
	switch r := a.Repair; {
	case r == nil:
		return cmp.Or(a.Reason, NodeState(a.Node).Text+", with no reason given")
	case r.Stage == "":
		return "the steps of this " + string(r.Kind) + " are in " + r.Owner + "'s journal"
	default:
		return r.Detail
	}
}

// AbsenceStatus says what a node's repair is doing, or else why the node is out of service.
// It gives the age of the repair's latest step, because the journal cannot tell a repair that runs from one that was stopped.
func AbsenceStatus(a *scoring.Absence, now time.Time) string {
	r := a.Repair
	if r == nil || r.Stage == "" || r.Stage == cluster.NeedsPerson {
		return absenceDetail(a)
	}
	age := textfmt.Duration(max(0, now.Sub(r.Changed)))
	if r.Stage == cluster.Returned {
		return r.Detail + " " + age + " ago"
	}
	if r.Stage == cluster.Draining && len(a.Jobs) > 0 {
		jobs := "job " + a.Jobs[0].ID
		if len(a.Jobs) > 1 {
			jobs += " and " + textfmt.Count(len(a.Jobs)-1, "other job")
		}
		return "waiting for " + jobs + " to end (" + age + ")"
	}
	return r.Detail + " (" + age + ")"
}

// RepairSteps returns the columns of a step of a repair. now is used to leave out today's date.
func RepairSteps(now func() time.Time) []table.Column[*cluster.JournalRecord] {
	type row = *cluster.JournalRecord
	return []table.Column[row]{
		{
			Title: "TIME",
			Get:   func(r row) table.Value { return table.TimeValue(r.Time) },
			Show:  func(r row) string { return recentTime(r.Time, now()) },
		},
		{Title: "STEP", Get: stepName},
		{Title: "RESULT", Get: stepResult},
		{Title: "DETAIL", Flexible: true, Get: func(r row) table.Value { return table.TextValue(StepDetail(r)) }},
	}
}

// StartsRepair reports whether a step is the first one of a repair or a roll, which drains the node.
func StartsRepair(r *cluster.JournalRecord) bool {
	return r.Action == cluster.Repair || r.Action == cluster.Roll
}

func stepName(r *cluster.JournalRecord) table.Value {
	if StartsRepair(r) {
		return table.TextValue("start " + string(r.Action))
	}
	return table.TextValue(string(r.Action))
}

func stepResult(r *cluster.JournalRecord) table.Value {
	switch {
	case r.Action == cluster.Escalate:
		return table.BadgeValue("stopped", table.Broken)
	case r.Unfinished():
		return table.BadgeValue("started", table.Quiet)
	case r.Effect == cluster.NotDone:
		return table.BadgeValue(string(r.Effect), table.Broken)
	case r.Effect == cluster.Done || r.Effect == cluster.Unchanged:
		return table.BadgeValue(string(r.Effect), table.Good)
	default:
		return table.BadgeValue(string(r.Effect), table.Warning)
	}
}

// StepDetail says how a step of a repair came out, or else why it was taken.
func StepDetail(r *cluster.JournalRecord) string {
	switch {
	case r.Unfinished():
		return "no result yet"
	case r.Action == cluster.Reboot || r.Action == cluster.Undrain: // its reason is only the node's, which the first step has
		return r.Detail
	default:
		return cmp.Or(r.Detail, r.Reason)
	}
}
