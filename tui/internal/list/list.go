// Package list is a table with a cursor, a filter and a sort order.
// Rows keep their type, and only the visible ones are formatted as text.
package list

import (
	"slices"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// A List shows rows of type T. When the rows change, the cursor stays on the same item.
type List[T any] struct {
	all     []table.Column[T] // a filter can use any of these
	columns []table.Column[T] // the columns with a title, which are drawn
	key     func(T) string

	// Prefer, if set, picks the row for the cursor until the user first moves it.
	Prefer func(T) bool
	// Meter, if set, draws in the width that the columns leave. It is at the right, or before the column with the title MeterBefore.
	Meter       func(row T, width int) []draw.Span
	MeterBefore string
	// MeterHeading, if set, returns the meter's heading.
	// MeterWidths, if set, returns the meter's range of widths in a list of the given width. Optional columns are hidden to give it the least.
	MeterHeading func(width int) string
	MeterWidths  func(listWidth int) (least, most int)
	// SecondLine, if set, gives each row of a narrow list two lines.
	SecondLine *SecondLine[T]

	source, rows []T
	filter       string
	keep         func(T) bool
	sortBy       int // the index of a column, or -1 for the order of the source
	descending   bool

	cursor, top int
	pinned      bool           // the user has chosen the item under the cursor
	savedKey    string         // the key of that item, while the list is unloaded
	cellCache   map[int][]cell // the formatted visible rows, until the next filter or sort
	widths      []int          // they never shrink, so that the columns do not jump
}

// A SecondLine takes the place of some columns in a narrow list, so that their text is not cut.
type SecondLine[T any] struct {
	BelowWidth int      // a list is narrow below this width
	Replaces   []string // the titles of the columns
	// Draw fills the line, which already has the indent of the second column.
	Draw func(row T, l *draw.Line)
}

// LinesPerRow returns how many lines a row takes in a list of the given width.
func (l *List[T]) LinesPerRow(width int) int {
	if l.SecondLine != nil && width < l.SecondLine.BelowWidth {
		return 2
	}
	return 1
}

// New returns an empty list. key identifies an item across loads.
func New[T any](columns []table.Column[T], key func(T) string) *List[T] {
	l := &List[T]{all: columns, columns: table.Titled(columns), key: key, sortBy: -1}
	l.widths = make([]int, len(l.columns))
	return l
}

// Load replaces the rows, which it does not modify.
func (l *List[T]) Load(rows []T) {
	first := len(l.source) == 0 && l.savedKey == ""
	l.source = rows
	l.filterAndSort()
	if first {
		const sample = 64
		for i := 0; i < len(rows); i += 1 + len(rows)/sample {
			l.cells(rows[i])
		}
	}
}

// Unload drops the rows. The next Load puts the cursor on the same item again.
func (l *List[T]) Unload() {
	if row, ok := l.Selected(); ok {
		l.savedKey = l.key(row)
	}
	l.source, l.rows, l.cellCache = nil, nil, nil
}

func (l *List[T]) filterAndSort() {
	previous, hadSelection := l.savedKey, l.savedKey != ""
	if row, ok := l.Selected(); ok {
		previous, hadSelection = l.key(row), true
	}
	l.rows, l.savedKey, l.cellCache = l.source, "", nil
	if l.keep != nil {
		l.rows = table.Keep(l.rows, l.keep)
	}
	if l.sortBy >= 0 {
		l.rows = table.Sorted(l.rows, &l.columns[l.sortBy], l.descending)
	}
	switch {
	case l.pinned && hadSelection:
		l.follow(previous)
	case l.Prefer != nil:
		l.cursor = max(0, slices.IndexFunc(l.rows, l.Prefer))
	default:
		l.cursor = 0
	}
}

// follow moves the cursor to the item with the key. If that item has gone, the cursor stays at its position.
func (l *List[T]) follow(key string) {
	if l.cursor < len(l.rows) && l.key(l.rows[l.cursor]) == key {
		return
	}
	for distance := 1; distance <= max(l.cursor, len(l.rows)); distance++ { // search outwards, since the item is usually near
		if at, ok := l.findAtDistance(distance, key); ok {
			l.top, l.cursor = max(0, l.top+at-l.cursor), at
			return
		}
	}
	l.cursor = max(0, min(l.cursor, len(l.rows)-1))
}

func (l *List[T]) findAtDistance(distance int, key string) (at int, ok bool) {
	for _, at := range [...]int{l.cursor - distance, l.cursor + distance} {
		if at >= 0 && at < len(l.rows) && l.key(l.rows[at]) == key {
			return at, true
		}
	}
	return 0, false
}

// Rows returns the rows that pass the filter, in order. The caller must not modify them.
func (l *List[T]) Rows() []T { return l.rows }

// Len returns how many rows pass the filter.
func (l *List[T]) Len() int { return len(l.rows) }

// Total returns how many rows there are.
func (l *List[T]) Total() int { return len(l.source) }

// Selected returns the row under the cursor.
func (l *List[T]) Selected() (row T, ok bool) {
	if l.cursor >= len(l.rows) {
		return row, false
	}
	return l.rows[l.cursor], true
}

// Move moves the cursor by up to n rows, and reports whether it moved.
func (l *List[T]) Move(n int) bool {
	previous := l.cursor
	l.cursor = max(0, min(l.cursor+n, len(l.rows)-1))
	l.pinned = len(l.rows) > 0
	return l.cursor != previous
}

// Filter returns the current filter.
func (l *List[T]) Filter() string { return l.filter }

// SetFilter applies an expression of [table.Filter]. An invalid expression changes nothing.
func (l *List[T]) SetFilter(expression string) error {
	keep, err := table.Filter(l.all, expression)
	if err != nil {
		return err
	}
	l.filter, l.keep = expression, keep
	if expression == "" {
		l.keep = nil
	} else {
		l.pinned = false
	}
	l.filterAndSort()
	return nil
}

// SortNext sorts by the next column. After the last column it returns to the order of the source.
// Numbers and verdicts sort in descending order first.
func (l *List[T]) SortNext() {
	l.sortBy++
	if l.sortBy == len(l.columns) {
		l.sortBy = -1
	} else if len(l.source) > 0 {
		c := &l.columns[l.sortBy]
		l.descending = c.Format != nil || c.Get(l.source[0]).Badge
	}
	l.pinned = false
	l.filterAndSort()
}

// Reverse reverses the sort order.
func (l *List[T]) Reverse() {
	l.descending = l.sortBy < 0 || !l.descending
	l.sortBy = max(0, l.sortBy)
	l.pinned = false
	l.filterAndSort()
}
