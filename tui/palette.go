package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// A command is something that the palette does: its name, a space, and an argument.
type command struct {
	name, help string
	// choices lists what can be completed as its argument, given what is typed of that; nil if it takes none.
	choices func(m *model, typed string) []string
	// do's error is shown to the user, so it points at the mistake and lists the choices.
	do func(m *model, argument string) (tea.Cmd, error)
}

func commands(opts Options) []command {
	return slices.Concat(lookCommands(), replayCommands(opts), coachCommands(opts))
}
