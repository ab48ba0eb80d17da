package tui

// A Player steers the replay of a recording.
type Player interface{}

// playbar returns the lines to show under the page.
func (m *model) playbar() []string { return nil }

func replayBindings(Options) []binding { return nil }
func replayCommands(Options) []command { return nil }
