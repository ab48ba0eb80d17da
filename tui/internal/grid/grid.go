// Package grid lays out groups of cells in lines, and converts between cells and screen positions.
package grid

import (
	"cmp"
	"slices"
)

// A Run is the cells of one group that are on one line, after a label.
type Run struct {
	Line, X      int // where its label begins
	Group        int
	First, Count int  // cells are numbered through all the groups
	Continued    bool // the group began on an earlier line
}

// A Grid is the layout for one width and one size of cell.
type Grid struct {
	Label, Cell int   // widths
	Runs        []Run // in reading order
	Lines       int
}

// gap is the room between groups that share a line.
const gap = 2

// New lays out groups of the given sizes. It puts them side by side if they fit, and otherwise wraps them.
// A long wrapped line holds a multiple of four cells, because racks usually hold such numbers of nodes.
func New(sizes []int, label, cell, width int) Grid {
	g := Grid{Label: label, Cell: cell}
	if len(sizes) == 0 {
		return g
	}
	perLine, across := max(1, (width-label)/cell), 1
	if largest := slices.Max(sizes); largest <= perLine {
		perLine, across = largest, max(1, (width+gap)/(label+largest*cell+gap))
	} else if perLine >= 8 {
		perLine -= perLine % 4
	} else if perLine > 4 {
		perLine -= perLine % 2
	}
	first := 0
	for group, size := range sizes {
		for done := 0; done < size; done += perLine {
			slot := len(g.Runs)
			g.Runs = append(g.Runs, Run{
				Line: slot / across, X: slot % across * (label + perLine*cell + gap),
				Group: group, First: first + done, Count: min(perLine, size-done), Continued: done > 0,
			})
		}
		first += size
	}
	g.Lines = (len(g.Runs) + across - 1) / across
	return g
}

// RunsOn returns the runs of a line.
func (g *Grid) RunsOn(line int) []Run {
	byLine := func(r Run, line int) int { return cmp.Compare(r.Line, line) }
	from, _ := slices.BinarySearchFunc(g.Runs, line, byLine)
	to, _ := slices.BinarySearchFunc(g.Runs, line+1, byLine)
	return g.Runs[from:to]
}

// Position returns where a cell is. The grid must not be empty.
func (g *Grid) Position(cell int) (line, x int) {
	at, _ := slices.BinarySearchFunc(g.Runs, cell, func(r Run, cell int) int { return cmp.Compare(r.First+r.Count-1, cell) })
	r := g.Runs[min(at, len(g.Runs)-1)]
	return r.Line, r.X + g.Label + (cell-r.First)*g.Cell
}

// Nearest returns the cell at column x of a line. If none is there, it returns the last cell before x, or else the line's first cell.
// The line must exist.
func (g *Grid) Nearest(line, x int) int {
	runs := g.RunsOn(line)
	r := runs[0]
	for _, later := range runs {
		if later.X <= x {
			r = later
		}
	}
	return r.First + max(0, min(r.Count-1, (x-r.X-g.Label)/g.Cell))
}
