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
	expect.Equal(t, present.ScoreBasis(&scoring.Scorecard{Excused: 3, MeasuredScore: 20}), "Without its 3 declared exemptions, the score is 20.")
}
