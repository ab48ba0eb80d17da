package draw

import (
	"math"
	"slices"
	"strings"
)

func step(share float64, steps int) int { return min(steps-1, max(0, int(share*float64(steps)))) }

// LevelStyle returns the colour of a share from 0 to 1.
func (p *Palette) LevelStyle(share float64) Style { return p.scale[step(share, len(p.scale))] }

// Level returns one cell whose height and colour show a share from 0 to 1.
func (p *Palette) Level(share float64) Span {
	return p.LevelStyle(share).Of(p.Glyphs.Levels[step(share, len(p.Glyphs.Levels))])
}

// Column returns the cells of a column that is the given number of rows high, from the bottom up.
// Its top cell is never full, so that columns on top of each other stay apart. A column of no height has the lowest level.
func (p *Palette) Column(style Style, rows float64) []Span {
	full := max(0, int(math.Ceil(rows))-1)
	return append(slices.Repeat([]Span{style.Of("█")}, full), style.Of(p.Glyphs.Levels[step(rows-float64(full), len(p.Glyphs.Levels))]))
}

// Sparkline draws a cell for each value, on a scale from 0 to full. It draws NaN as a gap, not as zero.
func (p *Palette) Sparkline(values []float64, full float64) []Span {
	spans := make([]Span, len(values))
	for i, v := range values {
		spans[i] = p.Border.Of(p.Glyphs.Unknown)
		if !math.IsNaN(v) {
			spans[i] = p.Level(v / full)
		}
	}
	return spans
}

// Resample returns n values that cover the given ones. Where several fall into one cell, the cell has their mean.
// It is a gap only if all of them are gaps.
func Resample(values []float64, n int) []float64 {
	out := make([]float64, max(0, n))
	for i := range out {
		from := i * len(values) / n
		var sum, known float64
		for _, v := range values[from:min(len(values), max(from+1, (i+1)*len(values)/n))] {
			if !math.IsNaN(v) {
				sum, known = sum+v, known+1
			}
		}
		out[i] = sum / known
	}
	return out
}

// A Part is one segment of a bar.
type Part struct {
	Size float64
	Span // the glyph that fills the segment
}

// Bar draws parts in proportion to their sizes. Each part above zero gets at least one cell, if the width allows.
func Bar(width int, parts ...Part) []Span {
	var total float64
	left := 0
	for _, part := range parts {
		total += part.Size
		if part.Size > 0 {
			left++
		}
	}
	var spans []Span
	var sum float64
	drawn := 0
	for _, part := range parts {
		if part.Size > 0 {
			sum, left = sum+part.Size, left-1
			end := max(drawn, min(max(drawn+1, int(math.Round(sum/total*float64(width)))), width-left))
			spans = append(spans, part.Style.Of(strings.Repeat(part.Text, end-drawn)))
			drawn = end
		}
	}
	return spans
}
