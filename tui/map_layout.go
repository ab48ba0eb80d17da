package tui

import (
	"cmp"

	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/grid"
)

// A mapLayout is a grid of nodes, each of whose lines is one or more rows of the screen.
type mapLayout struct {
	grid.Grid
	height int  // the rows of each line
	named  bool // each cell has its node's name and value in its last row
}

func (f *fleetMap) nameWidth() (width int) {
	for i := 0; i < len(f.nodes); i += 1 + len(f.nodes)/64 {
		width = max(width, draw.Width(draw.Span{Text: f.nodes[i].Name}))
	}
	return min(width, 24)
}

// layouts returns a function that gives the layout for a width of cell, with lines of one row, and the width from which a cell has a name.
func (f *fleetMap) layouts(width int) (withCell func(cell int) mapLayout, namedFrom int) {
	const forFigure = 11 // with the cursor, the symbol and the spaces
	sizes, label, nameWidth := make([]int, len(f.groups)), 0, f.nameWidth()
	for i, g := range f.groups {
		sizes[i] = len(g.Nodes)
		if g.Name != "" || i > 0 {
			label = max(label, draw.Width(draw.Span{Text: cmp.Or(g.Name, "others")})+1)
		}
	}
	namedFrom = nameWidth + forFigure
	return func(cell int) mapLayout {
		named, label := cell >= namedFrom, label
		if !named && label == 0 { // each line begins with the name of its first node
			label = nameWidth + 1
		}
		return mapLayout{Grid: grid.New(sizes, min(label, width/4), cell, width), height: 1, named: named}
	}, namedFrom
}

// fit returns the layout that covers most of an area, and prefers one with names. If none fits, it returns the one with the smallest cells.
func (f *fleetMap) fit(width, rows int) mapLayout {
	withCell, namedFrom := f.layouts(width)
	best := withCell(1)
	bestArea := 0
	for cell := 1; cell <= width*3/4 && len(f.nodes)*cell <= width*rows; cell++ {
		layout := withCell(cell)
		if layout.Lines == 0 || layout.Lines > rows {
			continue
		}
		layout.height = min(rows/layout.Lines, max(2, cell/2))
		if cell > (namedFrom+4)*layout.height { // it would be a thin strip
			continue
		}
		if area := cell * layout.height; area > bestArea || layout.named && !best.named {
			best, bestArea = layout, area
		}
	}
	return best
}
