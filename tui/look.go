package tui

import (
	tea "charm.land/bubbletea/v2"

	"gpuctl/themes"
	"gpuctl/tui/internal/draw"
)

// Look says how the cockpit is to be drawn.
type Look struct {
	Theme string // a theme's name, or "auto" to follow the terminal
}

// dress sets the first palette.
func (m *model) dress() error {
	if m.opts.Theme == "auto" {
		return m.setTheme("dark") // until the terminal says otherwise, which it may never do
	}
	return m.setTheme(m.opts.Theme)
}

func (m *model) setTheme(name string) error {
	theme, err := themes.Load(name)
	if err == nil {
		m.scene.palette = draw.NewPalette(theme)
	}
	return err
}

func (m *model) askBackground() tea.Cmd {
	if m.opts.Theme == "auto" {
		return tea.RequestBackgroundColor
	}
	return nil
}

func (m *model) followBackground(msg tea.BackgroundColorMsg) {
	if m.opts.Theme == "auto" && !msg.IsDark() {
		_ = m.setTheme("light") // it is built in
	}
}

// finish is the last step of every frame.
func (m *model) finish(screen string) string { return screen }

func (Look) programOptions() []tea.ProgramOption { return nil }

func lookCommands() []command { return nil }
