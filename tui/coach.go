package tui

// A Workshop is a simulated cluster that teaches.
type Workshop interface{}

type coach struct{}

func newCoach(Options) *coach { return new(coach) }

// watch is called after every message.
func (*coach) watch(*model) {}

// draw returns the lines to show under the page.
func (*coach) draw(*model) []string { return nil }

func coachBindings(Options) []binding { return nil }
func coachCommands(Options) []command { return nil }
