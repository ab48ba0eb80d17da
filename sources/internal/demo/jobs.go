package demo

import (
	"slices"
	"strconv"
	"time"

	"gpuctl/cluster"
)

type job struct {
	cluster.Job
	reported *cluster.Job // the copy that the last poll returned

	tensor      float64
	parameters  float64 // in billions
	length      time.Duration
	finalState  cluster.JobState
	scripted    bool // it belongs to the scenario, so it goes first in the queue and has no random failures
	blocksQueue bool // while it is pending, no other job starts, not even on a partly used node
	allocations []allocation
	stuckAt     time.Time
	speed       float64   // 1, unless a fault slows it
	pastPhases  []phase   // the earlier phases of this attempt, oldest first
	starvedBy   *fault    // the fault that starves it of data, or nil
	divergedAt  time.Time // when its loss became NaN
	neverSaves  bool      // it writes no checkpoint, and needs more time than its limit

	hasReservation bool // it runs on the reserved nodes
	badAddress     bool // this attempt failed with an Xid that its own bug caused

	// A healthy job can look hung while it starts, while it saves, or while it waits for a person or a request.
	startupTime, saveTime time.Duration
	waitsForInput         bool
}

// An allocation is the part of one node that a job holds.
type allocation struct {
	node *node
	gpus []int
}

func (s *Sim) submit(w workload, gpus int) *job {
	s.lastID++
	id := strconv.Itoa(s.lastID)
	j := &job{tensor: w.tensor * (0.92 + 0.16*s.random.Float64()), speed: 1, finalState: cluster.Completed, Job: cluster.Job{
		ID: id, Name: s.jobName(w), User: w.user, Account: w.account, WorkDir: "/home/" + w.user + "/runs/" + id,
		Partition: "train", QOS: "normal", State: cluster.Pending, Tasks: 1, TimeLimit: 12 * time.Hour,
		GPUs: gpus, GPUType: "h100", CPUs: 24 * gpus, MemoryBytes: float64(gpus) * 240 * gibibyte,
	}}
	j.parameters = w.parameters
	if gpus < gpusPerNode {
		j.Partition = "dev"
	}
	traits := s.hash(s.lastID)
	j.startupTime = time.Duration(1+traits%7) * time.Minute
	j.saveTime = time.Duration(20+traits>>8%20*(traits>>8%20)) * time.Second
	if kind := traits >> 16 % 25; gpus > 1 && gpus <= gpusPerNode && w.minutes > 0 && kind < 2 {
		j.waitsForInput = true
		j.Interactive = kind == 0
		j.Name = []string{"debug", "vllm-serve"}[kind]
	}
	j.enqueue(s.now.Add(-time.Duration(s.random.IntN(5000))*time.Millisecond), 0)
	j.length = min(j.TimeLimit, time.Duration((0.3+0.7*s.random.ExpFloat64())*w.minutes*float64(time.Minute))+time.Minute)
	switch roll := s.random.Float64(); {
	case j.length == j.TimeLimit:
		j.finalState = cluster.Timeout
	case roll < 0.15:
		j.finalState = cluster.Failed
	case roll < 0.18:
		j.finalState = cluster.OutOfMemory
	case roll < 0.28:
		j.finalState = cluster.Cancelled
	}
	s.pending = append(s.pending, j)
	return j
}

func (j *job) enqueue(at time.Time, delay time.Duration) {
	j.Key = cluster.JobKey{Scheduler: "slurm", ID: j.ID, Submit: at.Unix()}
	j.State = cluster.Pending
	j.Submit, j.Eligible = at, at.Add(delay)
	j.Start, j.End, j.stuckAt = time.Time{}, time.Time{}, time.Time{}
	j.Nodes, j.Placed = nil, nil
	j.pastPhases = nil
}

// makeScripted makes j one of the scenario's own jobs, which runs until its time limit.
func (j *job) makeScripted(length time.Duration) {
	j.scripted = true
	j.QOS = "high"
	j.saveTime = 35 * time.Second
	j.length, j.TimeLimit = length, length
	j.finalState = cluster.Timeout
}

// submitRandomJobs submits jobs at a rate that falls as the queue grows.
// Above 512 nodes the jobs get larger, and their number stays the same.
func (s *Sim) submitRandomJobs(step time.Duration) {
	const perNodeHour = 0.30
	scale := max(1, len(s.nodes)/512)
	pendingGPUs := 0
	for _, j := range s.pending {
		pendingGPUs += j.GPUs
	}
	rateFactor := max(0.05, 1.6-6*float64(pendingGPUs)/float64(len(s.nodes)*gpusPerNode))
	for due := perNodeHour * rateFactor * float64(len(s.nodes)/scale) * step.Hours(); due > 0; due-- {
		if s.random.Float64() >= due {
			continue
		}
		w := workloads[s.random.IntN(len(workloads))]
		gpus := w.gpus[s.random.IntN(len(w.gpus))]
		if gpus >= gpusPerNode {
			gpus = min(gpus*scale, max(1, len(s.nodes)/6)*gpusPerNode)
		}
		s.submit(w, gpus)
	}
}

