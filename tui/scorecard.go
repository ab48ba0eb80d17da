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

func scorecardView(s *viewState) *page {
	categories := newTable(s, tableSpec[*scoring.Category]{
		title: "Categories", dynamicTitle: s.categoriesTitle, columns: present.Categories(), minRows: 5,
		rows: func() []*scoring.Category { return s.Scorecard.Categories },
		key:  func(c *scoring.Category) string { return c.Name },
		open: func(c *scoring.Category) *page { return categoryPage(s, c.Name) },
	})
	categories.Meter = s.categoryBar
	fixes := newTable(s, tableSpec[*scoring.Gain]{
		title: present.FixesTitle, columns: present.Fixes(), minRows: 3, grows: true,
		rows: func() []*scoring.Gain { return present.FixesOf(s.Scorecard) },
		key:  func(g *scoring.Gain) string { return g.Rows[0].ID },
		open: func(g *scoring.Gain) *page { return criterionPage(s, g.Rows[0].ID) },
	})
	missing := newTable(s, tableSpec[*scoring.Gain]{
		title: present.MissingEvidenceTitle, columns: present.MissingEvidence(), minRows: 1,
		rows: func() []*scoring.Gain { return present.MissingEvidenceOf(s.Scorecard) },
		key:  func(g *scoring.Gain) string { return g.Missing },
		open: s.missingEvidencePage,
	})
	past := newTable(s, tableSpec[*scoring.PastScore]{
		title: present.PastScoresTitle, columns: present.PastScores(), minRows: 1, maxRows: 7, yields: true,
		rows: func() []*scoring.PastScore { return pastScores.of(s) },
		key:  func(p *scoring.PastScore) string { return p.At.String() },
	})
	return &page{
		id: pageID{kind: kindScorecard}, title: "ClusterMAX", help: scorecardHelp,
		figures: []present.Headline{present.HeadlineScore},
		blocks:  []block{s.text("", s.writeSourceProblems), s.text("", s.writeOverall), categories, fixes, missing, past},
	}
}

// onScorecard reports whether the ClusterMAX view, or a page opened from it, is on screen.
func (m *model) onScorecard() bool { return m.stack[0].id.kind == kindScorecard }

var probeStatus = &derived[string]{wholeAssessment, func(d *derivedCache) string { return present.ProbeStatus(d.Snapshot) }}

var pastScores = &derived[[]*scoring.PastScore]{wholeAssessment, func(d *derivedCache) []*scoring.PastScore { return d.PastScores() }}

func (s *viewState) writeOverall(t *draw.Text) {
	card := s.Scorecard
	if source := s.Snapshot.Source(cluster.SchedulerRole); source != nil && source.State == cluster.SourceLoading {
		t.Wrap(s.whyEmpty(cluster.SchedulerRole, "")())
	} else {
		lead := []draw.Span{t.Bright.Of(present.ScoreHeadline(card)), t.Text.Of(" " + present.ScoreCoverage(card))}
		if probes := probeStatus.of(s); probes != "" {
			lead = append(lead, t.Dim.Of(" ("+probes+")"))
		}
		t.Wrap(lead...)
		t.Wrap(t.Text.Of(present.ScoreTier(card)), t.Dim.Of(" "+present.ScoreBasis(card)))
		if trend := present.ScoreTrend(pastScores.of(s)); trend != "" {
			t.Wrap(t.Text.Of(trend))
		}
	}
	t.Wrap(t.Dim.Of(scoring.Disclaimer))
	if problems := s.Settings.Benchmarks.Problems(); len(problems) > 0 {
		t.Hang(t.Badge(table.Warning), t.Warning.Of("Result files that could not be used: "+textfmt.FirstFew(problems)))
	}
}

func (s *viewState) missingEvidencePage(g *scoring.Gain) *page {
	title := "missing " + present.EvidenceKind(g.Missing) + " evidence"
	return s.criteriaPage(title, func(t *draw.Text) { t.Wrap(t.Text.Of(present.EvidenceAdvice(g))) }, func() []*scoring.Criterion {
		return table.Keep(s.Scorecard.Rows, func(c *scoring.Criterion) bool {
			return c.How == g.Missing && c.Result == scoring.ResultUnknown && !c.Extra
		})
	})
}

