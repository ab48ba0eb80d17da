package tui

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/scoring"
)

// A page is a stack of blocks, with one cursor that runs through all its tables.
// Blocks share the height. If even their least does not fit, the page scrolls.
type page struct {
	title  string
	node   string           // what keys act on where the selected row names no node
	job    string           // the id of the job whose detail it shows
	about  func() selection // likewise for a job or a finding; may be nil
	blocks []block

	focus   int  // the block with the cursor
	touched bool // the user has moved it
	scroll  int
	follow  bool // scroll to the cursor at the next draw
	hidden  int  // 1 if the last draw left the cursor below the screen, and -1 if above
	below   int  // lines that the last draw had no room for
}

// A block is one band of a page.
type block interface {
	// measure says how tall it can be. It is called before each draw.
	measure(width int) size
	// draw returns exactly height lines, and the one that holds its cursor.
	draw(width, height int, focused bool) (lines []string, cursor int)
}

type size struct {
	least, most int  // both 0 for a block with nothing to show
	fills       bool // it takes what room is left over
}

// A walkable is a block with rows.
type walkable interface {
	block
	load()
	selection() selection
	nodesInView() []string

	Len() int
	Move(rows int) bool
	Filter() string
	SetFilter(expression string) error
	SortNext()
	Reverse()
}

// A selection is what the keys act on.
type selection struct {
	node    string
	job     *scoring.Job
	finding *scoring.Finding
	open    func() *page // nil if it leads nowhere
}

func (p *page) load() {
	for _, b := range p.blocks {
		if l, ok := b.(walkable); ok {
			l.load()
		}
	}
	if l := p.list(); l == nil || !p.touched && l.Filter() == "" {
		p.focus = max(0, slices.IndexFunc(p.blocks, takesCursor))
	}
}

// takesCursor is true of a table that its filter has emptied, so that the filter can be changed.
func takesCursor(b block) bool {
	l, ok := b.(walkable)
	return ok && (l.Len() > 0 || l.Filter() != "")
}

// list returns the table with the cursor, or nil.
func (p *page) list() walkable {
	if l, ok := p.blocks[p.focus].(walkable); ok && takesCursor(l) {
		return l
	}
	return nil
}

// selection leaves out a row that is off the screen, so that no key acts on what the user cannot see.
func (p *page) selection() (s selection) {
	if l := p.list(); l != nil && p.hidden == 0 {
		s = l.selection()
	}
	if s.node == "" {
		s.node = p.node
	}
	if p.about != nil {
		own := p.about()
		s.job, s.finding = cmp.Or(own.job, s.job), cmp.Or(own.finding, s.finding)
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
		if l, ok := b.(walkable); ok {
			nodes = append(nodes, l.nodesInView()...)
		}
	}
	return slices.Compact(nodes)
}

// move moves the cursor: within its table, else by one step into the next, else the page under it.
func (p *page) move(rows int) {
	p.touched = true
	switch l := p.list(); {
	case p.hidden*rows > 0: // what lies before the cursor comes into view first
		p.follow = true
	case l != nil && l.Move(rows), rows == 0:
		p.follow = true
	case (rows == 1 || rows == -1) && p.cross(rows):
		p.list().Move(-rows * p.list().Len())
	default:
		p.scroll = max(0, p.scroll+rows)
	}
}

// cross takes the cursor to the next table in a direction, if there is one.
func (p *page) cross(direction int) bool {
	for i := p.focus + direction; i >= 0 && i < len(p.blocks); i += direction {
		if takesCursor(p.blocks[i]) {
			p.focus, p.touched, p.follow = i, true, true
			p.list().Move(0)
			return true
		}
	}
	return false
}

func (p *page) draw(width, height int) []string {
	var lines []string
	cursor := 0
	for i, h := range p.share(width, height) {
		if h > 0 {
			focused := i == p.focus && p.list() != nil
			drawn, at := p.blocks[i].draw(width, h, focused)
			if focused {
				cursor = len(lines) + at
			}
			lines = append(lines, drawn...)
		}
	}
	if p.follow { // with the table's heading above it, and its edge below
		to := min(max(p.scroll, cursor+2-height), cursor-2)
		p.scroll, p.follow = max(p.scroll-height*2/3, min(to, p.scroll+height*2/3)), false
	}
	p.scroll = max(0, min(p.scroll, len(lines)-height))
	if p.hidden = 0; p.list() != nil && (cursor < p.scroll || cursor >= p.scroll+height) {
		p.hidden = cmp.Compare(cursor, p.scroll)
	}
	p.below = max(0, len(lines)-height-p.scroll)
	for blank := strings.Repeat(" ", width); len(lines) < height; {
		lines = append(lines, blank)
	}
	return lines[p.scroll : p.scroll+height]
}

// share gives each block its least, then a line each in turn to those that want more.
func (p *page) share(width, room int) []int {
	sizes, heights := make([]size, len(p.blocks)), make([]int, len(p.blocks))
	for i, b := range p.blocks {
		sizes[i] = b.measure(width)
		heights[i] = sizes[i].least
		room -= heights[i]
	}
	for grew := true; grew; {
		grew = false
		for i := range heights {
			if room > 0 && heights[i] < sizes[i].most {
				heights[i], room, grew = heights[i]+1, room-1, true
			}
		}
	}
	if at := slices.IndexFunc(sizes, func(s size) bool { return s.fills }); at >= 0 && room > 0 {
		heights[at] += room
	}
	return heights
}
