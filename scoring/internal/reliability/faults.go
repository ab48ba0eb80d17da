package reliability

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A fault is one failure of one node. It has an outage, a finding that called for a drain, or both.
type fault struct {
	start   time.Time
	outage  *outage
	finding *cluster.FindingRecord // the first one, if the fault had several
	until   time.Time              // when its outage and its findings had all ended, or the present
}

// sameFault is how long after the end of a finding an outage may begin, and still be the same fault.
const sameFault = 10 * time.Minute

// A nodeHistory is the past of one node.
type nodeHistory struct {
	outages []outage // oldest first
	faults  []fault  // the node's own, oldest first
}

// histories returns the past of each GPU node that has had an outage, or a finding that called for a drain.
func histories(f *fleet.Fleet, records []*cluster.FindingRecord) map[string]*nodeHistory {
	byNode := map[string]*nodeHistory{}
	for rest := classifiedOutages(f); len(rest) > 0; {
		count := slices.IndexFunc(rest, func(o outage) bool { return o.Node != rest[0].Node })
		if count < 0 {
			count = len(rest)
		}
		h := &nodeHistory{outages: rest[:count]}
		byNode[rest[0].Node], rest = h, rest[count:]
		for i := range h.outages {
			if o := &h.outages[i]; o.cause == ownFault {
				h.faults = append(h.faults, fault{start: o.Start, outage: o, until: cmp.Or(o.End, f.Now)})
			}
		}
	}
	drains := slices.DeleteFunc(slices.Clone(records), func(r *cluster.FindingRecord) bool {
		return r.DrainAt.IsZero() || len(r.Nodes) != 1 || f.Node(r.Nodes[0]) == nil
	})
	slices.SortStableFunc(drains, func(a, b *cluster.FindingRecord) int { return a.Start.Compare(b.Start) })
	for _, r := range drains {
		name := r.Nodes[0]
		if byNode[name] == nil {
			byNode[name] = new(nodeHistory)
		}
		byNode[name].addFinding(r, f.Now)
	}
	for _, h := range byNode {
		slices.SortStableFunc(h.faults, func(a, b fault) int { return a.start.Compare(b.start) })
	}
	return byNode
}

// addFinding joins a finding to the first fault that it overlaps, or else adds it as a new fault.
// It is joined to one fault only, so a finding that stays open does not hide the node's later outages.
func (h *nodeHistory) addFinding(r *cluster.FindingRecord, now time.Time) {
	end := cmp.Or(r.End, r.LastSeen, now)
	overlaps := func(from, to time.Time) bool { return from.Sub(end) <= sameFault && !r.Start.After(to) }
	for i := range h.faults {
		if known := &h.faults[i]; overlaps(known.start, known.until) {
			known.start, known.until = earlier(known.start, r.Start), later(known.until, end)
			known.finding = cmp.Or(known.finding, r)
			return
		}
	}
	added := fault{start: r.Start, finding: r, until: end}
	for i := range h.outages {
		o := &h.outages[i]
		back := cmp.Or(o.End, now)
		switch {
		case !overlaps(o.Start, back):
		case o.Start.Before(r.Start) && end.Sub(back) <= sameFault: // a symptom of the work on the node, such as a driver that is being replaced
			return
		case added.outage == nil && o.cause == plannedWork && !o.Start.Before(r.Start) && end.Sub(back) <= sameFault: // the reboot that fixed it
			o.cause = ownFault
			added.outage, added.until = o, later(end, back)
		}
	}
	h.faults = append(h.faults, added)
}

// downtime returns how long the fault has kept its node out of service.
func (f *fault) downtime(now time.Time) time.Duration {
	if f.outage == nil {
		return 0
	}
	return max(0, cmp.Or(f.outage.End, now).Sub(f.outage.Start))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
