package tui

import (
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
	if p, n := m.state.palette, m.state.marked.len()+len(m.state.markedJobs); n > 0 {
		return []draw.Span{p.Accent.Of(" " + p.Glyphs.Mark + " " + strconv.Itoa(n) + " marked ")}
	}
	return nil
}

// spansPerTab is how many spans tabSpans returns for each view: its key, its name and a gap.
const spansPerTab = 3

// tabSpans returns the tabs with the widest gaps that fit. If they do not all fit, it returns as many as do, including the one shown.
// The spans of a tab that is left out are empty, and a last span counts those tabs.
func (m *model) tabSpans(room int) []draw.Span {
	first, end := 0, len(m.viewPages)
	for _, gap := range []string{"   ", "  ", " "} {
		if spans := m.someTabs(first, end, gap); draw.Width(spans...) <= room {
			return spans
		}
	}
	for {
		if end-1 > m.view {
			end--
		} else {
			first++
		}
		more := m.state.keys[bindingNextView] + ": " + strconv.Itoa(len(m.viewPages)-(end-first)) + " more views"
		spans := append(m.someTabs(first, end, "  "), m.state.palette.Dim.Of(more))
		if draw.Width(spans...) <= room || first == m.view && end == first+1 {
			return spans
		}
	}
}

func (m *model) someTabs(first, end int, gap string) []draw.Span {
	p, spans := m.state.palette, make([]draw.Span, first*spansPerTab)
	for i := first; i < end; i++ {
		name := p.Text.Of(m.viewPages[i].title)
		if i == m.view {
			name = p.Title.Of("[" + name.Text + "]")
		}
		spans = append(spans, p.Accent.Of(strings.TrimLeft(m.viewKey(i)+" ", " ")), name, p.Dim.Of(gap))
	}
	return append(spans, make([]draw.Span, (len(m.viewPages)-end)*spansPerTab)...)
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
