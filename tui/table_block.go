package tui

import (
	"cmp"
	"slices"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/list"
)

// A tableSpec describes a table.
type tableSpec[T any] struct {
	title   string
	columns []table.Column[T]
	rows    func() []T
	key     func(T) string

	// The fields below are optional.
	node         func(T) string // returns the node that keys act on when the row is selected
	open         func(T) *page
	dynamicTitle func() string // replaces title, for a title that changes
	prefer       func(T) bool
	empty        func() draw.Span // explains an empty table; if it is nil, an empty table is hidden
	minRows      int              // the table does not shrink below this many rows, if it has them
	maxRows      int
	grows        bool
	yields       bool // see [blockSize]
	optional     bool // see [blockSize]
	marksJobs    bool // the user may mark its rows, which are jobs
}

// A tableBlock is a table in a frame.
type tableBlock[T any] struct {
	*list.List[T]
	tableSpec[T]
	state *viewState

	visibleRows, linesPerRow int // at the last draw
}

func newTable[T any](s *viewState, spec tableSpec[T]) *tableBlock[T] {
	if spec.node == nil {
		spec.node = func(T) string { return "" }
	}
	b := &tableBlock[T]{List: list.New(spec.columns, spec.key), tableSpec: spec, state: s, linesPerRow: 1}
	b.Prefer = spec.prefer
	return b
}

func (b *tableBlock[T]) load() { b.Load(b.rows()) }

func (b *tableBlock[T]) selection() (s selection) {
	row, ok := b.Selected()
	if !ok {
		return s
	}
	if m, ok := any(row).(present.ClusterRow); ok {
		s.cluster = m.Name
	}
	s.job, _ = any(row).(*scoring.Job)
	s.markable = b.marksJobs
	s.finding, _ = any(row).(*scoring.Finding)
	s.node = b.node(row)
	if b.open != nil {
		s.open = func() *page { return b.open(row) }
	}
	return s
}

func (b *tableBlock[T]) clickAt(_, y int) (hit, opens bool) {
	const above = 2 // the frame and the headings
	rows, cursor := b.Scroll(b.visibleRows)
	row := (y - above) / b.linesPerRow
	if y < above || row >= len(rows) {
		return false, false
	}
	return true, !b.Move(row - cursor)
}

func (b *tableBlock[T]) filterNames() []string { return table.FilterNames(b.columns) }

func (b *tableBlock[T]) nodesInView() []string {
	rows, _ := b.Scroll(b.visibleRows)
	return b.nodesOf(rows)
}

func (b *tableBlock[T]) listedNodes() []string { return b.nodesOf(b.Rows()) }

func (b *tableBlock[T]) nodesOf(rows []T) []string {
	var nodes []string
	for _, row := range rows {
		nodes = append(nodes, b.node(row))
	}
	return slices.DeleteFunc(nodes, func(node string) bool { return node == "" })
}

func (b *tableBlock[T]) measure(width int) blockSize {
	const overhead = draw.FrameSize + 1 // the frame and the headings
	if b.Len() > 0 {
		rows, lines := min(b.Len(), cmp.Or(b.maxRows, b.Len())), b.LinesPerRow(width-draw.FrameSize)
		return blockSize{
			minHeight: min(rows, cmp.Or(b.minRows, 3))*lines + overhead, maxHeight: rows*lines + overhead,
			grows: b.grows, yields: b.yields, optional: b.optional,
		}
	}
	if b.empty == nil && b.Filter() == "" {
		return blockSize{}
	}
	height := len(b.emptyLines(width)) + draw.FrameSize
	return blockSize{minHeight: height, maxHeight: height, grows: b.grows, optional: b.optional}
}

func (b *tableBlock[T]) emptyLines(width int) []string {
	t := b.state.palette.NewText(width - draw.FrameSize)
	if b.Total() > 0 || b.empty == nil {
		t.Wrap(t.Dim.Of("Nothing matches the filter. Esc clears it."))
	} else {
		t.Wrap(b.empty())
	}
	return t.Lines()
}

func (b *tableBlock[T]) draw(width, height int, focused bool) ([]string, int) {
	p := b.state.palette
	frame := draw.Frame{Title: b.title, Focused: focused}
	if b.dynamicTitle != nil {
		frame.Title = b.dynamicTitle()
	}
	if b.Filter() != "" {
		frame.Note = []draw.Span{p.Accent.Of("/" + b.Filter() + "  "), p.Dim.Of(textfmt.Thousands(b.Len()) + " of ")}
	}
	if b.Total() > 1 || frame.Note != nil {
		frame.Note = append(frame.Note, p.Dim.Of(textfmt.Thousands(b.Total())))
	}
	if b.Len() == 0 {
		return p.Frame(frame, width, height, b.emptyLines(width)), 1
	}
	b.linesPerRow = b.LinesPerRow(width - draw.FrameSize)
	b.visibleRows = (height - draw.FrameSize - 1) / b.linesPerRow
	lines := b.Draw(p, list.DrawOptions[T]{
		Width: width - draw.FrameSize, Rows: b.visibleRows, Focused: focused,
		Marked: b.isMarked,
	})
	_, cursor := b.Scroll(b.visibleRows)
	return p.Frame(frame, width, height, lines), cursor*b.linesPerRow + 2
}

func (b *tableBlock[T]) isMarked(row T) bool {
	if j, ok := any(row).(*scoring.Job); ok && b.marksJobs {
		return slices.Contains(b.state.markedJobs, j.ID)
	}
	return b.state.marked.set[b.node(row)]
}
