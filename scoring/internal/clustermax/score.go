package clustermax

import (
	"cmp"
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/benchmarks"
	"gpuctl/scoring/internal/judge"
	"gpuctl/scoring/internal/probes"
)

// A Row is a criterion and its outcome.
type Row struct {
	*Criterion
	judge.Outcome
	Waiver *judge.Statement // the waiver of a fail, which still counts as a fail; nil if there is none

	declared *judge.Declared
}

// Remedy says how to make the row pass.
func (r *Row) Remedy() string {
	if r.How == "attest" && r.Blamed == nil { // if nodes are blamed, a probe has failed the criterion
		return "When the cluster meets the rule, change the answer with `gpuctl score --ask " + r.Category + "`."
	}
	return cmp.Or(liveRows[r.ID].remedy, probes.Remedy(r.ID), benchmarks.Remedy(r.ID))
}

// Probes returns the probes that the row is judged from.
func (r *Row) Probes() []cluster.Probe { return probes.Commands(r.ID, r.declared) }

// Recipe returns the commands that would produce the criterion's benchmark result; "" if it needs none.
func (c *Criterion) Recipe() string { return benchmarks.Recipe(c.ID) }

// A Category is one of the ten categories, with the counts of its rows.
type Category struct {
	Name                string
	Rows                []*Row
	Pass, Fail, Unknown int  // not counting the extra criteria
	Attested            int  // the passes that depend on a declaration
	Excused             int  // the criteria that are exempt only because of a declaration
	Headline            bool // it is one of the five that are most often quoted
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

	Score, Ceiling int    // means over the categories that apply
	Judged, Total  int    // counts of criteria
	Pass, Attested int    // counts of criteria
	Excused        int    // a count of criteria, which Total does not include
	MeasuredScore  int    // the score if attested passes and excused criteria were unknown
	Why            string // why the cluster has no tier; empty if it has one
	Label          string
}

// Coverage is the percentage of the criteria that pass or fail, rounded down.
func (card *Scorecard) Coverage() int { return 100 * card.Judged / max(1, card.Total) }

// HasCriticalGap reports whether a critical criterion fails.
func (card *Scorecard) HasCriticalGap() bool {
	return slices.ContainsFunc(card.Rows, func(r *Row) bool { return r.Critical && r.Result == judge.Fail })
}

func tally(rows []*Row, inHouse bool) *Scorecard {
	card := &Scorecard{Rows: rows}
	for i, name := range categories {
		card.Categories = append(card.Categories, &Category{Name: name, Headline: i < headlineCategories})
	}
	for _, row := range rows {
		c := card.Categories[slices.Index(categories, row.Category)]
		c.Rows = append(c.Rows, row)
		switch {
		case row.Extra:
		case row.Result == judge.Pass:
			c.Pass++
			if row.Attested {
				c.Attested++
			}
		case row.Result == judge.Fail:
			c.Fail++
		case row.Result == judge.Unknown:
			c.Unknown++
		case row.Attested:
			c.Excused++
		}
	}
	applicable, measurable := 0, 0
	for _, c := range card.Categories {
		if total := c.Pass + c.Fail + c.Unknown + c.Excused; total > 0 {
			measurable++
			card.Excused += c.Excused
			card.MeasuredScore += 100 * (c.Pass - c.Attested) / total
		}
		if c.Applies() {
			applicable++
			card.Score, card.Ceiling = card.Score+c.Score(), card.Ceiling+c.Ceiling()
			card.Pass, card.Attested = card.Pass+c.Pass, card.Attested+c.Attested
			card.Judged, card.Total = card.Judged+c.Pass+c.Fail, card.Total+c.Pass+c.Fail+c.Unknown
		}
	}
	card.Score, card.Ceiling = card.Score/max(1, applicable), card.Ceiling/max(1, applicable)
	card.MeasuredScore /= max(1, measurable)
	card.Label, card.Why = card.label()
	if inHouse {
		card.Label += ", technical subset"
	}
	return card
}

// label returns the tier. It is never Platinum, because that depends on a comparison with other clusters.
func (card *Scorecard) label() (label, why string) {
	critical := func(result judge.Result) int {
		return slices.IndexFunc(card.Rows, func(r *Row) bool { return r.Critical && r.Result == result })
	}
	lowestScore, leastCovered := 100, (*Category)(nil)
	for _, c := range card.Categories {
		if c.Applies() && technical(c.Name) {
			lowestScore = min(lowestScore, c.Score())
			if c.Coverage() < 50 {
				leastCovered = cmp.Or(leastCovered, c)
			}
		}
	}
	const unsure = "Not enough evidence"
	switch {
	case card.HasCriticalGap():
		return "Critical gap", "the critical check " + card.Rows[critical(judge.Fail)].ID + " fails"
	case card.Judged == 0, 100*card.Judged < 70*card.Total:
		return unsure, "a tier needs 70% coverage"
	case critical(judge.Unknown) >= 0:
		return unsure, "a tier needs evidence for the critical check " + card.Rows[critical(judge.Unknown)].ID
	case leastCovered != nil:
		return unsure, "a tier needs 50% coverage in " + leastCovered.Name
	case card.Score >= 85 && lowestScore >= 70:
		return "Gold-like", ""
	case card.Score >= 70 && lowestScore >= 50:
		return "Silver-like", ""
	case card.Score >= 55 && lowestScore >= 30:
		return "Bronze-like", ""
	default:
		return "Below Bronze", ""
	}
}
