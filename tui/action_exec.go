package tui

import (
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/action"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

const bindingExec = "exec"

func execBinding() binding {
	return binding{
		name: bindingExec, keys: []string{"x"}, label: "x", hint: "run…", yields: true,
		help:      "run a command on the marked nodes or the selected one, and group those with the same output; or stop a running command",
		available: func(m *model) bool { return !m.opts.ReadOnly && m.state.marked.len() > 0 },
		do: func(m *model, _ string) tea.Cmd {
			if stop := m.actions.stopCommand; stop != nil {
				stop()
				return nil
			}
			return m.actions.openDialog(m.request(cluster.Exec))
		},
	}
}

// runCommand runs a plan's command on its nodes, and then opens a page with the output. The nodes stay marked for the next command.
func (a *actionController) runCommand(plan cluster.Plan) tea.Cmd {
	ctx, stop := a.newContext()
	a.busy, a.undoable, a.stopCommand = true, false, stop
	a.notify(table.Quiet, "Running the command on "+textfmt.Count(len(plan.Changes), "node")+". "+a.state.keys[bindingExec]+" stops it.")
	return func() tea.Msg {
		defer stop()
		results, err := a.executor.Execute(ctx, plan)
		groups := present.GroupOutputs(results)
		return resultMsg(func() tea.Cmd {
			a.busy, a.stopCommand, a.notice = false, nil, notice{}
			if results == nil || errors.Is(err, action.ErrNotJournalled) { // The page shows every other failure.
				a.fail(err)
			}
			if results != nil {
				a.openPage(outputPage(a.state, plan.Command, groups))
			}
			return nil
		})
	}
}

func outputPage(s *viewState, command string, groups []*present.OutputGroup) *page {
	return &page{
		id: pageID{kind: kindOutput}, title: "Output", replaces: true,
		help:     "What the command printed. Nodes with the same output and exit status are one group, and the largest group comes first.",
		commands: func() []string { return []string{command} },
		blocks:   []block{&fixedTextBlock{textBlock: s.text("", func(t *draw.Text) { writeOutputs(t, command, groups) })}},
	}
}

// writeOutputs writes the groups of a command's output. They share a limit on size, so that a long output cannot hide the other groups.
func writeOutputs(t *draw.Text, command string, groups []*present.OutputGroup) {
	const maxGroups, maxBytes = 1000, 400 << 10
	const seeAll = " To see everything, use gpuctl exec."
	summary, succeeded := present.SummarizeOutputs(groups)
	tone := table.Broken
	if succeeded {
		tone = table.Good
	}
	t.Field("Command", t.Bright.Of(command))
	t.Field("Result", t.Tone(tone).Of(summary), t.Text.Of(" The nodes are grouped by their output: "+textfmt.Count(len(groups), "group")+"."))

	shown := groups[:min(len(groups), maxGroups)]
	for _, g := range shown {
		t.Row()
		t.Hang(t.Badge(g.Tone()), t.Tone(g.Tone()).Of(g.Heading()))
		indent := t.Text.Of(strings.Repeat(" ", draw.Width(t.Badge(g.Tone()))))
		room, lines := maxBytes/len(shown), g.Lines()
		for i, line := range lines {
			room -= max(len(line), t.Room()) // A short line also takes a whole row.
			if room < 0 {
				t.Hang(indent, t.Dim.Of("… "+textfmt.Count(len(lines)-i, "more line")+"."+seeAll))
				break
			}
			t.Hang(indent, t.Text.Of(line))
		}
	}
	if more := len(groups) - len(shown); more > 0 {
		t.Row()
		t.Wrap(t.Dim.Of("… " + textfmt.Count(more, "more group") + "." + seeAll))
	}
}

// A fixedTextBlock is a textBlock whose text never changes, so it is written again only for a new width or theme.
type fixedTextBlock struct {
	*textBlock
	width   int
	palette *draw.Palette
	size    blockSize
}

func (b *fixedTextBlock) measure(width int) blockSize {
	if width != b.width || b.state.palette != b.palette {
		b.width, b.palette, b.size = width, b.state.palette, b.textBlock.measure(width)
	}
	return b.size
}
