package demo

import (
	"reflect"
	"slices"
	"time"

	"gpuctl/cluster"
)

const operator = "you"

func origin(source string, at time.Time, ttl time.Duration) *cluster.Origin {
	return &cluster.Origin{Source: source, Via: "simulation", At: at, TTL: ttl}
}

// Scheduler reports the nodes and the queue.
func (s *Sim) Scheduler(now time.Time) cluster.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(now)
	for _, j := range s.pending {
		j.Priority = s.priority(j).Total
	}
	o := origin("scheduler", now, time.Minute)
	return cluster.Update{
		Site:      &cluster.Site{Name: "demo", Scheduler: "slurm", Version: "simulated", User: operator, Operator: true},
		Inventory: &cluster.Inventory{Origin: o, Machines: s.machines()},
		Queue:     &cluster.Queue{Origin: o, Jobs: slices.Concat(reportJobs(s.running, s.pending), s.backlog)},
		Layout:    s.layout,
	}
}

func (s *Sim) newLayout() *cluster.Layout {
	names := make([]string, len(s.nodes))
	var switches []cluster.NodeGroup
	for i, n := range s.nodes {
		names[i] = n.name
		if i == 0 || s.nodes[i-1].leaf != n.leaf {
			switches = append(switches, cluster.NodeGroup{Name: n.leaf})
		}
		leaf := &switches[len(switches)-1]
		leaf.Nodes = append(leaf.Nodes, n.name)
	}
	maintenance := s.start.Truncate(24 * time.Hour).Add(5*24*time.Hour + 8*time.Hour)
	reservations := []cluster.Reservation{
		{Name: "firmware", Nodes: names[len(names)*3/4:], Start: maintenance, End: maintenance.Add(4 * time.Hour), Maintenance: true},
	}
	if count := len(s.reservedNodes()); count > 0 {
		reservations = append(reservations, cluster.Reservation{
			Name: "paper-deadline", Nodes: names[len(names)-count:], Start: s.start.Add(-warmUp), End: s.start.Add(3 * 24 * time.Hour),
		})
	}
	return &cluster.Layout{
		Partitions: []cluster.Partition{
			{Name: "train", State: "up", Default: true, Nodes: names, MaxTime: 14 * 24 * time.Hour},
			{Name: "dev", State: "up", Nodes: names, MaxTime: 12 * time.Hour},
		},
		Reservations: reservations,
		Switches:     switches,
	}
}

// reportJobs returns copies of the jobs that the simulation will not modify.
// A job that has not changed keeps the copy that it had, which lets scoring reuse its results.
func reportJobs(lists ...[]*job) []*cluster.Job {
	var jobs []*cluster.Job
	for _, j := range slices.Concat(lists...) {
		if j.reported == nil || j.End.IsZero() && !reflect.DeepEqual(j.reported, &j.Job) {
			j.reported = new(j.Job)
		}
		jobs = append(jobs, j.reported)
	}
	return jobs
}

// These are shared by all the machines.
var (
	partitions   = []string{"train", "dev"}
	nativeStates = map[string]string{"down": "DOWN", "idle": "IDLE", "mixed": "MIXED", "allocated": "ALLOCATED"}
)

func (s *Sim) machines() []cluster.Machine {
	machines := make([]cluster.Machine, len(s.nodes))

	for i, n := range s.nodes {
		m := cluster.Machine{
			Name: n.name, Partitions: partitions, Rack: n.rack, NodeState: n.state,
			GPUType: "h100", GPUsTotal: gpusPerNode, GPUsAllocated: n.used, IndicesInUse: n.gpusInUse(),
		}
		m.Busy = n.used > 0
		switch {
		case m.Down:
			m.State = "down"
		case n.used == 0:
			m.State, m.IdleSince = "idle", n.idleSince
		case n.used < gpusPerNode:
			m.State = "mixed"
		default:
			m.State = "allocated"
		}
		m.Native = nativeStates[m.State]
		if m.Drain {
			m.Native += "+DRAIN"
		}
		machines[i] = m
	}
	return machines
}

func (n *node) gpusInUse() (indices []int) {
	if n.used == gpusPerNode {
		return wholeNode
	}
	for i, j := range n.gpuJobs {
		if j != nil {
			indices = append(indices, i)
		}
	}
	return indices
}

// Accounting reports every attempt that has started, and the outages.
func (s *Sim) Accounting(now time.Time) cluster.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(now)
	from := now.Add(-warmUp)
	return cluster.Update{Accounting: &cluster.Accounting{
		Origin: origin("accounting", now, 2*time.Minute), From: from,
		Attempts: reportJobs(s.ended, s.running),
		Outages:  &cluster.Outages{From: from, List: slices.Clone(s.outages)},
	}}
}
