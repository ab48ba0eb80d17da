package tui

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/list"
)

func findingsView(s *viewState) *page {
	const detailLines = 7
	all := s.findings("Findings, critical first", func() []*scoring.Finding { return findingsInOrder.of(s) })
	all.minRows = 2
	return &page{id: pageID{kind: kindFindings}, title: "Findings", help: findingsHelp, blocks: []block{
		all, detail(all, "The selected finding", detailLines, func(t *draw.Text, f *scoring.Finding) {
			s.writeFinding(t, f)
			s.writeFindingDetails(t, f)
			t.Field("  Id", t.Dim.Of(f.ID))
		}),
	}}
}

// findingsInOrder puts the critical findings first, unless they are snoozed. Otherwise it keeps the costliest first.
var findingsInOrder = &derived[[]*scoring.Finding]{wholeAssessment, func(d *derivedCache) []*scoring.Finding {
	return slices.SortedStableFunc(slices.Values(d.Findings), func(a, b *scoring.Finding) int {
		return cmp.Compare(present.FindingTone(b), present.FindingTone(a))
	})
}}

// findings returns a table of findings. On a narrow screen each takes two lines, so that its impact is never cut off.
func (s *viewState) findings(title string, rows func() []*scoring.Finding) *tableBlock[*scoring.Finding] {
	const oneLineWidth = 140
	columns := present.Findings(s.now)
	columns[slices.IndexFunc(columns, func(c table.Column[*scoring.Finding]) bool { return c.Key == "id" })].Title = "" // a filter can still use it
	b := newTable(s, tableSpec[*scoring.Finding]{
		title: title, columns: columns, rows: rows,
		key: func(f *scoring.Finding) string { return f.ID },
		node: func(f *scoring.Finding) string {
			if f.Node == nil {
				return ""
			}
			return f.Node.Name
		},
		open:  func(f *scoring.Finding) *page { return findingPage(s, f) },
		empty: s.noFindings,
	})
	b.SecondLine = &list.SecondLine[*scoring.Finding]{
		BelowWidth: oneLineWidth, Replaces: []string{"IMPACT", "JOBS", "AGE", "OWNER", "STATE"}, Draw: s.drawImpactLine,
	}
	return b
}

// drawImpactLine draws a finding's impact, age, owner and state. It names the jobs only if there is room.
func (s *viewState) drawImpactLine(f *scoring.Finding, l *draw.Line) {
	p := s.palette
	age, owner := present.JustSeen, p.Dim.Of("no owner")
	if lasted := present.FindingAge(f, s.now()); lasted != "" {
		age = "age " + lasted
	}
	if f.Owner != nil {
		owner = p.Accent.Of("owner " + f.Owner.User)
	}
	facts := []draw.Span{p.Dim.Of(" · " + age + " · "), owner}
	if state := present.FindingState(f); state.Text != "" {
		facts = append(facts, p.Dim.Of(" · "), p.Value(state, state.Text))
	}
	l.Add(p.Text.Of(draw.Fit(l.Room()-draw.Width(facts...)-1, f.Cost, present.Impact(f)))).Add(facts...)
}

var unmonitoredSignals = &derived[[]string]{wholeAssessment, func(d *derivedCache) []string { return present.UnmonitoredSignals(d.Assessment) }}

// noFindings explains an empty table of findings, and names the signals that are not read.
func (s *viewState) noFindings() draw.Span {
	if s.GPUs.Read == 0 {
		return s.whyEmpty(cluster.TelemetryRole, "Unknown: no GPU has a current reading.")()
	}
	sentences := names(append([]string{present.NoFindings(s.Assessment)}, unmonitoredSignals.of(s)...), present.Capitalised)
	return s.palette.Good.Of(s.palette.Badge(table.Good).Text + strings.Join(sentences, ". ") + ".")
}
