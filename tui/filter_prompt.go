package tui

import (
	tea "charm.land/bubbletea/v2"

	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// A filterPrompt filters a table while the user types.
type filterPrompt struct {
	*input.Field
	state *viewState
	list  filterable
	err   error
	// showError is set when Enter is pressed on an invalid filter.
	// The error is hidden until then, since most filters are invalid while half typed.
	showError bool
}

// openFilterPrompt opens the prompt even if the page has no table. Otherwise the text that the user types next would run as keys.
func (m *model) openFilterPrompt() {
	list := m.page().filterOf(func(block) bool { return true })
	m.filterPrompt = &filterPrompt{Field: input.New(list.Filter()), state: m.state, list: list}
}

// press reports whether the key has closed the prompt.
func (p *filterPrompt) press(key tea.KeyPressMsg) bool {
	switch key.String() {
	case "esc":
		return p.list.SetFilter("") == nil
	case "enter":
		p.showError = p.err != nil
		return !p.showError
	default:
		p.typeIn(key)
		return false
	}
}

func (p *filterPrompt) typeIn(msg tea.Msg) {
	p.Update(msg)
	p.err = p.list.SetFilter(p.Value())
	p.showError = false
}

func (p *filterPrompt) draw(l *draw.Line) *draw.Line {
	palette := p.state.palette
	l.Add(palette.Accent.Of("/"))
	l.Add(p.Spans(palette, l.Room(), true)...)
	if p.Value() == "" {
		l.Add(palette.Dim.Of("type words, a hostlist, or a comparison such as temp>80"))
	}
	return l
}
