package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/nodetask"
)

// Tasks runs tasks on the simulated nodes. It implements the TaskRunner contract.
type Tasks struct{ Sim *Sim }

// A taskKey identifies a task. Several nodes may run tasks with the same ID.
type taskKey struct{ id, node string }

// A task is one that has started.
type task struct {
	cluster.Task
	status cluster.TaskStatus
	job    *job // the job that it runs in, if any
}

// A command is one step of a task. Its run is called when its time is over, so it sees the hardware as it is then.
type command struct {
	name  string
	takes time.Duration
	run   func() cluster.CommandOutput
}

// Inspect implements the TaskRunner contract. The simulated login has every tool and every right.
func (r Tasks) Inspect(_ context.Context, name string) (found cluster.Inspection, err error) {
	err = r.Sim.onNode(name, func(n *node) error {
		found.BootID = fmt.Sprintf("%016x", r.Sim.hash(n.index, r.Sim.hashTime(n.bootedAt)))
		found.Tests = installedTests()
		for _, right := range []string{cluster.ResetRight, cluster.PersistenceRight, cluster.KernelLogRight, cluster.BugReportRight, cluster.FabricRight} {
			found.Rights = append(found.Rights, cluster.Right{Name: right, Installed: true, Allowed: true})
		}
		return nil
	})
	return found, err
}

// Commands implements the TaskRunner contract. It returns the commands that a real node would run.
func (Tasks) Commands(t cluster.Task) []string { return nodetask.Commands(t) }

// Start implements the TaskRunner contract.
func (r Tasks) Start(_ context.Context, t cluster.Task) error {
	return r.Sim.onNode(t.Node, func(n *node) error {
		switch {
		case r.Sim.tasks[taskKey{t.ID, t.Node}] != nil:
		case n.task != nil && t.Job == nil:
			return fmt.Errorf("another test or repair of gpuctl's is running on %s", n.name)
		default:
			r.Sim.perform(func(s *Sim) { s.startTask(t) })
		}
		return nil
	})
}

// Status implements the TaskRunner contract.
func (r Tasks) Status(_ context.Context, t cluster.Task) (status cluster.TaskStatus, err error) {
	err = r.Sim.onNode(t.Node, func(*node) error {
		switch started := r.Sim.tasks[taskKey{t.ID, t.Node}]; {
		case started == nil:
		case started.status.State == cluster.TaskRunning:
			status.State = cluster.TaskRunning
		default:
			status = started.status
		}
		return nil
	})
	return status, err
}

// Stop implements the TaskRunner contract.
func (r Tasks) Stop(_ context.Context, t cluster.Task) error {
	return r.Sim.onNode(t.Node, func(*node) error {
		r.Sim.perform(func(s *Sim) { s.endTask(s.tasks[taskKey{t.ID, t.Node}], cluster.TaskInterrupted) })
		return nil
	})
}

// onNode calls do with the simulation locked, if the node would answer a login.
func (s *Sim) onNode(name string, do func(*node) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	n := s.nodeNamed(name)
	switch {
	case n == nil:
		return fmt.Errorf("there is no node %s", name)
	case n.isOff():
		return fmt.Errorf("%s does not answer", name)
	default:
		return do(n)
	}
}

// nodeNamed returns nil if there is no such node.
func (s *Sim) nodeNamed(name string) *node {
	if at := slices.IndexFunc(s.nodes, func(n *node) bool { return n.name == name }); at >= 0 {
		return s.nodes[at]
	}
	return nil
}

func (s *Sim) startTask(asked cluster.Task) {
	n, t := s.nodeNamed(asked.Node), &task{Task: asked, status: cluster.TaskStatus{State: cluster.TaskRunning}}
	s.tasks[taskKey{t.ID, t.Node}] = t
	if t.Job != nil && (n.used > 0 || n.task != nil || !n.state.InService()) {
		t.status = cluster.TaskStatus{State: cluster.TaskEnded, Log: "srun: error: Unable to allocate resources: Requested nodes are busy\n"}
		return
	}
	n.task = t
	if t.Job != nil {
		t.job = s.launchTestJob(n, t.Limit)
	}
	at, deadline := s.now, s.now.Add(t.Limit)
	for _, c := range s.commandsOf(t, n) {
		at = at.Add(c.takes)
		if at.After(deadline) {
			at = deadline
			break
		}
		s.scheduleEvent(at, func() { t.finish(c) })
	}
	s.scheduleEvent(at, func() { s.endTask(t, cluster.TaskEnded) })
}

// launchTestJob gives a whole node to a task, so that the scheduler puts no other job there.
func (s *Sim) launchTestJob(n *node, limit time.Duration) *job {
	j := s.submit(workload{user: operator, account: "ops", name: "gpuctl-test", tensor: 0.5}, gpusPerNode)
	j.length, j.TimeLimit, j.finalState = limit+time.Minute, limit+time.Minute, cluster.Timeout
	s.pending = slices.DeleteFunc(s.pending, func(other *job) bool { return other == j })
	s.launch(j, []*node{n})
	return j
}

func (s *Sim) commandsOf(t *task, n *node) []command {
	switch t.Kind {
	case cluster.CollectTask:
		return s.collection(n)
	case cluster.ResetTask:
		return []command{{string(t.Kind), 25 * time.Second, func() cluster.CommandOutput { return s.resetGPUs(n, t.GPUs) }}}
	case cluster.CommandTask:
		return []command{{string(t.Kind), 2 * time.Minute, func() cluster.CommandOutput {
			return cluster.CommandOutput{Stdout: "This is a simulation, so the command did not run.\n"}
		}}}
	default:
		return s.tests(n, t.Tests)
	}
}

// finish records the output of a command, unless the task has been interrupted.
func (t *task) finish(c command) {
	if t.status.State != cluster.TaskRunning {
		return
	}
	out := c.run()
	out.Name = c.name
	if t.Kind == cluster.ResetTask || t.Kind == cluster.CommandTask { // a real node sends what these print to the log
		t.status.Log, out.Stdout = out.Stdout, ""
	}
	t.status.Outputs = append(t.status.Outputs, out)
}

// endTask ends a task if it is running. t may be nil.
func (s *Sim) endTask(t *task, state cluster.TaskState) {
	if t == nil || t.status.State != cluster.TaskRunning {
		return
	}
	t.status.State = state
	s.nodeNamed(t.Node).task = nil
	if slices.Contains(s.running, t.job) {
		s.end(t.job, cluster.Completed)
	}
}
