package tui

import (
	"hash/fnv"
	"math"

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

func (c *cellPainter) dimmed(n *scoring.Node) bool {
	return c.highlighted != nil && !c.highlighted[n.Name]
}

// bar returns a node's bar. A fault shows in every colouring, and no meaning depends on colour alone.
func (c *cellPainter) bar(n *scoring.Node) mapBar {
	switch {
	case c.dimmed(n):
		return flatBar(c.Border.Of(dimmedGlyph))
	case n.Health > scoring.HealthOK:
		return faultBar(c.Palette, n.Health)
	case !n.InService():
		return flatBar(c.Dim.Of(outGlyph))
	case c.Kind == present.ByHealth && n.Health == scoring.HealthOK:
		return solidBar(glyph(c.Palette, table.Good))
	case c.Kind == present.ByJob && len(n.Jobs) > 0:
		const letters = "abcdefghijklmnpqrstuwyz" // without o, v and x, which have other meanings in ASCII mode
		hash := fnv.New32a()
		hash.Write([]byte(n.Jobs[0].Key.ID))
		return solidBar(c.Series(int(hash.Sum32() >> 8)).Of(string(letters[hash.Sum32()%uint32(len(letters))])))
	case c.MarksNoJob && n.Recent.Activity == scoring.ActivityNoJob:
		return noJobBar(c.Palette)
	case c.Kind == present.ByFigure:
		if v := c.Get(n); v.Kind == table.Number && !v.Stale {
			return c.level(c.Share(n, v.Number))
		}
	}
	return c.level(math.NaN())
}

// words returns what a node's bar shows, as text.
func (c *cellPainter) words(n *scoring.Node) string {
	if c.Words != nil && c.Words(n) != "" {
		return c.Words(n)
	}
	if c.Kind == present.ByFigure {
		if v := c.Get(n); v.Kind == table.Number {
			return c.Value(v, c.Format(v.Number)).Text
		}
	}
	return table.Dash
}

// level returns the bar of a share, which is NaN if it is unknown.
func (c *cellPainter) level(share float64) mapBar {
	if math.IsNaN(share) {
		return flatBar(c.Dim.Of(c.Glyphs.Unknown))
	}
	return levelBar(c.Palette, share)
}

// paint adds one row of a node's cell to a line. The rows are numbered from the top.
func (c *cellPainter) paint(l *draw.Line, n *scoring.Node, layout *mapLayout, row int, selected bool) {
	bar, width := c.bar(n), layout.Cell
	lead := bar.symbol.Style.Of(" ")
	switch {
	case selected:
		lead = c.Title.Of(c.Glyphs.Cursor)
	case c.marked[n.Name]:
		lead = c.Accent.Of(c.Glyphs.Mark)
	}
	switch {
	case layout.named && row == layout.height-1:
		name, end := c.Text, l.Room()-width
		if c.dimmed(n) {
			name = c.Border
		}
		l.Add(lead, bar.symbol).Space(1).Left(min(c.nameWidth, width-4), name.Of(n.Name)).Space(1).Left(l.Room()-end, c.Dim.Of(c.words(n)))
	case layout.named:
		c.paintGPUs(l.Space(1), n, bar, width-1, layout.height-1, row)
	case width > 1:
		bar.paint(c.Palette, l.Add(lead), width-1, layout.height, row)
	case lead.Text != " ":
		l.Add(lead)
	default:
		bar.paint(c.Palette, l, 1, layout.height, row)
	}
}

// paintGPUs adds one row of a bar for each of a node's GPUs. It draws the node's own bar if the GPUs have no figures, or do not fit.
func (c *cellPainter) paintGPUs(l *draw.Line, n *scoring.Node, own mapBar, width, height, row int) {
	if own.fill != "" && own.share == 0 { // the symbol beside the node's name says it all
		l.Space(width)
		return
	}
	if c.OfGPU == nil || len(n.Devices) == 0 || len(n.Devices) >= width {
		own.paint(c.Palette, l, width-1, height, row)
		l.Space(1)
		return
	}
	each := (width - 1) / len(n.Devices)
	for _, g := range n.Devices {
		bar := c.level(math.NaN())
		switch v := c.OfGPU(g); {
		case g.Health > scoring.HealthOK:
			bar = faultBar(c.Palette, g.Health)
		case v.Known && !v.Stale:
			bar = c.level(c.Share(n, v.Value))
		}
		bar.paint(c.Palette, l, max(1, each-1), height, row)
		l.Space(min(1, each-1))
	}
	l.Space(width - each*len(n.Devices))
}

func (c *cellPainter) legend(width int) []draw.Span {
	first := []draw.Span{c.Level(0), c.Level(0.5), c.Level(1), c.Dim.Of(" " + c.Scale)}
	last := []draw.Span{c.Dim.Of(c.Glyphs.Unknown), c.Dim.Of(" unknown")}
	switch {
	case c.Kind == present.ByHealth:
		first = []draw.Span{c.Badge(table.Good), c.Dim.Of("ok")}
	case c.Kind == present.ByJob:
		first = []draw.Span{c.Series(0).Of("a"), c.Series(1).Of("b"), c.Series(2).Of("c"), c.Dim.Of(" jobs")}
		last[1].Text = " no job"
	case c.MarksNoJob:
		last = append([]draw.Span{c.Dim.Of(noJobGlyph), c.Dim.Of(" no job")}, last...)
	}
	if len(c.marked) > 0 {
		first = append(first, c.Dim.Of("  "), c.Accent.Of(c.Glyphs.Mark), c.Dim.Of(" marked"))
	}
	return mapLegend(c.Palette, width, first, last...)
}
