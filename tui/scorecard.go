package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func scorecardView(s *viewState) *page {
	categories := newTable(s, tableSpec[*scoring.Category]{
		title: "Categories, the five headline ones first", columns: present.Categories(), minRows: 10,
		rows: func() []*scoring.Category { return s.Scorecard.Categories },
		key:  func(c *scoring.Category) string { return c.Name },
		open: func(c *scoring.Category) *page { return categoryPage(s, c.Name) },
	})
	categories.Meter = s.categoryBar
	gains := tableSpec[*scoring.Gain]{
		title: "What would raise it most", columns: present.Gains(), minRows: 2, grows: true,
		rows: func() []*scoring.Gain { return s.Scorecard.Gains() },
		key:  func(g *scoring.Gain) string { return cmp.Or(g.Missing, g.Rows[0].ID) },
		open: s.gainPage,
	}
	return &page{
		id: pageID{kind: kindScorecard}, title: "ClusterMAX", help: scorecardHelp,
		figures: []present.Headline{present.HeadlineScore},
		blocks:  []block{s.text("", s.writeSourceProblems), s.text("", s.writeOverall), categories, newTable(s, gains)},
	}
}

// onScorecard reports whether the ClusterMAX view, or a page opened from it, is on screen.
func (m *model) onScorecard() bool { return m.stack[0].id.kind == kindScorecard }

var probeStatus = &derived[string]{wholeAssessment, func(d *derivedCache) string { return present.ProbeStatus(d.Snapshot) }}

func (s *viewState) writeOverall(t *draw.Text) {
	spans := []draw.Span{t.Bright.Of(present.Overall(s.Assessment))}
	for _, note := range []string{present.ScoreBasis(s.Scorecard), probeStatus.of(s)} {
		if note != "" {
			spans = append(spans, t.Dim.Of("; "+note))
		}
	}
	if source := s.Snapshot.Source(cluster.SchedulerRole); source != nil && source.State == cluster.SourceLoading {
		spans = []draw.Span{s.whyEmpty(cluster.SchedulerRole, "")()}
	}
	t.Wrap(spans...)
	t.Wrap(t.Dim.Of(scoring.Disclaimer))
	if problems := s.Settings.Benchmarks.Problems(); len(problems) > 0 {
		t.Hang(t.Badge(table.Warning), t.Warning.Of("Results not read: "+textfmt.FirstFew(problems)))
	}
}

func (s *viewState) gainPage(g *scoring.Gain) *page {
	if g.Missing == "" {
		return criterionPage(s, g.Rows[0].ID)
	}
	title := "unknown " + g.Missing + " rows"
	return s.criteriaPage(title, func(t *draw.Text) { t.Wrap(t.Text.Of(present.GainAdvice(g))) }, func() []*scoring.Criterion {
		return table.Keep(s.Scorecard.Rows, func(c *scoring.Criterion) bool { return c.How == g.Missing && c.Result == scoring.ResultUnknown })
	})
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

// scoreBox draws a summary of the scorecard. If not all categories fit, those with evidence come first.
func (s *viewState) scoreBox(width, height int, focused bool) []string {
	const name, figures = 14, 14
	t, rows := s.palette.NewText(width-draw.FrameSize), height-draw.FrameSize
	shown := s.Scorecard.Categories
	if rows < len(shown) {
		shown = slices.Concat(
			slices.DeleteFunc(slices.Clone(shown), func(c *scoring.Category) bool { return !c.HasEvidence() }),
			slices.DeleteFunc(slices.Clone(shown), (*scoring.Category).HasEvidence))[:rows]
	}
	for _, c := range shown {
		l := t.Line().Left(name, t.Text.Of(present.Capitalised(c.Name)))
		l.Add(s.categoryBar(c, max(0, l.Room()-figures))...)
		if c.HasEvidence() {
			l.Right(4, t.Bright.Of(strconv.Itoa(c.Score()))).Add(t.Dim.Of(fmt.Sprintf(" up to %d", c.Ceiling())))
		} else {
			l.Right(l.Room(), t.Dim.Of(present.ScoreText(c)))
		}
		t.Put(l)
	}
	frame := draw.Frame{Title: "ClusterMAX, unofficial", Note: []draw.Span{t.Dim.Of(s.Scorecard.Label)}}
	if more := len(s.Scorecard.Categories) - len(shown); more > 0 {
		frame.Note = []draw.Span{t.Dim.Of(strconv.Itoa(more) + " more")}
	}
	return s.palette.Frame(s.withCursor(frame, focused), width, height, t.Lines())
}

// criteriaPage shows the text that write writes, and a table of criteria below it.
func (s *viewState) criteriaPage(title string, write func(*draw.Text), rows func() []*scoring.Criterion) *page {
	criteria := newTable(s, tableSpec[*scoring.Criterion]{
		title: "Criteria", columns: present.Criteria(), rows: rows, grows: true,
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
		switch total := c.Pass + c.Fail + c.Unknown; {
		case !c.Applies():
			t.Wrap(t.Text.Of("None of its criteria applies"))
		case !c.HasEvidence():
			t.Wrap(t.Text.Of(fmt.Sprintf("No evidence for any of its %d criteria", total)))
		default:
			formula := fmt.Sprintf(" = %d passed of %d, %d of them attested; up to %d if the %d unknown pass too",
				c.Pass, total, c.Attested, c.Ceiling(), c.Unknown)
			t.Wrap(t.Bright.Of(strconv.Itoa(c.Score())), t.Text.Of(formula))
		}
	}, func() []*scoring.Criterion { return present.ByResult(category().Rows) })
}
