package store

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestAnUnknownResultHidesNoPassOrFailure(t *testing.T) {
	s := newStore(t)
	save := func(minute int, verdict cluster.TestVerdict) (latest []cluster.TestVerdict) {
		r := cluster.TestResult{Node: "n1", Test: cluster.DiagTest, At: noon.Add(time.Duration(minute) * time.Minute), Verdict: verdict}
		expect.OK(t, s.Save(t.Context(), &Batch{At: noon, Tests: []cluster.TestResult{r}}))
		for _, stored := range mustLoad(t, s).Tests["n1"] {
			latest = append(latest, stored.Verdict)
		}
		return latest
	}
	type verdicts = []cluster.TestVerdict
	expect.Equal(t, save(1, cluster.TestFail), verdicts{cluster.TestFail})
	expect.Equal(t, save(2, cluster.TestUnknown), verdicts{cluster.TestUnknown, cluster.TestFail})
	expect.Equal(t, save(3, cluster.TestUnknown), verdicts{cluster.TestUnknown, cluster.TestFail})
	expect.Equal(t, save(4, cluster.TestPass), verdicts{cluster.TestPass})
	expect.Equal(t, save(1, cluster.TestFail), verdicts{cluster.TestPass}) // it is sent again
	expect.Equal(t, save(0, cluster.TestFail), verdicts{cluster.TestPass}) // it arrives late
	expect.Equal(t, runSQL(t, s.path, "SELECT count(*) FROM tests"), "5")
}
