package exporter

import (
	"fmt"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

func findingMetrics() []Metric {
	ofFinding := []string{"id", "rule", "verdict", "subject"}
	countOpen := func(labelOf func(*scoring.Finding) string, values ...fmt.Stringer) func(*scoring.Assessment, emit) {
		return afterSchedulerAnswers(func(a *scoring.Assessment, emit emit) {
			for _, v := range values {
				open := table.Keep(a.Findings, func(f *scoring.Finding) bool { return f.Open() && labelOf(f) == v.String() })
				if len(open) > 0 || a.GPUs.Read > 0 {
					emit(float64(len(open)), v.String())
				}
			}
		})
	}
	return []Metric{{
		Name: "gpuctl_findings", Labels: []string{"rule", "verdict", "state"},
		Help: "Current findings. The state is open, snoozed or handled. Handled means that its nodes are out of service and no job is stalled. " +
			"A rule with no findings has no series.",
		read: afterSchedulerAnswers(func(a *scoring.Assessment, emit emit) {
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
		Help: "Findings that need attention, by verdict. It is 0 only if at least one GPU has a current reading.",
		read: countOpen(func(f *scoring.Finding) string { return f.Verdict.String() }, scoring.HealthDrain, scoring.HealthWatch),
	}, {
		Name: "gpuctl_findings_open_by_severity", Labels: []string{"severity"}, Help: "Findings that need attention, by severity.",
		read: countOpen(func(f *scoring.Finding) string { return f.Severity.String() }, scoring.SeverityCritical, scoring.SeverityWarning),
	}, {
		Name: "gpuctl_findings_gpus_at_stake", Labels: ofFinding,
		Help: "The GPUs that an open finding stalls, slows or puts at risk. The subject is a node, a job or something that nodes share.",
		read: eachOpen(func(f *scoring.Finding) float64 { return float64(f.GPUsAtStake) }),
	}, {
		Name: "gpuctl_findings_critical", Labels: ofFinding, Help: "1 if an open finding's severity is critical, and 0 if it is a warning.",
		read: eachOpen(func(f *scoring.Finding) float64 {
			if f.Severity == scoring.SeverityCritical {
				return 1
			}
			return 0
		}),
	}}
}

// eachOpen makes a series for each of the costliest open findings.
func eachOpen(value func(*scoring.Finding) float64) func(*scoring.Assessment, emit) {
	return afterSchedulerAnswers(func(a *scoring.Assessment, emit emit) {
		for _, severity := range []scoring.Severity{scoring.SeverityCritical, scoring.SeverityWarning} {
			open := present.Outstanding(a, severity)
			for _, f := range open[:min(len(open), maxLabelValues)] {
				emit(value(f), f.ID, f.Rule, f.Verdict.String(), f.Subject())
			}
		}
	})
}

// afterSchedulerAnswers exports nothing until the scheduler has answered once. Before that, a finding would look open
// even if its node is already drained, or if it is snoozed under the cluster's name.
func afterSchedulerAnswers(read func(*scoring.Assessment, emit)) func(*scoring.Assessment, emit) {
	return func(a *scoring.Assessment, emit emit) {
		if s := a.Snapshot.Source(cluster.SchedulerRole); s == nil || s.State != cluster.SourceFailed {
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
