package exporter

import "gpuctl/scoring"

func queueMetrics() []Metric {
	scoped, byPercentile := []string{"scope", "name"}, []string{"scope", "name", "percentile"}
	each := func(value func(*scoring.Queue) (float64, bool)) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			for _, q := range queues(a) {
				if v, known := value(q); known {
					emit(v, q.Scope, q.Name)
				}
			}
		}
	}
	percentiles := func(above bool) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			for _, q := range queues(a) {
				for percentile, p := range map[string]scoring.Quantile{"50": q.P50, "90": q.P90} {
					if p.Known && p.Above == above && accountingComplete(a) {
						emit(p.Wait.Seconds(), q.Scope, q.Name, percentile)
					}
				}
			}
		}
	}
	return []Metric{{
		Name: "gpuctl_queue_wait_seconds", Labels: byPercentile, read: percentiles(false),
		Help: "The 50th or 90th percentile of the time from eligible to started, in the window. The scope is cluster, partition, qos or size.",
	}, {
		Name: "gpuctl_queue_wait_above_seconds", Labels: byPercentile, read: percentiles(true),
		Help: "A lower bound for a percentile that cannot be computed yet, because too many jobs are still waiting.",
	}, {
		Name: "gpuctl_queue_wait_oldest_seconds", Labels: scoped, Help: "How long the oldest eligible job has been waiting.",
		read: each(func(q *scoring.Queue) (float64, bool) { return q.Oldest.Seconds(), q.Pending > q.Blocked }),
	}, {
		Name: "gpuctl_queue_wait_pending_jobs", Labels: scoped, Help: "Pending jobs, including held jobs. Each task of an array counts as one.",
		read: each(func(q *scoring.Queue) (float64, bool) { return float64(q.Pending), true }),
	}, {
		Name: "gpuctl_queue_wait_pending_gpus", Labels: scoped, Help: "The GPUs that pending jobs ask for.",
		read: each(func(q *scoring.Queue) (float64, bool) { return float64(q.PendingGPUs), true }),
	}, {
		Name: "gpuctl_queue_wait_target_met_ratio", Labels: scoped, Help: "The share of jobs that started within queue.target, if that is set.",
		read: func(a *scoring.Assessment, emit emit) {
			for _, q := range queues(a) {
				if percent, known := q.Attainment.MetPercent(); known && accountingComplete(a) {
					emit(percent/100, q.Scope, q.Name)
				}
			}
		},
	}}
}

// queues returns the queues to export, at most maxLabelValues for each scope.
func queues(a *scoring.Assessment) (kept []*scoring.Queue) {
	if a.Wait == nil || !fresh(a, a.Snapshot.Queue.Origin) || a.Snapshot.Site.OwnJobsOnly {
		return nil
	}
	inScope := map[string]int{}
	for _, q := range a.Wait.Groups {
		inScope[q.Scope]++
		if inScope[q.Scope] <= maxLabelValues {
			kept = append(kept, q)
		}
	}
	return kept
}
