package exporter

import (
	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

func findingMetrics() []Metric {
	verdicts := []scoring.Health{scoring.HealthDrain, scoring.HealthWatch}
	return []Metric{{
		Name: "gpuctl_findings", Labels: []string{"rule", "verdict", "state"},
		Help: "Findings that stand. The state is open, snoozed, or handled if the node is out of service and stalls no job. A rule that has none has no series.",
		read: onceTriaged(func(a *scoring.Assessment, emit emit) {
			counts := map[[3]string]int{}
			for _, f := range a.Findings {
				counts[[...]string{f.Rule, f.Verdict.String(), stateOf(f)}]++
			}
			for labels, n := range counts {
				emit(float64(n), labels[:]...)
			}
		}),
	}, {
		Name: "gpuctl_findings_open", Labels: []string{"verdict"},
		Help: "Findings that still need somebody, to drain or to watch. It is 0 only if some GPU has a current reading.",
		read: onceTriaged(func(a *scoring.Assessment, emit emit) {
			for _, verdict := range verdicts {
				if n := len(table.Outstanding(a, verdict)); n > 0 || a.GPUs.Read > 0 {
					emit(float64(n), verdict.String())
				}
			}
		}),
	}, {
		Name: "gpuctl_findings_gpus_at_stake", Labels: []string{"id", "rule", "verdict", "subject"},
		Help: "The GPUs that an open finding stalls, slows or endangers. The subject is a node, a job or something that nodes share.",
		read: onceTriaged(func(a *scoring.Assessment, emit emit) {
			for _, verdict := range verdicts {
				open := table.Outstanding(a, verdict)
				for _, f := range open[:min(len(open), mostNames)] {
					emit(float64(f.GPUsAtStake), f.ID, f.Rule, verdict.String(), f.Subject())
				}
			}
		}),
	}}
}

// onceTriaged holds findings back until the scheduler has answered once. Before that, the fault of
// a node that is already drained would pass for open, and so would one that is snoozed under the cluster's name.
func onceTriaged(read func(*scoring.Assessment, emit)) func(*scoring.Assessment, emit) {
	return func(a *scoring.Assessment, emit emit) {
		if s := a.Snapshot.Source(cluster.Scheduling); s == nil || s.State != cluster.SourceFailed {
			read(a, emit)
		}
	}
}

func stateOf(f *scoring.Finding) string {
	switch {
	case f.Open():
		return "open"
	case f.Snooze != nil:
		return "snoozed"
	default:
		return "handled"
	}
}
