package store

import (
	"maps"
	"slices"

	"gpuctl/cluster"
)

// newXids returns the Xids that have a time, and that neither this run has saved nor the history had.
func (t *Tracker) newXids(s *cluster.Snapshot) (added, next map[string][]cluster.Xid) {
	added, next = map[string][]cluster.Xid{}, map[string][]cluster.Xid{}
	for _, n := range s.Nodes {
		if len(n.Xids) == 0 {
			continue
		}
		next[n.Name] = n.Xids
		seen := t.saved.xids[n.Name]
		if len(seen) == len(n.Xids) && &seen[0] == &n.Xids[0] { // merging keeps the slice until an Xid is added
			continue
		}
		for _, x := range n.Xids {
			saved := func(other cluster.Xid) bool { return !other.Undated && x.SameAs(other) }
			if !x.Restored && !x.Undated && !slices.ContainsFunc(seen, saved) && !slices.ContainsFunc(s.Past.Xids[n.Name], saved) {
				added[n.Name] = append(added[n.Name], x)
			}
		}
	}
	return added, next
}

// baselines returns the counters of the nodes on which one has risen lately, or with all those of every node.
// A node without a boot time is left out, because its stored counters have not been joined to its readings.
func baselines(s *cluster.Snapshot, all bool) map[string][]*cluster.Baseline {
	rose := func(c *cluster.Counters) bool {
		return len(c.Increases) > 0 && s.Time.Sub(c.Increases[len(c.Increases)-1].To) < refreshEvery
	}
	byNode := map[string][]*cluster.Baseline{}
	for _, n := range s.Nodes {
		due := all || slices.ContainsFunc(n.GPUs, func(g cluster.KnownGPU) bool { return rose(g.Counters) }) ||
			slices.ContainsFunc(n.Ports, func(p cluster.KnownPort) bool { return rose(p.Counters) })
		if !due || n.System.BootedAt.IsZero() {
			continue
		}
		for _, sub := range []cluster.Subsystem{cluster.GPUSubsystem, cluster.FabricSubsystem} {
			if read := n.BestRead(sub, s.Time); read == nil || read.Partial || read.Origin.Monitored {
				continue
			}
			if b := n.Baseline(sub); b != nil {
				byNode[n.Name] = append(byNode[n.Name], b)
			}
		}
	}
	return byNode
}

// movedGPUs returns the GPUs that have a fresh reading in a slot where this run has not saved them.
// A UUID that two nodes report at once is left out, since a virtual machine's copy may have it too.
func (t *Tracker) movedGPUs(s *cluster.Snapshot) (moved []cluster.GPUPlacement, next map[string]slot) {
	reports := make(map[string]int, len(t.saved.gpus))
	for _, n := range s.Nodes {
		read := n.BestRead(cluster.GPUSubsystem, s.Time)
		if read == nil || !read.Origin.Fresh(s.Time) {
			continue
		}
		for i := range n.GPUs {
			g := &n.GPUs[i]
			if g.UUID == "" || g.Missing() {
				continue
			}
			reports[g.UUID]++
			if t.saved.gpus[g.UUID] != (slot{n.Name, g.BusID}) {
				moved = append(moved, cluster.GPUPlacement{
					Serial: g.Serial, UUID: g.UUID, Model: g.Model, Node: n.Name, BusID: g.BusID, FirstSeen: read.Origin.At,
				})
			}
		}
	}
	moved = slices.DeleteFunc(moved, func(g cluster.GPUPlacement) bool { return reports[g.UUID] > 1 })
	if len(moved) == 0 {
		return nil, t.saved.gpus
	}
	next = make(map[string]slot, len(reports))
	maps.Copy(next, t.saved.gpus)
	for _, g := range moved {
		next[g.UUID] = slot{g.Node, g.BusID}
	}
	return moved, next
}
