package tui

import (
	"slices"

	"gpuctl/internal/present"
	"gpuctl/tui/internal/draw"
)

// explain explains the page's own headline figure, or all of them if it has none.
func (m *model) explain() {
	if figures := m.page().figures; figures != nil {
		m.openPage(explainPage(m.state, figures...))
		return
	}
	p := explainPage(m.state, present.Headlines()...)
	p.title = "Explain the whole cluster's figures"
	m.openPage(p)
}

func explainPage(s *viewState, figures ...present.Headline) *page {
	p := &page{id: pageID{kind: kindExplain}, title: "Explain", help: explainHelp, replaces: true}
	var explanations []func() present.Derivation
	for _, figure := range figures {
		explanation := derive(s, wholeAssessment, func(d *derivedCache) present.Derivation { return figure.Derive(d.Assessment) })
		explanations = append(explanations, explanation)
		p.blocks = append(p.blocks, s.text(explanation().Title, func(t *draw.Text) {
			writeFields(t, explanation().Fields)
			for _, command := range explanation().Commands {
				t.Field("Command", t.Accent.Of(command))
			}
		}))
	}
	p.commands = func() (commands []string) {
		for _, explanation := range explanations {
			for _, command := range explanation().Commands {
				if !slices.Contains(commands, command) {
					commands = append(commands, command)
				}
			}
		}
		return commands
	}
	return p
}
