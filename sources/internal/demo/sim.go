// Package demo simulates a GPU cluster: a scheduler with a workload, and hardware that responds to it.
// It reports the raw values that real sources would. Scoring computes every figure and verdict from those.
package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
)

const (
	gpusPerNode = 8

	minNodes, maxNodes = 4, 20_000

	// The simulation starts this long before the scenario, so that the queue is in a steady state
	// at the start of the 24 hours that the demo shows.
	warmUp = 30 * time.Hour
)

// A Sim is a simulated cluster. Its time only moves forward, in fixed steps, so a run does not depend on when it is polled.
// It is safe for concurrent use.
type Sim struct {
	scenario *scenario
	seed     uint64
	start    time.Time
	mailbox  mailbox
	backlog  []*cluster.Job
	layout   *cluster.Layout // never changes
	polls    atomic.Int64    // how many times Monitor has read a batch

	// Clock gives the time of the calls that do not come with one, such as the executor's. Without it they see the time of the last poll.
	// It must be set before the first call.
	Clock func() time.Time

	mu          sync.Mutex
	random      *rand.Rand
	now         time.Time
	coarseUntil time.Time // before this time, the steps are longer
	nodes       []*node
	booting     []*node // those that may be waiting for a reboot or a repair
	pending     []*job  // in order of priority
	running     []*job
	ended       []*job // a copy of each attempt, in order of end time; never modified
	outages     []cluster.Outage
	events      []event // in order of time
	tasks       map[taskKey]*task
	lastID      int
	faulty      bool         // a fault has been injected, now or earlier
	logWriters  []*logWriter // of the jobs that were opened last
	faultyLogs  []*job       // the jobs whose fault shows only in their log

	mainJob    *job
	exercise   *exercise
	actions    []userAction
	waste      waste
	forDebrief bool // this run only computes another run's debrief, so it has no debrief itself
}

// An event is something that the scenario does at a set time.
type event struct {
	at time.Time
	do func()
}

type node struct {
	used      int // GPUs that a job holds
	state     cluster.NodeState
	gpuJobs   [gpusPerNode]*job // the job on each GPU, or nil
	index     int
	name      string
	rack      string
	leaf      string // its switch
	faults    []*fault
	xids      []cluster.Xid
	task      *task // the one that is running, or nil
	bootedAt  time.Time
	reserved  bool // only a job with a reservation may use it
	forgotten bool // it is still drained for maintenance that ended long ago
	fixed     bool // a reset or a reboot has ended a fault since it was last returned to service
	resumes   bool // it returns to service after its next boot
	idleSince time.Time
	repairAt  time.Time
	sentBytes float64 // the same for each of its ports
}

// New returns a cluster whose scenario begins at start.
func New(name string, nodes int, seed uint64, start time.Time) (*Sim, error) {
	chosen := scenarioNamed(name)
	if chosen == nil {
		return nil, fmt.Errorf("there is no scenario %q; choose from %s", name, strings.Join(Scenarios(), ", "))
	}
	if nodes < minNodes || nodes > maxNodes {
		return nil, fmt.Errorf("the demo takes from %d to %d nodes, not %d", minNodes, maxNodes, nodes)
	}
	return build(chosen, nodes, seed, start), nil
}

func build(chosen *scenario, nodes int, seed uint64, start time.Time) *Sim {
	s := &Sim{
		scenario: chosen, seed: seed, start: start,
		random: rand.New(rand.NewPCG(seed, 0)), now: start.Add(-warmUp), coarseUntil: start,
		lastID: 87_000, tasks: map[taskKey]*task{},
	}
	const nodesPerRack = 4
	nodesPerLeaf := min(16, max(4, nodes/4))
	for i := range nodes {
		s.nodes = append(s.nodes, &node{
			index: i, name: fmt.Sprintf("gpu%04d", i+1), rack: fmt.Sprint("rack", i/nodesPerRack+1), leaf: fmt.Sprintf("leaf%02d", i/nodesPerLeaf+1),
			idleSince: s.now, bootedAt: s.now.Add(-time.Duration(100+s.hash(i)%900) * time.Hour),
		})
	}
	for _, n := range s.reservedNodes() {
		n.reserved = true
	}
	s.layout = s.newLayout()
	s.scheduleScenario()
	return s
}

