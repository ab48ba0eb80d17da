package tui

import (
	"maps"
	"slices"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
)

// nodeMarks is the set of nodes that the user has marked. The zero value is empty.
type nodeMarks struct {
	set    map[string]bool
	sorted []string // nil until names is called; the footer asks for a fleet's names several times in a frame
}

func (n *nodeMarks) len() int { return len(n.set) }

// names returns the marked nodes in order. The caller must not modify the result.
func (n *nodeMarks) names() []string {
	if n.sorted == nil {
		n.sorted = slices.SortedFunc(maps.Keys(n.set), textfmt.CompareNames)
	}
	return n.sorted
}

// toggle marks the nodes. If all of them are marked already, it unmarks them.
func (n *nodeMarks) toggle(nodes ...string) {
	if !slices.ContainsFunc(nodes, func(node string) bool { return !n.set[node] }) {
		n.remove(nodes...)
		return
	}
	if n.set == nil {
		n.set = map[string]bool{}
	}
	for _, node := range nodes {
		n.set[node] = true
	}
	n.sorted = nil
}

func (n *nodeMarks) remove(nodes ...string) {
	for _, node := range nodes {
		delete(n.set, node)
	}
	n.sorted = nil
}

func (n *nodeMarks) clear() { *n = nodeMarks{} }

// A nodeLister is a block whose items can stand for nodes.
type nodeLister interface {
	// listedNodes returns the nodes of all the items that pass the filter, on screen or not.
	listedNodes() []string
}

func markBindings() []binding {
	return []binding{
		{
			name: bindingMark, keys: []string{"space"}, label: "space", hint: "mark",
			help:      "mark a node, to act on several at once; or mark a job, to compare two",
			available: func(m *model) bool { return m.page().selection().markable || !m.opts.ReadOnly && len(m.targets()) > 0 },
			do:        noCmd((*model).mark),
		},
		{
			name: "mark-all", keys: []string{"*"}, label: "*", hint: "mark all", yields: true,
			help: "mark every node in the table, or all that match the filter; press it again to unmark them",
			available: func(m *model) bool {
				l := m.page().focusedBlock()
				return l != nil && !m.opts.ReadOnly && m.page().node == "" && l.selection().node != ""
			},
			do: noCmd((*model).markAll),
		},
	}
}

// targets returns the nodes that an action applies to: the marked nodes, or else the selected one.
func (m *model) targets() []string {
	if node := m.page().selection().node; m.state.marked.len() == 0 && node != "" {
		return []string{node}
	}
	return m.state.marked.names()
}

func (m *model) mark() {
	if s := m.page().selection(); s.markable {
		m.state.markJob(s.job.ID)
	} else if s.node != "" {
		m.state.marked.toggle(s.node)
	}
	switch l := m.page().focusedBlock().(type) {
	case nil:
	case horizontal:
		l.step(1)
	default:
		if m.page().node == "" {
			l.Move(1)
			m.page().move(0) // keep the cursor on the screen
		}
	}
}

func (m *model) markAll() {
	var nodes []string
	if l, ok := m.page().focusedBlock().(nodeLister); ok {
		nodes = l.listedNodes()
	}
	if len(nodes) == 0 {
		m.actions.notify(table.Quiet, "There are no nodes to mark here. Use that key in a list of nodes, such as the Nodes view.")
		return
	}
	m.state.marked.toggle(nodes...)
}
