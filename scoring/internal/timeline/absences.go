package timeline

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// An Absence is a node that is out of service.
type Absence struct {
	*fleet.Node
	Lasted       time.Duration // the time since its reason was set
	LostGPUHours fleet.Figure
	Owner        *cluster.JournalRecord // the claim on the node or on one of its findings; nil if nobody is on it
}

// Absences returns the nodes that are out of service, ordered by lost GPU-hours, highest first.
// The loss is all of a node's GPU time since its reason was set, minus the time that jobs still used.
func Absences(f *fleet.Fleet) []*Absence {
	var all []*Absence
	dated := map[string]*Absence{}
	for _, n := range f.Nodes {
		if n.InService() {
			continue
		}
		a := &Absence{Node: n}
		all = append(all, a)
		if !n.ReasonAt.IsZero() {
			dated[n.Name] = a
			a.Lasted = max(0, f.Now.Sub(n.ReasonAt))
			a.LostGPUHours = fleet.Figure{Value: float64(n.GPUsTotal) * a.Lasted.Hours(), Known: !n.TotalUnknown, Stale: n.Outdated}
		}
	}
	var jobs []*cluster.Job
	if records := f.Snapshot.Accounting; records != nil {
		jobs = slices.Clip(records.Attempts)
	}
	for _, j := range f.Placed {
		jobs = append(jobs, j.Job)
	}
	counted := map[cluster.JobKey]bool{}
	for _, j := range jobs {
		for _, name := range j.Nodes {
			if a := dated[name]; a != nil && !j.Start.IsZero() && !counted[j.Key] {
				used := min(cmp.Or(j.End, f.Now).Sub(j.Start), cmp.Or(j.End, f.Now).Sub(a.ReasonAt))
				a.LostGPUHours.Value = max(0, a.LostGPUHours.Value-max(0, used.Hours())*float64(j.GPUs)/float64(len(j.Nodes)))
			}
		}
		counted[j.Key] = true
	}
	slices.SortStableFunc(all, func(a, b *Absence) int { return cmp.Compare(b.LostGPUHours.Value, a.LostGPUHours.Value) })
	return all
}
