package tui

import (
	"slices"
	"strings"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// notices shows the result of the last action, or the error in the filter or command that was typed. Below that it shows
// how repairs have ended.
func (m *model) notices() []string {
	p := m.state.palette
	t, n := p.NewText(m.width), m.actions.notice
	if m.filterPrompt != nil && m.filterPrompt.showError {
		n = notice{table.Warning, m.filterPrompt.err.Error()}
	}
	if m.commandPalette != nil && m.commandPalette.err != nil {
		n = notice{table.Warning, m.commandPalette.err.Error()}
	}
	for _, n := range append([]notice{n}, m.actions.repairNotices...) {
		if n.text != "" {
			t.Hang(p.Badge(n.tone), p.Tone(n.tone).Of(n.text))
		}
	}
	return t.Lines()[:min(len(t.Lines()), m.height/3)]
}

// footer shows the filter or command that is being typed, or else the available keys.
// It explains the stale mark if the page's body has one.
func (m *model) footer(body []string) string {
	p, l := m.state.palette, draw.NewLine(m.width).Space(1)
	if m.filterPrompt != nil {
		return m.filterPrompt.draw(l).String()
	}
	if m.commandPalette != nil {
		return m.commandPalette.draw(p, l).String()
	}
	var more []draw.Span
	if slices.ContainsFunc(body, func(line string) bool { return strings.Contains(line, draw.StaleMark) }) {
		more = append(more, p.Warning.Of(draw.StaleMark+" stale  "))
	}
	if m.page().linesBelow > 0 {
		more = append(more, p.Accent.Of("↓"), p.Dim.Of(" more "))
	}
	l.Add(m.keyHints(l.Room() - draw.Width(more...))...)
	return l.Right(l.Room(), more...).String()
}

// keyHints lists the available keys that fit. It always keeps the last two, which are help and quit.
func (m *model) keyHints(room int) []draw.Span {
	p := m.state.palette
	var hints [][]draw.Span
	for _, b := range m.bindings {
		if b.hint != "" && b.isAvailable(m) && m.actions.dialog == nil {
			hints = append(hints, []draw.Span{p.Accent.Of(b.label), p.Dim.Of(" " + b.hint), p.Dim.Of("  ")})
		}
	}
	for len(hints) > 2 && draw.Width(slices.Concat(hints...)...) > room {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	return slices.Concat(hints...)
}
