package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpuctl/tui/internal/draw"
)

// The screen lines of the tabs, and of the top of the page.
const tabsLine, firstPageLine = 1, 2

// mouse handles clicks and the wheel. They only navigate: no click can change the cluster.
func (m *model) mouse(msg tea.MouseMsg) (cmd tea.Cmd) {
	if m.actions.dialog != nil || m.filterPrompt != nil || m.commandPalette != nil {
		return nil
	}
	const wheelRows = 3
	_, click := msg.(tea.MouseClickMsg)
	switch at := msg.Mouse(); {
	case at.Button == tea.MouseWheelDown:
		m.page().move(wheelRows)
	case at.Button == tea.MouseWheelUp:
		m.page().move(-wheelRows)
	case !click:
		return nil
	case at.Button == tea.MouseRight, at.Y == tabsLine && len(m.stack) > 1:
		m.back()
	case at.Y == tabsLine:
		m.clickTab(at.X)
	case at.Y >= firstPageLine && at.Y < firstPageLine+m.page().linesShown && m.page().clickAt(at.X, at.Y-firstPageLine):
		cmd = m.open()
	}
	m.navigated = true
	return cmd
}

func (m *model) clickTab(x int) {
	x-- // the margin
	for view, tab := range slices.Collect(slices.Chunk(m.tabSpans(m.width-1-draw.Width(m.markCount()...)), spansPerTab)) {
		x -= draw.Width(tab...)
		if x < 0 && view == len(m.viewPages) { // the count of the tabs that are left out
			m.showView(m.view + 1)
			return
		}
		if x < 0 {
			m.showView(view)
			return
		}
	}
}
