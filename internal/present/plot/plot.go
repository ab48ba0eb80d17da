// Package plot draws line charts as text, for the cockpit and for reports.
package plot

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Point is one value. A point whose Y is not finite makes a gap in the line.
type Point struct{ X, Y float64 }

func (p Point) finite() bool { return !math.IsNaN(p.Y) && !math.IsInf(p.Y, 0) }

// A Chart is a line with its axes.
type Chart struct {
	Title    string
	Note     string // a few words beside the title
	Points   []Point
	X, Y     func(float64) string // format a value of each axis, with its unit
	From, To float64              // the range of the X axis; by default, the range of the points
	Beside   []Point              // the points of a chart that this one is compared with; they are not drawn, but both axes cover them
	Scale    Scale
}

// A Scale says what range the Y axis covers.
type Scale uint8

// The scales.
const (
	FromZero Scale = iota
	Zoomed         // the values, and at least a third of the highest; a drop is then obvious, but noise does not look like one
	Tight          // only the values
)

// Axes are the labels of a chart, and the room that they leave.
type Axes struct {
	Labels    []string // of the Y axis, one for each row from the top, all of the same width
	Bottom    string   // the labels of the X axis
	Columns   int
	Low, High Point // the values at the corners
}

// A Row is one line of a drawn chart.
type Row struct{ Axis, Line string }

// A braille cell has two columns of four dots.
const dotsAcross, dotsDown = 2, 4

var dotBits = [dotsAcross][dotsDown]rune{{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}

// Draw returns height rows of exactly width cells. The last row has the labels of the X axis.
func (c *Chart) Draw(width, height int) []Row {
	axes := c.Axes(width, height)
	rows := make([]Row, 0, len(axes.Labels)+1)
	for i, line := range c.drawLine(axes.Low, axes.High, axes.Columns, len(axes.Labels)) {
		rows = append(rows, Row{axes.Labels[i], string(line)})
	}
	return append(rows, Row{Axis: axes.Bottom})
}

// Axes returns the axes of a chart that is width cells wide, and height rows high with the labels of its X axis.
func (c *Chart) Axes(width, height int) Axes {
	low, high := c.bounds()
	lines := max(1, height-1)
	labels, margin := make([]string, lines), 0
	ticks := 1
	for ticks < 4 && lines > 6*ticks {
		ticks *= 2
	}
	at := func(i int) string { return c.Y(low.Y + (high.Y-low.Y)*float64(i)/float64(ticks)) }
	for ticks > 1 && (at(0) == at(1) || at(1) == at(2)) { // neighbouring labels would be equal
		ticks /= 2
	}
	for i := range ticks + 1 {
		line := ((lines*dotsDown-1)*(ticks-i) + ticks/2) / ticks / dotsDown // the row on which that value is drawn
		labels[line] = at(i)
		margin = max(margin, ansi.StringWidth(labels[line]))
	}
	columns := max(1, width-margin-1)
	for i, label := range labels {
		tick := "┤"
		if label == "" {
			tick = "│"
		}
		labels[i] = strings.Repeat(" ", margin-ansi.StringWidth(label)) + label + tick
	}
	return Axes{Labels: labels, Bottom: strings.Repeat(" ", margin+1) + c.xAxisLabels(low.X, high.X, columns), Columns: columns, Low: low, High: high}
}

// xAxisLabels labels both ends of the X axis, and as many points between them as fit.
func (c *Chart) xAxisLabels(from, to float64, columns int) string {
	text, last := c.X(from), c.X(to)
	ticks := max(1, columns/(ansi.StringWidth(last)+16))
	for i := 1; i < ticks; i++ {
		label := c.X(from + (to-from)*float64(i)/float64(ticks))
		text += strings.Repeat(" ", max(1, columns*i/ticks-ansi.StringWidth(label)/2-ansi.StringWidth(text))) + label
	}
	return ansi.Truncate(text+strings.Repeat(" ", max(1, columns-ansi.StringWidth(text+last)))+last, columns, "")
}

func (c *Chart) bounds() (low, high Point) {
	if !slices.ContainsFunc(c.Points, Point.finite) {
		return Point{}, Point{0, 1}
	}
	low, high = Point{math.Inf(1), math.Inf(1)}, Point{math.Inf(-1), math.Inf(-1)}
	for _, p := range slices.Concat(c.Points, c.Beside) {
		low.X, high.X = min(low.X, p.X), max(high.X, p.X)
		if p.finite() {
			low.Y, high.Y = min(low.Y, p.Y), max(high.Y, p.Y)
		}
	}
	if c.To > c.From {
		low.X, high.X = c.From, c.To
	}
	switch {
	case c.Scale == Zoomed && low.Y > 0:
		low.Y = min(low.Y, high.Y*2/3)
		unit := math.Pow(10, math.Floor(math.Log10((high.Y-low.Y)/2)))
		low.Y, high.Y = unit*math.Floor(low.Y/unit), unit*math.Ceil(high.Y/unit)
	case c.Scale != Tight || low.Y == high.Y:
		low.Y, high.Y = min(low.Y, 0), roundUp(high.Y)
	}
	return low, high
}

// roundUp returns a round number that is at least v, and whose quarters are round too.
func roundUp(v float64) float64 {
	if v <= 0 {
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(v)))
	for _, round := range []float64{1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8} {
		if round*unit >= v {
			return round * unit
		}
	}
	return 10 * unit
}

func (c *Chart) drawLine(low, high Point, columns, lines int) [][]rune {
	cells := make([][]rune, lines)
	for i := range cells {
		cells[i] = slices.Repeat([]rune{' '}, columns)
	}
	scale := func(v, from, to float64, dots int) float64 {
		if share := (v - from) / (to - from); share > 0 { // false for NaN
			return min(1, share) * float64(dots-1)
		}
		return 0
	}
	var before Point
	for i, p := range c.Points {
		if !p.finite() {
			continue
		}
		at := Point{scale(p.X, low.X, high.X, columns*dotsAcross), scale(p.Y, high.Y, low.Y, lines*dotsDown)}
		if i == 0 || !c.Points[i-1].finite() {
			before = at
		}
		steps := max(1, math.Ceil(max(math.Abs(at.X-before.X), math.Abs(at.Y-before.Y))))
		for step := 1.0; step <= steps; step++ {
			x, y := int(math.Round(before.X+(at.X-before.X)*step/steps)), int(math.Round(before.Y+(at.Y-before.Y)*step/steps))
			const blank = 0x2800
			cell := &cells[y/dotsDown][x/dotsAcross]
			*cell = max(*cell, blank) | dotBits[x%dotsAcross][y%dotsDown]
		}
		before = at
	}
	return cells
}
