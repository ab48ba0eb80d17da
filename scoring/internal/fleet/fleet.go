// Package fleet joins a snapshot's jobs, nodes and GPUs to each other. The
// other scoring packages read the result and fill in their own figures.
package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/cluster"
)

// A Fleet is a snapshot with its parts linked.
type Fleet struct {
	Snapshot *cluster.Snapshot
	Now      time.Time
	Nodes    []*Node // in the snapshot's order
	Jobs     []*Job  // likewise

	Placed  []*Job  // those of Jobs that do more than wait
	Serving []*Node // the GPU nodes that take work
	// ServingNames are their names. Unlike the nodes, they can be kept without keeping the snapshot.
	ServingNames []string
}

// Node returns the named node, or nil.
func (f *Fleet) Node(name string) *Node {
	if i, ok := f.Snapshot.NodeIndex(name); ok {
		return f.Nodes[i]
	}
	return nil
}

// Health is a verdict on a node or a part of one. Graver ones are greater.
type Health uint8

// The verdicts.
const (
	Unknown Health = iota
	OK
	Watch
	Drain
)

func (h Health) String() string { return [...]string{"unknown", "ok", "watch", "drain"}[h] }

// A Node is a machine with what runs on it and how it is doing.
type Node struct {
	*cluster.Node
	Devices []*GPU
	Links   []*Port
	Jobs    []*Job

	Switch string // its leaf, where the scheduler knows the topology
	Domain string // the NVLink domain that it shares with other nodes

	Numbering Numbering // how the scheduler's GPU numbers were matched to its GPUs
	Outdated  bool      // what the scheduler says of it is stale
	now       time.Time
	Scheduled bool // a scheduler manages it, so its allocation is known

	Health      Health
	MFUPercent  Figure // of all its GPUs
	UtilPercent Figure // mean
	PowerWatts  Figure // sum
	TempCelsius Figure // highest

	problems map[any]string // by *GPU or *Port. Few have one, and there are many.
}

func (n *Node) setProblem(device any, problem string) {
	if n.problems == nil {
		n.problems = map[any]string{}
	}
	n.problems[device] = problem
}

// GPUCount is how many GPUs the node has: the scheduler's figure, or without one what is seen.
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

// Rails returns the ports that carry jobs' traffic, or should: those that are or were
// as fast as the node's fastest, and those that a finding says should be.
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

// Labels names some GPUs of one node.
func Labels(gpus []*GPU) string {
	switch {
	case len(gpus) == 1:
		return gpus[0].Label()
	case len(gpus) == len(gpus[0].Node.Devices):
		return fmt.Sprintf("all %d GPUs", len(gpus))
	}
	indices := make([]string, len(gpus))
	for i, g := range gpus {
		indices[i] = strings.TrimPrefix(g.Label(), "GPU ")
	}
	return "GPUs " + strings.Join(indices, ",")
}

// A GPU is a device with the jobs that hold it.
type GPU struct {
	*cluster.KnownGPU
	Node       *Node
	Jobs       []*Job
	Allocated  bool // by any job, even one that is hidden
	Health     Health
	MFUPercent Figure
	*Rating    // never nil
}

// Problem returns the gravest finding on the GPU, in a few words; "" if it has none.
func (g *GPU) Problem() string { return g.Node.problems[g] }

// SetProblem is for the rules that find it.
func (g *GPU) SetProblem(problem string) { g.Node.setProblem(g, problem) }

// A Rating is the most that a GPU can do. Those of one model share it.
type Rating struct {
	RatedMHz   float64 // the clock that MFUPercent is measured against
	PeakTFLOPS float64 // at that clock; 0 for a model that gpuctl does not know
}

// Current returns a reading unless it was taken before the GPU's job started,
// when it describes some other job.
func (g *GPU) Current(m cluster.GPUMetric) cluster.Reading {
	r := g.Readings.Of(m)
	for _, j := range g.Jobs {
		if r.Known() && r.Origin.At.Before(j.Start) {
			return cluster.Reading{}
		}
	}
	return r
}

// A Port is a fabric port with its node.
type Port struct {
	*cluster.KnownPort
	Node         *Node
	Health       Health
	ExpectedGbps float64 // by its own past and its peers
}

// Problem returns what is wrong with the port, in a few words; "" if nothing is.
func (p *Port) Problem() string { return p.Node.problems[p] }

// SetProblem is for the rules that find it.
func (p *Port) SetProblem(problem string) { p.Node.setProblem(p, problem) }

// A Job is a job with the hardware that it holds.
type Job struct {
	*cluster.Job
	*Holding // never nil
}

// NewJob returns a job that holds nothing.
func NewJob(j *cluster.Job) *Job { return &Job{j, new(Holding)} }

// Copy returns a job whose figures can be set without touching j's, which other jobs and other goroutines may share.
func (j *Job) Copy() *Job { return &Job{j.Job, new(*j.Holding)} }

// A Holding is a job's hardware, and how the job is doing on it. The jobs that wait share an empty one.
type Holding struct {
	On      []*Node
	Devices []*GPU // those that are known; may be fewer than GPUs

	Outdated bool // what the scheduler says of it is stale

	Health      Health // the gravest finding that touches it; Unknown if none
	MFUPercent  Figure
	MFUBasis    string // "log", "model" or "counters"; empty if it is not known
	MFUGPUs     int    // how many GPUs that figure covers
	CountersMFU Figure // whatever the basis
	UtilPercent Figure
	TempCelsius Figure // highest
}

// Unused counts the job's GPUs that hold next to nothing and do nothing, while another of them works.
func (j *Job) Unused() (n int) {
	const idlePercent, busyPercent, emptyShare = 5, 50, 0.05
	working := false
	for _, g := range j.Devices {
		util, memory := g.Current(cluster.UtilPercent), g.Current(cluster.MemoryUsedBytes)
		if working = working || util.Value >= busyPercent; util.Known() && util.Value < idlePercent && memory.Known() && memory.Value < emptyShare*g.Readings.Of(cluster.MemoryTotalBytes).Value {
			n++
		}
	}
	if !working {
		return 0
	}
	return n
}

// A Figure is a computed value. The zero Figure is unknown.
type Figure struct {
	Value float64
	Known bool
	Stale bool // it rests on readings that can no longer be trusted
}

// FigureOf returns a reading as a figure.
func FigureOf(r cluster.Reading, now time.Time) Figure {
	return Figure{Value: r.Value, Known: r.Known(), Stale: r.Known() && !r.Fresh(now)}
}

// A Mean is a weighted mean of the fresh figures added to it. Only if none is
// fresh does it fall back on the stale ones, and is then stale itself.
type Mean struct {
	fresh, stale struct {
		sum, weight float64
		n           int
	}
}

// Add includes f, if it is known.
func (m *Mean) Add(f Figure, weight float64) {
	into := &m.fresh
	if f.Stale {
		into = &m.stale
	}
	if f.Known {
		into.sum, into.weight, into.n = into.sum+f.Value*weight, into.weight+weight, into.n+1
	}
}

// Result returns the mean, and how many figures it rests on.
func (m *Mean) Result() (Figure, int) {
	switch {
	case m.fresh.n > 0:
		return Figure{Value: m.fresh.sum / m.fresh.weight, Known: true}, m.fresh.n
	case m.stale.n > 0:
		return Figure{Value: m.stale.sum / m.stale.weight, Known: true, Stale: true}, m.stale.n
	default:
		return Figure{}, 0
	}
}