// schedule starts the jobs that fit. Once a job has waited long enough, the empty nodes are reserved for it.
func (s *Sim) schedule() {
	const reserveAfter = 20 * time.Minute
	slices.SortStableFunc(s.pending, func(a, b *job) int { return b.rank() - a.rank() })
	var empty, shared, reserved []*node
	for _, n := range s.nodes {
		switch {
		case n.used == gpusPerNode || !n.state.InService():
		case n.reserved:
			reserved = append(reserved, n)
		case n.used == 0:
			empty = append(empty, n)
		default:
			shared = append(shared, n)
		}
	}
	reason := "Resources"
	s.pending = slices.DeleteFunc(s.pending, func(j *job) bool {
		need := (j.GPUs + gpusPerNode - 1) / gpusPerNode
		fits := slices.IndexFunc(shared, func(n *node) bool { return n.used+j.GPUs <= gpusPerNode })
		switch {
		case j.Eligible.After(s.now):
			j.Reason = "BeginTime"
		case j.hasReservation && need <= len(reserved):
			s.launch(j, reserved)
			return true
		case j.hasReservation:
			j.Reason = "Reservation"
			return false
		case fits >= 0:
			s.launch(j, shared[fits:fits+1])
			return true
		case need <= len(empty):
			s.launch(j, empty[:need])
			if j.GPUs < gpusPerNode {
				shared = append(shared, empty[0])
			}
			empty = empty[need:]
			return true
		default:
			j.Reason = reason
			reason = "Priority" // only the first job that does not fit waits for resources
		}
		if j.scripted || s.now.Sub(j.Eligible) > reserveAfter {
			empty = nil
		}
		if j.blocksQueue {
			shared = nil
		}
		return false
	})
}

// rank orders the queue: a higher rank goes first.
func (j *job) rank() int {
	if j.scripted {
		return 1
	}
	return 0
}

// wholeNode lists every GPU of a node. It is shared, and never modified.
var wholeNode = []int{0, 1, 2, 3, 4, 5, 6, 7}

// freeGPUs returns the indices of up to limit GPUs that no job holds.
func (n *node) freeGPUs(limit int) (indices []int) {
	if n.used == 0 && limit >= gpusPerNode {
		return wholeNode
	}
	for i, j := range n.gpuJobs {
		if j == nil && len(indices) < limit {
			indices = append(indices, i)
		}
	}
	return indices
}

func (s *Sim) launch(j *job, nodes []*node) {
	j.State, j.Reason, j.Start = cluster.Running, "", s.now
	j.Placed = make(map[string][]int, len(nodes))
	j.allocations, j.Nodes = make([]allocation, 0, len(nodes)), make([]string, 0, len(nodes))
	for _, n := range nodes {
		gpus := n.freeGPUs(j.GPUs)
		for _, i := range gpus {
			n.gpuJobs[i] = j
		}
		n.used += len(gpus)
		j.allocations = append(j.allocations, allocation{n, gpus})
		j.Nodes = append(j.Nodes, n.name)
		j.Placed[n.name] = gpus
	}
	s.running = append(s.running, j)
}

// finishJobs ends the jobs that have run their full length.
// A stuck job hangs in its next collective until its watchdog times out, and is then requeued.
func (s *Sim) finishJobs() {
	const watchdog = 30 * time.Minute
	for _, j := range slices.Clone(s.running) {
		switch {
		case j.stuckAt.IsZero() && s.now.Sub(j.Start) >= j.length:
			s.end(j, j.finalState)
		case !j.stuckAt.IsZero() && s.now.Sub(j.stuckAt) >= watchdog:
			s.requeue(j, cluster.Requeued)
		}
	}
}

func (s *Sim) end(j *job, state cluster.JobState) {
	traits := s.hash(s.hashTime(j.Start), j.GPUs)
	j.badAddress = state == cluster.Failed && !j.scripted && traits%4 == 0
	if j.badAddress {
		a := j.allocations[0]
		s.logXids(a.node, a.gpus[traits>>8%uint64(len(a.gpus))], 0, xidLine{code: 31, text: "pid=4711, name=python, Ch 00000008, MMU Fault"}, xidLine{code: 43})
	}
	for _, a := range j.allocations {
		for _, i := range a.gpus {
			a.node.gpuJobs[i] = nil
		}
		a.node.used -= len(a.gpus)
		a.node.idleSince = s.now
	}
	j.State, j.End = state, s.now
	s.running = slices.DeleteFunc(s.running, func(other *job) bool { return other == j })
	j.Placed, j.allocations = nil, nil // accounting does not keep the placement
	j.reported = nil
	for len(s.ended) > 0 && s.now.Sub(s.ended[0].End) > warmUp {
		s.ended[0] = nil
		s.ended = s.ended[1:]
	}
	s.ended = append(s.ended, new(*j))
}

func (s *Sim) requeue(j *job, state cluster.JobState) {
	const delay = 2 * time.Minute
	s.countUnsavedWork(j)
	s.end(j, state)
	j.Restarts++
	j.enqueue(s.now, delay)
	s.pending = append(s.pending, j)
}