// advance runs the simulation up to t.
func (s *Sim) advance(t time.Time) {
	for {
		step := 5 * time.Second
		if s.now.Before(s.coarseUntil) {
			step = time.Minute
		}
		if s.now.Add(step).After(t) {
			s.handleRequests()
			return
		}
		s.now = s.now.Add(step)
		for len(s.events) > 0 && !s.events[0].at.After(s.now) {
			next := s.events[0]
			s.events = s.events[1:]
			next.do()
		}
		s.countTraffic(step)
		s.rebootNodes()
		s.failRandomNode(step)
		s.applyFaultsToJobs()
		s.finishJobs()
		s.submitRandomJobs(step)
		s.schedule()
		s.countWaste(step)
		s.checkExercise()
	}
}

// catchUp runs the simulation up to the time on its clock.
func (s *Sim) catchUp() {
	if s.Clock != nil {
		s.advance(s.Clock())
	}
}

func (s *Sim) countTraffic(step time.Duration) {
	for _, j := range s.running {
		if sent := s.traffic(j) * step.Seconds(); sent > 0 {
			for _, a := range j.allocations {
				a.node.sentBytes += sent
			}
		}
	}
}

// rebootNodes starts each requested reboot once its node is empty, and boots the nodes whose reboot or repair is over.
func (s *Sim) rebootNodes() {
	const rebootTime = 4 * time.Minute
	for _, n := range s.booting {
		switch {
		case !n.repairAt.IsZero() && !s.now.Before(n.repairAt):
			s.boot(n)
		case n.state.Reboot && n.used == 0 && n.repairAt.IsZero():
			s.endTask(n.task, cluster.TaskInterrupted)
			n.state.Down = true
			n.repairAt = s.now.Add(rebootTime)
		}
	}
	s.booting = slices.DeleteFunc(s.booting, func(n *node) bool { return !n.state.Reboot && n.repairAt.IsZero() })
}

// failRandomNode sometimes fails a node, until six hours before the scenario.
// Nodes fail far more often than real ones do, so that goodput has something to show.
func (s *Sim) failRandomNode(step time.Duration) {
	const failuresPerNodeDay = 0.04
	chance := failuresPerNodeDay * float64(min(len(s.nodes), 512)) * step.Hours() / 24
	if s.start.Sub(s.now) > 6*time.Hour && s.random.Float64() < chance {
		if n := s.nodes[s.random.IntN(len(s.nodes))]; n.state.InService() && (n.gpuJobs[0] == nil || !n.gpuJobs[0].scripted) {
			s.failNode(n)
		}
	}
}

// boot restarts a node, which clears the faults that do not survive a reboot.
func (s *Sim) boot(n *node) {
	n.clearFaults(func(f *fault) bool { return !f.survivesReboot })
	n.bootedAt, n.idleSince = s.now, s.now
	n.repairAt = time.Time{}
	n.state.Reboot = false
	if n.resumes {
		n.state, n.fixed = cluster.NodeState{}, false
	}
}

func (n *node) clearFaults(cleared func(*fault) bool) {
	n.fixed = n.fixed || slices.ContainsFunc(n.faults, cleared)
	n.faults = slices.DeleteFunc(n.faults, cleared)
}

func (s *Sim) failNode(n *node) {
	n.resumes = true
	const reason = "Not responding"
	n.state = cluster.NodeState{Down: true, NotResponding: true, Reason: reason, ReasonBy: "slurm", ReasonAt: s.now}
	n.repairAt = s.now.Add(time.Duration(15+s.random.IntN(35)) * time.Minute)
	s.booting = append(s.booting, n)
	s.outages = append(s.outages, cluster.Outage{Node: n.name, Start: s.now, End: n.repairAt, Reason: reason, By: "slurm", Failure: true, Automatic: true})
	for i := range n.gpuJobs {
		if j := n.gpuJobs[i]; j != nil {
			s.requeue(j, cluster.NodeFail)
		}
	}
}

// isOff reports whether the node has failed or is rebooting. After a reboot it answers again, even if it stays down in the scheduler.
func (n *node) isOff() bool { return n.state.Down && !n.repairAt.IsZero() }

func (n *node) drain(reason, by string, at time.Time) {
	n.state.Drain = true
	n.state.Reason, n.state.ReasonBy, n.state.ReasonAt = reason, by, at
}
