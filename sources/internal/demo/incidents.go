package demo

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// injectScenarioFault injects a scenario's fault into the largest healthy job. It returns false if no job is healthy.
func (s *Sim) injectScenarioFault(c *scenario) bool {
	var j *job
	for _, other := range s.running {
		healthy := other.tensor > 0 && other.speed == 1 && other.stuckAt.IsZero() && !other.waitsForInput
		if healthy && (j == nil || other.GPUs+other.rank() > j.GPUs+j.rank()) {
			j = other
		}
	}
	if j == nil {
		return false
	}
	j.length = max(j.length, s.now.Sub(j.Start)+2*debriefHorizon) // the job must last until the learner can fix it
	j.TimeLimit = max(j.TimeLimit, (j.length + time.Hour - 1).Truncate(time.Hour))

	roll := s.hash(s.hashTime(s.now))
	a := j.allocations[roll%uint64(len(j.allocations))]
	f := &fault{severity: c.severity, nodes: []*node{a.node}, gpu: a.gpus[roll>>16%uint64(len(a.gpus))], port: int(roll >> 32 % gpusPerNode)}
	k := faultKindNamed(c.kind)
	switch k.scope {
	case wholeJob:
		f.job = j
	case wholeLeaf:
		f.nodes = slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.leaf != a.node.leaf })
	case wholeCluster:
		f.nodes = s.nodes
	}
	s.inject(k, f)
	s.startExercise(&exercise{scenario: c, fault: f, job: j, nodes: f.nodes})
	return true
}

func (s *Sim) setUpLostGPU(c *scenario) {
	victim := s.nodes[0]
	if all := s.mainJob.allocations; len(all) > 0 {
		victim = all[s.random.IntN(len(all))].node
	}
	f := &fault{nodes: []*node{victim}, gpu: s.random.IntN(gpusPerNode)}
	s.inject(faultKindNamed(c.kind), f)
	s.startExercise(&exercise{scenario: c, fault: f, job: s.mainJob, nodes: f.nodes})
}

// submitIdleJob submits a job that its owner has forgotten: a notebook on one node, or several nodes that were allocated to debug a job.
func (s *Sim) submitIdleJob(nodes int) *job {
	w := workload{user: "kai", account: "vision", name: "notebook"}
	if nodes > 1 {
		w.name = "fsdp-debug"
	}
	j := s.submit(w, max(1, nodes)*gpusPerNode)
	j.makeScripted(3 * 24 * time.Hour)
	return j
}

func (s *Sim) setUpIdleJob(c *scenario) {
	j := s.submitIdleJob(len(s.nodes) / 8)
	j.Interactive = true
	s.endJobsWithin(time.Hour)
	s.startExercise(&exercise{scenario: c, job: j})
}

// setUpQueueJam leaves a few nodes drained, and puts a job that needs them at the head of the queue.
// The scheduler then reserves every node that becomes free for that job.
func (s *Sim) setUpQueueJam(c *scenario) {
	others := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.state.Drain || n.gpuJobs[0] == s.mainJob })
	forgotten := others[:min(3, max(1, len(s.nodes)/8))]
	for _, n := range forgotten {
		n.drain("BIOS update, 20 min", "root", s.now)
		n.forgotten = true
	}
	j := s.submit(workload{user: "ines", account: "foundation", name: "scaling-test", parameters: 70, tensor: 0.45}, len(others)*gpusPerNode)
	j.makeScripted(2 * time.Minute)
	j.blocksQueue = true
	j.startupTime, j.TimeLimit = 30*time.Second, 10*time.Minute
	j.finalState = cluster.Completed
	s.endJobsWithin(c.leadTime - 30*time.Minute)
	s.startExercise(&exercise{scenario: c, job: j, nodes: forgotten})
}

// endJobsWithin makes the jobs that are not scripted end in time, so that the scenario works with every seed.
func (s *Sim) endJobsWithin(within time.Duration) {
	for _, j := range s.running {
		if longest := s.now.Sub(j.Start) + within; !j.scripted && j.length > longest {
			j.length, j.finalState = longest, cluster.Completed
		}
	}
}

// isolated reports whether the faulty node can no longer harm a job. A reboot does not count if the fault survives it.
func isolated(e *exercise) bool {
	n := e.nodes[0]
	returns := n.state.Reboot && n.resumes && e.fault.survivesReboot
	return repaired(e) || !n.state.InService() && n.used == 0 && !returns
}

func repaired(e *exercise) bool  { return !slices.Contains(e.nodes[0].faults, e.fault) }
func returned(e *exercise) bool  { return repaired(e) && e.nodes[0].state.InService() }
func restarted(e *exercise) bool { return !e.job.Start.Equal(e.attemptStart) }
func started(e *exercise) bool   { return e.job.State != cluster.Pending }
func released(e *exercise) bool  { return started(e) && e.job.State != cluster.Running }
