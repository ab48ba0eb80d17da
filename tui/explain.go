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
	var workings []func() table.Working
	p := &page{title: "Explain", guide: explainGuide, fresh: true, commands: func() (commands []string) {
		for _, working := range workings {
			for _, command := range working().Commands {
				if !slices.Contains(commands, command) {
					commands = append(commands, command)
				}
			}
		}
		return commands
	}}
	for _, figure := range figures {
		working := derive(s, func(d *digest) table.Working { return figure.Work(d.Assessment) })
		workings = append(workings, working)
		p.blocks = append(p.blocks, s.text(working().Title, func(t *draw.Text) {
			writeFields(t, working().Fields)
			for _, command := range working().Commands {
				t.Field("Command", t.Accent.Of(command))
			}
		}))
	}
	return p
}
