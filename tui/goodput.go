package tui

import (
	"slices"
	"strconv"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func goodputView(s *viewState) *page {
	tallies := newTable(s, tableSpec[*scoring.Tally]{
		title: "By account, user and job, most wasted first", columns: present.Tallies(s.assessment), grows: true,
		rows:  func() []*scoring.Tally { return present.TallyRows(s.Assessment) },
		key:   func(t *scoring.Tally) string { return t.Scope + " " + t.Name },
		open:  s.tallyPage,
		empty: func() draw.Span { return s.palette.Dim.Of("No goodput: " + present.WhyNoGoodput(s.Assessment)) },
	})
	return &page{
		id: pageID{kind: kindGoodput}, title: "Goodput", help: goodputHelp,
		figures: []present.Headline{present.HeadlineGoodput},
		blocks:  []block{s.text("Goodput", s.writeGoodputSummary), tallies, &tallyChart{state: s, tally: tallies.Selected}, s.failureCards()},
	}
}

func (s *viewState) writeGoodputSummary(t *draw.Text) {
	if present.WhyNoGoodput(s.Assessment) != "" {
		return
	}
	r := s.Goodput
	figure := s.boldFigure(present.Estimate(r.Tallies[0].RuntimePercent()), !s.Snapshot.Accounting.Origin.Fresh(s.now()))
	summary := " of the GPU time in jobs made lasting progress in the last " + textfmt.Duration(r.To.Sub(r.From)) + "."
	columns := " WORST CASE assumes that no job had a checkpoint. WITH QUEUE TIME counts it as waste."
	t.Wrap(figure, t.Text.Of(summary), t.Dim.Of(draw.Fit(t.Room()-draw.Width(figure)-len(summary), columns, "")))
	t.Wrap(t.Dim.Of(present.Capitalised(present.GoodputBasis(s.Assessment)) + "."))
}

// scopeTitle names a group of jobs, such as "account vision".
func scopeTitle(scope, name string) string {
	if scope == "cluster" {
		return "the cluster"
	}
	return scope + " " + name
}

func (s *viewState) tallyPage(opened *scoring.Tally) *page {
	if opened.Scope == "job" {
		return jobPage(s, opened.Name)
	}
	current := func() (*scoring.Tally, bool) {
		for _, tally := range present.TallyRows(s.Assessment) {
			if tally.Scope == opened.Scope && tally.Name == opened.Name {
				return tally, true
			}
		}
		return nil, false
	}
	return s.attemptsPage(scopeTitle(opened.Scope, opened.Name), &tallyChart{state: s, tally: current}, opened.Includes)
}

// attemptsPage lists the job attempts that keep accepts. If above is not nil, it goes above the table.
func (s *viewState) attemptsPage(title string, above block, keep func(*scoring.Attempt) bool) *page {
	attempts := s.attempts("Attempts, newest first", func() (kept []*scoring.Attempt) {
		for _, a := range slices.Backward(s.Goodput.Attempts()) {
			if keep(a) {
				kept = append(kept, a)
			}
		}
		return kept
	})
	attempts.grows = true
	p := &page{id: pageID{kindAttempts, title}, title: title, blocks: []block{newTable(s, attempts)}}
	if above != nil {
		p.blocks = slices.Insert(p.blocks, 0, above)
	}
	return p
}

func (s *viewState) attempts(title string, rows func() []*scoring.Attempt, without ...string) tableSpec[*scoring.Attempt] {
	return tableSpec[*scoring.Attempt]{
		title: title, columns: table.Without(present.Attempts(), without...), rows: rows,
		key:  func(a *scoring.Attempt) string { return a.Key.ID + "@" + strconv.FormatInt(a.Key.Submit, 10) },
		open: func(a *scoring.Attempt) *page { return jobPage(s, a.ID) },
	}
}
