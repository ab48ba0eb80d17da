package exporter

import (
	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

func sourceMetrics() []Metric {
	bySource := []string{"source"}
	each := func(read func(*cluster.SourceStatus, emit)) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			for i := range a.Snapshot.Sources {
				read(&a.Snapshot.Sources[i], emit)
			}
		}
	}
	return []Metric{{
		Name: "gpuctl_source_up", Labels: bySource,
		Help: "1 if the source's latest poll brought data, and 0 if it failed. One that is loading, idle or absent has no series.",
		read: each(func(s *cluster.SourceStatus, emit emit) {
			if s.Working() {
				emit(1, s.Name)
			} else if s.State == cluster.SourceStale || s.State == cluster.SourceFailed {
				emit(0, s.Name)
			}
		}),
	}, {
		Name: "gpuctl_source_state", Labels: []string{"source", "state"},
		Help: "Always 1, with the source's state: loading, ok, partial, stale, failed, idle or absent.",
		read: each(func(s *cluster.SourceStatus, emit emit) { emit(1, s.Name, string(s.State)) }),
	}, {
		Name: "gpuctl_source_last_success_timestamp_seconds", Labels: bySource, Help: "When the source last brought data.",
		read: each(func(s *cluster.SourceStatus, emit emit) {
			if !s.LastOK.IsZero() {
				emit(float64(s.LastOK.Unix()), s.Name)
			}
		}),
	}, {
		Name: "gpuctl_source_poll_duration_seconds", Labels: bySource, Help: "How long its latest poll took.",
		read: each(func(s *cluster.SourceStatus, emit emit) {
			if s.Took > 0 {
				emit(s.Took.Seconds(), s.Name)
			}
		}),
	}, {
		Name: "gpuctl_source_gpus_read", Help: "GPUs that have a current reading. A fault of any other raises no finding.",
		read: func(a *scoring.Assessment, emit emit) { emit(float64(a.GPUs.Read)) },
	}, {
		Name: "gpuctl_source_gpus_in_service", Help: "GPUs that the scheduler has in jobs or free, and that should therefore be read.",
		read: func(a *scoring.Assessment, emit emit) {
			if c := a.GPUs; a.Snapshot.Site.Scheduler != "" && fresh(a, a.Snapshot.Inventory) && !c.Unsized && !c.UseUnknown {
				emit(float64(c.Allocated + c.Free))
			}
		},
	}}
}
