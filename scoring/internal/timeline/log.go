package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
)

// A Log records when findings appear and end. It continues the findings that the history store has as open. It is immutable.
type Log struct {
	open  map[string]openFinding // by finding id
	ended []*cluster.FindingRecord
	past  *cluster.Past // the history whose open findings have been taken over
}

// An openFinding has not yet been seen to end.
type openFinding struct {
	*cluster.FindingRecord
	inherited bool // only an earlier run has seen it
	clearing  bool // the fault was absent when the finding was last shown
}

// Inputs are what a log needs to know of an assessment.
type Inputs struct {
	Fleet    *fleet.Fleet
	Findings []*findings.Finding
	Rules    findings.Settings
	Watched  time.Duration // how long this run has read GPUs
}

// With returns the log after an assessment, and gives each finding the date on which it was first seen.
// If a finding disappeared because its signals are no longer read, it does not end until they are read again.
func (l Log) With(in Inputs) Log {
	const most = 1000
	next := Log{open: make(map[string]openFinding, len(l.open)), ended: slices.Clip(l.ended), past: in.Fleet.Snapshot.Past}
	maps.Copy(next.open, l.open)
	shown := make(map[string]*findings.Finding, len(in.Findings))
	for _, f := range in.Findings {
		shown[f.ID] = f
	}
	if next.past != l.past && next.past != nil {
		next.inherit(in.Fleet, shown)
	}
	for _, f := range in.Findings {
		next.see(f, in.Fleet)
	}
	for _, id := range slices.Sorted(maps.Keys(next.open)) {
		if o := next.open[id]; shown[id] == nil && o.isOver(in) {
			next.end(o.FindingRecord, o.endTime(in.Fleet))
			delete(next.open, id)
		}
	}
	next.ended = next.ended[max(0, len(next.ended)-most):]
	return next
}

// inherit takes over the findings that are open in the history.
func (l *Log) inherit(f *fleet.Fleet, shown map[string]*findings.Finding) {
	maps.DeleteFunc(l.open, func(_ string, o openFinding) bool { return o.inherited }) // another run may have seen them end
	for _, stored := range l.past.Findings {
		if !stored.Open() || slices.ContainsFunc(l.ended, func(r *cluster.FindingRecord) bool { return r.ID == stored.ID && !r.End.Before(stored.LastSeen) }) {
			continue
		}
		switch own, seen := l.open[stored.ID]; {
		case !seen:
			l.open[stored.ID] = openFinding{FindingRecord: stored, inherited: true}
		case shown[stored.ID] == nil || shown[stored.ID].Continues(stored, own.DetectedAt):
			own.FindingRecord = stored.Joined(own.FindingRecord)
			l.open[stored.ID] = own
		default:
			l.end(stored, endAfterGap(stored, f, stored.LastSeen))
		}
	}
}

// see records that a finding is shown now.
func (l *Log) see(f *findings.Finding, current *fleet.Fleet) {
	now := current.Now
	o, known := l.open[f.ID]
	if known && o.inherited && !f.Continues(o.FindingRecord, now) {
		l.end(o.FindingRecord, endAfterGap(o.FindingRecord, current, o.LastSeen))
		known = false
	}
	var r *cluster.FindingRecord
	switch {
	case !known:
		r = f.Record(now)
	case f.AddsTo(o.FindingRecord):
		r = f.Record(now).Joined(o.FindingRecord)
	default:
		r = new(*o.FindingRecord)
	}
	if !f.Easing && !f.Stale {
		r.LastSeen = now
	}
	if f.Since.Before(r.Start) {
		r.Start = f.Since
	}
	f.Since = r.Start
	l.open[f.ID] = openFinding{FindingRecord: r, clearing: f.Easing}
}

func (l *Log) end(r *cluster.FindingRecord, at time.Time) {
	r = new(*r)
	r.End = at
	l.ended = append(l.ended, r)
}

// isOver reports whether a finding that is not shown would be shown if its fault were still there.
func (o openFinding) isOver(in Inputs) bool {
	if o.inherited {
		return findings.IsOver(o.FindingRecord, in.Fleet, in.Rules, in.Watched)
	}
	return findings.JobHasEnded(o.FindingRecord, in.Fleet) || findings.ReadAgain(o.Basis, in.Fleet)
}

func (o openFinding) endTime(f *fleet.Fleet) time.Time {
	if o.clearing {
		return o.LastSeen
	}
	return endAfterGap(o.FindingRecord, f, f.Now)
}

// endAfterGap returns when a fault ended that was not watched at the time: with its job, or with the reboot of its node.
// If neither is known, it returns otherwise.
func endAfterGap(r *cluster.FindingRecord, f *fleet.Fleet, otherwise time.Time) time.Time {
	if n := f.Node(r.Subject); n != nil && n.System.BootedAt.After(r.LastSeen) && n.System.BootedAt.Before(f.Now) {
		return n.System.BootedAt
	}
	if records := f.Snapshot.Accounting; records != nil && findings.JobHasEnded(r, f) && f.Now.Sub(r.LastSeen) > cluster.ShortestGap {
		for _, j := range records.Attempts {
			if j.ID == r.Jobs[0] && j.Start.Before(r.LastSeen) && j.End.After(r.LastSeen) && j.End.Before(f.Now) {
				return j.End
			}
		}
	}
	return otherwise
}

// Records returns every known occurrence of a finding, from the log and from the history, oldest first.
func (l Log) Records() (all []*cluster.FindingRecord) {
	positions := map[string][]int{} // by finding id
	add := func(r *cluster.FindingRecord) {
		for _, at := range slices.Backward(positions[r.ID]) {
			if all[at].Overlaps(r) {
				all[at] = all[at].Joined(r)
				return
			}
		}
		positions[r.ID], all = append(positions[r.ID], len(all)), append(all, r)
	}
	if l.past != nil {
		for _, r := range l.past.Findings {
			add(r)
		}
	}
	for _, r := range l.ended { // before the open ones, since each of those may follow one of these
		add(r)
	}
	for _, o := range l.open {
		add(o.FindingRecord)
	}
	slices.SortFunc(all, func(a, b *cluster.FindingRecord) int {
		return cmp.Or(a.Start.Compare(b.Start), strings.Compare(a.ID, b.ID), a.DetectedAt.Compare(b.DetectedAt))
	})
	return all
}
