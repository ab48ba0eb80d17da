package tui

import (
	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func lemonsView(s *viewState) *page {
	const reasonLines = 6
	name := func(l *scoring.Lemon) string { return l.Name }
	lemons := newTable(s, tableSpec[*scoring.Lemon]{
		title: "Nodes with past faults, worst first", columns: present.Lemons(), key: name, node: name, grows: true,
		rows:  derive(s, wholeAssessment, (*derivedCache).Lemons),
		open:  func(l *scoring.Lemon) *page { return nodePage(s, l.Name) },
		empty: s.whyEmpty(cluster.SchedulerRole, "No fault of a node is on record."),
	})
	basis := derive(s, wholeAssessment, func(d *derivedCache) string { return present.LemonsBasis(d.Assessment) })
	return &page{id: pageID{kind: kindLemons}, title: "Lemons", help: lemonsHelp, blocks: []block{
		s.text("", func(t *draw.Text) { t.Wrap(t.Dim.Of(basis())) }), lemons,
		detail(lemons, "Faults of the selected node, newest first", reasonLines, writeReasons),
	}}
}

func writeReasons(t *draw.Text, l *scoring.Lemon) {
	for _, reason := range l.Reasons {
		t.Wrap(t.Text.Of(reason))
	}
}
