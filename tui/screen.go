package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// The smallest usable window. A smaller one would cut off so much that the screen could mislead.
const minWindowWidth, minWindowHeight = 50, 12

func (m *model) View() tea.View {
	v := tea.NewView(m.finish(m.screen()))
	v.AltScreen, v.WindowTitle = true, m.title()
	if !m.opts.NoMouse {
		v.MouseMode = tea.MouseModeCellMotion
	}
	return v
}

func (m *model) screen() string {
	p := m.state.palette
	if m.width < minWindowWidth || m.height < minWindowHeight {
		t := p.NewText(m.width)
		t.Hang(p.Badge(table.Warning), p.Text.Of("The window is too small; gpuctl needs 80×24."))
		return strings.Join(t.Lines(), "\n")
	}
	top := []string{m.header(), m.tabs()}
	bottom := slices.Concat(m.tutorialPanel(), m.replayBar(), m.suggestionLines(), m.notices())
	body := m.page().draw(m.width, m.height-len(top)-len(bottom)-1)
	lines := slices.Concat(top, body, bottom, []string{m.footer(body)})
	if d := m.actions.dialog; d != nil {
		draw.Overlay(lines, d.Draw(p, m.state.clusterName(), m.width, m.height), m.width)
	}
	return strings.Join(lines, "\n")
}
