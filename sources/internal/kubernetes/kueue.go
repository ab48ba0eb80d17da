package kubernetes

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// A workload is Kueue's record of a job.
type workload struct {
	header
	Spec struct {
		QueueName         string
		Priority          int64
		PriorityClassName string                // in v1beta1
		PriorityClassRef  struct{ Name string } // in v1beta2
		Active            *bool
		PodSets           []struct {
			Count    int
			Template struct{ Spec podSpec }
		}
	}
	Status struct {
		Conditions      conditions
		SchedulingStats struct{ Evictions []struct{ Count int } }
	}
}

func (w *workload) gpus() (gpus int) {
	for _, set := range w.Spec.PodSets {
		gpus += bounded(set.Count) * set.Template.Spec.gpusAskedFor()
	}
	return gpus
}

// queued returns when its latest wait began, as Kueue's own metrics count it.
func (w *workload) queued() time.Time {
	return cmp.Or(w.Status.Conditions.of("Requeued").LastTransitionTime, w.Metadata.CreationTimestamp)
}

// admitted returns when that wait ended; zero if it has not.
func (w *workload) admitted() time.Time { return w.Status.Conditions.of("Admitted").since() }

func (w *workload) finished() time.Time { return w.Status.Conditions.of("Finished").since() }

func (w *workload) outcome() cluster.JobState {
	switch w.Status.Conditions.of("Finished").Reason {
	case "Failed":
		return cluster.Failed
	case "OutOfSync", "OwnerNotFound": // Kueue has given it up
		return cluster.Cancelled
	default:
		return cluster.Completed
	}
}

func (w *workload) preempted() bool {
	return w.Status.Conditions.of("Evicted").Reason == "Preempted" || w.Status.Conditions.of("Requeued").Reason == "Preempted"
}

func (w *workload) evictions() (n int) {
	for _, e := range w.Status.SchedulingStats.Evictions {
		n += e.Count
	}
	return n
}

// outOfQueue are the reasons that no free quota would lift. Newer releases of Kueue split the first into the next two.
var outOfQueue = []string{"Inadmissible", "Misconfigured", "Suspended", "AdmissionGated", "OnHold", "NoMatchingFlavor", "ExceedsMaxQuota"}

// obstacle says why it is not admitted, and whether it is out of the queue meanwhile.
func (w *workload) obstacle() (reason string, blocked bool) {
	quota, requeued := w.Status.Conditions.of("QuotaReserved"), w.Status.Conditions.of("Requeued")
	switch {
	case w.Spec.Active != nil && !*w.Spec.Active:
		return "Deactivated", true
	case requeued.Status == "False":
		return because("RequeueBackoff", requeued.Message), true
	case quota.holds():
		return "AdmissionChecks", false
	case slices.Contains(outOfQueue, quota.Reason):
		return because(quota.Reason, quota.Message), true
	default:
		return because("WaitingForQuota", quota.Message), false
	}
}

func because(reason, message string) string {
	if message == "" {
		return reason
	}
	return reason + ": " + message
}
