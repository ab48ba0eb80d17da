package tui

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/tutorial"
)

// A Workshop is a simulated cluster that sets exercises. None of its methods may block.
type Workshop interface {
	// Exercise returns the latest exercise, or nil before the first.
	Exercise() *cluster.Exercise
	// Faults lists the faults that Inject accepts.
	Faults() []string
	// Inject breaks something, and begins a new exercise.
	Inject(fault string) error
	// Contacts lists the teams and users that Call accepts.
	Contacts() []string
	// Call asks a contact to fix the fault, if it is theirs.
	Call(contact string) error
	// Conclude asks for the debrief, whether or not the incident is over.
	Conclude()
}

// A Resubmitter is a [Workshop] with an exercise in which the learner resubmits a job that died.
type Resubmitter interface {
	// Resubmit runs the job again, with one of the exercise's Changes. It does not block.
	Resubmit(change string) error
}

func tutorialBindings(opts Options) []binding {
	if opts.Workshop == nil {
		return nil
	}
	return []binding{
		{
			name: "coach", keys: []string{"b"}, label: "b", hint: "exercise",
			help:      "hide or show the exercise's panel",
			available: func(m *model) bool { return m.tutorial.Hidden() },
			do:        noCmd(func(m *model) { m.tutorial.Toggle() }),
		},
		{
			name: "hint", keys: []string{"H"}, label: "H",
			help: "show the next hint, or leave the tour",
			do:   noCmd(func(m *model) { m.tutorial.NextHint() }),
		},
		{
			name: "tour", keys: []string{"T"}, label: "T",
			help: "begin the tour, or skip a step of it",
			do:   noCmd(func(m *model) { m.tutorial.AdvanceTour() }),
		},
	}
}

const faultInjected = "The fault was injected. Some faults take minutes to show."

// updateTutorial lets the tutorial follow the cockpit. A new exercise clears the message about the last one.
func (m *model) updateTutorial() {
	began := m.tutorial.Update()
	if began && m.actions.notice.text != faultInjected {
		m.actions.clearNotice()
	}
}

func tutorialCommands(opts Options) []command {
	w := opts.Workshop
	if w == nil {
		return nil
	}
	completing := func(all func() []string) func(*model, string) []string {
		return func(_ *model, typed string) []string {
			return slices.DeleteFunc(all(), func(name string) bool { return !strings.HasPrefix(name, typed) })
		}
	}
	all := []command{
		{
			name: "inject", help: "break something in the demo, as a new exercise", choices: completing(w.Faults),
			do: func(m *model, fault string) (tea.Cmd, error) {
				if err := w.Inject(fault); err != nil {
					return nil, err
				}
				m.actions.notify(table.Quiet, faultInjected)
				return nil, nil
			},
		},
		{
			name: "call", help: "ask a team or a user in the demo to fix a problem", choices: completing(w.Contacts),
			do: errorOnly(func(m *model, contact string) error {
				m.tutorial.Show()
				return w.Call(contact)
			}),
		},
		{
			name: "debrief", help: "end the exercise, and see the answer and the cost",
			do: func(m *model, argument string) (tea.Cmd, error) {
				if argument != "" {
					return nil, errors.New("debrief takes no argument")
				}
				m.tutorial.Debrief()
				return nil, nil
			},
		},
	}
	if r, ok := w.(Resubmitter); ok {
		changes := func() []string {
			if e := w.Exercise(); e != nil {
				return slices.Clone(e.Changes)
			}
			return nil
		}
		all = append(all, command{
			name: "resubmit", help: "run your failed job in the demo again, with a change", choices: completing(changes),
			do: errorOnly(func(m *model, change string) error {
				m.tutorial.Show()
				return r.Resubmit(change)
			}),
		})
	}
	return all
}

// tutorialPanel returns the tutorial's lines, which go under the page.
func (m *model) tutorialPanel() []string {
	if m.tutorial == nil {
		return nil
	}
	return m.tutorial.Draw(m.state.palette, m.width, m.height)
}

// A tutorialCockpit implements [tutorial.Cockpit] for a model.
type tutorialCockpit struct{ m *model }

func (c tutorialCockpit) Screen() tutorial.Screen {
	p := c.m.page()
	s := tutorial.Screen{
		Now: c.m.state.now(), Findings: c.m.state.Findings, Node: p.node, Job: p.job,
		CursorMoved: p.cursorMoved, Filtered: filtered(p.focusedBlock()), TypingFilter: c.m.filterPrompt != nil,
	}
	switch p.id.kind {
	case kindNodes:
		s.Page = tutorial.NodesPage
	case kindGoodput:
		s.Page = tutorial.GoodputPage
	case kindHelp:
		s.Page = tutorial.HelpPage
	}
	return s
}

// KeyLabel returns a name that is not a binding's unchanged. The tutorial uses that for the views' digits.
func (c tutorialCockpit) KeyLabel(name string) string {
	if at := slices.IndexFunc(c.m.bindings, func(b binding) bool { return b.name == name }); at >= 0 {
		return c.m.bindings[at].label
	}
	return name
}

func (c tutorialCockpit) ShowOverview() { c.m.showView(c.m.viewIndex(kindOverview)) }

func (c tutorialCockpit) ResetOverview() {
	at := c.m.viewIndex(kindOverview)
	c.m.viewPages[at] = overview(c.m.state)
	if c.m.view == at {
		c.m.showView(at)
	}
}
