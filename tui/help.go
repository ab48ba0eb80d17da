package tui

import (
	"gpuctl/internal/table"
	"gpuctl/tui/internal/draw"
)

const helpTitle = "Help"

func (m *model) toggleHelp() {
	if m.page().title == helpTitle {
		m.back()
		return
	}
	keys := m.scene.text("Keys", func(t *draw.Text) {
		for _, b := range m.bindings {
			t.Put(t.Line().Left(13, t.Accent.Of(b.label)).Add(t.Text.Of(b.help)))
		}
	})
	m.enter(&page{title: helpTitle, blocks: []block{keys, m.scene.text("Symbols", legend)}})
}

func legend(t *draw.Text) {
	t.Row(t.Badge(table.Broken), t.Text.Of("drain or fail   "), t.Badge(table.Warning), t.Text.Of("watch   "),
		t.Badge(table.Good), t.Text.Of("ok   "), t.Badge(table.Quiet), t.Text.Of("unknown"))
	t.Row(t.Bright.Of("~ "), t.Text.Of("an estimate   "), t.Bright.Of(table.Dash+" "), t.Text.Of("not known, which is not zero   "),
		t.Bright.Of("? "), t.Text.Of("out of date"))
}
