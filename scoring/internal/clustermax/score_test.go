package clustermax

import (
	"slices"
	"testing"

	"gpuctl/internal/expect"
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
	label := func(critical Result, passes, fails int) string {
		var rows []*Row
		for _, category := range categories {
			for _, r := range slices.Concat(slices.Repeat([]Result{Pass}, passes), slices.Repeat([]Result{Fail}, fails), make([]Result, 10-passes-fails)) {
				rows = append(rows, &Row{Criterion: &Criterion{Category: category}, Outcome: Outcome{Result: r}})
			}
		}
		rows[0].Critical, rows[0].Result = true, critical
		return tally(rows).Label
	}
	expect.Equal(t,
		[]string{label(Fail, 10, 0), label(Unknown, 10, 0), label(Pass, 6, 0), label(Pass, 10, 0), label(Pass, 8, 2), label(Pass, 6, 1), label(Pass, 5, 5)},
		[]string{"Critical gap", "Not enough evidence", "Not enough evidence", "Gold-like", "Silver-like", "Bronze-like", "Below Bronze"})
}
