package tui

import (
	"cmp"
	"math"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/grid"
)

// namedCellWidth is the width from which a cell shows its node's name and value.
const namedCellWidth = 12

// mapOverhead is the width of the frame, the margin and the scroll bar.
const mapOverhead = draw.FrameSize + 3

func (f *fleetMap) nameWidth() (width int) {
	for i := 0; i < len(f.nodes); i += 1 + len(f.nodes)/64 {
		width = max(width, draw.Width(draw.Span{Text: f.nodes[i].Name}))
	}
	return min(width, 24)
}

func (f *fleetMap) layoutFor(cell, width int) grid.Grid {
	sizes, label := make([]int, len(f.groups)), 0
	for i, g := range f.groups {
		sizes[i] = len(g.Nodes)
		if g.Name != "" || i > 0 {
			label = max(label, draw.Width(draw.Span{Text: cmp.Or(g.Name, "others")})+1)
		}
	}
	if cell < namedCellWidth && label == 0 {
		label = f.nameWidth() + 1
	}
	return grid.New(sizes, min(label, width/4), cell, width)
}

// fit returns the layout with the widest cells that fits in the given number of lines. If none fits, it returns the narrowest.
func (f *fleetMap) fit(width, lines int) (layout grid.Grid) {
	const figure = 12
	for _, cell := range []int{f.nameWidth() + figure, 11, 8, 6, 4, 3, 2, 1} {
		if cell > 1 && len(f.nodes)*cell > width*lines {
			continue
		}
		layout = f.layoutFor(min(cell, width*3/4), width)
		if layout.Lines <= lines {
			break
		}
	}
	return layout
}

func (f *fleetMap) notes(width int) []string {
	t := f.state.palette.NewText(width - draw.FrameSize)
	switch {
	case len(f.state.Nodes) == 0:
		t.Wrap(f.state.whyEmpty(cluster.SchedulerRole, "No node is known.")())
	case len(f.nodes) == 0:
		t.Wrap(t.Dim.Of("Nothing matches the filter. Esc clears it."))
	case len(f.groups) == 1 && f.groups[0].Name == "" && f.grouping().EmptyHint != "" && f.filter == "":
		t.Wrap(t.Dim.Of(f.grouping().EmptyHint))
	}
	return t.Lines()
}

func (f *fleetMap) measure(width int) blockSize {
	const maxNamedLines = 32 // with more lines of names than this, patterns are hard to see
	overhead := draw.FrameSize + 1 + len(f.notes(width))
	maxHeight := f.fit(width-mapOverhead, maxNamedLines).Lines
	return blockSize{minHeight: overhead + min(maxHeight, 5), maxHeight: overhead + maxHeight}
}

func (f *fleetMap) draw(width, height int, focused bool) ([]string, int) {
	p, inner := f.state.palette, width-draw.FrameSize
	all := present.Colourings()
	painter := cellPainter{
		Palette: p, Colouring: all[f.state.mapOptions.colour%len(all)],
		highlighted: highlightedNodes(f.job()), marked: f.state.marked.set, nameWidth: f.nameWidth(),
	}
	frame := draw.Frame{Title: "Fleet by " + painter.Name, Focused: focused, Note: []draw.Span{p.Dim.Of(textfmt.Count(len(f.state.Nodes), "node"))}}
	if f.grouping().EmptyHint != "" {
		frame.Title += ", grouped by " + f.grouping().Name
	}
	if painter.highlighted != nil {
		frame.Title += ": job " + f.job().ID
	}
	if f.filter != "" {
		frame.Note = slices.Insert(frame.Note, 0, p.Accent.Of("/"+f.filter+"  "), p.Dim.Of(textfmt.Thousands(len(f.nodes))+" of "))
	}
	notes := f.notes(width)
	if len(f.nodes) == 0 {
		return p.Frame(frame, width, height, notes), 1
	}
	f.visible = height - draw.FrameSize - 1 - len(notes)
	f.layout = f.fit(width-mapOverhead, f.visible)
	cursor, _ := f.layout.Position(f.cursor)
	follow := cursor
	if at := slices.IndexFunc(f.nodes, func(n *scoring.Node) bool { return painter.highlighted[n.Name] }); at >= 0 {
		follow, _ = f.layout.Position(at)
	}
	f.top = max(0, min(max(f.top, follow-f.visible+1), follow, f.layout.Lines-f.visible))

	lines := make([]string, f.visible)
	for y := range lines {
		lines[y] = f.line(&painter, f.top+y, inner-2, focused && f.top+y == cursor) + draw.NewLine(2).Add(f.scrollBar(y)).String()
	}
	lines = append(append(lines, notes...), draw.NewLine(inner).Space(1).Add(painter.legend()...).String())
	return p.Frame(frame, width, height, lines), cursor - f.top + 1
}

func (f *fleetMap) line(c *cellPainter, line, width int, withCursor bool) string {
	l := draw.NewLine(width)
	if withCursor {
		l = c.SelectedLine(width)
	}
	for _, run := range f.layout.RunsOn(line) {
		label := c.Text.Of(f.groups[run.Group].Name)
		switch {
		case len(f.groups) == 1 && label.Text == "", run.Continued:
			label = c.Dim.Of(f.nodes[run.First].Name)
			if draw.Width(label) >= f.layout.Label || f.layout.Cell >= namedCellWidth {
				label.Text = ""
			}
		case label.Text == "":
			label = c.Dim.Of("others")
		}
		l.Space(1+run.X-(width-l.Room())).Left(f.layout.Label, label)
		for i, n := range f.nodes[run.First:][:run.Count] {
			c.paint(l, n, f.layout.Cell, withCursor && run.First+i == f.cursor)
		}
	}
	return l.String()
}

// scrollBar shows which part of the map is on screen, and where the faults are in the whole map.
func (f *fleetMap) scrollBar(y int) draw.Span {
	p, lines := f.state.palette, f.layout.Lines
	if lines <= f.visible {
		return draw.Span{}
	}
	from, to := y*lines/f.visible, (y+1)*lines/f.visible
	var worst scoring.Health
	for _, n := range f.nodes[f.layout.Nearest(from, 0) : f.layout.Nearest(to-1, math.MaxInt32)+1] {
		worst = max(worst, n.Health)
	}
	switch {
	case worst > scoring.HealthOK:
		return glyph(p, present.HealthTone(worst))
	case to > f.top && from < f.top+f.visible:
		return p.Accent.Of("█")
	default:
		return p.Border.Of("│")
	}
}
