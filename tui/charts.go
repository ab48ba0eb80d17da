package tui

import (
	"cmp"
	"slices"

	"gpuctl/internal/present/plot"
	"gpuctl/tui/internal/draw"
)

// A chartsBlock draws line charts side by side. It puts as many in a row as stay readable.
type chartsBlock struct {
	state  *viewState
	charts func() []plot.Chart
	across int // the charts in each row; 0 for as many as fit

	rows [][]plot.Chart
}

func (b *chartsBlock) measure(width int) blockSize {
	const narrowest, minHeight, maxHeight = 38, 11, 18
	b.rows = slices.Collect(slices.Chunk(b.charts(), cmp.Or(b.across, max(1, width/narrowest))))
	return blockSize{minHeight: minHeight * len(b.rows), maxHeight: maxHeight * len(b.rows)}
}

func (b *chartsBlock) draw(width, height int, _ bool) ([]string, int) {
	p := b.state.palette
	var lines []string
	for r, row := range b.rows {
		rowHeight, boxes := height*(r+1)/len(b.rows)-len(lines), make([][]string, len(row))
		for i := range row {
			w := width*(i+1)/len(row) - width*i/len(row)
			t := p.NewText(w - draw.FrameSize)
			for _, drawn := range row[i].Draw(t.Room(), rowHeight-draw.FrameSize) {
				t.Row(p.Dim.Of(drawn.Axis), p.Accent.Of(drawn.Line))
			}
			boxes[i] = p.Frame(draw.Frame{Title: row[i].Title, Note: []draw.Span{p.Dim.Of(row[i].Note)}}, w, rowHeight, t.Lines())
		}
		lines = append(lines, draw.JoinHorizontal(boxes...)...)
	}
	return lines, 0
}

// writeColumns draws a chart's points as columns of equal width. The chart must have a point, and its Y axis must start at 0.
// column returns the cells of point i from the bottom up, given its height in rows.
func writeColumns(t *draw.Text, chart *plot.Chart, height int, column func(i int, rows float64) []draw.Span) {
	axes := chart.Axes(t.Room(), height)
	rows := len(axes.Labels)
	columns := make([][]draw.Span, len(chart.Points))
	for i, p := range chart.Points {
		columns[i] = column(i, p.Y/axes.High.Y*float64(rows))
	}
	for row, label := range axes.Labels {
		l, y := t.Line().Add(t.Dim.Of(label)), rows-1-row
		for x := range axes.Columns {
			if cells := columns[x*len(columns)/axes.Columns]; y < len(cells) {
				l.Add(cells[y])
			} else {
				l.Space(1)
			}
		}
		t.Put(l)
	}
	t.Row(t.Dim.Of(axes.Bottom))
}
