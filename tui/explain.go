package tui

import (
	"slices"

	"gpuctl/internal/table"
	"gpuctl/tui/internal/draw"
)

func headline(name string) table.Headline {
	return table.Headlines()[slices.IndexFunc(table.Headlines(), func(h table.Headline) bool { return h.Name == name })]
}

func (m *model) explain() {
	if figure := m.page().figure; figure != "" {
		m.enter(explainPage(m.scene, headline(figure)))
	} else {
		m.enter(explainPage(m.scene, table.Headlines()...))
	}
}

func explainPage(s *scene, figures ...table.Headline) *page {
	p := &page{title: "Explain", guide: explainGuide, fresh: true, commands: perAssessment(s, func() (commands []string) {
		for _, figure := range figures {
			for _, command := range figure.Work(s.Assessment).Commands {
				if !slices.Contains(commands, command) {
					commands = append(commands, command)
				}
			}
		}
		return commands
	})}
	for _, figure := range figures {
		working := perAssessment(s, func() table.Working { return figure.Work(s.Assessment) })
		p.blocks = append(p.blocks, s.text(working().Title, func(t *draw.Text) {
			writeFields(t, working().Fields)
			for _, command := range working().Commands {
				t.Field("Command", t.Accent.Of(command))
			}
		}))
	}
	return p
}
