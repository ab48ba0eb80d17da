package tui

import (
	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/dialog"
	"gpuctl/tui/internal/draw"
)

func claimBindings() []binding {
	return []binding{
		{
			name: "claim", keys: []string{"o"}, label: "o", hint: "claim…", yields: true,
			help: "claim a finding or a node, so the team knows you are working on it; or remove your claim",
			available: func(m *model) bool {
				s := m.page().selection()
				return m.actions.claimer != nil && (s.finding != nil || s.node != "")
			},
			do: noCmd(func(m *model) { m.actions.openClaimDialog(m.page().selection()) }),
		},
		{
			name: "note", keys: []string{"w"}, label: "w", hint: "note…", yields: true,
			help:      "write a note on a node",
			available: func(m *model) bool { return m.actions.claimer != nil && m.page().selection().node != "" },
			do:        noCmd(func(m *model) { m.actions.openNoteDialog(m.page().selection().node) }),
		},
	}
}

const noClaimsMessage = "This is a replay, so you cannot write claims or notes."

func (a *actionController) openClaimDialog(s selection) {
	var subject dialog.ClaimSubject
	switch f := s.finding; {
	case a.claimer == nil:
		a.notify(table.Quiet, noClaimsMessage)
		return
	case f != nil:
		subject = dialog.ClaimSubject{Name: f.ID, Finding: f.Subject() + ", " + f.Summary, Owner: f.Owner}
	case s.node != "":
		subject = dialog.ClaimSubject{Name: s.node, Owner: a.state.NodeOwners()[s.node]}
	default:
		a.notify(table.Quiet, "That key acts on a finding or a node. Select one.")
		return
	}
	subject.Own = subject.Owner != nil && subject.Owner.User == a.claimer.User()
	a.dialog = dialog.NewClaim(subject, a.state.now)
}

func (a *actionController) openNoteDialog(node string) {
	switch {
	case a.claimer == nil:
		a.notify(table.Quiet, noClaimsMessage)
	case node == "":
		a.notify(table.Quiet, "That key acts on a node. Select a node, a GPU, a port or a node's finding.")
	default:
		a.dialog = dialog.NewNote(node)
	}
}

func (a *actionController) claim(req cluster.ClaimRequest) tea.Cmd {
	return a.writeJournal(func() (string, error) { return a.claimer.Claim(req) })
}

func (a *actionController) addNote(n dialog.Note) tea.Cmd {
	return a.writeJournal(func() (string, error) {
		return "The note on " + n.Node + " is saved.", a.claimer.AddNote(n.Node, n.Text)
	})
}

// writeOwnerAndNotes writes who is working on a node, and the latest notes on it.
func (s *viewState) writeOwnerAndNotes(t *draw.Text, node string) {
	const maxNotes = 3
	if owner := nodeOwners.of(s)[node]; owner != nil {
		t.Field("Owner", t.Accent.Of(present.SignedNote(owner, s.now())))
	}
	notes := s.Snapshot.Notes(node)
	for _, note := range notes[max(0, len(notes)-maxNotes):] {
		t.Field("Note", t.Text.Of(present.SignedNote(note, s.now())))
	}
}

var nodeOwners = &derived[map[string]*cluster.JournalRecord]{wholeAssessment, (*derivedCache).NodeOwners}
