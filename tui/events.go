package tui

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func eventsView(s *viewState) *page {
	events := s.events("Events, newest first", func(scoring.Event) bool { return true })
	events.grows = true
	events.empty = s.whyEmpty(cluster.SchedulerRole, "No fault, drain or failed job is on record.")
	return &page{id: pageID{kind: kindEvents}, title: "Events", help: eventsHelp, blocks: []block{
		s.text("Last "+textfmt.Duration(s.Settings.Window), s.writeTimeline), newTable(s, events),
	}}
}

func (s *viewState) events(title string, keep func(scoring.Event) bool) tableSpec[scoring.Event] {
	return s.eventTable(title, func(d *derivedCache) []scoring.Event { return table.Keep(d.Events(), keep) })
}

func (s *viewState) eventTable(title string, rows func(*derivedCache) []scoring.Event) tableSpec[scoring.Event] {
	node := func(e scoring.Event) string {
		if s.Node(e.Subject) == nil {
			return ""
		}
		return e.Subject
	}
	return tableSpec[scoring.Event]{
		title: title, columns: present.Events(s.now), node: node,
		rows: derive(s, wholeAssessment, rows),
		key:  func(e scoring.Event) string { return e.At.String() + e.Kind + e.Subject },
		open: func(e scoring.Event) *page {
			if node(e) != "" {
				return nodePage(s, e.Subject)
			}
			return s.nodeListPage("nodes of "+e.Subject, e.Nodes)
		},
	}
}

// writeTimeline draws one line each for faults, changes and failed jobs, so that the user can see which happened at the same time.
func (s *viewState) writeTimeline(t *draw.Text) {
	const label = 8
	cells := t.Room() - label
	if cells < 1 {
		return
	}
	lanes := []string{"faults", "changes", "jobs"}
	marks := make([][]*scoring.Event, len(lanes))
	for i := range marks {
		marks[i] = make([]*scoring.Event, cells)
	}
	for i, e := range s.Events() {
		lane := 1
		switch e.Kind {
		case "xid", "finding", "down", "link":
			lane = 0
		case "job":
			lane = 2
		}
		cell := cells - 1 - int(float64(cells)*s.now().Sub(e.At).Seconds()/s.Settings.Window.Seconds())
		shown := !e.Undated && e.Kind != "cleared" && e.Kind != "gap"
		if cell >= 0 && cell < cells && shown && (marks[lane][cell] == nil || e.Gravity > marks[lane][cell].Gravity) {
			marks[lane][cell] = &s.Events()[i]
		}
	}
	for lane, name := range lanes {
		l := t.Line().Left(label, t.Dim.Of(name))
		for _, e := range marks[lane] {
			switch {
			case e == nil:
				l.Add(t.Border.Of(t.Glyphs.Empty))
			case e.Gravity > scoring.HealthOK:
				l.Left(1, glyph(t.Palette, present.HealthTone(e.Gravity)))
			default:
				l.Add(t.Text.Of(t.Glyphs.Mark))
			}
		}
		t.Put(l)
	}
	half := s.Settings.Window / 2
	l := t.Line().Space(label).Left(cells/2, t.Dim.Of("-"+textfmt.Duration(2*half))).Add(t.Dim.Of("-" + textfmt.Duration(half)))
	t.Put(l.Right(l.Room(), t.Dim.Of("now")))
}

// glyph returns a tone's symbol without the space after it.
func glyph(p *draw.Palette, tone table.Tone) draw.Span {
	badge := p.Badge(tone)
	badge.Text = strings.TrimSuffix(badge.Text, " ")
	return badge
}