// categoriesTitle includes the legend of [viewState.categoryBar].
func (s *viewState) categoriesTitle() string {
	g := s.palette.Glyphs
	return fmt.Sprintf("Categories (%s pass, %s attested, %s fail, %s unknown)", g.Full, g.Double, g.Half, g.Empty)
}

// categoryBar draws a category's results. Attested and measured passes differ in shape as well as in colour.
func (s *viewState) categoryBar(c *scoring.Category, width int) []draw.Span {
	p, g := s.palette, s.palette.Glyphs
	return draw.Bar(width,
		draw.Part{Size: float64(c.Pass - c.Attested), Span: p.Good.Of(g.Full)},
		draw.Part{Size: float64(c.Attested), Span: p.Accent.Of(g.Double)},
		draw.Part{Size: float64(c.Fail), Span: p.Broken.Of(g.Half)},
		draw.Part{Size: float64(c.Unknown), Span: p.Border.Of(g.Empty)})
}

// scoreBox draws the scorecard's headline, and then as many of the categories that have evidence as fit.
func (s *viewState) scoreBox(width, height int, focused bool) []string {
	const nameWidth, figureWidth = 14, 9
	card := s.Scorecard
	t, rows := s.palette.NewText(width-draw.FrameSize), height-draw.FrameSize
	if headline := present.ScoreHeadline(card); rows > 1 {
		t.Wrap(t.Bright.Of(headline))
	} else {
		t.Row(t.Bright.Of(draw.Fit(t.Room(), headline, present.ChecksPassed(card))))
	}
	t.Truncate(rows)
	withEvidence := table.Keep(card.Categories, (*scoring.Category).HasEvidence)
	for _, c := range withEvidence[:min(len(withEvidence), rows-len(t.Lines()))] {
		l := t.Line().Left(nameWidth, t.Text.Of(present.Capitalised(c.Name)))
		l.Add(s.categoryBar(c, max(0, l.Room()-figureWidth))...)
		t.Put(l.Right(l.Room(), t.Text.Of(present.PassText(c))))
	}

	const title, decoration = "ClusterMAX, unofficial", 8 // the corners, and the space around the title and the note
	coverage := fmt.Sprintf("coverage %d%%", card.Coverage())
	notes := []string{coverage, ""}
	if card.Why == "" || card.HasCriticalGap() {
		tier, _, _ := strings.Cut(card.Label, ",")
		notes = []string{card.Label + ", " + coverage, tier + ", " + coverage, tier, ""}
	}
	frame := draw.Frame{Title: title}
	if note := draw.Fit(width-len(title)-decoration, notes...); note != "" {
		frame.Note = []draw.Span{t.Dim.Of(note)}
	}
	return s.palette.Frame(s.withCursor(frame, focused), width, height, t.Lines())
}

// criteriaPage shows the text that write writes, and a table of criteria below it.
func (s *viewState) criteriaPage(title string, write func(*draw.Text), rows func() []*scoring.Criterion) *page {
	criteria := newTable(s, tableSpec[*scoring.Criterion]{
		title: "Checks", columns: present.Criteria(), rows: rows, grows: true,
		key:  func(c *scoring.Criterion) string { return c.ID },
		open: func(c *scoring.Criterion) *page { return criterionPage(s, c.ID) },
	})
	return &page{id: pageID{kindCriteria, title}, title: title, blocks: []block{
		s.text(present.Capitalised(title), func(t *draw.Text) {
			write(t)
			t.Wrap(t.Dim.Of(scoring.Disclaimer))
		}),
		criteria,
		detail(criteria, "Expected", 2, func(t *draw.Text, c *scoring.Criterion) { t.Wrap(t.Text.Of(c.Expectation)) }),
	}}
}

func categoryPage(s *viewState, name string) *page {
	category := func() *scoring.Category {
		all := s.Scorecard.Categories
		return all[slices.IndexFunc(all, func(c *scoring.Category) bool { return c.Name == name })]
	}
	return s.criteriaPage(present.Capitalised(name), func(t *draw.Text) {
		c := category()
		t.Row(s.categoryBar(c, t.Room())...)
		t.Wrap(t.Text.Of(present.CategorySummary(c)))
	}, func() []*scoring.Criterion { return present.ByResult(category().Rows) })
}
