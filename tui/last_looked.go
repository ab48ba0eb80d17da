package tui

import (
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// maxLookBack limits the period of "since you last looked".
const maxLookBack = 7 * 24 * time.Hour

// A lastLook is the user's previous visit to a cluster.
type lastLook struct {
	at        time.Time // zero until it is known
	from      time.Time // at, or the start of maxLookBack if that is later
	dismissed bool      // the Overview no longer shows the summary
}

// learnLastLook asks for the time of the previous visit until that is known. It keeps the first answer, since a later one may be this visit.
func (m *model) learnLastLook() {
	look := &m.state.lastLook
	if m.opts.LastLooked == nil || !look.at.IsZero() {
		return
	}
	look.at = m.opts.LastLooked()
	look.from = m.opts.Cluster.Now().Add(-maxLookBack)
	if look.at.After(look.from) {
		look.from = look.at
	}
}

func (l *lastLook) onOverview() bool { return !l.at.IsZero() && !l.dismissed }

// heading says what period the summary covers.
func (l *lastLook) heading(now time.Time) string {
	heading := "Since you last looked, " + textfmt.Duration(max(0, now.Sub(l.at))) + " ago"
	if l.from.After(l.at) {
		heading += " (only the last " + textfmt.Duration(maxLookBack) + ")"
	}
	return heading
}

func lastLookBindings() []binding {
	return []binding{{
		name: bindingLastLooked, keys: []string{"L"}, label: "L", yields: true,
		help: "list what has happened since you last looked",
		do:   noCmd((*model).openLastLook),
	}}
}

func (m *model) openLastLook() {
	if m.state.lastLook.at.IsZero() {
		m.actions.notify(table.Quiet, "The history has no earlier visit of yours to this cluster. The Events view lists what has happened.")
		return
	}
	m.state.lastLook.dismissed = true
	m.openPage(lastLookPage(m.state))
}

func lastLookPage(s *viewState) *page {
	look := s.lastLook
	events := s.eventTable("Events, newest first", func(d *derivedCache) []scoring.Event {
		return table.Keep(d.EventsSince(look.from), func(e scoring.Event) bool { return !e.At.Before(look.from) })
	})
	events.grows = true
	events.empty = func() draw.Span { return s.palette.Dim.Of("No event is on record for this time.") }
	return &page{id: pageID{kind: kindLastLook}, title: "Since you last looked", help: lastLookHelp, blocks: []block{
		s.text("", func(t *draw.Text) { t.Wrap(s.lastLookSummary()...) }), newTable(s, events),
	}}
}

// writeLastLook writes the summary at the top of the Overview, until the user dismisses it.
func (s *viewState) writeLastLook(t *draw.Text) {
	const maxLines = 4 // more would push the findings off a small screen
	if !s.lastLook.onOverview() {
		return
	}
	// A no-break space keeps each key on the line of its description.
	t.Wrap(append(s.lastLookSummary(),
		t.Accent.Of("  "+s.keys[bindingLastLooked]+"\u00a0list"), t.Accent.Of("  "+s.keys[bindingBack]+"\u00a0dismiss"))...)
	t.Truncate(maxLines)
}

// A visit is what [present.ChangesSince] needs to know of the user.
type visit struct {
	from time.Time
	user string
}

var changesSince = &derivedFor[visit, []table.Value]{wholeAssessment, func(d *derivedCache, v visit) []table.Value {
	return present.ChangesSince(d.Assessment, v.from, v.user)
}}

func (s *viewState) lastLookSummary() []draw.Span {
	p := s.palette
	spans, separator := []draw.Span{p.Bright.Of(s.lastLook.heading(s.now()))}, ": "
	for _, phrase := range changesSince.of(s, visit{s.lastLook.from, s.user()}) {
		spans, separator = append(spans, p.Dim.Of(separator), p.Value(phrase, phrase.Text)), "; "
	}
	return append(spans, p.Dim.Of("."))
}
