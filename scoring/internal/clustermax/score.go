package clustermax

import (
	"slices"

	"gpuctl/scoring/internal/judge"
)

// A Row is a criterion and its outcome.
type Row struct {
	*Criterion
	judge.Outcome
}

// A Category is one of the ten, with its rows counted.
type Category struct {
	Name                string
	Rows                []*Row
	Pass, Fail, Unknown int // extras aside
}

func (c *Category) percent(n int) int {
	if total := c.Pass + c.Fail + c.Unknown; total > 0 {
		return 100 * n / total
	}
	return 0
}

// Score is the share of the criteria that pass. It means nothing without HasEvidence.
func (c *Category) Score() int { return c.percent(c.Pass) }

// Ceiling is what the score would be if every unknown passed.
func (c *Category) Ceiling() int { return c.percent(c.Pass + c.Unknown) }

// Coverage is the share of the criteria that could be judged.
func (c *Category) Coverage() int { return c.percent(c.Pass + c.Fail) }

// HasEvidence reports whether any criterion could be judged.
func (c *Category) HasEvidence() bool { return c.Pass+c.Fail > 0 }

// Applies reports whether any criterion counts.
func (c *Category) Applies() bool { return c.HasEvidence() || c.Unknown > 0 }

// A Scorecard is the whole assessment.
type Scorecard struct {
	Categories []*Category
	Rows       []*Row

	Score, Ceiling int // means over the categories that apply
	Judged, Total  int // criteria
	Label          string
}

func tally(rows []*Row) *Scorecard {
	card := &Scorecard{Rows: rows}
	for _, name := range categories {
		card.Categories = append(card.Categories, &Category{Name: name})
	}
	for _, row := range rows {
		c := card.Categories[slices.Index(categories, row.Category)]
		c.Rows = append(c.Rows, row)
		switch {
		case row.Extra:
		case row.Result == judge.Pass:
			c.Pass++
		case row.Result == judge.Fail:
			c.Fail++
		case row.Result == judge.Unknown:
			c.Unknown++
		}
	}
	applicable := 0
	for _, c := range card.Categories {
		if c.Applies() {
			applicable++
			card.Score, card.Ceiling = card.Score+c.Score(), card.Ceiling+c.Ceiling()
			card.Judged, card.Total = card.Judged+c.Pass+c.Fail, card.Total+c.Pass+c.Fail+c.Unknown
		}
	}
	card.Score, card.Ceiling = card.Score/max(1, applicable), card.Ceiling/max(1, applicable)
	card.Label = card.label()
	return card
}

// label never says Platinum, which depends on a comparison with other clusters.
func (card *Scorecard) label() string {
	critical := func(result judge.Result) bool {
		return slices.ContainsFunc(card.Rows, func(r *Row) bool { return r.Critical && r.Result == result })
	}
	lowestScore, lowestCoverage := 100, 100
	for _, c := range card.Categories[:technicalCategories] {
		if c.Applies() {
			lowestScore, lowestCoverage = min(lowestScore, c.Score()), min(lowestCoverage, c.Coverage())
		}
	}
	switch {
	case critical(judge.Fail):
		return "Critical gap"
	case critical(judge.Unknown), card.Judged == 0, 100*card.Judged < 70*card.Total, lowestCoverage < 50:
		return "Not enough evidence"
	case card.Score >= 85 && lowestScore >= 70:
		return "Gold-like"
	case card.Score >= 70 && lowestScore >= 50:
		return "Silver-like"
	case card.Score >= 55 && lowestScore >= 30:
		return "Bronze-like"
	default:
		return "Below Bronze"
	}
}
