package tui

import (
	"fmt"
	"slices"
	"strconv"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func goodputView(s *scene) *page {
	tallies := newList(s, listing[*scoring.Tally]{
		title: "By account, user and job, most lost first", columns: table.Tallies(s.site), fills: true,
		rows:  func() []*scoring.Tally { return table.TallyRows(s.Assessment) },
		key:   func(t *scoring.Tally) string { return t.Scope + " " + t.Name },
		open:  func(t *scoring.Tally) *page { return attemptsPage(s, t) },
		empty: func() draw.Span { return s.palette.Dim.Of("No goodput: " + table.WhyNoGoodput(s.Assessment)) },
	})
	return &page{title: "Goodput", blocks: []block{
		s.text("Runtime goodput", s.writeGoodputMethod), tallies, detail(tallies, "Where the selected GPU-hours went", 2, writeBreakdown),
	}}
}

func (s *scene) writeGoodputMethod(t *draw.Text) {
	if table.WhyNoGoodput(s.Assessment) != "" {
		return
	}
	r := s.Goodput
	t.Put(s.writeGoodput(t.Line().Add(t.Dim.Of("last " + cluster.Brief(r.To.Sub(r.From)) + "  "))))
	t.Wrap(t.Dim.Of(fmt.Sprintf("The share of allocated GPU time that made lasting progress, assuming a checkpoint every %s and %s to restart. "+
		"With no checkpoints at all it would be the floor, ", cluster.Brief(r.CheckpointInterval), cluster.Brief(r.RestartTime))),
		t.Text.Of(table.Percent(r.Tallies[0].FloorPercent())), t.Dim.Of("."))
	if s.Snapshot.Site.OwnJobsOnly {
		t.Row(t.Badge(table.Warning), t.Warning.Of("Your jobs only."))
	}
}

func writeBreakdown(t *draw.Text, tally *scoring.Tally) {
	g := t.Glyphs
	t.Row(draw.Bar(t.Room(),
		draw.Part{Size: tally.Productive(), Span: t.Good.Of(g.Full)},
		draw.Part{Size: tally.Restart + tally.Saves, Span: t.Accent.Of(g.Empty)},
		draw.Part{Size: tally.Lost(), Span: t.Warning.Of(g.Half)})...)
	spans := []draw.Span{
		t.Good.Of(g.Full + " "), t.Text.Of(table.Hours(tally.Productive())), t.Dim.Of(" productive  "),
		t.Accent.Of(g.Empty + " "), t.Text.Of(table.Hours(tally.Restart + tally.Saves)), t.Dim.Of(" overhead  "),
		t.Warning.Of(g.Half + " "), t.Text.Of(table.Hours(tally.Lost())), t.Dim.Of(" lost"),
	}
	separator := ": "
	for cause, hours := range tally.LostTo {
		if hours > 0 {
			spans, separator = append(spans, t.Dim.Of(separator+table.Hours(hours)+" to "+scoring.Cause(cause).String())), ", "
		}
	}
	t.Wrap(spans...)
}

// attemptsPage lists the records of accounting behind a tally.
func attemptsPage(s *scene, tally *scoring.Tally) *page {
	title := tally.Scope + " " + tally.Name
	current := func(t *draw.Text) {
		for _, other := range table.TallyRows(s.Assessment) {
			if other.Scope == tally.Scope && other.Name == tally.Name {
				writeBreakdown(t, other)
			}
		}
	}
	attempts := listing[*cluster.Job]{
		title: "Attempts, newest first", columns: table.Attempts(s.now), fills: true,
		key: func(j *cluster.Job) string { return j.Key.ID + "@" + strconv.FormatInt(j.Key.Submit, 10) },
		rows: func() []*cluster.Job {
			jobs := slices.DeleteFunc(slices.Clone(s.Snapshot.Accounting.Attempts), func(j *cluster.Job) bool {
				return !tally.Includes(j) || !j.End.IsZero() && j.End.Before(s.Goodput.From)
			})
			slices.SortStableFunc(jobs, func(a, b *cluster.Job) int { return b.Start.Compare(a.Start) })
			return jobs
		},
		open: func(j *cluster.Job) *page { return s.nodesOf("nodes of job "+j.ID, j.Nodes) },
	}
	return &page{title: title, blocks: []block{s.text("GPU-hours of "+title, current), newList(s, attempts)}}
}
