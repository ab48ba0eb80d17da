package store

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestADayKeepsItsLatestScoreWithTheMostEvidence(t *testing.T) {
	s := newStore(t)
	save := func(after time.Duration, passed ...string) cluster.ScoreRecord {
		r := cluster.ScoreRecord{At: noon.Add(after), Total: 9, Passed: passed}
		expect.OK(t, s.Save(t.Context(), &Batch{At: noon, Score: &r}))
		return r
	}
	save(-91*24*time.Hour, "too old")
	yesterday := save(-24*time.Hour, "a")
	save(-4*time.Hour, "a", "b")
	best := save(-2*time.Hour, "a", "c")
	save(-3*time.Hour, "a", "d") // it arrives late
	save(-time.Hour, "a")
	expect.Equal(t, mustLoad(t, s).Scores, []cluster.ScoreRecord{yesterday, best})
}

func TestAScoreIsSavedOnlyAfterItsProbes(t *testing.T) {
	w := newWorld(t)
	w.report(0)
	w.probes = &cluster.ProbeResults{Asked: 1, Of: 5}
	w.report(time.Minute)
	expect.Equal(t, mustLoad(t, w.store).Scores, nil)

	w.probes = &cluster.ProbeResults{Asked: 5, Of: 5}
	card := w.report(2 * time.Minute).Scorecard
	expect.Equal(t, mustLoad(t, w.store).Scores, []cluster.ScoreRecord{card.Record(noon.Add(2 * time.Minute))})
}
