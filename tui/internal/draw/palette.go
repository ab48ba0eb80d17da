// Package draw paints lines of an exact width: text, frames, bars and sparklines.
//
// A style is a ready-made escape sequence, since rendering each cell through
// Lip Gloss costs fifty times as much. Bubble Tea reduces the colours to what
// the terminal has.
package draw

import (
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpuctl/internal/table"
	"gpuctl/themes"
)

// A Style sets the colour and weight of text, and leaves its background alone.
type Style string

// A Palette is a theme made ready to draw with.
type Palette struct {
	Theme  themes.Theme
	Glyphs themes.Glyphs

	Text, Bright, Dim, Border, Accent, Title Style
	Good, Warning, Broken                    Style

	selection     Style
	scale, series []Style
}

// NewPalette returns the palette of a theme.
func NewPalette(t themes.Theme) *Palette {
	plain := func(colour string) Style {
		return Style(ansi.NewStyle().Normal().ForegroundColor(lipgloss.Color(colour)).String())
	}
	bold := func(colour string) Style {
		return Style(ansi.NewStyle().Bold().ForegroundColor(lipgloss.Color(colour)).String())
	}
	p := &Palette{
		Theme: t, Glyphs: themes.Unicode(),
		Text: plain(t.Text), Bright: bold(t.Bright), Dim: plain(t.Dim), Border: plain(t.Border), Accent: plain(t.Accent), Title: bold(t.Accent),
		Good: plain(t.Good), Warning: plain(t.Warning), Broken: plain(t.Broken),
		selection: Style(ansi.NewStyle().BackgroundColor(lipgloss.Color(t.Selection)).String()),
	}
	for _, colour := range t.Scale {
		p.scale = append(p.scale, plain(colour))
	}
	for _, colour := range t.Series {
		p.series = append(p.series, plain(colour))
	}
	return p
}

// Scale returns the colour of a share from 0 to 1.
func (p *Palette) Scale(share float64) Style { return p.scale[step(share, len(p.scale))] }

// Series returns the colour of the ith of some things that have no order. There are at least six, and then they repeat.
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

// Value returns a value's text in its tone. A stale one is dim and ends in "?".
func (p *Palette) Value(v table.Value, text string) Span {
	if v.Badge {
		text = p.Badge(v.Tone).Text + text
	}
	switch {
	case v.Stale:
		return Span{p.Dim, text + "?"}
	case v.Kind == table.Missing:
		return Span{p.Dim, text}
	default:
		return Span{p.Tone(v.Tone), text}
	}
}

// Of returns text in the style.
func (s Style) Of(text string) Span { return Span{s, text} }
