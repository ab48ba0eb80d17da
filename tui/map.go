package tui

import (
	"slices"

	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func onMap(m *model) bool { return m.on(kindMap) }

func (m *model) openMap() {
	if onMap(m) {
		m.back()
	} else {
		m.openPage(mapPage(m.state, m.page().explicitSelection()))
	}
}

// mapPage returns the fleet map. The cursor starts on the node or the job that was selected.
func mapPage(s *viewState, from selection) *page {
	jobs := s.jobs("Jobs: select one to highlight its nodes", jobsWhere(s, func(j *scoring.Job) bool { return len(j.On) > 0 }), "ACCOUNT", "WAIT", "STATE")
	jobs.minRows, jobs.maxRows = 2, 5
	if from.job != nil {
		highlighted := from.job.Key
		jobs.prefer = func(j *scoring.Job) bool { return j.Key == highlighted }
	}

	p := &page{id: pageID{kind: kindMap}, title: "Map", help: mapHelp, replaces: true}
	fleet := &fleetMap{state: s, cursorNode: from.node, job: func() *scoring.Job { return p.selection().job }}
	for _, g := range present.Groupings() {
		fleet.groupsBy = append(fleet.groupsBy, derive(s, wholeAssessment, func(d *derivedCache) []present.NodeGroup { return g.Group(d.Assessment, d.Nodes) }))
	}
	summary := s.text("", func(t *draw.Text) {
		if j := p.selection().job; j != nil {
			s.writeJobSummary(t, j)
		} else if n := fleet.selected(); n != nil {
			s.writeNodeSummary(t, n)
		}
		for len(t.Lines()) < 2 { // keep the height constant, so that the map does not jump
			t.Row()
		}
	})
	p.blocks = []block{fleet, summary, newTable(s, jobs)}
	if from.job != nil && len(from.job.On) > 0 {
		p.firstCursorBlock = 2
	}
	return p
}

// A fleetMap draws a cell for every node, at the size that best fills its frame. If even the smallest cells do not fit, it scrolls.
type fleetMap struct {
	state *viewState
	job   func() *scoring.Job // returns the highlighted job, or nil

	groupsBy []func() []present.NodeGroup // for each grouping, returns the groups of all nodes

	filter string
	keep   func(*scoring.Node) bool

	groups     []present.NodeGroup
	nodes      []*scoring.Node // in the groups' order
	cursor     int
	cursorNode string // the node that the cursor follows

	layout       mapLayout // at the last draw
	top, visible int       // the layout's first line on screen, and the number of its lines on screen
}

func (f *fleetMap) grouping() present.Grouping {
	all := present.Groupings()
	return all[f.state.mapOptions.group%len(all)]
}

func (f *fleetMap) load() {
	nodes := f.state.Nodes
	if f.keep != nil {
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *scoring.Node) bool { return !f.keep(n) })
	}
	f.nodes = nil
	if f.keep != nil {
		f.groups = f.grouping().Group(f.state.Assessment, nodes)
	} else {
		f.groups = f.groupsBy[f.state.mapOptions.group%len(f.groupsBy)]()
	}
	for _, g := range f.groups {
		f.nodes = append(f.nodes, g.Nodes...)
	}
	if at := slices.IndexFunc(f.nodes, func(n *scoring.Node) bool { return n.Name == f.cursorNode }); at >= 0 {
		f.cursor = at
	}
	f.cursor = max(0, min(f.cursor, len(f.nodes)-1))
	withCell, _ := f.layouts(80)
	f.layout = withCell(1) // a key may arrive before the next frame sets the real layout
}

func (f *fleetMap) Unload() { f.groups, f.nodes = nil, nil }

func (f *fleetMap) selected() *scoring.Node {
	if f.cursor >= len(f.nodes) {
		return nil
	}
	return f.nodes[f.cursor]
}

func (f *fleetMap) selection() selection {
	n := f.selected()
	if n == nil {
		return selection{}
	}
	return selection{node: n.Name, open: func() *page { return nodePage(f.state, n.Name) }}
}

// nodesInView returns only the selected node. A map shows too many nodes to read them all more often.
func (f *fleetMap) nodesInView() []string {
	if n := f.selected(); n != nil {
		return []string{n.Name}
	}
	return nil
}

func (f *fleetMap) listedNodes() []string {
	return names(f.nodes, func(n *scoring.Node) string { return n.Name })
}

func (f *fleetMap) Len() int { return len(f.nodes) }

func (f *fleetMap) goTo(cell int) (moved bool) {
	moved = cell != f.cursor
	f.cursor, f.cursorNode = cell, f.nodes[cell].Name
	return moved
}

func (f *fleetMap) Move(lines int) bool {
	if len(f.nodes) == 0 {
		return false
	}
	line, x := f.layout.Position(f.cursor)
	return f.goTo(f.layout.Nearest(max(0, min(line+lines, f.layout.Lines-1)), x))
}

func (f *fleetMap) step(direction int) {
	if len(f.nodes) > 0 {
		f.goTo(max(0, min(f.cursor+direction, len(f.nodes)-1)))
	}
}

func (f *fleetMap) clickAt(x, y int) (hit, opens bool) {
	const frame, margin = 1, 1
	line := (y - frame) / f.layout.height
	if y < frame || line >= f.visible || f.top+line >= f.layout.Lines {
		return false, false
	}
	return true, !f.goTo(f.layout.Nearest(f.top+line, x-frame-margin))
}

func (f *fleetMap) Filter() string        { return f.filter }
func (f *fleetMap) filterNames() []string { return table.FilterNames(present.Nodes()) }

func (f *fleetMap) SetFilter(expression string) error {
	keep, err := table.Filter(present.Nodes(), expression)
	if err == nil {
		f.filter, f.keep = expression, keep
		f.load()
	}
	return err
}
