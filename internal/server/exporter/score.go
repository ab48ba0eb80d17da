package exporter

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

func scoreMetrics() []Metric {
	overall := func(value func(*scoring.Scorecard) int) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			if scoreIsStable(a) && a.Scorecard.Judged > 0 {
				emit(float64(value(a.Scorecard)))
			}
		}
	}
	each := func(read func(*scoring.Category, emit)) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			for _, c := range a.Scorecard.Categories {
				if scoreIsStable(a) && c.Applies() {
					read(c, emit)
				}
			}
		}
	}
	return []Metric{{
		Name: "gpuctl_clustermax_score", Help: "The overall score, from 0 to 100. " + scoring.Disclaimer,
		read: overall(func(s *scoring.Scorecard) int { return s.Score }),
	}, {
		Name: "gpuctl_clustermax_ceiling", Help: "What the unofficial overall score would be if every unknown criterion passed.",
		read: overall(func(s *scoring.Scorecard) int { return s.Ceiling }),
	}, {
		Name: "gpuctl_clustermax_category_score", Labels: []string{"category"},
		Help: "The unofficial score of a category in which at least one criterion could be checked.",
		read: each(func(c *scoring.Category, emit emit) {
			if c.HasEvidence() {
				emit(float64(c.Score()), c.Name)
			}
		}),
	}, {
		Name: "gpuctl_clustermax_category_ceiling", Labels: []string{"category"},
		Help: "What a category's unofficial score would be if every unknown criterion passed.",
		read: each(func(c *scoring.Category, emit emit) { emit(float64(c.Ceiling()), c.Name) }),
	}, {
		Name: "gpuctl_clustermax_criteria", Labels: []string{"category", "result"}, Help: "A category's criteria by result: pass, fail or unknown.",
		read: each(func(c *scoring.Category, emit emit) {
			emit(float64(c.Pass), c.Name, "pass")
			emit(float64(c.Fail), c.Name, "fail")
			emit(float64(c.Unknown), c.Name, "unknown")
		}),
	}}
}

// scoreIsStable reports whether no source is loading or stale. Otherwise the score would drop although the cluster has not changed.
func scoreIsStable(a *scoring.Assessment) bool {
	return !slices.ContainsFunc(a.Snapshot.Sources, func(s cluster.SourceStatus) bool {
		return s.State == cluster.SourceLoading || s.State == cluster.SourceStale
	})
}
