package tui

import (
	"math"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// mapOverhead is the width of the frame, the margin and the scroll bar.
const mapOverhead = draw.FrameSize + 3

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
	const minRows, maxRows = 8, 32 // beyond that, the map takes only the rows that the other blocks leave
	overhead := draw.FrameSize + 1 + len(f.notes(width))
	return blockSize{minHeight: overhead + minRows, maxHeight: overhead + maxRows, grows: true}
}

// painter returns a painter for the map's nodes.
func (f *fleetMap) painter(colouring present.Colouring) *cellPainter {
	return &cellPainter{
		Palette: f.state.palette, Colouring: colouring,
		highlighted: highlightedNodes(f.job()), marked: f.state.marked.set, nameWidth: f.nameWidth(),
	}
}

func (f *fleetMap) draw(width, height int, focused bool) ([]string, int) {
	p, inner := f.state.palette, width-draw.FrameSize
	all := present.Colourings()
	painter := f.painter(all[f.state.mapOptions.colour%len(all)])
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
	rows := height - draw.FrameSize - 1 - len(notes)
	f.layout = f.fit(width-mapOverhead, rows)
	f.visible = rows / f.layout.height
	cursor, _ := f.layout.Position(f.cursor)
	follow := cursor
	if at := slices.IndexFunc(f.nodes, func(n *scoring.Node) bool { return painter.highlighted[n.Name] }); at >= 0 {
		follow, _ = f.layout.Position(at)
	}
	f.top = max(0, min(max(f.top, follow-f.visible+1), follow, f.layout.Lines-f.visible))

	lines := make([]string, rows)
	for y := range lines {
		line, row := f.top+y/f.layout.height, y%f.layout.height
		lines[y] = f.row(painter, line, row, inner-2, focused && line == cursor) + draw.NewLine(2).Add(f.scrollBar(y)).String()
	}
	lines = append(append(lines, notes...), draw.NewLine(inner).Space(1).Add(painter.legend(inner-1)...).String())
	return p.Frame(frame, width, height, lines), (cursor - f.top + 1) * f.layout.height
}

// row draws one row of a line of the layout.
func (f *fleetMap) row(c *cellPainter, line, row, width int, withCursor bool) string {
	l := draw.NewLine(width)
	if withCursor && (row == f.layout.height-1 || !f.layout.named) {
		l = c.SelectedLine(width)
	}
	for _, run := range f.layout.RunsOn(line) {
		label := c.Text.Of(f.groups[run.Group].Name)
		switch {
		case row < f.layout.height-1:
			label.Text = ""
		case len(f.groups) == 1 && label.Text == "", run.Continued:
			label = c.Dim.Of(f.nodes[run.First].Name)
			if draw.Width(label) >= f.layout.Label || f.layout.named {
				label.Text = ""
			}
		case label.Text == "":
			label = c.Dim.Of("others")
		}
		l.Space(1+run.X-(width-l.Room())).Left(f.layout.Label, label)
		for i, n := range f.nodes[run.First:][:run.Count] {
			c.paint(l, n, &f.layout, row, withCursor && run.First+i == f.cursor)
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
