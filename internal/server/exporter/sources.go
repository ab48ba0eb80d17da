package exporter

import (
	"time"

	"gpuctl/cluster"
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
		Help: "1 if the source's latest poll returned data, and 0 if it failed. A source that is loading, idle or absent has no series.",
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
		Name: "gpuctl_source_last_success_timestamp_seconds", Labels: bySource, Help: "When the source last returned data.",
		read: each(func(s *cluster.SourceStatus, emit emit) {
			if !s.LastOK.IsZero() {
				emit(float64(s.LastOK.Unix()), s.Name)
			}
		}),
	}, {
		Name: "gpuctl_source_poll_duration_seconds", Labels: bySource, Help: "How long the source's latest poll took.",
		read: each(func(s *cluster.SourceStatus, emit emit) {
			if s.Took > 0 && s.State != cluster.SourceIdle {
				emit(s.Took.Seconds(), s.Name)
			}
		}),
	}, {
		Name: "gpuctl_source_gpus_read", Help: "GPUs that have a current reading. gpuctl cannot find faults on the others.",
		read: func(a *scoring.Assessment, emit emit) { emit(float64(a.GPUs.Read)) },
	}, {
		Name: "gpuctl_source_gpus_in_service", Help: "GPUs on nodes that are in service and powered on. All of them should be read.",
		read: sumInService(func(n *scoring.Node, _ time.Time) int { return n.GPUCount() }),
	}, {
		Name: "gpuctl_source_gpus_unread", Help: "GPUs in service whose node has no current reading.",
		read: sumInService(func(n *scoring.Node, now time.Time) int {
			if status := n.BestRead(cluster.GPUSubsystem, now); status != nil && status.Origin.Fresh(now) && status.Count > 0 {
				// The two counts may differ, because a scheduler counts MIG slices. A missing GPU raises a finding instead.
				return 0
			}
			return n.GPUCount()
		}),
	}, {
		Name: "gpuctl_source_nodes_unknown", Help: "GPU nodes in service whose health is unknown, since they were not read or a read failed.",
		read: afterSchedulerAnswers(func(a *scoring.Assessment, emit emit) { emit(float64(len(a.UnknownNodes()))) }),
	}, {
		Name: "gpuctl_source_signal_unread_nodes", Labels: []string{"signal"},
		Help: "Nodes in service on which a source failed to read a signal: kernel-log, gpu-memory or port-state. Signals in check.ignore have no series.",
		read: afterSchedulerAnswers(func(a *scoring.Assessment, emit emit) {
			for _, s := range a.UnreadSignals() {
				if !s.Ignored && (s.Failed != nil || a.GPUs.Read > 0) {
					emit(float64(len(s.Failed)), s.Name)
				}
			}
		}),
	}}
}

// sumInService adds up a count over the nodes that should answer. It exports nothing unless the scheduler says which nodes those are.
func sumInService(count func(n *scoring.Node, now time.Time) int) func(*scoring.Assessment, emit) {
	return func(a *scoring.Assessment, emit emit) {
		if a.Snapshot.Site.Scheduler == "" || !fresh(a, a.Snapshot.Inventory) || a.GPUs.Unsized || a.GPUs.UseUnknown {
			return
		}
		sum, maintained := 0, a.Snapshot.Maintained()
		for _, n := range a.Nodes {
			if n.InService() && !n.Off && !n.PoweringUp && !maintained(n.Node) {
				sum += count(n, a.Snapshot.Time)
			}
		}
		emit(float64(sum))
	}
}
