package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Unplanned reports whether a fault caused the outage: the node went down, or the scheduler, a health checker or gpuctl drained it.
func (o *Outage) Unplanned() bool {
	return !o.Planned && (o.Failure || o.Automatic || strings.HasPrefix(o.Reason, ReasonPrefix))
}

// Outages returns every known period that a node spent out of service, ordered by node and then by time. It joins the history store,
// the scheduler's records and the nodes' present states. A node's outages do not overlap. Power saving is not an outage.
func (s *Snapshot) Outages() []Outage {
	var all []Outage
	if s.Accounting != nil && s.Accounting.Outages != nil {
		for _, o := range s.Accounting.Outages.List {
			// It may have ended since accounting was read, at a time that is not known.
			if n := s.Node(o.Node); o.End.IsZero() && (n == nil || n.InService() || n.ReasonAt.Sub(o.Start) > time.Minute) {
				o.End = o.Start
			}
			if !o.Planned || o.Reason != "" {
				all = append(all, o)
			}
		}
	}
	stillOut := map[string]bool{}
	if s.Past != nil {
		recorded := map[string][]Outage{}
		for _, o := range all {
			recorded[o.Node] = append(recorded[o.Node], o)
		}
		for _, r := range s.Past.Outages {
			r.End = r.correctedEnd(recorded[r.Node])
			if n := s.Node(r.Node); n != nil && r.goesOn(n.NodeState, s.Time) {
				r.End, stillOut[r.Node] = time.Time{}, true
			}
			all = append(all, r.Outage)
		}
	}
	for _, n := range s.Nodes {
		if !n.InService() && !stillOut[n.Name] && (!n.Off || n.Drain || n.FailedByItself()) {
			all = append(all, Outage{
				Node: n.Name, Start: cmp.Or(n.ReasonAt, s.Time), Reason: n.Reason, By: n.ReasonBy,
				Planned: n.Reboot || n.Maintenance, Failure: n.FailedByItself() && !n.Drain, Automatic: n.FailedByItself(),
			})
		}
	}
	return joinOutages(all)
}

// correctedEnd returns the scheduler's time for the end of a stored outage, if it has one. gpuctl sees a node's return only at its next poll.
func (r *OutageRecord) correctedEnd(recorded []Outage) time.Time {
	end := time.Time{}
	for _, o := range recorded {
		if late := r.End.Sub(o.End); !r.Open && o.End.After(o.Start) && o.End.After(r.Start) && late >= 0 && late < ShortestGap && o.End.After(end) {
			end = o.End
		}
	}
	return cmp.Or(end, r.End)
}

// goesOn reports whether a node is still in a stored outage. A new reason may mean that it was back in service while nobody watched.
func (r *OutageRecord) goesOn(state NodeState, now time.Time) bool {
	switch unseen := now.Sub(r.End); {
	case !r.Open || state.InService():
		return false
	case state.ReasonAt.IsZero():
		return unseen <= ShortestGap || state.Reason == r.Reason && unseen < 24*time.Hour
	default:
		return state.ReasonAt.Sub(r.End) <= ShortestGap
	}
}

// ShortestGap is the shortest time without readings that counts as a gap in the history. A check that runs every five minutes leaves none.
const ShortestGap = 10 * time.Minute

// joinOutages joins the outages of a node that overlap or touch. The first gives the reason, unless only a later one was unplanned.
func joinOutages(all []Outage) (joined []Outage) {
	const slack = 2 * time.Second // schedulers give whole seconds
	slices.SortStableFunc(all, func(a, b Outage) int { return cmp.Or(strings.Compare(a.Node, b.Node), a.Start.Compare(b.Start)) })
	for _, o := range all {
		at := len(joined) - 1
		if at < 0 || joined[at].Node != o.Node || !joined[at].End.IsZero() && o.Start.Sub(joined[at].End) > slack {
			joined = append(joined, o)
			continue
		}
		last := &joined[at]
		if o.End.IsZero() || !last.End.IsZero() && o.End.After(last.End) {
			last.End = o.End
		}
		if o.Unplanned() && !last.Unplanned() && !last.Planned {
			last.Reason, last.By, last.Failure, last.Automatic = o.Reason, o.By, o.Failure, o.Automatic
		}
	}
	return joined
}
