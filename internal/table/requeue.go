package table

import (
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// WorkAtRisk says what a requeue throws away. Unless the job's log has been read, it gives both bounds.
func WorkAtRisk(a *scoring.Assessment, j *cluster.Job) string {
	ran := max(0, a.Snapshot.Time.Sub(j.Start))
	cost := func(d time.Duration) string {
		return cluster.Brief(d) + ", " + Hours(d.Hours()*float64(j.GPUs)) + " GPU-hours"
	}
	if d := a.Dossier(j.ID, "", scoring.JobDescription{}); d != nil && len(d.Run) > 0 && d.Run[len(d.Run)-1].KeptUntil.After(j.Start) {
		return "all since the last checkpoint in its log: " + cost(max(0, a.Snapshot.Time.Sub(d.Run[len(d.Run)-1].KeptUntil)))
	}
	if interval := a.Settings.CheckpointInterval; interval < ran {
		return "all since its last checkpoint: up to " + cost(interval) + ", if it saves that often, and " + cost(ran) + ", if it never does"
	}
	return "all since its last checkpoint: up to " + cost(ran)
}

// RequeueWarning says why requeuing a job may be a mistake, or "".
func RequeueWarning(a *scoring.Assessment, j *cluster.Job) string {
	switch f := StalledBy(a, j); {
	case f == nil:
		return "nothing that gpuctl sees has stalled it"
	case f.Node != nil && !f.Handled():
		return f.Node.Name + " still takes jobs, so this one may land there again; drain it first"
	default:
		return ""
	}
}

// StalledBy returns the finding that a job is stuck on, or nil.
func StalledBy(a *scoring.Assessment, j *cluster.Job) *scoring.Finding {
	for _, f := range a.Findings {
		if f.Stalls() && slices.ContainsFunc(f.Jobs, func(other *scoring.Job) bool { return other.ID == j.ID }) {
			return f
		}
	}
	return nil
}
