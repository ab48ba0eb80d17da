// Package draw paints lines of an exact width: text, frames, bars and sparklines.
//
// A style is a precomputed escape sequence, because rendering each cell through Lip Gloss costs fifty times as much.
// Bubble Tea reduces true colour to 256 colours. For fewer colours than that, a palette has its own styles.
package draw

import (
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpuctl/internal/present/table"
	"gpuctl/themes"
)

// A Style sets the colour and weight of text, and leaves its background alone.
type Style string

// A Palette holds the styles of a theme.
type Palette struct {
	Theme  themes.Theme
	Glyphs themes.Glyphs
	Depth  themes.Depth // with [themes.NoColor], most series and levels look alike

	Text, Bright, Dim, Border, Accent, Title Style
	Good, Warning, Broken                    Style

	selection              Style
	scale, series          []Style
	foreground, background string // escape sequences; empty unless the theme paints its background
}

// NewPalette returns the palette of a theme for a terminal with the given colour depth.
func NewPalette(t themes.Theme, depth themes.Depth) *Palette {
	p := &Palette{Theme: t, Glyphs: themes.DefaultGlyphs(), Depth: depth}
	switch depth {
	case themes.NoColor:
		p.useWeights()
	case themes.Colors16:
		p.useColours(t.In16(), basicColour)
		p.selection = reversed
	default:
		p.useColours(t, lipgloss.Color)
		p.selection = Style(ansi.NewStyle().BackgroundColor(lipgloss.Color(t.Selection)).String())
	}
	return p
}

// Series returns the colour of item i of an unordered set, such as jobs. The colours repeat after six or more.
func (p *Palette) Series(i int) Style { return p.series[uint(i)%uint(len(p.series))] }

// Tone returns the style of a tone.
func (p *Palette) Tone(t table.Tone) Style {
	return [...]Style{table.Plain: p.Text, table.Quiet: p.Dim, table.Good: p.Good, table.Warning: p.Warning, table.Broken: p.Broken}[t]
}

// Badge returns the symbol that goes with a tone's colour, and a space.
func (p *Palette) Badge(t table.Tone) Span {
	g := &p.Glyphs
	return Span{p.Tone(t), [...]string{table.Plain: " ", table.Quiet: g.Unknown, table.Good: g.Good, table.Warning: g.Warning, table.Broken: g.Broken}[t] + " "}
}

// StaleMark follows a value that is out of date. It is not "*", to which Slurm gives other meanings.
const StaleMark = "†"

// Value returns a value's text in its tone. A stale one is dim, and ends in [StaleMark].
func (p *Palette) Value(v table.Value, text string) Span {
	if v.Badge {
		text = p.Badge(v.Tone).Text + text
	}
	switch {
	case v.Stale:
		return Span{p.Dim, text + StaleMark}
	case v.Kind == table.Missing:
		return Span{p.Dim, text}
	default:
		return Span{p.Tone(v.Tone), text}
	}
}

// Of returns text in the style.
func (s Style) Of(text string) Span { return Span{s, text} }
