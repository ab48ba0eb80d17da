package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"gpuctl/cluster/hostlist"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

//go:embed score.html
var scorePage string

// A bar is one segment of a category's chart. X and Width are in percent of the chart's width.
type bar struct {
	segment
	X, Width float64
}

func bars(c *scoring.Category) (bars []bar) {
	x := 0.0
	for _, s := range segments(c) {
		if s.Count > 0 {
			width := 100 * float64(s.Count) / float64(c.Pass+c.Fail+c.Unknown)
			bars = append(bars, bar{s, x, width})
			x += width
		}
	}
	return bars
}

// WriteHTML writes the scorecard, with every criterion of Criteria, as one page that loads nothing and runs no script.
func (s Score) WriteHTML(w io.Writer) error {
	funcs := template.FuncMap{
		"bars": bars, "passes": present.PassText, "kind": present.EvidenceKind, "floors": present.FloorsNote,
		"risk": present.RiskText, "result": present.ResultText, "open": present.NeedsWork,
		"failing": func(c *scoring.Criterion) string { return hostlist.Fold(present.FailingNodes(c)) },
		"listed": func(c *scoring.Category) []*scoring.Criterion {
			return slices.DeleteFunc(present.ByResult(c.Rows), func(row *scoring.Criterion) bool { return !slices.Contains(s.Criteria, row) })
		},
	}
	data := map[string]any{
		"Title": s.title(), "Time": s.Snapshot.Time.Format(timeFormat),
		"Card": s.Scorecard, "Notes": s.notes(), "Disclaimer": scoring.Disclaimer,
		"Headline": present.ScoreHeadline(s.Scorecard), "Coverage": present.ScoreCoverage(s.Scorecard),
		"Figures": s.figures(), "Unread": s.unread(), "Other": s.Other,
		"PastTitle": present.PastScoresTitle, "Past": gridOf(present.PastScores(), s.PastScores()),
		"FixesTitle": present.FixesTitle, "Fixes": gridOf(present.Fixes(), present.FixesOf(s.Scorecard)),
		"MissingTitle": present.MissingEvidenceTitle, "Missing": gridOf(present.MissingEvidence(), present.MissingEvidenceOf(s.Scorecard)),
	}
	if s.Other != nil {
		data["Comparison"] = gridOf(present.Differences(s.Other), present.Compare(s.Assessment, s.Other))
	}
	return writeHTML(w, scorePage, funcs, data)
}
