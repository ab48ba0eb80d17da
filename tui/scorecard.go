package tui

import (
	"fmt"
	"slices"
	"strconv"

	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func scorecardView(s *scene) *page {
	categories := newList(s, listing[*scoring.Category]{
		title: "Categories", columns: table.Categories(), least: 10,
		rows: func() []*scoring.Category { return s.Scorecard.Categories },
		key:  func(c *scoring.Category) string { return c.Name },
		open: func(c *scoring.Category) *page { return categoryPage(s, c.Name) },
	})
	categories.Meter = s.categoryBar
	failing := s.criteria("Criteria judged, failures first", func() []*scoring.Criterion {
		return slices.DeleteFunc(byResult(s.Scorecard.Rows), func(c *scoring.Criterion) bool {
			return c.Result != scoring.ResultFail && c.Result != scoring.ResultPass
		})
	})
	failing.least = 1
	return &page{title: "ClusterMAX", blocks: []block{
		s.text("", func(t *draw.Text) {
			t.Wrap(t.Bright.Of(table.Overall(s.Assessment)))
			t.Wrap(t.Dim.Of(scoring.Disclaimer))
		}),
		categories, newList(s, failing),
	}}
}

func (s *scene) categoryBar(c *scoring.Category, width int) []draw.Span {
	p, g := s.palette, s.palette.Glyphs
	return draw.Bar(width,
		draw.Part{Size: float64(c.Pass), Span: p.Good.Of(g.Full)},
		draw.Part{Size: float64(c.Fail), Span: p.Broken.Of(g.Half)},
		draw.Part{Size: float64(c.Unknown), Span: p.Border.Of(g.Empty)})
}

// scoreBox is the scorecard in brief. Where not all fit, those with evidence come first.
func (s *scene) scoreBox(width, height int) []string {
	const name, figures = 14, 14
	t, rows := s.palette.NewText(width-draw.FrameSize), height-draw.FrameSize
	shown := s.Scorecard.Categories
	if rows < len(shown) {
		shown = slices.Concat(
			slices.DeleteFunc(slices.Clone(shown), func(c *scoring.Category) bool { return !c.HasEvidence() }),
			slices.DeleteFunc(slices.Clone(shown), (*scoring.Category).HasEvidence))[:rows]
	}
	for _, c := range shown {
		l := t.Line().Left(name, t.Text.Of(table.Capitalised(c.Name)))
		l.Add(s.categoryBar(c, max(0, l.Room()-figures))...)
		if c.HasEvidence() {
			l.Right(4, t.Bright.Of(strconv.Itoa(c.Score()))).Add(t.Dim.Of(fmt.Sprintf(" up to %d", c.Ceiling())))
		} else {
			l.Right(l.Room(), t.Dim.Of("no evidence"))
		}
		t.Put(l)
	}
	frame := draw.Frame{Title: "ClusterMAX, unofficial", Note: []draw.Span{t.Dim.Of(s.Scorecard.Label)}}
	if more := len(s.Scorecard.Categories) - len(shown); more > 0 {
		frame.Note = []draw.Span{t.Dim.Of(strconv.Itoa(more) + " more")}
	}
	return s.palette.Frame(frame, width, height, t.Lines())
}

func byResult(rows []*scoring.Criterion) []*scoring.Criterion {
	order := []scoring.Result{scoring.ResultFail, scoring.ResultPass, scoring.ResultUnknown, scoring.ResultNotApplicable}
	return slices.SortedStableFunc(slices.Values(rows), func(a, b *scoring.Criterion) int {
		return slices.Index(order, a.Result) - slices.Index(order, b.Result)
	})
}

func (s *scene) criteria(title string, rows func() []*scoring.Criterion) listing[*scoring.Criterion] {
	return listing[*scoring.Criterion]{
		title: title, columns: table.Criteria(), rows: rows, fills: true,
		key:  func(c *scoring.Criterion) string { return c.ID },
		open: func(c *scoring.Criterion) *page { return criterionPage(s, c.ID) },
	}
}

func categoryPage(s *scene, name string) *page {
	category := func() *scoring.Category {
		all := s.Scorecard.Categories
		return all[slices.IndexFunc(all, func(c *scoring.Category) bool { return c.Name == name })]
	}
	title := table.Capitalised(name)
	criteria := newList(s, s.criteria("Criteria, failures first", func() []*scoring.Criterion { return byResult(category().Rows) }))
	return &page{title: title, blocks: []block{
		s.text(title, func(t *draw.Text) {
			c := category()
			t.Row(s.categoryBar(c, t.Room())...)
			if total := c.Pass + c.Fail + c.Unknown; c.HasEvidence() {
				t.Wrap(t.Bright.Of(strconv.Itoa(c.Score())), t.Text.Of(fmt.Sprintf(" = %d passed of %d; up to %d if the %d unknown pass too", c.Pass, total, c.Ceiling(), c.Unknown)))
			} else {
				t.Wrap(t.Text.Of(fmt.Sprintf("No evidence for any of its %d criteria", total)))
			}
			t.Wrap(t.Dim.Of(scoring.Disclaimer))
		}),
		criteria,
		detail(criteria, "Expected", 2, func(t *draw.Text, c *scoring.Criterion) { t.Wrap(t.Text.Of(c.Expectation)) }),
	}}
}

func criterionPage(s *scene, id string) *page {
	criterion := func() *scoring.Criterion {
		all := s.Scorecard.Rows
		return all[slices.IndexFunc(all, func(c *scoring.Criterion) bool { return c.ID == id })]
	}
	name := func(n scoring.CriterionNode) string { return n.Node }
	return &page{title: id, blocks: []block{
		s.text(id, func(t *draw.Text) { s.writeCriterion(t, criterion()) }),
		newList(s, listing[scoring.CriterionNode]{
			title: "Nodes that keep it from passing", columns: table.CriterionNodes(), key: name, node: name, fills: true,
			rows: func() []scoring.CriterionNode { return criterion().Nodes },
			open: func(n scoring.CriterionNode) *page { return nodePage(s, n.Node) },
		}),
	}}
}

func (s *scene) writeCriterion(t *draw.Text, c *scoring.Criterion) {
	result := table.Result(c.Result)
	spans := []draw.Span{t.Value(result, result.Text)}
	if c.Critical {
		spans = append(spans, t.Dim.Of(", and critical to the overall label"))
	}
	if c.Extra {
		spans = append(spans, t.Dim.Of("; gpuctl's own addition, which is not scored"))
	}
	t.Field("Result", spans...)
	t.Field("Expected", t.Text.Of(c.Expectation))
	t.Field("Evidence", t.Bright.Of(c.Evidence))
	if c.Origin != nil {
		t.Field("Read with", t.Text.Of(c.Origin.Via), t.Dim.Of(" ("+s.provenance(c.Origin)+")"))
	}
	t.Field("Rule", t.Text.Of(c.Rule))
	t.Field("", t.Dim.Of("[CM] is published by ClusterMAX, and [ours] chosen by gpuctl. "+scoring.Disclaimer))
}
