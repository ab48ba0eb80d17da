package tui

import (
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// fleetBox draws the map of the fleet by MFU, without a cursor. If job is not nil, its nodes are highlighted.
// If there are too many nodes for a cell each, neighbours share a cell, which shows the worst of them.
func (s *viewState) fleetBox(width, height int, focused bool, job *scoring.Job) []string {
	const minRowsForLegend = 6 // a lower box has the legend in its frame
	p, inner, rows := s.palette, width-draw.FrameSize, height-draw.FrameSize
	f := &fleetMap{state: s, job: func() *scoring.Job { return job }, nodes: s.Nodes, groups: []present.NodeGroup{{Nodes: s.Nodes}}}
	painter := f.painter(present.Colourings()[0])
	frame := draw.Frame{Title: "Fleet by MFU"}
	if painter.highlighted != nil {
		frame.Title = "Nodes of job " + job.ID
	}
	if len(s.Nodes) == 0 || rows < 1 {
		return p.Frame(s.withCursor(frame, focused), width, height, nil)
	}
	var legend []string
	if rows >= minRowsForLegend {
		rows--
		legend = []string{draw.NewLine(inner).Space(1).Add(painter.legend(inner - 1)...).String()}
	}
	var lines []string
	f.layout = f.fit(inner-2, rows)
	if f.layout.Lines <= rows {
		for y := range rows {
			lines = append(lines, f.row(painter, y/f.layout.height, y%f.layout.height, inner, false))
		}
	} else {
		var perCell int
		lines, perCell = s.sharedCells(painter, inner, rows)
		if perCell > 1 {
			frame.Title += ", " + textfmt.Count(perCell, "node") + " per cell"
		}
	}
	frame = s.withCursor(frame, focused)
	if legend == nil {
		const margins = 5
		frame.Note = painter.legend(inner - draw.Width(draw.Span{Text: frame.Title}) - margins)
	}
	return p.Frame(frame, width, height, append(lines, legend...))
}

// sharedCells spreads all nodes over the cells of an area, and returns the most nodes that share one.
func (s *viewState) sharedCells(c *cellPainter, width, rows int) (lines []string, perCell int) {
	t, nodes := c.NewText(width), nodeSummaries.of(s)
	label := min(c.nameWidth, t.Room()/3)
	columns := max(1, t.Room()-label-1)
	cells := min(rows*columns, len(nodes))
	firstOf := func(cell int) int { return (cell*len(nodes) + cells - 1) / cells }
	highlightedCells := map[int]bool{}
	for name := range c.highlighted {
		at, _ := s.Snapshot.NodeIndex(name)
		highlightedCells[at*cells/len(nodes)] = true
	}
	for row := range rows {
		l := t.Line()
		for cell := row * columns; cell < min((row+1)*columns, cells); cell++ {
			if cell%columns == 0 {
				l.Left(label, t.Dim.Of(s.Nodes[firstOf(cell)].Name)).Space(1)
			}
			if c.highlighted != nil && !highlightedCells[cell] {
				l.Add(c.Border.Of(dimmedGlyph))
			} else {
				l.Add(s.fleetGlyph(nodes[firstOf(cell):firstOf(cell+1)]))
			}
		}
		t.Put(l)
	}
	return t.Lines(), (len(nodes) + cells - 1) / cells
}

// highlightedNodes returns the names of a job's nodes. It returns nil if job is nil or has no nodes.
func highlightedNodes(job *scoring.Job) map[string]bool {
	if job == nil || len(job.On) == 0 {
		return nil
	}
	highlighted := make(map[string]bool, len(job.On))
	for _, n := range job.On {
		highlighted[n.Name] = true
	}
	return highlighted
}

// A nodeSummary holds what the fleet box shows of a node.
// A slice of them is contiguous in memory, so it is faster to scan than the nodes.
type nodeSummary struct {
	mfu        scoring.Figure
	health     scoring.Health
	out, noJob bool
}

var nodeSummaries = &derived[[]nodeSummary]{onlyNodes, func(d *derivedCache) []nodeSummary {
	all := make([]nodeSummary, len(d.Nodes))
	for i, n := range d.Nodes {
		all[i] = nodeSummary{mfu: present.MapMFU(n), health: n.Health, out: !n.InService(), noJob: n.Recent.Activity == scoring.ActivityNoJob}
	}
	return all
}}

func (s *viewState) fleetGlyph(nodes []nodeSummary) draw.Span {
	p := s.palette
	var worst scoring.Health
	var sum, known float64
	out, noJob := true, true
	for _, n := range nodes {
		worst, out, noJob = max(worst, n.health), out && n.out, noJob && (n.noJob || n.out)
		if n.mfu.Known && !n.mfu.Stale && !n.noJob {
			sum, known = sum+n.mfu.Value, known+1
		}
	}
	switch {
	case worst == scoring.HealthDrain:
		return p.Broken.Of(p.Glyphs.Broken)
	case worst == scoring.HealthWatch:
		return p.Warning.Of(p.Glyphs.Warning)
	case out:
		return p.Dim.Of(outGlyph)
	case noJob:
		return p.Dim.Of(noJobGlyph)
	case known == 0:
		return p.Dim.Of(p.Glyphs.Unknown)
	default:
		return p.Level(sum / known / present.GoodMFU)
	}
}
