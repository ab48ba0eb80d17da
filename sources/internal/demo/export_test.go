package demo

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// These methods let the benchmark of the autopilot play the hardware and the people. It calls them from one goroutine.

// SkipTo runs the simulation up to a time, in long steps for most of the way.
func (s *Sim) SkipTo(t time.Time) {
	s.coarseUntil = t.Add(-time.Minute)
	s.advance(t)
}

// Break gives a node a fault. If it is lasting, no reset or reboot ends it.
func (s *Sim) Break(name, kind string, lasting bool) {
	k, n := *faultKindNamed(kind), s.nodeNamed(name)
	if lasting {
		k.survivesReboot, k.clearedByReset = true, false
	}
	device := int(s.hash(n.index, s.hashTime(s.now)) % gpusPerNode)
	s.inject(&k, &fault{nodes: []*node{n}, gpu: device, port: device, severity: 0.9})
}

// TakeOut drains a node as a person would, and requeues its jobs.
func (s *Sim) TakeOut(name string) {
	n := s.nodeNamed(name)
	n.drain("under repair", "staff", s.now)
	for i := range n.gpuJobs {
		if j := n.gpuJobs[i]; j != nil {
			s.requeue(j, cluster.Requeued)
		}
	}
}

// Return fixes all the faults of a node, restarts it and returns it to service.
func (s *Sim) Return(name string) {
	s.TakeOut(name)
	n := s.nodeNamed(name)
	s.endTask(n.task, cluster.TaskInterrupted)
	n.faults, n.resumes = nil, true
	s.boot(n)
}

// StateOf returns a node's state, and whether it has a fault.
func (s *Sim) StateOf(name string) (state cluster.NodeState, faulty bool) {
	n := s.nodeNamed(name)
	return n.state, len(n.faults) > 0
}

// HasLastingFault reports whether a node has a fault that no reset or reboot ends.
func (s *Sim) HasLastingFault(name string) bool {
	return slices.ContainsFunc(s.nodeNamed(name).faults, func(f *fault) bool { return f.survivesReboot })
}

// ReadSome is like Telemetry, for some of the nodes and for those of every stuck job.
// It leaves out the harmless Xids of jobs, because a year of them slows scoring.
func (s *Sim) ReadSome(now time.Time, wanted func(name string) bool) cluster.Update {
	for _, n := range s.nodes {
		if len(n.faults) == 0 {
			n.xids = nil
		}
	}
	return s.readNodes(now, func(n *node) bool {
		return wanted(n.name) || n.gpuJobs[0] != nil && !n.gpuJobs[0].stuckAt.IsZero()
	})
}
