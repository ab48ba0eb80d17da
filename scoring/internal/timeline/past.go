package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// findingEvents returns when a finding began, came to call for a drain, and ended.
func findingEvents(r *cluster.FindingRecord) []Event {
	e := Event{At: r.Start, Kind: KindFinding, Gravity: fleet.Watch, Subject: r.Subject, Nodes: r.Nodes, Summary: r.Summary, Source: r.Source}
	if len(r.Jobs) > 0 {
		e.Job = r.Jobs[0]
	}
	var events []Event
	if r.DrainAt.After(r.DetectedAt) {
		events = append(events, e)
		e.At = r.DrainAt
	}
	if !r.DrainAt.IsZero() {
		e.Gravity = fleet.Drain
	}
	events = append(events, e)
	if !r.Open() {
		e.At, e.Kind, e.Gravity, e.Summary = r.End, KindCleared, fleet.OK, "ended: "+r.Summary
		if unseen := r.End.Sub(r.LastSeen); unseen > cluster.ShortestGap {
			e.Summary += " (it may have ended up to " + textfmt.Duration(unseen) + " earlier)"
		}
		events = append(events, e)
	}
	return events
}

// gaps returns an event at the end of each period in which gpuctl read no GPU. watchedFrom is when this run began to, or zero.
func gaps(s *cluster.Snapshot, watchedFrom time.Time) (events []Event) {
	if s.Past == nil {
		return nil
	}
	for i, span := range s.Past.Watched {
		next := watchedFrom
		if i+1 < len(s.Past.Watched) {
			next = s.Past.Watched[i+1].From
		}
		if length := next.Sub(span.To); length > cluster.ShortestGap {
			events = append(events, Event{
				At: next, Kind: KindGap, Subject: "cluster", Source: "history",
				Summary: "gpuctl was not watching for " + textfmt.Duration(length) + ", so faults from that time may be missing",
			})
		}
	}
	return events
}

// unwatchedDrops returns the drops of links that are known only from the counters before and after a gap.
func unwatchedDrops(f *fleet.Fleet) (events []Event) {
	if f.Snapshot.Past == nil {
		return nil
	}
	for _, n := range f.Nodes {
		for _, p := range n.Links {
			for _, rise := range p.Increases {
				if span := rise.To.Sub(rise.From); rise.Metric == uint8(cluster.LinkDowned) && span > cluster.ShortestGap && p.Resumed {
					events = append(events, Event{
						At: rise.To, Kind: KindLink, Gravity: fleet.Watch, Subject: n.Name, Nodes: []string{n.Name}, Source: "history",
						Summary: fmt.Sprintf("port %s went down %s in the previous %s", p.Name(), textfmt.Count(int(rise.By), "time"), textfmt.Duration(span)),
					})
				}
			}
		}
	}
	return events
}

// moves returns an event for each GPU that left a slot, and for each that then appeared in another.
func moves(past *cluster.Past) (events []Event) {
	if past == nil {
		return nil
	}
	cameFrom := map[string]string{}
	for _, g := range past.GPUs {
		e := Event{Kind: KindMoved, Subject: g.Node, Nodes: []string{g.Node}, Source: "history"}
		if from, moved := cameFrom[g.UUID]; moved {
			e.At, e.Summary = g.FirstSeen, g.Label()+" was moved here from "+from
			events = append(events, e)
		}
		if !g.GoneAt.IsZero() {
			e.At, e.Summary = g.GoneAt, g.Label()+" was removed from "+cmp.Or(g.BusID, "the node")
			events = append(events, e)
		}
		cameFrom[g.UUID] = g.Node
	}
	return events
}

// onlyStored returns the outages since from that have ended, and that only the history knows of.
func onlyStored(past *cluster.Past, known []cluster.Outage, from time.Time) (outages []cluster.Outage) {
	if past == nil {
		return nil
	}
	byNode := map[string][]cluster.Outage{}
	for _, o := range known {
		byNode[o.Node] = append(byNode[o.Node], o)
	}
	for _, r := range past.Outages {
		overlaps := func(o cluster.Outage) bool {
			return !o.Start.After(r.End) && (o.End.IsZero() || !o.End.Before(r.Start))
		}
		if r.End.After(from) && !slices.ContainsFunc(byNode[r.Node], overlaps) {
			if r.Open { // when the node returned is not known
				r.End = time.Time{}
			}
			outages = append(outages, r.Outage)
		}
	}
	return outages
}
