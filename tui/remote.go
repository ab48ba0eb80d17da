package tui

import (
	"context"
	"io"

	tea "charm.land/bubbletea/v2"
)

// A Remote is a terminal on another machine.
type Remote struct {
	Input   io.Reader
	Output  io.Writer // it must turn "\n" into "\r\n", as a terminal's driver does
	Size    Size
	Resized <-chan Size
}

// Size is the size of a terminal, in cells.
type Size struct{ Width, Height int }

func (r *Remote) programOptions() []tea.ProgramOption {
	// Bubble Tea reads the process's environment unless it is given another. This TERM makes it use only sequences that every terminal has.
	return []tea.ProgramOption{
		tea.WithInput(r.Input), tea.WithOutput(r.Output), tea.WithWindowSize(r.Size.Width, r.Size.Height), tea.WithEnvironment([]string{"TERM=vt220"}),
	}
}

// followSize tells the program each new size of the terminal, until ctx ends.
func (r *Remote) followSize(ctx context.Context, p *tea.Program) {
	for {
		select {
		case size := <-r.Resized:
			p.Send(tea.WindowSizeMsg{Width: size.Width, Height: size.Height})
		case <-ctx.Done():
			return
		}
	}
}
