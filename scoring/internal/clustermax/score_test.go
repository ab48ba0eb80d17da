package clustermax

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gpuctl/scoring/internal/judge"
	"gpuctl/test/expect"
)

func TestEveryCheckHasALiveCriterion(t *testing.T) {
	for id := range liveRows {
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
			passed, failed := slices.Repeat([]judge.Result{judge.Pass}, passes), slices.Repeat([]judge.Result{judge.Fail}, fails)
			for _, r := range slices.Concat(passed, failed, make([]judge.Result, 10-passes-fails)) {
				rows = append(rows, &Row{Criterion: &Criterion{Category: category}, Outcome: judge.Outcome{Result: r}})
			}
		}
		rows[0].Critical, rows[0].Result = true, critical
		return tally(rows, false).Label
	}
	expect.Equal(t,
		[]string{
			label(judge.Fail, 10, 0), label(judge.Unknown, 10, 0), label(judge.Pass, 6, 0),
			label(judge.Pass, 10, 0), label(judge.Pass, 8, 2), label(judge.Pass, 6, 1), label(judge.Pass, 5, 5),
		},
		[]string{"Critical gap", "Not enough evidence", "Not enough evidence", "Gold-like", "Silver-like", "Bronze-like", "Below Bronze"})
}

func TestAnUnknownNeverRaisesAScoreOrALabel(t *testing.T) {
	// A critical gap and a lack of evidence are both no tier.
	tier := func(card *Scorecard) int {
		return slices.Index([]string{"Below Bronze", "Bronze-like", "Silver-like", "Gold-like"}, card.Label)
	}
	tiers := map[int]bool{}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		failing := random.Float64() * 0.6
		var rows []*Row
		for _, c := range Catalogue() {
			row := &Row{Criterion: &c, Outcome: judge.Outcome{Result: judge.Pass}}
			if luck := random.Float64(); luck < failing && (!c.Critical || seed%10 == 0) {
				row.Result = judge.Fail
			} else if luck > 0.9 || seed%7 == 0 && !technical(c.Category) {
				row.Result = judge.NotApplicable
			}
			rows = append(rows, row)
		}
		before := tally(rows, false)
		tiers[tier(before)] = true
		for range 1 + random.IntN(30) {
			rows[random.IntN(len(rows))].Result = judge.Unknown
		}
		if after := tally(rows, false); after.Score > before.Score || tier(after) > tier(before) {
			t.Errorf("seed %d: %s at %d became %s at %d", seed, before.Label, before.Score, after.Label, after.Score)
		}
	}
	expect.Equal(t, len(tiers), 5)
}

func TestEveryRowThatIsJudgedHasARemedy(t *testing.T) {
	for _, c := range Catalogue() {
		if c.Applies != "kubernetes" && ((&Row{Criterion: &c}).Remedy() == "" || (c.Recipe() != "") != (c.How == "active")) {
			t.Errorf("%s lacks its remedy or its recipe", c.ID)
		}
	}
}

// cardOf returns a scorecard in which only the given criteria have evidence.
func cardOf(results map[string]judge.Result) *Scorecard {
	var rows []*Row
	for _, c := range Catalogue() {
		rows = append(rows, &Row{Criterion: &c, Outcome: judge.Outcome{Result: results[c.ID]}})
	}
	return tally(rows, false)
}

func TestEveryCriterionDeclaresItsRisk(t *testing.T) {
	for _, c := range Catalogue() {
		if !slices.Contains(risks, c.Risk) {
			t.Errorf("%s has the risk %q", c.ID, c.Risk)
		}
	}
}

func TestFixesAreRankedByRiskAndComeBeforeMissingEvidence(t *testing.T) {
	fixes := []string{
		"reliability.missing-gpu",
		"security.tenant-boundary", // critical
		"security.munge-floor",     // not scored
		"storage.backups", "storage.io-speed",
		"pricing.term-choice",      // worth the most points
		"availability.modern-gpus", // critical, but it needs a purchase
	}
	results := map[string]judge.Result{}
	for _, id := range fixes {
		results[id] = judge.Fail
	}
	var got []string
	for _, g := range cardOf(results).Gains() {
		got = append(got, cmp.Or(g.Missing, g.Rows[0].ID))
	}
	expect.Equal(t, got, append(fixes, "attest", "probe", "live", "active"))
}

func TestTheTrendIgnoresAChangeInCoverage(t *testing.T) {
	const rate, terms, bill, growth = "pricing.gpu-hour-rate", "pricing.term-choice", "pricing.clear-bill", "pricing.contract-growth"
	type results = map[string]judge.Result
	then := cardOf(results{rate: judge.Pass, terms: judge.Fail}).Record(time.Time{})
	for name, c := range map[string]struct {
		now  results
		want PastScore
	}{
		"more evidence": {results{rate: judge.Pass, terms: judge.Fail, bill: judge.Pass, growth: judge.Pass}, PastScore{Shared: 2, Comparable: true}},
		"less evidence": {results{terms: judge.Fail}, PastScore{Shared: 1, Comparable: true}},
		"a fix, and more evidence": {
			results{rate: judge.Pass, terms: judge.Pass, bill: judge.Pass},
			PastScore{Shared: 2, Fixed: []string{terms}, Change: 2, Comparable: true}, // a fifth of one category in ten
		},
		"a new failure":    {results{rate: judge.Fail, terms: judge.Fail}, PastScore{Shared: 2, NewlyFailing: []string{rate}, Change: -2, Comparable: true}},
		"little in common": {results{rate: judge.Pass, bill: judge.Pass, growth: judge.Pass}, PastScore{Shared: 1}},
		"no evidence":      {nil, PastScore{}},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.ScoreRecord = then
			expect.Equal(t, *cardOf(c.now).Compare(then), c.want)
		})
	}
}
