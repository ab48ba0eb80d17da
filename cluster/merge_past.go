package cluster

import (
	"slices"
	"time"
)

// restoreNodes gives the nodes their stored Xids and counter baselines. The history, the inventory and the readings may arrive in any
// order, so it is called after each. It looks only at the nodes that differ from those in before, and at all if before is nil.
func (s *Snapshot) restoreNodes(before []*Node) {
	cloned := false
	for i, n := range s.Nodes {
		if i < len(before) && before[i] == n {
			continue
		}
		restored := s.Past.restore(n)
		if restored == n {
			continue
		}
		if !cloned {
			s.Nodes, cloned = slices.Clone(s.Nodes), true
		}
		s.Nodes[i] = restored
	}
}

// restore returns n itself if the history adds nothing to it.
func (p *Past) restore(n *Node) *Node {
	xids := restoreXids(n.Xids, p.Xids[n.Name])
	due := slices.ContainsFunc(p.Baselines[n.Name], n.lacks)
	if len(xids) == len(n.Xids) && !due {
		return n
	}
	n = new(*n)
	n.Xids = xids
	if due {
		n.GPUs, n.Ports = slices.Clone(n.GPUs), slices.Clone(n.Ports)
		for _, b := range p.Baselines[n.Name] {
			if n.lacks(b) {
				n.resume(b)
			}
		}
	}
	return n
}

// lacks reports whether a node has counters that were first read after a baseline, and have not been joined to it.
// It waits for the boot time, since a reboot resets the counters.
func (n *Node) lacks(b *Baseline) bool {
	lacks := func(c *Counters) bool { return !c.Resumed && c.WatchedSince.After(b.At) }
	if n.System.BootedAt.IsZero() {
		return false
	}
	if b.Subsystem == GPUSubsystem {
		return slices.ContainsFunc(n.GPUs, func(g KnownGPU) bool { return lacks(g.Counters) && b.has(g.UUID) && !g.Missing() })
	}
	return slices.ContainsFunc(n.Ports, func(p KnownPort) bool { return lacks(p.Counters) && b.has(p.Name()) && !p.Missing() })
}

func (b *Baseline) has(device string) bool {
	_, ok := b.Devices[device]
	return ok
}

// restoreXids adds the stored Xids that a node does not have.
func restoreXids(own, stored []Xid) []Xid {
	xids := slices.Clip(own)
	for _, x := range stored {
		if !slices.ContainsFunc(own, x.SameAs) {
			x.Restored = true
			xids = append(xids, x)
		}
	}
	if len(xids) > len(own) {
		slices.SortStableFunc(xids, func(a, b Xid) int { return a.At.Compare(b.At) })
	}
	return xids
}

// SameAs reports whether two runs of gpuctl have read the same error. Each run works out a slightly different time for it.
func (x *Xid) SameAs(y Xid) bool {
	if !x.equalExceptTime(y) {
		return false
	}
	const gaugeLag = 2 * time.Minute
	if x.Uptime != 0 && y.Uptime != 0 {
		return x.Uptime == y.Uptime && x.At.Sub(y.At).Abs() < 24*time.Hour
	}
	return x.At.Sub(y.At).Abs() < gaugeLag || x.Undated && y.At.Before(x.At) || y.Undated && x.At.Before(y.At)
}
