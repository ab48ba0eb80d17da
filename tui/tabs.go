package tui

import (
	"cmp"
	"strconv"
	"strings"

	"gpuctl/tui/internal/draw"
)

// tabs lists the views. When a page is open on top of a view, it shows the breadcrumbs instead.
func (m *model) tabs() string {
	l, marks := draw.NewLine(m.width).Space(1), m.markCount()
	room := l.Room() - draw.Width(marks...)
	if len(m.stack) > 1 {
		l.Add(m.breadcrumbs(room)...)
	} else {
		l.Add(m.tabSpans(room)...)
	}
	return l.Right(l.Room(), marks...).String()
}

func (m *model) markCount() []draw.Span {
	if p, n := m.state.palette, len(m.state.marked)+len(m.state.markedJobs); n > 0 {
		if m.width < 100 { // the views' names need the room
			return []draw.Span{p.Accent.Of(p.Glyphs.Mark + strconv.Itoa(n))}
		}
		return []draw.Span{p.Accent.Of(" " + p.Glyphs.Mark + " " + strconv.Itoa(n) + " marked ")}
	}
	return nil
}

// spansPerTab is how many spans tabSpans returns for each view: its digit, its name and a gap.
const spansPerTab = 3

// tabSpans returns the widest form of the tabs that fits. It narrows the gaps, then uses short titles, then keeps only
// ten tabs, and then cuts the titles.
func (m *model) tabSpans(room int) []draw.Span {
	const whole, withDigits = 100, numberedViews + 1
	all := len(m.viewPages)
	p := m.state.palette
	var spans []draw.Span
	for _, try := range []struct {
		gap, afterDigit string
		short           bool
		letters         int // the most that a view has, unless it is the one shown
		views           int // how many have a tab; they scroll to include the one shown
	}{
		{"   ", " ", false, whole, all},
		{"  ", " ", false, whole, all},
		{" ", "", false, whole, all},
		{" ", "", true, whole, all},
		{" ", "", true, whole, withDigits},
		{" ", "", true, 6, withDigits},
		{" ", "", true, 4, withDigits},
		{" ", "", false, 0, withDigits},
	} {
		first := max(0, m.view+1-try.views)
		spans = make([]draw.Span, first*spansPerTab)
		for i := first; i < first+try.views; i++ {
			root := m.viewPages[i]
			title := root.title
			if try.short {
				title = cmp.Or(root.shortTitle, title)
			}
			name := p.Text.Of(title[:min(len(title), try.letters)])
			if i == m.view {
				name = p.Title.Of("[" + title + "]")
			}
			spans = append(spans, p.Dim.Of(m.digitOf(i)+try.afterDigit), name, p.Dim.Of(try.gap))
		}
		spans = spans[:len(spans)-1]
		if draw.Width(spans...) <= room {
			break
		}
	}
	return spans
}

func (m *model) breadcrumbs(room int) []draw.Span {
	p := m.state.palette
	var titles []string
	for _, earlier := range m.stack[:len(m.stack)-1] {
		titles = append(titles, earlier.title)
	}
	for {
		spans := []draw.Span{p.Dim.Of(strings.Join(titles, " › ") + " › "), p.Title.Of(m.page().title)}
		if draw.Width(spans...) <= room || len(titles) == 1 {
			return spans
		}
		titles = append([]string{"…"}, titles[2:]...)
	}
}
