package clustermax

import (
	"slices"
	"testing"

	"gpuctl/internal/expect"
	"gpuctl/scoring/internal/judge"
)

func TestEveryCheckHasALiveCriterion(t *testing.T) {
	for id := range checks {
		if !slices.ContainsFunc(catalogue(), func(c Criterion) bool { return c.ID == id && c.How == "live" }) {
			t.Errorf("%s is not a live criterion", id)
		}
	}
}

func TestACategorysFiguresRoundDown(t *testing.T) {
	c := Category{Pass: 7, Fail: 1, Unknown: 5}
	expect.Equal(t, []int{c.Score(), c.Ceiling(), c.Coverage()}, []int{53, 92, 61})
}

func TestLabels(t *testing.T) {
	// Each category has ten rows. The first row of all is critical.
	label := func(critical judge.Result, passes, fails int) string {
		var rows []*Row
		for _, category := range categories {
			for _, r := range slices.Concat(slices.Repeat([]judge.Result{judge.Pass}, passes), slices.Repeat([]judge.Result{judge.Fail}, fails), make([]judge.Result, 10-passes-fails)) {
				rows = append(rows, &Row{Criterion: &Criterion{Category: category}, Outcome: judge.Outcome{Result: r}})
			}
		}
		rows[0].Critical, rows[0].Result = true, critical
		return tally(rows).Label
	}
	expect.Equal(t,
		[]string{label(judge.Fail, 10, 0), label(judge.Unknown, 10, 0), label(judge.Pass, 6, 0), label(judge.Pass, 10, 0), label(judge.Pass, 8, 2), label(judge.Pass, 6, 1), label(judge.Pass, 5, 5)},
		[]string{"Critical gap", "Not enough evidence", "Not enough evidence", "Gold-like", "Silver-like", "Bronze-like", "Below Bronze"})
}
