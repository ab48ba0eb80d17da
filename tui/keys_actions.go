package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/scoring"
)

func actionBindings() []binding {
	onTargets := func(do func(*actionController, []string) tea.Cmd) func(*model, string) tea.Cmd {
		return func(m *model, _ string) tea.Cmd { return do(m.actions, m.targets()) }
	}
	openDialog := func(name cluster.Action) func(*model, string) tea.Cmd {
		return func(m *model, _ string) tea.Cmd { return m.actions.openDialog(m.request(name)) }
	}
	// ifTargets offers a key only if gpuctl may make changes, a node is selected or marked, and offered agrees.
	ifTargets := func(offered func(m *model, nodes []string) bool) func(*model) bool {
		return func(m *model) bool {
			nodes := m.targets()
			return !m.opts.ReadOnly && len(nodes) > 0 && offered(m, nodes)
		}
	}
	return []binding{
		{
			name: bindingDrainNow, keys: []string{"D"}, label: "D", hint: "drain now",
			help:      "drain without asking if the node is clearly faulty; otherwise ask first",
			available: ifTargets(func(m *model, nodes []string) bool { return m.actions.canDrainWithoutAsking(nodes) }),
			do:        onTargets((*actionController).drainNow),
		},
		{
			name: "drain", keys: []string{"d"}, label: "d", hint: "drain…",
			help:      "drain, after showing the jobs, the reason and the command",
			available: ifTargets(func(*model, []string) bool { return true }),
			do:        openDialog(cluster.Drain),
		},
		{
			name: "undo", keys: []string{"u"}, label: "u", hint: "undo",
			help:      "undo the last drain",
			available: func(m *model) bool { return m.actions.undoable },
			do:        func(m *model, _ string) tea.Cmd { return m.actions.undo() },
		},
		{
			name: "undrain", keys: []string{"U"}, label: "U", hint: "undrain",
			help: "return a node to service",
			available: ifTargets(func(m *model, nodes []string) bool {
				n := m.state.Node(nodes[0])
				return n != nil && !n.InService()
			}),
			do: onTargets((*actionController).undrain),
		},
		{
			name: "requeue", keys: []string{"Q"}, label: "Q", hint: "requeue…",
			help: "requeue a job that a fault stalls or slows, after showing what it would lose",
			available: func(m *model) bool {
				return !m.opts.ReadOnly && m.opts.Executor.Offers(cluster.Requeue) && m.stalledJob() != nil
			},
			do: openDialog(cluster.Requeue),
		},
		{
			name: "tell", keys: []string{"M"}, label: "M", hint: "tell owner…", yields: true,
			help:      "ask a job's owner whether it still needs its GPUs, after showing the message",
			available: func(m *model) bool { return !m.opts.ReadOnly && m.idleJob() != nil },
			do:        openDialog(cluster.Tell),
		},
		{
			name: "cancel", keys: []string{"X"}, label: "X", hint: "cancel job…", yields: true,
			help: "cancel a job, after showing what it would lose",
			available: func(m *model) bool {
				return !m.opts.ReadOnly && m.opts.Executor.Offers(cluster.Cancel) && m.idleJob() != nil
			},
			do: openDialog(cluster.Cancel),
		},
		{
			name: "evict", keys: []string{"E"}, label: "E", hint: "evict…",
			help: "evict the pods from a drained node, after listing them",
			available: ifTargets(func(m *model, nodes []string) bool {
				n := m.state.Node(nodes[0])
				return n != nil && n.Drain && n.Busy && m.opts.Executor.Offers(cluster.Evict)
			}),
			do: openDialog(cluster.Evict),
		},
		{
			name: "repair", keys: []string{"f"}, label: "f", hint: "repair…", yields: true,
			help: "repair a node: drain, fix, test and return it, after showing the steps; or resume its repair",
			available: ifTargets(func(m *model, nodes []string) bool {
				n := m.state.Node(nodes[0])
				needsOne := n != nil && (!n.InService() || action.WorstFinding(m.state.Assessment, n.Name) != nil)
				return needsOne && !m.actions.repairing[n.Name] && m.opts.Executor.Offers(cluster.Repair)
			}),
			do: onTargets((*actionController).openRepairDialog),
		},
		{
			name: "reboot", keys: []string{"R"}, label: "R", hint: "reboot…",
			help:      "reboot a node when its jobs have ended, after showing the command",
			available: ifTargets(func(m *model, nodes []string) bool { return action.WorstFinding(m.state.Assessment, nodes[0]) != nil }),
			do:        openDialog(cluster.Reboot),
		},
		execBinding(),
		{
			name: "snooze", keys: []string{"z"}, label: "z", hint: "snooze…",
			help:      "snooze a finding, or end its snooze",
			available: func(m *model) bool { return m.finding() != nil },
			do:        noCmd(func(m *model) { m.actions.openSnoozeDialog(m.finding()) }),
		},
	}
}

// request returns a request for an action on the selection.
func (m *model) request(name cluster.Action) cluster.Request {
	if spec, _ := action.SpecOf(name); spec.On != action.OnJob {
		return m.actions.request(name, m.targets())
	}
	req := cluster.Request{Action: name}
	if j := cmp.Or(m.page().selection().job, m.stalledJob(), m.idleJob()); j != nil {
		req.JobID = j.ID
	}
	return req
}

// finding returns the selected finding, or else the costliest finding on the selected job or node, or nil.
func (m *model) finding() *scoring.Finding {
	s := m.page().selection()
	if s.finding != nil {
		return s.finding
	}
	if found := slices.Concat(m.state.findingsOf(s.job), m.state.findingsOn(s.node)); len(found) > 0 {
		return found[0]
	}
	return nil
}

// stalledJob returns the selection's job if a fault has stalled it, or if it is the only job on a faulty node.
// Otherwise it returns nil.
func (m *model) stalledJob() *scoring.Job {
	if f := m.finding(); f != nil && (f.Stalls() || f.Node != nil && len(f.Jobs) == 1) {
		return cmp.Or(m.page().selection().job, f.Jobs[0])
	}
	return nil
}

// idleJob returns the selection's job if its finding is about idle GPUs. Otherwise it returns nil.
func (m *model) idleJob() *scoring.Job {
	if f := m.finding(); f != nil && f.IdleGPUs() {
		return f.Jobs[0]
	}
	return nil
}
