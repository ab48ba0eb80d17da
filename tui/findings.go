package tui

import (
	"slices"
	"strings"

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
	const maxFindings = 4
	return s.text("Findings", func(t *draw.Text) {
		found := findings()
		for i, f := range found[:min(len(found), maxFindings)] {
			s.writeFinding(t, f)
			if i == 0 {
				s.writeFindingDetails(t, f)
			}
		}
		if more := len(found) - maxFindings; more > 0 {
			t.Row(t.Dim.Of("and " + textfmt.Thousands(more) + " more in the Findings view"))
		}
	})
}

// writeFinding says what is wrong, what it costs, and for how long.
func (s *viewState) writeFinding(t *draw.Text, f *scoring.Finding) {
	tone := present.FindingTone(f)
	separator := ": "
	if strings.Contains(f.Summary, separator) { // as in "GPU 0: hot"
		separator = ", "
	}
	what := t.Value(table.Value{Kind: table.Text, Tone: tone, Stale: f.Stale}, f.Subject()+separator+f.Summary)
	t.Hang(t.Badge(tone), what, t.Text.Of("; "+f.Cost), t.Dim.Of(s.durationNote(f)))
}

func (s *viewState) writeFindingDetails(t *draw.Text, f *scoring.Finding) {
	const maxEvidence = 4
	for _, e := range f.Evidence[:min(len(f.Evidence), maxEvidence)] {
		t.Field("  Evidence", t.Text.Of(e.Text), t.Dim.Of(" ("+s.sourceAndAge(e.Origin)+")"))
	}
	t.Field("  Next", t.Text.Of(f.Advice))
	if f.Owner != nil {
		t.Field("  Owner", t.Accent.Of(present.SignedNote(f.Owner, s.now())))
	}
	if f.Snooze != nil {
		t.Field("  Snoozed", t.Text.Of(present.SnoozeNote(f, s.now())))
	}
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
	p := s.nodeListPage("affected nodes", f.Nodes())
	jobs := s.jobs("Affected jobs", func() (jobs []*scoring.Job) {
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

// writeNextStep writes a finding's advice.
func (s *viewState) writeNextStep(t *draw.Text, f *scoring.Finding) {
	t.Hang(t.Accent.Of(" Next: "), t.Text.Of(f.Advice))
}

func (s *viewState) sourceAndAge(o *cluster.Origin) string {
	return o.Source + ", " + textfmt.Duration(s.now().Sub(o.At)) + " ago"
}

// durationNote says how long a finding has lasted, unless its summary already does.
func (s *viewState) durationNote(f *scoring.Finding) string {
	if age := present.FindingAge(f, s.now()); age != "" && !f.SummaryHasDuration() {
		return "; for " + age
	}
	return ""
}
