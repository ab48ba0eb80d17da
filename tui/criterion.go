package tui

import (
	"slices"
	"strings"

	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func criterionPage(s *viewState, id string) *page {
	criterion := func() *scoring.Criterion {
		all := s.Scorecard.Rows
		return all[slices.IndexFunc(all, func(c *scoring.Criterion) bool { return c.ID == id })]
	}
	name := func(n scoring.CriterionNode) string { return n.Node }
	return &page{id: pageID{kindCriterion, id}, title: id, blocks: []block{
		s.text(id, func(t *draw.Text) { s.writeCriterion(t, criterion()) }),
		newTable(s, tableSpec[scoring.CriterionNode]{
			title: "Nodes that fail or have no evidence", columns: present.CriterionNodes(), key: name, node: name, maxRows: 12,
			rows: func() []scoring.CriterionNode { return criterion().Nodes() },
			open: func(n scoring.CriterionNode) *page { return nodePage(s, n.Node) },
		}),
		s.text("To measure it, run this script, and then start gpuctl with --evidence evidence", func(t *draw.Text) { writeCode(t, criterion().Recipe()) }),
		s.text("The commands that gpuctl runs for this check", func(t *draw.Text) {
			for _, p := range criterion().Probes() {
				t.Row(t.Dim.Of("on " + p.On.String()))
				writeCode(t, p.Command)
			}
		}),
	}}
}

func writeCode(t *draw.Text, code string) {
	for line := range strings.Lines(strings.TrimSpace(code)) {
		t.Wrap(t.Text.Of(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
}

func (s *viewState) writeCriterion(t *draw.Text, c *scoring.Criterion) {
	result := present.Result(c.Result)
	spans := []draw.Span{t.Value(result, present.ResultText(c))}
	if c.Critical {
		spans = append(spans, t.Dim.Of(". This check is critical: without a pass, the cluster gets no tier."))
	}
	if c.Extra {
		spans = append(spans, t.Dim.Of(". This is gpuctl's own check, so it does not count in the score."))
	}
	t.Field("Result", spans...)
	t.Field("Expected", t.Text.Of(c.Expectation))
	t.Field("Evidence", t.Bright.Of(c.Evidence))
	if c.Origin != nil && strings.Contains(c.Evidence, c.Origin.Via) {
		t.Field("Source", t.Text.Of(s.sourceAndAge(c.Origin)))
	} else if c.Origin != nil {
		t.Field("Source", t.Text.Of(c.Origin.Via), t.Dim.Of(" ("+s.sourceAndAge(c.Origin)+")"))
	}
	if note := present.FloorsNote(c); note != "" {
		t.Field("Note", t.Warning.Of(note))
	}
	if c.Waiver != nil {
		t.Field("Waived by", t.Text.Of(c.Waiver.String()))
	}
	if remedy := c.Remedy(); remedy != "" && present.NeedsWork(c) {
		t.Field("Risk", t.Text.Of(present.Capitalised(present.RiskText(c))))
		t.Field("Fix", t.Text.Of(remedy))
	}
	t.Field("Rule", t.Text.Of(c.Rule))
	t.Field("", t.Dim.Of("In a rule, [CM] means that ClusterMAX published it, and [ours] means that gpuctl chose it. "+scoring.Disclaimer))
}
