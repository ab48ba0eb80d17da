package tui

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// tiles returns the four headline figures. Each opens its explanation.
func (s *viewState) tiles() *cardRow {
	row := &cardRow{blockSize: blockSize{minHeight: 4, maxHeight: 4}, edge: func(width, i int) int { return width * i / 4 }}
	for i, write := range []func(*draw.Text) draw.Frame{s.gpuTile, s.mfuTile, s.goodputTile, s.waitTile} {
		row.cards = append(row.cards, card{
			open: func() *page { return explainPage(s, present.Headlines()[i]) },
			paint: func(width, height int, focused bool) []string {
				t := s.palette.NewText(width - draw.FrameSize)
				frame := write(t)
				return s.palette.Frame(s.withCursor(frame, focused), width, height, t.Lines())
			},
		})
	}
	return row
}

// boldFigure returns a figure in bold. A stale figure is dim, and ends in the stale mark.
func (s *viewState) boldFigure(text string, stale bool) draw.Span {
	if stale {
		return s.palette.Dim.Of(text + draw.StaleMark)
	}
	return s.palette.Bright.Of(text)
}

// caption writes the first of the texts that fits.
func caption(t *draw.Text, texts ...string) { t.Row(t.Dim.Of(draw.Fit(t.Room(), texts...))) }

func unknownTile(t *draw.Text, why ...string) {
	t.Row(t.Dim.Of(table.Dash))
	caption(t, why...)
}

func (s *viewState) gpuTile(t *draw.Text) draw.Frame {
	c, n := s.GPUs, textfmt.Thousands
	switch {
	case c.Unsized:
		t.Row(s.boldFigure(n(c.Allocated), s.Snapshot.Inventory != nil && !s.Snapshot.Inventory.Fresh(s.now())), t.Dim.Of(" in jobs"))
		caption(t, "capacity is hidden from you", "total hidden")
	case c.UseUnknown:
		used := s.boldFigure(n(c.Allocated), !s.Snapshot.Inventory.Fresh(s.now()))
		t.Row(used, t.Dim.Of(draw.Fit(t.Room()-6, " of "+n(c.Total)+" in jobs you see", " of "+n(c.Total))))
		caption(t, "others' jobs are hidden", "rest hidden")
	case len(s.Nodes) == 0:
		unknownTile(t, "no node is known yet", "no node yet")
	case s.Snapshot.Site.Scheduler == "":
		t.Row(t.Bright.Of(n(c.Read)), t.Dim.Of(" read"))
		caption(t, "no scheduler")
	default:
		used := s.boldFigure(n(c.Allocated), !s.Snapshot.Inventory.Fresh(s.now()))
		t.Row(used, t.Dim.Of(draw.Fit(t.Room()-draw.Width(used), " of "+n(c.Total)+" in jobs", " in jobs")))
		caption(t, otherGPUs(c)...)
	}
	return draw.Frame{Title: "GPUs"}
}

// otherGPUs returns texts about the GPUs that do no work, from the longest to the shortest.
func otherGPUs(c scoring.GPUCounts) (texts []string) {
	parts := []string{textfmt.Thousands(c.Free) + " free"}
	if c.OutOfService > 0 {
		parts = slices.Insert(parts, 0, textfmt.Thousands(c.OutOfService)+" out of service")
	}
	if c.HeldIdle > 0 {
		parts = append(parts, textfmt.Thousands(c.HeldIdle)+" idle")
	}
	if c.SetAside > 0 {
		parts = append(parts, textfmt.Thousands(c.SetAside)+" set aside")
	}
	for n := len(parts); n > 0; n-- {
		texts = append(texts, strings.Join(parts[:n], ", "))
	}
	return texts
}

// writeTrend fills a line with a figure and then its sparkline.
func (s *viewState) writeTrend(l *draw.Line, figure draw.Span, full float64, values func(n int) []float64) *draw.Line {
	const longest = 90
	l.Add(figure).Space(2)
	return l.Add(s.palette.Sparkline(values(min(l.Room(), longest)), full)...)
}

