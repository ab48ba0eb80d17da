package tui

import (
	"hash/fnv"
	"math"
	"strings"

	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A cellPainter draws nodes in one colouring.
type cellPainter struct {
	*draw.Palette
	present.Colouring
	highlighted, marked map[string]bool
	nameWidth           int
}

// appearance returns a node's symbol, and the same information as text.
// A fault shows in every colouring, and no meaning depends on colour alone.
func (c *cellPainter) appearance(n *scoring.Node) (symbol draw.Span, words string) {
	symbol, words = c.Dim.Of(c.Glyphs.Unknown), table.Dash
	switch {
	case c.Kind == present.ByHealth:
		symbol, words = glyph(c.Palette, present.HealthTone(n.Health)), present.HealthWord(n.Health)
	case c.Kind == present.ByJob && len(n.Jobs) > 0:
		const letters = "abcdefghijklmnopqrstuwyz" // without x and v, which stand for faults in ASCII mode
		hash := fnv.New32a()
		hash.Write([]byte(n.Jobs[0].Key.ID))
		symbol, words = c.Series(int(hash.Sum32()>>8)).Of(string(letters[hash.Sum32()%uint32(len(letters))])), n.Jobs[0].ID
	case c.Kind == present.ByJob:
		words = n.State
	default:
		if v := c.Get(n); v.Kind == table.Number {
			words = c.Value(v, c.Format(v.Number)).Text
			if !v.Stale && !math.IsNaN(c.Share(n, v.Number)) {
				symbol = c.Level(c.Share(n, v.Number))
			}
		}
	}
	switch {
	case c.highlighted != nil && !c.highlighted[n.Name]:
		symbol = c.Border.Of(dimmedGlyph)
	case n.Health > scoring.HealthOK:
		symbol = glyph(c.Palette, present.HealthTone(n.Health))
	case !n.InService():
		symbol = c.Dim.Of(outGlyph)
	}
	return symbol, words
}

func (c *cellPainter) paint(l *draw.Line, n *scoring.Node, width int, selected bool) {
	symbol, words := c.appearance(n)
	lead := draw.Span{Style: symbol.Style, Text: " "}
	switch {
	case selected:
		lead = c.Title.Of(c.Glyphs.Cursor)
	case c.marked[n.Name]:
		lead = c.Accent.Of(c.Glyphs.Mark)
	}
	switch {
	case width >= namedCellWidth:
		name := c.Text
		if c.highlighted != nil && !c.highlighted[n.Name] {
			name = c.Border
		}
		end := l.Room() - width
		l.Add(lead, symbol).Space(1).Left(min(c.nameWidth, width-4), name.Of(n.Name)).Space(1).Left(l.Room()-end, c.Dim.Of(words))
	case width > 1:
		l.Add(lead, symbol.Style.Of(strings.Repeat(symbol.Text, width-1)))
	case lead.Text != " ":
		l.Add(lead)
	default:
		l.Add(symbol)
	}
}

func (c *cellPainter) legend() []draw.Span {
	var spans []draw.Span
	switch c.Kind {
	case present.ByHealth:
		spans = []draw.Span{c.Badge(table.Good), c.Dim.Of("ok  ")}
	case present.ByJob:
		spans = []draw.Span{c.Series(0).Of("a"), c.Series(1).Of("b"), c.Series(2).Of("c"), c.Dim.Of(" jobs  ")}
	default:
		spans = []draw.Span{c.Level(0), c.Level(0.25), c.Level(0.5), c.Level(0.75), c.Level(1), c.Dim.Of(" " + c.Scale + "  ")}
	}
	unknown := " unknown"
	if c.Kind == present.ByJob {
		unknown = " no job"
	}
	return append(spans, c.Badge(table.Broken), c.Dim.Of("drain  "), c.Badge(table.Warning), c.Dim.Of("watch  "+outGlyph+" out  "+c.Glyphs.Unknown+unknown))
}
