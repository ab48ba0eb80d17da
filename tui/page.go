package tui

import (
	"cmp"
	"slices"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// A page is a vertical stack of blocks, with one cursor that moves through all its tables. The blocks share the height.
// If their minimum heights do not fit, the page scrolls.
type page struct {
	id               pageID
	title            string
	help             string
	figures          []present.Headline   // the figures that the explain key explains; nil for all
	node             string               // the node that keys act on when the selected row has none
	device           func() string        // returns the device of that node that the page shows; may be nil
	job              string               // the id of the job whose details the page shows
	otherJob         string               // the id of the job that the page compares with that one
	subject          func() selection     // returns the job or finding that keys act on; may be nil
	plot             func() *cluster.Plot // returns what the page plots; may be nil
	commands         func() []string      // returns the commands that the copy key copies; may be nil
	blocks           []block
	firstCursorBlock int  // the first block on which the cursor may start
	replaces         bool // it replaces a page with the same id in the navigation stack, in place of returning to that one
	sharesFilter     bool // one filter applies to all its tables
	clusterWide      bool // the page is about the whole cluster until the user moves the cursor

	focus           int  // the block with the cursor
	cursorMoved     bool // the user has moved the cursor
	scroll          int
	scrollToCursor  bool  // at the next draw
	cursorOffScreen int   // at the last draw: 1 if the cursor was below the screen, -1 if above, and otherwise 0
	linesBelow      int   // at the last draw, the lines below the screen
	linesShown      int   // at the last draw, the lines on screen
	heights         []int // at the last draw, the height of each block
}

// A block is a full-width section of a page.
type block interface {
	// measure returns the block's range of heights. It is called before each draw.
	measure(width int) blockSize
	// draw returns exactly height lines, and the index of the line with the cursor.
	draw(width, height int, focused bool) (lines []string, cursor int)
}

type blockSize struct {
	minHeight, maxHeight int  // both 0 for a block with nothing to show
	grows                bool // the block takes any height that is left over
	yields               bool // until it has the cursor, the block exceeds its minimum only if the others need no more
	optional             bool // the block is left out unless its minimum fits on the screen with those of the others
}

// A cursorBlock is a block that can hold the cursor.
type cursorBlock interface {
	block
	load()
	selection() selection
	nodesInView() []string

	Len() int
	Move(rows int) bool
	// clickAt moves the cursor to the item at a position in the block.
	// It reports whether there is an item, and whether the click should open it. A click on the selected item does.
	clickAt(x, y int) (hit, opens bool)
}

// The optional abilities of a cursorBlock.
type (
	filterable interface {
		Filter() string
		SetFilter(expression string) error
		filterNames() []string
	}
	sortable interface {
		SortNext()
		Reverse()
	}
	horizontal interface{ step(direction int) }
)

func filtered(b block) bool {
	f, ok := b.(filterable)
	return ok && f.Filter() != ""
}

// A selection is what the keys act on.
type selection struct {
	cluster  string
	node     string
	job      *scoring.Job
	markable bool // the job can be marked for a comparison
	finding  *scoring.Finding
	open     func() *page // nil if there is no page to open
}

func (p *page) load() {
	for _, b := range p.blocks {
		if l, ok := b.(cursorBlock); ok {
			l.load()
		}
	}
	if l := p.focusedBlock(); l == nil || !p.cursorMoved && !filtered(l) {
		p.focus = p.firstCursorBlock + max(0, slices.IndexFunc(p.blocks[p.firstCursorBlock:], takesCursor))
	}
}

// unload drops the page's rows until the next load. Each table remembers its cursor.
func (p *page) unload() {
	for _, b := range p.blocks {
		if l, ok := b.(interface{ Unload() }); ok {
			l.Unload()
		}
	}
}

// takesCursor reports whether the cursor can move into a block.
// That includes a table that its filter has emptied, so that the user can change the filter.
func takesCursor(b block) bool {
	l, ok := b.(cursorBlock)
	return ok && (l.Len() > 0 || filtered(l))
}

// leftOut reports whether the last draw had no room for a block.
func (p *page) leftOut(block int) bool { return block < len(p.heights) && p.heights[block] == 0 }

// focusedBlock returns the block with the cursor, or nil.
func (p *page) focusedBlock() cursorBlock {
	if l, ok := p.blocks[p.focus].(cursorBlock); ok && takesCursor(l) {
		return l
	}
	return nil
}

// selection returns what the keys act on. It ignores a row that is off the screen, so that no key acts on what the user cannot see.
func (p *page) selection() (s selection) {
	if l := p.focusedBlock(); l != nil && p.cursorOffScreen == 0 {
		s = l.selection()
	}
	if s.node == "" {
		s.node = p.node
	}
	if p.subject != nil {
		own := p.subject()
		s.job, s.finding = cmp.Or(own.job, s.job), cmp.Or(own.finding, s.finding)
	}
	return s
}

// explicitSelection is the selection for keys that only navigate.
// On a page about the whole cluster, only a finding counts as selected until the user has moved the cursor.
func (p *page) explicitSelection() selection {
	s := p.selection()
	if p.clusterWide && !p.cursorMoved && s.finding == nil {
		return selection{}
	}
	return s
}

// nodesInView returns the nodes that are worth reading more often than the rest.
func (p *page) nodesInView() []string {
	if p.node != "" {
		return []string{p.node}
	}
	var nodes []string
	for _, b := range p.blocks {
		if l, ok := b.(cursorBlock); ok {
			nodes = append(nodes, l.nodesInView()...)
		}
	}
	return slices.Compact(nodes)
}

// move moves the cursor within its table. At the table's edge, a single step goes to the next table. Otherwise the page scrolls.
func (p *page) move(rows int) {
	p.cursorMoved = true
	switch l := p.focusedBlock(); {
	case p.cursorOffScreen*rows > 0: // the cursor is off screen in that direction, so scroll towards it first
		p.scrollToCursor = true
	case l != nil && l.Move(rows), rows == 0:
		p.scrollToCursor = true
	case (rows == 1 || rows == -1) && p.focusNext(rows):
		p.focusedBlock().Move(-rows * p.focusedBlock().Len())
	default:
		p.scroll = max(0, p.scroll+rows)
	}
}

// step moves the cursor left or right within its block. If the block has no columns to move through, it goes to the next block.
func (p *page) step(direction int) {
	if l, ok := p.focusedBlock().(horizontal); ok {
		p.cursorMoved, p.scrollToCursor = true, true
		l.step(direction)
	} else {
		p.focusNext(direction)
	}
}

// clickAt moves the cursor to the item at a position in the page, and reports whether the click should open the item.
func (p *page) clickAt(x, y int) bool {
	y += p.scroll
	for i, height := range p.heights {
		if l, ok := p.blocks[i].(cursorBlock); ok && y >= 0 && y < height && l.Len() > 0 {
			hit, opens := l.clickAt(x, y)
			_, isCard := l.(*cardRow)
			opens = opens && (isCard || p.focus == i)
			if hit {
				p.focus, p.cursorMoved, p.cursorOffScreen = i, true, 0
			}
			return opens
		}
		y -= height
	}
	return false
}

// focusNext moves the cursor to the next table in a direction, and reports whether there is one.
func (p *page) focusNext(direction int) bool {
	for i := p.focus + direction; i >= 0 && i < len(p.blocks); i += direction {
		if takesCursor(p.blocks[i]) && !p.leftOut(i) {
			p.focus, p.cursorMoved, p.scrollToCursor = i, true, true
			p.focusedBlock().Move(0)
			return true
		}
	}
	return false
}