func (s *viewState) writeMFU(l *draw.Line, mfu scoring.Figure, key cluster.SeriesKey) *draw.Line {
	figure := s.palette.Dim.Of(table.Dash)
	if mfu.Known {
		figure = s.boldFigure(present.Estimate(mfu.Value), mfu.Stale)
	}
	return s.writeTrend(l, figure, present.GoodMFU, func(n int) []float64 { return s.cluster.Trend(key, s.now(), s.timeRange, n) })
}

func (s *viewState) mfuTile(t *draw.Text) draw.Frame {
	if !s.MFU.Percent.Known {
		unknownTile(t, present.MFUBasis(s.Assessment), "not measured")
		return draw.Frame{Title: "MFU"}
	}
	t.Put(s.writeMFU(t.Line(), s.MFU.Percent, cluster.MFUSeries("", "")))
	caption(t, present.MFUBasis(s.Assessment), fmt.Sprintf("%d%% measured", present.MFUCoverage(s.Assessment)))
	period := textfmt.Duration(s.timeRange)
	return draw.Frame{Title: "MFU", Note: []draw.Span{t.Dim.Of(draw.Fit(t.Room()-6, "now, and last "+period, period))}}
}

func (s *viewState) writeGoodput(l *draw.Line) *draw.Line {
	figure := s.boldFigure(present.Estimate(s.Goodput.Tallies[0].RuntimePercent()), !s.Snapshot.Accounting.Origin.Fresh(s.now()))
	return s.writeTrend(l, figure, 100, func(n int) []float64 { return draw.Resample(s.Goodput.Trend, n) })
}

func (s *viewState) goodputTile(t *draw.Text) draw.Frame {
	if why := present.WhyNoGoodput(s.Assessment); why != "" {
		unknownTile(t, why, "see Goodput")
		return draw.Frame{Title: "Goodput"}
	}
	t.Put(s.writeGoodput(t.Line()))
	all := s.Goodput.Tallies[0]
	floor := "worst case " + present.Percent(all.FloorPercent())
	if s.Snapshot.Site.OwnJobsOnly {
		caption(t, floor+", your jobs only", "your jobs only")
	} else if s.Snapshot.Accounting.Limitation != "" {
		caption(t, "records are incomplete: see Goodput", "partial records")
	} else if cause, lost := all.Worst(); lost {
		caption(t, floor+", most lost to "+cause.String(), floor)
	} else {
		caption(t, floor)
	}
	return draw.Frame{Title: "Goodput " + textfmt.Duration(s.Goodput.To.Sub(s.Goodput.From))}
}

func (s *viewState) waitTile(t *draw.Text) draw.Frame {
	if s.Wait == nil {
		unknownTile(t, "the queue has not been read", "not read")
		return draw.Frame{Title: "Queue wait"}
	}
	q, stale := s.Wait.Groups[0], !s.Snapshot.Queue.Origin.Fresh(s.now())
	p50 := []draw.Span{t.Dim.Of("median "), s.boldFigure(present.Wait(q.P50), stale)}
	p90 := []draw.Span{t.Dim.Of("p90 "), s.boldFigure(present.Wait(q.P90), stale)}
	waiting := textfmt.Thousands(q.Pending) + " pending"
	oldest := "oldest " + textfmt.Duration(q.Oldest)
	switch fitsOneLine := draw.Width(p50...)+draw.Width(p90...)+3 <= t.Room(); {
	case !fitsOneLine && q.Oldest > s.Wait.To.Sub(s.Wait.From): // the percentiles leave out a job that is older than the period
		t.Row(p50...)
		caption(t, oldest)
	case !fitsOneLine:
		t.Row(p50...)
		t.Row(p90...)
	case present.WaitCaveat(s.Assessment) != "":
		t.Put(t.Line().Add(p50...).Space(3).Add(p90...))
		caption(t, present.WaitCaveat(s.Assessment), "partial: see Queue")
	default:
		t.Put(t.Line().Add(p50...).Space(3).Add(p90...))
		if q.Pending > q.Blocked {
			caption(t, waiting+", "+oldest, oldest)
		} else {
			caption(t, waiting)
		}
	}
	if s.Snapshot.Accounting == nil {
		return draw.Frame{Title: "Queue wait now"}
	}
	return draw.Frame{Title: "Queue wait " + textfmt.Duration(s.Wait.To.Sub(s.Wait.From))}
}
