package tui

import (
	"math"
	"slices"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/plot"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// stillWaitingGlyph stands for jobs whose wait has not ended, and so will be longer.
const stillWaitingGlyph = "▒"

// waitCharts draws a queue's histogram of waits beside its median wait over time.
type waitCharts struct {
	state    *viewState
	queue    func() *scoring.Queue // may return nil
	minWidth int                   // on a narrower screen, the charts are hidden to leave room for the tables
}

func (b *waitCharts) measure(width int) blockSize {
	q := b.queue()
	if q == nil || width < b.minWidth {
		return blockSize{}
	}
	height := len(q.Histogram) + draw.FrameSize
	return blockSize{minHeight: height, maxHeight: height}
}

func (b *waitCharts) draw(width, height int, _ bool) ([]string, int) {
	p, q, left := b.state.palette, b.queue(), max(width*2/5, min(36, width/2))
	bins, trend := p.NewText(left-draw.FrameSize), p.NewText(width-left-draw.FrameSize)
	writeBins(bins, q.Histogram)
	b.state.writeWaitTrend(trend, q.Trend, height-draw.FrameSize)
	legend := func(text string) []draw.Span {
		return []draw.Span{p.Warning.Of(stillWaitingGlyph), p.Dim.Of(" " + text)}
	}
	return draw.JoinHorizontal(
		p.Frame(draw.Frame{Title: "Jobs by wait", Note: legend("still waiting")}, left, height, bins.Lines()),
		p.Frame(draw.Frame{Title: "Median wait", Note: legend("at least this long")}, width-left, height, trend.Lines()),
	), 0
}

func writeBins(t *draw.Text, bins []scoring.WaitBin) {
	const forLabel, forCount = 7, 8
	width, tallest := max(2, t.Room()-forLabel-forCount), present.TallestBin(bins)
	for _, b := range bins {
		l, jobs := t.Line().Left(forLabel, t.Dim.Of(present.BinLabel(b))), b.Started+b.Waiting
		if jobs > 0 {
			l.Add(draw.Bar(max(2, width*jobs/tallest),
				draw.Part{Size: float64(b.Started), Span: t.Accent.Of(t.Glyphs.Levels[len(t.Glyphs.Levels)-1])},
				draw.Part{Size: float64(b.Waiting), Span: t.Warning.Of(stillWaitingGlyph)})...).Space(1)
		}
		t.Put(l.Add(t.Text.Of(textfmt.Thousands(jobs))))
	}
}

// writeWaitTrend draws the median wait over time. Its scale is at least a minute, so that waits of seconds do not look long.
func (s *viewState) writeWaitTrend(t *draw.Text, points []scoring.WaitPoint, height int) {
	if len(points) == 0 {
		return
	}
	chart := plot.Chart{
		From: float64(s.Wait.From.Unix()), To: float64(s.Wait.To.Unix()), Beside: []plot.Point{{Y: 1}},
		X: func(v float64) string { return present.Clock(time.Unix(int64(v), 0), s.Wait.To.Sub(s.Wait.From)) },
		Y: func(minutes float64) string { return textfmt.Duration(time.Duration(minutes * float64(time.Minute))) },
	}
	for _, p := range points {
		chart.Points = append(chart.Points, plot.Point{Y: p.P50.Wait.Minutes()})
	}
	writeColumns(t, &chart, height, func(i int, rows float64) []draw.Span {
		switch median := points[i].P50; {
		case !median.Known:
			return []draw.Span{t.Border.Of(t.Glyphs.Unknown)}
		case median.Above:
			return slices.Repeat([]draw.Span{t.Warning.Of(stillWaitingGlyph)}, max(1, int(math.Round(rows))))
		default:
			return t.Column(t.Accent, rows)
		}
	})
}
