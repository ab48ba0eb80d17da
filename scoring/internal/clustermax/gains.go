package clustermax

import (
	"cmp"
	"slices"

	"gpuctl/scoring/internal/judge"
)

// A Gain is a fix or a kind of missing evidence, with the most that it would add to the overall score.
type Gain struct {
	Rows     []*Row // the row that fails, or all the rows that are unknown without that evidence
	Missing  string // the kind of evidence, as in [Criterion.How]; empty for a fix
	Points   float64
	Critical bool // it blocks the scorecard's tier
}

// Gains lists the fixes, and then the kinds of missing evidence. It omits waived criteria.
//
// The fixes are in the order of their operational risk, and their points play no part in it. So a criterion that is not scored is listed too.
// The evidence that blocks a tier comes first, and then the rest by its points.
func (card *Scorecard) Gains() []*Gain {
	applicable := slices.DeleteFunc(slices.Clone(card.Categories), func(c *Category) bool { return !c.Applies() })
	var fixes, missing []*Gain
	for _, c := range applicable {
		points := 100 / float64(c.Pass+c.Fail+c.Unknown) / float64(len(applicable))
		for _, r := range c.Rows {
			switch {
			case r.Waiver != nil:
			case r.Result == judge.Fail && r.Extra:
				fixes = append(fixes, &Gain{Rows: []*Row{r}})
			case r.Result == judge.Fail:
				fixes = append(fixes, &Gain{Rows: []*Row{r}, Points: points, Critical: r.Critical})
			case r.Result == judge.Unknown && !r.Extra:
				missing = addUnknown(missing, r, points)
			}
		}
	}
	slices.SortStableFunc(fixes, func(a, b *Gain) int {
		x, y := a.Rows[0], b.Rows[0]
		return cmp.Or(slices.Index(risks, x.Risk)-slices.Index(risks, y.Risk), trueFirst(a.Critical, b.Critical), trueFirst(!x.Attested, !y.Attested))
	})
	slices.SortStableFunc(missing, func(a, b *Gain) int {
		return cmp.Or(trueFirst(a.Critical, b.Critical), cmp.Compare(b.Points, a.Points))
	})
	return append(fixes, missing...)
}

// addUnknown adds a row to the gain for its kind of evidence.
func addUnknown(missing []*Gain, r *Row, points float64) []*Gain {
	at := slices.IndexFunc(missing, func(g *Gain) bool { return g.Missing == r.How })
	if at < 0 {
		return append(missing, &Gain{Rows: []*Row{r}, Missing: r.How, Points: points, Critical: r.Critical})
	}
	g := missing[at]
	g.Rows = append(g.Rows, r)
	g.Points += points
	g.Critical = g.Critical || r.Critical
	return missing
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
