package present_test

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestTheAgeOfProbesCoversEveryNodeInService(t *testing.T) {
	now, drained := clustertest.Noon(), clustertest.Machine("n2")
	drained.Drain = true
	aged := func(d time.Duration) *cluster.Answers {
		return &cluster.Answers{Origin: clustertest.Origin("probes", now.Add(-d))}
	}
	s := new(cluster.Snapshot).Merge(cluster.Update{
		At: now, Inventory: &cluster.Inventory{Origin: clustertest.Origin("slurm", now), Machines: []cluster.Machine{clustertest.Machine("n1"), drained}},
		ProbeResults: &cluster.ProbeResults{
			Login: aged(5 * time.Second),
			Nodes: map[string]*cluster.Answers{"n1": aged(5 * time.Hour), "n2": aged(99 * time.Hour), "gone": aged(99 * time.Hour)},
		},
	})
	expect.Equal(t, present.ProbeStatus(s), "probed 5s to "+textfmt.Duration(5*time.Hour)+" ago")
}

func TestTheSummaryNamesFilesThatCouldNotBeUsed(t *testing.T) {
	settings := scoring.DefaultSettings()
	settings.Benchmarks = scoring.ReadBenchmarks([]cluster.ResultFile{{Name: "slurm-2.out"}})
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot), settings)
	expect.Equal(t, present.Summarise(a).EvidenceProblems, []string{"slurm-2.out: it is empty"})
}

func TestTheHeadlineCountsDeclaredExemptions(t *testing.T) {
	expect.Equal(t, present.ScoreBasis(&scoring.Scorecard{Excused: 3, MeasuredScore: 20}),
		"People's answers (attestations) give 3 exemptions. Without them, the score is 20.")
}

func TestTheHeadlineLeadsWithTheChecksThatWereMade(t *testing.T) {
	for want, card := range map[string]*scoring.Scorecard{
		"35 of 49 checks pass. 99 more need evidence.": {Pass: 35, Judged: 49, Total: 148},
		"0 of 1 check passes. 1 more needs evidence.":  {Judged: 1, Total: 2},
		"9 of 10 checks pass.":                         {Pass: 9, Judged: 10, Total: 10},
		"No check has evidence yet.":                   {Total: 148},
	} {
		expect.Equal(t, present.ScoreHeadline(card), want)
	}
}

func TestEveryRiskHasAText(t *testing.T) {
	for _, c := range scoring.Catalogue() {
		if present.RiskText(&scoring.Criterion{Criterion: &c}) == "" {
			t.Errorf("the risk %q has no text", c.Risk)
		}
	}
}

func TestTheTrendStartsAtTheOldestComparableDay(t *testing.T) {
	day := func(n int) cluster.ScoreRecord {
		return cluster.ScoreRecord{At: time.Date(2026, 12, n, 9, 0, 0, 0, time.UTC)}
	}
	past := []*scoring.PastScore{
		{ScoreRecord: day(9), Shared: 50, Comparable: true},
		{ScoreRecord: day(5), Shared: 48, Comparable: true, Change: -1, Fixed: []string{"a"}, NewlyFailing: []string{"b", "c"}},
		{ScoreRecord: day(1), Shared: 3, Change: 9},
	}
	expect.Contains(t, present.ScoreTrend(past), "down 1 point since 2026-12-05")
	expect.Contains(t, present.ScoreTrend(past[2:]), "No trend yet")
	expect.Equal(t, present.ScoreTrend(nil), "")
}
