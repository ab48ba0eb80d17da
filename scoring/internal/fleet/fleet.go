// Package fleet joins a snapshot's jobs, nodes and GPUs to each other. The
// other scoring packages read the result and fill in their own figures.
package fleet

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// A Fleet is a snapshot with its parts linked.
type Fleet struct {
	Snapshot *cluster.Snapshot
	Now      time.Time
	Nodes    []*Node // in the snapshot's order
	Jobs     []*Job  // in the snapshot's order

	Placed  []*Job  // the jobs that are not pending, or that have nodes
	Serving []*Node // the GPU nodes that accept jobs
	// ServingNames holds the names of Serving. Unlike the nodes, the names do not keep the snapshot in memory.
	ServingNames []string

	placedAt []int // the positions of Placed in Jobs
}

// Node returns the named node, or nil.
func (f *Fleet) Node(name string) *Node {
	if i, ok := f.Snapshot.NodeIndex(name); ok {
		return f.Nodes[i]
	}
	return nil
}

// Health is a verdict on a node or a part of one. A greater value is more severe.
type Health uint8

// These are the values of [Health].
const (
	Unknown Health = iota
	OK
	Watch
	Drain
)

func (h Health) String() string { return [...]string{"unknown", "ok", "watch", "drain"}[h] }

// A Node is a machine with its jobs and its health.
type Node struct {
	*cluster.Node
	Devices []*GPU
	Links   []*Port
	Jobs    []*Job

	Switch string // its leaf switch, if the scheduler knows the topology
	Domain string // the NVLink domain that it shares with other nodes

	Numbering Numbering // how the scheduler's GPU numbers were matched to its GPUs
	Outdated  bool      // the scheduler's data about it is stale
	now       time.Time
	Scheduled bool // a scheduler manages it, so its allocation is known

	Health      Health
	MFUPercent  Figure // the MFU of all its GPUs
	UtilPercent Figure // the mean of its GPUs
	PowerWatts  Figure // the sum of its GPUs; unknown unless every GPU reports it
	TempCelsius Figure // the highest of its GPUs
	Recent      Recent

	summary  *summary
	problems map[any]string // keyed by *GPU or *Port; a map saves memory, because few devices have a problem
}

func (n *Node) problem(device any) string {
	if n.problems == nil {
		return ""
	}
	return n.problems[device]
}

// CopyDeviceHealth gives n's GPUs and ports the health that they had in old, which is n's entry in [Unchanged].
// It does nothing, and returns false, if one of them had a problem.
func CopyDeviceHealth(n, old *Node) bool {
	if old.problems != nil {
		return false
	}
	for i, g := range old.Devices {
		n.Devices[i].Health = g.Health
	}
	for i, p := range old.Links {
		n.Links[i].Health, n.Links[i].ExpectedGbps = p.Health, p.ExpectedGbps
	}
	return true
}

func (n *Node) setProblem(device any, problem string) {
	if n.problems == nil {
		n.problems = map[any]string{}
	}
	n.problems[device] = problem
}

// GPUCount returns the number of the node's GPUs. It is the scheduler's count or, without a scheduler, the number of GPUs seen.
func (n *Node) GPUCount() int {
	if n.Scheduled {
		return n.GPUsTotal
	}
	return len(n.GPUs)
}

// MayHaveGPUs is false only where a scheduler says that the node has none.
func (n *Node) MayHaveGPUs() bool { return n.GPUsTotal > 0 || n.TotalUnknown || !n.Scheduled }

// HostFigure returns one of the readings of the node's host.
func (n *Node) HostFigure(m cluster.HostMetric) Figure { return FigureOf(n.System.Readings[m], n.now) }

// Attributed reports whether the scheduler's GPU numbers could be matched to the node's GPUs.
func (n *Node) Attributed() bool { return n.Numbering != Unmatched }

// Rails returns the ports that carry, or should carry, the traffic of jobs.
// These are the ports that are or were as fast as the node's fastest, and those that the rules expect to be as fast.
func (n *Node) Rails() (rails []*Port) {
	var fastest float64
	for _, p := range n.Links {
		fastest = max(fastest, p.BestRateGbps)
	}
	for _, p := range n.Links {
		if p.BestRateGbps > 0 && p.BestRateGbps == fastest || p.ExpectedGbps > 0 && p.ExpectedGbps >= fastest {
			rails = append(slices.Grow(rails, len(n.Links)-len(rails)), p)
		}
	}
	return rails
}

// MemoryHealthRead reports whether each of a node's GPUs has a reading that would show a memory failure.
func (n *Node) MemoryHealthRead() bool {
	return !slices.ContainsFunc(n.Devices, func(g *GPU) bool {
		r := &g.Readings
		return !r.Of(cluster.Lost).Set() && !r.Of(cluster.ECCUncorrected).Known() && !r.Of(cluster.RemapFailed).Known() && !r.Of(cluster.NeedsReset).Known()
	})
}
