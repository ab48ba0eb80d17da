package tui

import (
	"cmp"
	"slices"
	"strings"
)

func (p *page) draw(width, height int) []string {
	var lines []string
	cursor := 0
	p.heights, p.linesShown = p.blockHeights(width, height), height
	for i, h := range p.heights {
		if h > 0 {
			focused := i == p.focus && p.focusedBlock() != nil
			drawn, at := p.blocks[i].draw(width, h, focused)
			if focused {
				cursor = len(lines) + at
			}
			lines = append(lines, drawn...)
		}
	}
	if p.scrollToCursor { // leave room for the table's headings above the cursor, and for its frame below
		to := min(max(p.scroll, cursor+2-height), cursor-2)
		p.scroll = max(p.scroll-height*2/3, min(to, p.scroll+height*2/3))
		p.scrollToCursor = false
	}
	p.scroll = max(0, min(p.scroll, len(lines)-height))
	p.cursorOffScreen = 0
	if p.focusedBlock() != nil && (cursor < p.scroll || cursor >= p.scroll+height) {
		p.cursorOffScreen = cmp.Compare(cursor, p.scroll)
	}
	p.linesBelow = max(0, len(lines)-height-p.scroll)
	for blank := strings.Repeat(" ", width); len(lines) < height; {
		lines = append(lines, blank)
	}
	return lines[p.scroll : p.scroll+height]
}

// blockHeights gives each block its minimum height, and leaves out optional blocks while those do not fit.
// It then deals out the remaining lines, one at a time, to the blocks that can use more.
func (p *page) blockHeights(width, room int) []int {
	sizes, heights := make([]blockSize, len(p.blocks)), make([]int, len(p.blocks))
	for i, b := range p.blocks {
		sizes[i] = b.measure(width)
		heights[i] = sizes[i].minHeight
		room -= heights[i]
	}
	for i := range slices.Backward(sizes) {
		if room < 0 && sizes[i].optional && i != p.focus {
			room += heights[i]
			sizes[i], heights[i] = blockSize{}, 0
		}
	}
	for _, lastRound := range []bool{false, true} {
		for grew := true; grew; {
			grew = false
			for i := range heights {
				if room > 0 && heights[i] < sizes[i].maxHeight && (lastRound || !sizes[i].yields || i == p.focus) {
					heights[i]++
					room--
					grew = true
				}
			}
		}
	}
	if at := slices.IndexFunc(sizes, func(s blockSize) bool { return s.grows }); at >= 0 && room > 0 {
		heights[at] += room
	}
	return heights
}
