package tui

import (
	"math"
	"slices"
	"strings"

	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// The glyphs of the nodes that have no figure to show.
const (
	outGlyph    = "╌"
	noJobGlyph  = "○"
	dimmedGlyph = "." // not a node of the highlighted job
)

// A mapBar is how the map draws a node or a GPU, at any size.
type mapBar struct {
	symbol draw.Span // the whole bar, if it has only one cell
	share  float64   // its height, from 0 to 1
	fill   string    // what it is made of, after the symbol; empty for a level, which has no symbol
}

func levelBar(p *draw.Palette, share float64) mapBar {
	return mapBar{symbol: p.Level(share), share: max(0, min(share, 1))}
}

func flatBar(symbol draw.Span) mapBar { return mapBar{symbol: symbol, fill: symbol.Text} }

func faultBar(p *draw.Palette, h scoring.Health) mapBar {
	return mapBar{symbol: glyph(p, present.HealthTone(h)), share: 1, fill: "▒"}
}

func noJobBar(p *draw.Palette) mapBar { return mapBar{symbol: p.Dim.Of(noJobGlyph), fill: " "} }

// solidBar returns a full bar in a symbol's colour.
func solidBar(symbol draw.Span) mapBar {
	return mapBar{symbol: symbol, share: 1, fill: "░"}
}

// paint adds one row of the bar to a line. The rows are numbered from the top.
func (b mapBar) paint(p *draw.Palette, l *draw.Line, width, height, row int) {
	y, rows := height-1-row, b.share*float64(height)
	switch {
	case width == 1 && height == 1:
		l.Add(b.symbol)
	case y > 0 && y >= int(math.Ceil(rows)):
		l.Space(width)
	case b.fill == "":
		l.Add(b.symbol.Style.Of(strings.Repeat(p.Column(b.symbol.Style, rows)[y].Text, width)))
	case y == 0:
		l.Add(b.symbol, b.symbol.Style.Of(strings.Repeat(b.fill, width-1)))
	default:
		l.Add(b.symbol.Style.Of(strings.Repeat(b.fill, width)))
	}
}

// mapLegend returns the first entry, and as many entries for the other symbols as fit in a width.
func mapLegend(p *draw.Palette, width int, first []draw.Span, last ...draw.Span) []draw.Span {
	entries := append([]draw.Span{
		glyph(p, table.Broken), p.Dim.Of(" faulty"), glyph(p, table.Warning), p.Dim.Of(" suspect"), p.Dim.Of(outGlyph), p.Dim.Of(" out of service"),
	}, last...)
	spans := first
	for entry := range slices.Chunk(entries, 2) {
		if draw.Width(spans...)+2+draw.Width(entry...) > width {
			break
		}
		spans = append(append(spans, p.Dim.Of("  ")), entry...)
	}
	return spans
}
