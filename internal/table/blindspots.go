package table

import (
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// blindSpots are what may go unread on a node whose GPUs answer, and so hide a fault.
var blindSpots = []struct {
	what string
	on   func(n *scoring.Node, now time.Time) bool
}{
	{"Xids (the kernel log)", func(n *scoring.Node, now time.Time) bool {
		l := n.Listing(cluster.KernelSubsystem, now)
		return l == nil || !l.Origin.Fresh(now)
	}},
	{"GPU memory errors", func(n *scoring.Node, _ time.Time) bool { return !n.MemoryHealthRead() }},
	{"a port's state", func(n *scoring.Node, _ time.Time) bool {
		return slices.ContainsFunc(n.Links, func(p *scoring.Port) bool { return !p.Readings.Of(cluster.PortState).Known() })
	}},
}

// BlindSpots says what a lack of findings does not vouch for.
func BlindSpots(a *scoring.Assessment) (notes []string) {
	for _, spot := range blindSpots {
		nodes := 0
		for _, n := range a.Nodes {
			if len(n.GPUs) > 0 && spot.on(n, a.Snapshot.Time) {
				nodes++
			}
		}
		if nodes > 0 {
			notes = append(notes, spot.what+" not read on "+cluster.Count(nodes, "node"))
		}
	}
	return notes
}
