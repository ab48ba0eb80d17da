package tui

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

var repairRows = &derived[[]*scoring.Absence]{wholeAssessment, (*derivedCache).Repairs}

func repairsView(s *viewState) *page {
	const detailLines = 4
	spec := s.absences("Out of service, or returned in the last 24h", func() []*scoring.Absence { return repairRows.of(s) })
	spec.grows, spec.empty = true, s.whyEmpty(cluster.SchedulerRole, "Every node is in service.")
	repairs := newTable(s, spec)
	return &page{id: pageID{kind: kindRepairs}, title: "Repairs", help: repairsHelp, blocks: []block{
		repairs, detail(repairs, "The selected node", detailLines, s.writeAbsence),
	}}
}

// absences describes a table of nodes that are out of service. A row opens the node's repair, or else the node.
func (s *viewState) absences(title string, rows func() []*scoring.Absence) tableSpec[*scoring.Absence] {
	name := func(a *scoring.Absence) string { return a.Name }
	return tableSpec[*scoring.Absence]{
		title: title, columns: present.Repairs(s.now), key: name, node: name, rows: rows,
		open: func(a *scoring.Absence) *page {
			if a.Repair == nil {
				return nodePage(s, a.Name)
			}
			return repairPage(s, a.Name)
		},
	}
}

// absenceOf returns a node's row of the Repairs view, or nil.
func (s *viewState) absenceOf(node string) *scoring.Absence {
	all := repairRows.of(s)
	if at := slices.IndexFunc(all, func(a *scoring.Absence) bool { return a.Name == node }); at >= 0 {
		return all[at]
	}
	return nil
}

// repairPage shows the steps of a node's repair.
func repairPage(s *viewState, node string) *page {
	const detailLines = 2
	steps := newTable(s, tableSpec[*cluster.JournalRecord]{
		title: "Steps, oldest first", columns: present.RepairSteps(s.now), grows: true,
		key: func(r *cluster.JournalRecord) string { return r.Time.String() + string(r.Action) },
		rows: func() []*cluster.JournalRecord {
			if a := s.absenceOf(node); a != nil && a.Repair != nil {
				return a.Repair.Steps
			}
			return nil
		},
		open: func(*cluster.JournalRecord) *page { return nodePage(s, node) },
	})
	summary := s.text(node, func(t *draw.Text) {
		if a := s.absenceOf(node); a != nil {
			s.writeAbsence(t, a)
		} else {
			t.Wrap(t.Dim.Of("The repair has ended, because the node is back in service."))
		}
	})
	return &page{id: pageID{kindRepair, node}, title: "repair of " + node, help: repairHelp, node: node, blocks: []block{
		summary, steps, detail(steps, "The selected step", detailLines, writeStep),
	}}
}

func (s *viewState) writeAbsence(t *draw.Text, a *scoring.Absence) {
	r := a.Repair
	if r == nil {
		state := present.NodeState(a.Node)
		t.Field("State", t.Value(state, state.Text), t.Dim.Of(", with no repair under way"))
		if a.Reason != "" {
			t.Field("Reason", t.Text.Of(a.ReasonWithAuthor(s.now())))
		}
		s.writeOwnerAndNotes(t, a.Name)
		return
	}
	status := t.Text.Of(present.AbsenceStatus(a, s.now()))
	if stage := present.Stage(r); r.Stage != "" {
		t.Field("Stage", t.Value(stage, stage.Text), t.Dim.Of(". Status: "), status)
	} else {
		t.Field("Stage", t.Dim.Of("unknown: "), status)
	}
	if r.Summary != "" {
		t.Field("Fault", t.Text.Of(r.Summary))
	}
	facts := []string{"id " + r.ID, "run by " + r.Owner}
	if !r.Began.IsZero() {
		facts = append(facts, "started "+textfmt.Duration(max(0, s.now().Sub(r.Began)))+" ago")
	}
	if r.Ticket != "" {
		facts = append(facts, "ticket "+r.Ticket)
	}
	t.Field(present.Capitalised(string(r.Kind)), t.Text.Of(strings.Join(facts, ", ")))
	if r.TicketFile != "" {
		t.Field("Ticket", t.Text.Of(r.TicketFile), t.Dim.Of(", on "+r.Owner+"'s machine"))
	}
}

func writeStep(t *draw.Text, r *cluster.JournalRecord) {
	if detail := present.StepDetail(r); detail != "" {
		t.Field("Detail", t.Text.Of(detail))
	}
	label := "Command"
	if present.StartsRepair(r) { // This step also lists the commands that later steps will run.
		label = "Planned"
	}
	for _, command := range r.Commands {
		t.Field(label, t.Text.Of(command))
	}
}
