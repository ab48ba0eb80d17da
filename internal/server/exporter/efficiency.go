package exporter

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

func mfuMetrics() []Metric {
	return []Metric{{
		Name: "gpuctl_mfu_ratio", Help: "Model FLOPs utilisation of the GPUs in jobs, estimated from hardware counters.",
		read: func(a *scoring.Assessment, emit emit) {
			if mfu := a.MFU.Percent; mfu.Known && !mfu.Stale && placementKnown(a) {
				emit(mfu.Value / 100)
			}
		},
	}, {
		Name: "gpuctl_mfu_coverage_ratio", Help: "The share of the GPUs in jobs that gpuctl_mfu_ratio is based on.",
		read: func(a *scoring.Assessment, emit emit) {
			if a.MFU.Busy > 0 && a.GPUs.Read > 0 && !a.MFU.Percent.Stale && placementKnown(a) {
				emit(float64(a.MFU.Covered) / float64(a.MFU.Busy))
			}
		},
	}}
}

// placementKnown reports whether the scheduler has recently said which GPUs are in jobs. Without a scheduler, every GPU counts as being in one.
func placementKnown(a *scoring.Assessment) bool {
	scheduler := a.Snapshot.Source(cluster.SchedulerRole)
	return scheduler == nil || scheduler.State == cluster.SourceAbsent || fresh(a, a.Snapshot.Inventory)
}

func goodputMetrics() []Metric {
	scoped := []string{"scope", "name"}
	each := func(read func(*scoring.Tally, emit)) func(*scoring.Assessment, emit) {
		return func(a *scoring.Assessment, emit emit) {
			for _, t := range tallies(a) {
				read(t, func(value float64, labels ...string) { emit(value, append([]string{t.Scope, t.Name}, labels...)...) })
			}
		}
	}
	return []Metric{{
		Name: "gpuctl_goodput_runtime_ratio", Labels: scoped,
		Help: "The estimated share of allocated GPU time in the window that did useful work. The scope is cluster or account.",
		read: each(func(t *scoring.Tally, emit emit) { emit(t.RuntimePercent() / 100) }),
	}, {
		Name: "gpuctl_goodput_floor_ratio", Labels: scoped, Help: "The goodput if interrupted jobs had no checkpoints.",
		read: each(func(t *scoring.Tally, emit emit) { emit(t.FloorPercent() / 100) }),
	}, {
		Name: "gpuctl_goodput_gpu_seconds", Labels: []string{"scope", "name", "class"},
		Help: "Allocated GPU time in the window, by class: productive, start-up, saving, lost, idle or stalled.",
		read: each(func(t *scoring.Tally, emit emit) {
			for class, hours := range t.Hours {
				emit(hours*time.Hour.Seconds(), scoring.Class(class).String())
			}
		}),
	}, {
		Name: "gpuctl_goodput_interruptions", Labels: scoped, Help: "Job attempts that were interrupted in the window.",
		read: each(func(t *scoring.Tally, emit emit) { emit(float64(t.Interruptions)) }),
	}, {
		Name: "gpuctl_goodput_window_seconds", Help: "The length of the window that goodput and queue wait cover.",
		read: func(a *scoring.Assessment, emit emit) { emit(a.Settings.Window.Seconds()) },
	}}
}

// tallies returns the goodput of the cluster and of the accounts that waste the most.
func tallies(a *scoring.Assessment) (kept []*scoring.Tally) {
	if present.WhyNoGoodput(a) != "" || !accountingComplete(a) {
		return nil
	}
	for _, t := range a.Goodput.Tallies {
		if t.Scope == "cluster" || t.Scope == "account" && len(kept) <= maxLabelValues {
			kept = append(kept, t)
		}
	}
	return kept
}

// accountingComplete reports whether fresh accounting covers every user's jobs. Figures from one user's jobs would be mistaken for the cluster's.
func accountingComplete(a *scoring.Assessment) bool {
	s := a.Snapshot
	return s.Accounting != nil && fresh(a, s.Accounting.Origin) && !s.Site.OwnJobsOnly
}
