package tui

import (
	"fmt"
	"math"
	"time"

	"gpuctl/internal/present"
	"gpuctl/internal/present/plot"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func classStyle(p *draw.Palette, c scoring.Class) draw.Style {
	return [...]draw.Style{
		scoring.ClassProductive: p.Good, scoring.ClassStartup: p.Accent, scoring.ClassSaving: p.Text,
		scoring.ClassLost: p.Warning, scoring.ClassIdle: p.Text, scoring.ClassStalled: p.Broken, present.NoClass: p.Border,
	}[c]
}

// classSpans colours the cells of a bar or a timeline.
func classSpans(p *draw.Palette, classes ...scoring.Class) (spans []draw.Span) {
	for _, c := range classes {
		spans = append(spans, classStyle(p, c).Of(present.ClassGlyphs(c)))
	}
	return spans
}

// writeBreakdown writes a bar of GPU-hours by class, and its legend. An entry of the legend is split only if it is longer than a line.
func writeBreakdown(t *draw.Text, tally *scoring.Tally) {
	t.Row(classSpans(t.Palette, present.StackedBar(tally.Hours, t.Room())...)...)
	var line []draw.Span
	for c := range present.NoClass {
		text := present.ClassText(tally, c)
		if text == "" {
			continue
		}
		entry := append(classSpans(t.Palette, c), t.Dim.Of(" "+text+"   "))
		if line != nil && draw.Width(line...)+draw.Width(entry...) > t.Room() {
			t.Wrap(line...)
			line = nil
		}
		line = append(line, entry...)
	}
	t.Wrap(line...)
}

type timelineKey struct {
	scope, name string
	points      int
}

// wasteOverTime leaves out the productive hours, because the waste would be too small to see beside them.
var wasteOverTime = &derivedFor[timelineKey, []scoring.GPUHours]{wholeAssessment, func(d *derivedCache, of timelineKey) []scoring.GPUHours {
	if d.Goodput == nil {
		return nil
	}
	timeline := d.Timeline(&scoring.Tally{Scope: of.scope, Name: of.name}, of.points)
	for i := range timeline {
		timeline[i][scoring.ClassProductive] = 0
	}
	return timeline
}}

// A tallyChart shows where the GPU-hours of one tally went, and when they were wasted.
type tallyChart struct {
	state *viewState
	tally func() (*scoring.Tally, bool)
}

func (b *tallyChart) measure(int) blockSize {
	if _, ok := b.tally(); !ok {
		return blockSize{}
	}
	return blockSize{minHeight: 11, maxHeight: 18}
}

func (b *tallyChart) draw(width, height int, _ bool) ([]string, int) {
	const minChartHeight = 4 // with its title and its X axis
	s := b.state
	tally, _ := b.tally()
	t := s.palette.NewText(width - draw.FrameSize)
	writeBreakdown(t, tally)
	if room := height - draw.FrameSize - len(t.Lines()); room >= minChartHeight && tally.Wasted() > 0 {
		t.Row(t.Text.Of("Number of GPUs that made no progress"))
		s.writeWaste(t, tally, room-1)
	}
	return s.palette.Frame(draw.Frame{Title: "GPU-hours of " + scopeTitle(tally.Scope, tally.Name)}, width, height, t.Lines()), 0
}

// writeWaste draws a column of the wasted GPUs for each part of the period, stacked by class.
func (s *viewState) writeWaste(t *draw.Text, tally *scoring.Tally, height int) {
	const labelWidth = 7 // fixed, because the number of columns must be known before their values
	r := s.Goodput
	span, timeline := r.To.Sub(r.From), wasteOverTime.of(s, timelineKey{tally.Scope, tally.Name, max(1, t.Room()-labelWidth-1)})
	chart := plot.Chart{
		From: float64(r.From.Unix()), To: float64(r.To.Unix()),
		X: func(v float64) string { return present.Clock(time.Unix(int64(v), 0), span) },
		Y: func(v float64) string { return fmt.Sprintf("%*s", labelWidth, present.Hours(v)) },
	}
	for _, hours := range timeline {
		chart.Points = append(chart.Points, plot.Point{Y: hours.Sum() / span.Hours() * float64(len(timeline))})
	}
	writeColumns(t, &chart, height, func(i int, rows float64) []draw.Span {
		if cells := int(math.Round(rows)); cells > 0 {
			return classSpans(t.Palette, present.StackedBar(timeline[i], cells)...)
		}
		if largest := present.StackedBar(timeline[i], 1); len(largest) > 0 { // too little for a whole cell
			return []draw.Span{classStyle(t.Palette, largest[0]).Of(t.Glyphs.Levels[0])}
		}
		return nil
	})
}
