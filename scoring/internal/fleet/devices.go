package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
)

// NameGPUs returns a name for some GPUs of one node, such as "GPUs 1,3".
func NameGPUs(gpus []*GPU) string {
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
	Allocated  bool // some job holds it, even if that job is hidden from this user
	Health     Health
	MFUPercent Figure
	*Rating    // never nil
}

// Problem describes the GPU's most severe finding in a few words. It returns "" if there is none.
func (g *GPU) Problem() string { return g.Node.problem(g) }

// SetProblem sets what Problem returns. Only the rules call it.
func (g *GPU) SetProblem(problem string) { g.Node.setProblem(g, problem) }

// Processes returns the processes on the GPU. If a process's job is in the queue, its Job is the id that users know.
func (g *GPU) Processes() []cluster.Process {
	if g.Contents == nil {
		return nil
	}
	processes := slices.Clone(g.Contents.Processes)
	for i, p := range processes {
		if at := slices.IndexFunc(g.Node.Jobs, func(j *Job) bool { return j.OwnsCgroup(p.Job) }); at >= 0 {
			processes[i].Job = g.Node.Jobs[at].ID
		}
	}
	return processes
}

// A Rating is a GPU's peak performance. GPUs of the same model share one.
type Rating struct {
	RatedMHz   float64 // the clock that MFUPercent is measured against
	PeakTFLOPS float64 // the peak at that clock; 0 for a model that gpuctl does not know
}

// Current returns a reading, unless it was taken before the GPU's job started and so describes another job.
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
	ExpectedGbps float64 // the rate expected from the port's own history and from its peers
}

// Problem describes what is wrong with the port in a few words. It returns "" if nothing is.
func (p *Port) Problem() string { return p.Node.problem(p) }

// SetProblem sets what Problem returns. Only the rules call it.
func (p *Port) SetProblem(problem string) { p.Node.setProblem(p, problem) }

// ErrorsLastHour returns how much the port's error counters are known to have grown.
func (p *Port) ErrorsLastHour() (errors float64) {
	for m := cluster.LinkRecoveries; m < cluster.NumPortMetrics && len(p.Increases) > 0; m++ {
		grown, _ := p.Growth(m, time.Hour)
		errors += grown
	}
	return errors
}

// Figure returns one of the GPU's current readings.
func (g *GPU) Figure(m cluster.GPUMetric) Figure { return FigureOf(g.Current(m), g.Node.now) }
