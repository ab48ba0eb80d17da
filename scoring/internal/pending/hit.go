package pending

import (
	"slices"

	"gpuctl/cluster"
)

// A Hit compares a job's request with one limit.
type Hit struct {
	cluster.Limit
	Asks    cluster.Reading // in the limit's unit
	Reached bool            // these numbers are enough to stop the job
}

// hits returns the limits of this kind that the numbers show to be reached. If none is reached
// and there is only one limit of this kind, it returns that one. It does not guess between several.
func (k limitKind) hits(p *cluster.Policy) []Hit {
	var all, reached []Hit
	for i := range p.Limits {
		if l := &p.Limits[i]; k.covers(l) {
			h := Hit{Limit: *l, Asks: asked(p, l)}
			h.Reached = h.isReached()
			if h.Reached {
				reached = append(reached, h)
			}
			all = append(all, h)
		}
	}
	if reached == nil && len(all) == 1 {
		return all
	}
	return reached
}

func asked(p *cluster.Policy, l *cluster.Limit) cluster.Reading {
	amount, known := p.Request[l.Resource]
	if l.Measure != cluster.AtOnce {
		minutes, limited := p.Request[cluster.ResourceTime]
		amount, known = amount*minutes, known && limited
	}
	if l.Scope == cluster.PerNode {
		nodes := p.Request[cluster.ResourceNodes]
		amount, known = amount/max(1, nodes), known && nodes > 0
	}
	if !known {
		return cluster.Reading{}
	}
	return p.Origin.Read(amount)
}

func (h Hit) isReached() bool {
	switch {
	case h.Floor:
		return h.Asks.Known() && h.Asks.Value < h.Value
	case h.Used.Known() && h.Used.Value >= h.Value && !h.Asks.Known():
		return true
	default:
		return h.Used.Value+h.Promised+h.Asks.Value > h.Value
	}
}

// exceedsAlone reports whether the job would be stopped even if nothing else ran.
func (h Hit) exceedsAlone() bool {
	return h.Reached && h.Asks.Known() && (h.Floor || h.Asks.Value > h.Value)
}

// refine uses the numbers to decide an uncertain outlook. A limit in minutes stays
// uncertain, because a QOS may scale the minutes that a job is charged.
func (k limitKind) refine(w wording, hits []Hit) wording {
	if w.outlook != Uncertain || k.measure != cluster.AtOnce || len(hits) == 0 || !hits[0].Reached {
		return w
	}
	some := func(test func(Hit) bool) bool { return slices.ContainsFunc(hits, test) }
	ambiguous := k.level == cluster.OnQOS && some(func(h Hit) bool { return !h.exceedsAlone() && overlaps(h, hits) })
	switch {
	case some(Hit.exceedsAlone) && !ambiguous:
		w.outlook, w.until = Stuck, "Its request alone is outside the limit, so it cannot start even if other jobs end."
		w.advice = "Submit it again within the limit, or ask an administrator to change the limit."
	case !some(Hit.exceedsAlone) && !some(func(h Hit) bool { return !h.Asks.Known() }):
		w.outlook, w.until = Clears, "It can start once enough of the jobs that count against the limit have ended."
	}
	return w
}

// overlaps reports whether another holder limits the same resource. If both the job's QOS and
// its partition's QOS do, only one of them applies, and the policy does not say which.
func overlaps(h Hit, hits []Hit) bool {
	return slices.ContainsFunc(hits, func(other Hit) bool { return other.Holder != h.Holder && other.Resource == h.Resource })
}

// String gives the limit's name, its number, the use and the request.
func (h Hit) String() string {
	amount := func(v float64) string { return quantity(v, h.Resource, h.Measure) }
	bound := "at most "
	if h.Floor {
		bound = "at least "
	}
	s := h.Name + " of " + h.Holder + ": " + bound + amount(h.Value) + [...]string{
		cluster.Shared: "", cluster.PerUser: " for each user", cluster.PerAccount: " for each account",
		cluster.PerJob: " for each job", cluster.PerNode: " on each node",
	}[h.Scope]
	if h.Used.Known() {
		s += "; " + amount(h.Used.Value) + [...]string{cluster.AtOnce: " in use", cluster.MinutesBooked: " booked", cluster.MinutesSpent: " spent"}[h.Measure]
	}
	if h.Promised > 0 {
		s += ", and " + amount(h.Promised) + " promised to running jobs"
	}
	if h.Asks.Known() && (h.Resource != cluster.ResourceJobs || h.Measure != cluster.AtOnce) {
		s += "; this job asks for " + amount(h.Asks.Value)
	}
	if !h.Reached {
		s += ". These numbers alone do not stop it: the reason may be out of date, the job may be charged for whole nodes, or another limit may be hidden"
	}
	return s + "."
}
