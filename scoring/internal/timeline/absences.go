package timeline

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// An Absence is a node that is out of service, or that a repair has returned to service.
type Absence struct {
	*fleet.Node
	Out          cluster.Span  // From is zero if it is not known; To is now, unless the node has returned
	Lasted       time.Duration // the length of Out; 0 if its start is not known
	LostGPUHours fleet.Figure
	Owner        *cluster.JournalRecord // the claim on the node or on one of its findings; nil if nobody is on it
	Repair       *cluster.RepairStatus  // nil unless a repair or a roll explains the node's state
}

// Absences returns the nodes that are out of service, ordered by lost GPU-hours, highest first.
// The loss is all of a node's GPU time since it went out, minus the time that jobs still used.
// repairs is the result of [cluster.Snapshot.Repairs].
func Absences(f *fleet.Fleet, repairs map[string]*cluster.RepairStatus) (all []*Absence) {
	for _, n := range f.Nodes {
		if !n.InService() {
			all = append(all, &Absence{Node: n, Out: cluster.Span{From: n.ReasonAt, To: f.Now}, Repair: repairs[n.Name]})
		}
	}
	backdateRepairs(f, all)
	countLosses(f, all)
	slices.SortStableFunc(all, func(a, b *Absence) int { return cmp.Compare(b.LostGPUHours.Value, a.LostGPUHours.Value) })
	return all
}

// Returns gives the nodes that a repair or a roll has returned to service since a time, latest first.
func Returns(f *fleet.Fleet, repairs map[string]*cluster.RepairStatus, since time.Time) (all []*Absence) {
	for _, n := range f.Nodes {
		if r := repairs[n.Name]; r != nil && n.InService() && r.Changed.After(since) {
			all = append(all, &Absence{Node: n, Out: cluster.Span{To: r.Changed}, Repair: r})
		}
	}
	backdateRepairs(f, all)
	countLosses(f, all)
	slices.SortStableFunc(all, func(a, b *Absence) int { return b.Out.To.Compare(a.Out.To) })
	return all
}

// backdateRepairs corrects the start of each absence that has a repair. A repair rewrites the node's reason, so the time of that
// reason is too late: the node has been out since the repair began, or since the start of the outage that it was in then.
func backdateRepairs(f *fleet.Fleet, all []*Absence) {
	repaired := map[string]*Absence{}
	for _, a := range all {
		if a.Repair != nil && !a.Repair.Began.IsZero() {
			repaired[a.Name] = a
			a.beginBy(a.Repair.Began)
			if drain := drainBefore(f.Snapshot, a.Repair); drain != nil {
				a.beginBy(drain.Time)
			}
		}
	}
	if len(repaired) == 0 {
		return
	}
	for _, o := range f.Snapshot.Outages() {
		if a := repaired[o.Node]; a != nil && !cmp.Or(o.End, f.Now).Before(a.Repair.Began) {
			a.beginBy(o.Start)
		}
	}
}

// drainBefore returns the journal's record of the drain that the node was in when a repair began, or nil.
// The scheduler has no record of a drain until the node is empty.
func drainBefore(s *cluster.Snapshot, repair *cluster.RepairStatus) *cluster.JournalRecord {
	if s.Journal == nil || len(repair.Steps) == 0 || repair.Steps[0].ReasonBefore == "" {
		return nil
	}
	for i := range slices.Backward(s.Journal.Records) {
		r := &s.Journal.Records[i]
		if r.Node != repair.Node || r.Cluster != s.Site.Name || r.Effect != cluster.Done || r.Action.JournalOnly() || r.Time.After(repair.Began) {
			continue
		}
		if r.Action == cluster.Drain && r.ReasonAfter == repair.Steps[0].ReasonBefore {
			return r
		}
		if r.Action == cluster.Undrain || r.Action == cluster.Undo {
			break
		}
	}
	return nil
}

func (a *Absence) beginBy(at time.Time) {
	if a.Out.From.IsZero() || at.Before(a.Out.From) {
		a.Out.From = at
	}
}

func countLosses(f *fleet.Fleet, all []*Absence) {
	dated := map[string]*Absence{}
	for _, a := range all {
		if !a.Out.From.IsZero() {
			dated[a.Name] = a
			a.Lasted = max(0, a.Out.To.Sub(a.Out.From))
			a.LostGPUHours = fleet.Figure{Value: float64(a.GPUsTotal) * a.Lasted.Hours(), Known: !a.TotalUnknown, Stale: a.Outdated}
		}
	}
	if len(dated) == 0 {
		return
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
				end := cmp.Or(j.End, f.Now)
				used := min(end.Sub(j.Start), end.Sub(a.Out.From), a.Out.To.Sub(j.Start), a.Lasted)
				a.LostGPUHours.Value = max(0, a.LostGPUHours.Value-max(0, used.Hours())*float64(j.GPUs)/float64(len(j.Nodes)))
			}
		}
		counted[j.Key] = true
	}
}
