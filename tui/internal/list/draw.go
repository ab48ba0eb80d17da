package list

import (
	"slices"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

const (
	gutter = 2 // the cursor and the mark
	gap    = 2
	// flexibleMinWidth is how far a flexible column shrinks before an optional column is hidden.
	flexibleMinWidth = 14
)

type cell struct {
	value table.Value
	text  string
}

// cells formats a row, and widens the columns to fit it.
func (l *List[T]) cells(row T) []cell {
	cells := make([]cell, len(l.columns))
	for i := range l.columns {
		c := &cells[i]
		c.value, c.text = l.columns[i].Cell(row)
		if l.columns[i].Sparse && c.value.Kind == table.Missing {
			continue
		}
		width := draw.Width(draw.Span{Text: c.text})
		if c.value.Badge {
			width += 2
		}
		if c.value.Stale {
			width++
		}
		l.widths[i] = max(l.widths[i], width)
	}
	return cells
}

// Scroll scrolls the cursor into a window of height rows. It returns those rows, and the cursor's index among them.
func (l *List[T]) Scroll(height int) (visible []T, cursor int) {
	height = max(1, height)
	l.top = max(0, min(max(l.top, l.cursor-height+1), l.cursor, len(l.rows)-height))
	return l.rows[l.top:min(len(l.rows), l.top+height)], l.cursor - l.top
}

// DrawOptions are the options of [List.Draw].
type DrawOptions[T any] struct {
	Width, Rows int
	Focused     bool // the cursor is drawn only in a focused list
	Marked      func(T) bool
}

// Draw returns the headings and then the rows in view.
func (l *List[T]) Draw(p *draw.Palette, opts DrawOptions[T]) []string {
	visible, cursor := l.Scroll(opts.Rows)
	rows := make([][]cell, len(visible))
	drawn := make(map[int][]cell, len(visible))
	for i, row := range visible {
		rows[i] = l.cellCache[l.top+i]
		if rows[i] == nil {
			rows[i] = l.cells(row)
		}
		drawn[l.top+i] = rows[i]
	}
	l.cellCache = drawn
	widths, meterWidth := l.layout(opts.Width)

	var meterHeading []draw.Span
	if l.MeterHeading != nil {
		meterHeading = append(meterHeading, p.Dim.Of(l.MeterHeading(meterWidth)))
	}
	headings := l.line(draw.NewLine(opts.Width).Space(gutter), widths, meterWidth, meterHeading, func(i int) draw.Span {
		if i == l.sortBy {
			return p.Accent.Of(l.heading(i))
		}
		return p.Dim.Of(l.heading(i))
	})
	lines := append(make([]string, 0, len(rows)+1), headings.String())
	for n, cells := range rows {
		newLine, pointer, mark := draw.NewLine, draw.Span{}, draw.Span{}
		if opts.Focused && n == cursor {
			newLine, pointer = p.SelectedLine, p.Title.Of(p.Glyphs.Cursor)
		}
		if opts.Marked(visible[n]) {
			mark = p.Accent.Of(p.Glyphs.Mark)
		}
		var meter []draw.Span
		if l.Meter != nil {
			meter = l.Meter(visible[n], meterWidth)
		}
		line := newLine(opts.Width).Left(1, pointer).Left(1, mark)
		l.line(line, widths, meterWidth, meter, func(i int) draw.Span { return p.Value(cells[i].value, cells[i].text) })
		lines = append(lines, line.String())
		if l.LinesPerRow(opts.Width) == 2 {
			second := newLine(opts.Width).Space(gutter + widths[0] + gap)
			l.SecondLine.Draw(visible[n], second)
			lines = append(lines, second.String())
		}
	}
	return lines
}

// layout returns the width of each column and of the meter, in a list of the given width.
func (l *List[T]) layout(width int) (columns []int, meter int) {
	room, reserved := width-gutter-1, 0
	least, most := 0, room
	if l.MeterWidths != nil {
		least, most = l.MeterWidths(width)
	}
	if least > 0 {
		reserved = min(room/2, least+gap)
	}
	var replaced []string
	if l.LinesPerRow(width) == 2 {
		replaced = l.SecondLine.Replaces
	}
	columns = l.fit(room-reserved, replaced)
	for _, w := range columns {
		if w > 0 {
			room -= w + gap
		}
	}
	return columns, max(0, min(room, most))
}

// line appends a span for each column that shows, and the meter.
func (l *List[T]) line(line *draw.Line, widths []int, meterWidth int, meter []draw.Span, span func(column int) draw.Span) *draw.Line {
	for i, width := range widths {
		if l.columns[i].Title == l.MeterBefore && meterWidth > 0 {
			line.Add(meter...).Space(meterWidth - draw.Width(meter...) + gap)
		}
		switch {
		case width == 0:
		case l.columns[i].Format != nil:
			line.Right(width, span(i)).Space(gap)
		default:
			line.Left(width, span(i)).Space(gap)
		}
	}
	if l.MeterBefore == "" {
		line.Add(meter...)
	}
	return line
}

func (l *List[T]) heading(i int) string {
	switch title := l.columns[i].Title; {
	case i != l.sortBy:
		return title
	case l.descending:
		return title + "↓"
	default:
		return title + "↑"
	}
}

// fit returns each column's width. The width is 0 for a column that is empty, is replaced or does not fit.
func (l *List[T]) fit(room int, replaced []string) []int {
	widths, wanted := make([]int, len(l.columns)), make([]int, len(l.columns))
	room += gap
	for i := range l.columns {
		if i != l.sortBy && (l.widths[i] == 0 || slices.Contains(replaced, l.columns[i].Title)) {
			continue
		}
		wanted[i] = max(l.widths[i], draw.Width(draw.Span{Text: l.heading(i)}))
		widths[i] = wanted[i]
		if l.columns[i].Flexible {
			widths[i] = min(wanted[i], max(flexibleMinWidth, room/4, l.columns[i].MinWidth))
		}
		room -= widths[i] + gap
	}
	for room < 0 {
		i := l.nextToHide(widths)
		if i < 0 {
			break
		}
		room += widths[i] + gap
		widths[i] = 0
	}
	for ; room < 0; room++ { // shrink the widest column
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= 1 {
			break
		}
		widths[widest]--
	}
	for grew := true; grew; {
		grew = false
		for i := range widths {
			if room > 0 && widths[i] > 0 && widths[i] < wanted[i] {
				widths[i]++
				room--
				grew = true
			}
		}
	}
	return widths
}

// nextToHide returns the next column to hide, or -1. The sort column is never hidden.
func (l *List[T]) nextToHide(widths []int) int {
	at, order := -1, 0
	for i := range l.columns {
		if widths[i] > 0 && i != l.sortBy && l.columns[i].HideOrder > order {
			at, order = i, l.columns[i].HideOrder
		}
	}
	return at
}
