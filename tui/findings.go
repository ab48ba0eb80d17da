package tui

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func (s *viewState) findingsWhere(keep func(*scoring.Finding) bool) (found []*scoring.Finding) {
	for _, f := range s.Findings {
		if keep(f) {
			found = append(found, f)
		}
	}
	return found
}

func (s *viewState) findingsOn(node string) []*scoring.Finding {
	n := s.Node(node)
	return s.findingsWhere(func(f *scoring.Finding) bool { return f.On(n) })
}

// findingsBlock shows the costliest finding in full, and the next few in one line each.
func (s *viewState) findingsBlock(findings func() []*scoring.Finding) block {
	const maxFindings, maxEvidence = 4, 4
	return s.text("Findings", func(t *draw.Text) {
		found := findings()
		for i, f := range found[:min(len(found), maxFindings)] {
			tone := present.FindingTone(f)
			what := t.Value(table.Value{Kind: table.Text, Tone: tone, Stale: f.Stale}, f.Subject()+", "+f.Summary)
			t.Hang(t.Badge(tone), what, t.Text.Of("; "+f.Cost), t.Dim.Of(s.durationNote(f)))
			if i > 0 {
				continue
			}
			for _, e := range f.Evidence[:min(len(f.Evidence), maxEvidence)] {
				t.Field("  Evidence", t.Text.Of(e.Text), t.Dim.Of(" ("+s.sourceAndAge(e.Origin)+")"))
			}
			t.Field("  Do", t.Text.Of(f.Advice))
			if f.Owner != nil && f.Node == nil { // a node's page names the owner above its findings
				t.Field("  Owner", t.Accent.Of(present.SignedNote(f.Owner, s.now())))
			}
			if f.Snooze != nil {
				t.Field("  Snoozed", t.Text.Of(present.SnoozeNote(f, s.now())))
			}
		}
		if more := len(found) - maxFindings; more > 0 {
			t.Row(t.Dim.Of("and " + textfmt.Thousands(more) + " more on the Overview"))
		}
	})
}

// findingPage returns the page of the node, job or shared component that a finding is about.
func findingPage(s *viewState, f *scoring.Finding) *page {
	switch {
	case f.Node != nil:
		return nodePage(s, f.Node.Name)
	case f.Shared == "":
		return jobPage(s, f.Jobs[0].ID)
	}
	id := f.ID
	current := func() []*scoring.Finding {
		return s.findingsWhere(func(other *scoring.Finding) bool { return other.ID == id })
	}
	p := s.nodeListPage("nodes that show it", f.Nodes())
	jobs := s.jobs("Jobs that it touches", func() (jobs []*scoring.Job) {
		for _, f := range current() {
			jobs = f.Jobs
		}
		return jobs
	})
	gone := s.text("", func(t *draw.Text) {
		if current() == nil {
			t.Row(t.Badge(table.Good), t.Dim.Of("The finding has cleared."))
		}
	})
	p.id = pageID{kindFinding, id}
	p.title = f.Shared
	p.blocks = slices.Concat([]block{gone, s.findingsBlock(current)}, p.blocks, []block{newTable(s, jobs)})
	return p
}

// writeNextStep writes a finding's advice. It uses two lines at most, so that the blocks below it do not jump.
func (s *viewState) writeNextStep(t *draw.Text, f *scoring.Finding) {
	if f.Snooze != nil {
		t.Hang(t.Dim.Of(" Snoozed "), t.Text.Of(present.SnoozeNote(f, s.now())))
	} else {
		t.Hang(t.Accent.Of(" Do  "), t.Text.Of(f.Advice))
	}
	t.Truncate(2)
}

func (s *viewState) sourceAndAge(o *cluster.Origin) string {
	return o.Source + ", " + textfmt.Duration(s.now().Sub(o.At)) + " ago"
}

// durationNote says how long a finding has lasted, unless its summary already does.
func (s *viewState) durationNote(f *scoring.Finding) string {
	if f.SummaryHasDuration() {
		return ""
	}
	return "; for " + textfmt.Duration(s.now().Sub(f.Since))
}
