package workflow

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/test/clustertest"
)

// A world is a simulated cluster for several gpuctl processes. It runs on synctest's clock, and every call to it takes a random
// time, so the processes interleave. It fails the test as soon as one of them does something unsafe.
type world struct {
	t *testing.T

	mu     sync.Mutex
	random *rand.Rand
	nodes  []*worldNode
	job    *cluster.Job // a running job that the queue shows; may be nil
	idle   bool         // no GPU shows any work
	trace  []string
	counts map[string]int

	flakiness        float64 // the chance that a call gets no answer
	maxRoll, maxAuto int
	refusesReboots   bool
}

type fault uint8

const (
	noFault     fault = iota
	needsReset        // a pending row remap
	needsReboot       // a lost GPU
	needsHands        // a failed row remap
	hiddenFault       // only the active test shows it, and nothing fixes it
)

var faultFlags = map[fault]cluster.GPUMetric{needsReset: cluster.RemapPending, needsReboot: cluster.Lost, needsHands: cluster.RemapFailed}

type worldNode struct {
	cluster.Machine
	fault     fault
	boots     int
	tasks     map[string]*cluster.TaskStatus
	running   string // the id of the running task
	tested    bool   // it has passed a test since it was last claimed from service, reset, rebooted or changed by a command
	resumedAt time.Time

	rebootedFor string // the id of the workflow that last rebooted it
}

func newWorld(t *testing.T, seed uint64, nodes int) *world {
	t.Helper()
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}, maxRoll: nodes, maxAuto: nodes}
	for i := range nodes {
		w.nodes = append(w.nodes, &worldNode{Machine: clustertest.Machine(fmt.Sprint("n", i+1)), tasks: map[string]*cluster.TaskStatus{}})
	}
	return w
}

// do runs f with the world locked.
func (w *world) do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) after(d time.Duration, f func()) { time.AfterFunc(d, func() { w.do(f) }) }

func (w *world) node(name string) *worldNode {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *worldNode) bool { return n.Name == name })]
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

// note counts an event, and adds it to the trace that a failure prints.
func (w *world) note(event, node, detail string) {
	w.counts[event]++
	w.trace = append(w.trace, fmt.Sprint(time.Now().Format(time.TimeOnly), " ", node, " ", event, " ", detail))
}

func (w *world) check(ok bool, node, violation string) {
	if !ok {
		about := slices.DeleteFunc(slices.Clone(w.trace), func(line string) bool { return !strings.Contains(line, " "+node+" ") })
		w.t.Errorf("%s: %s\n%s", node, violation, strings.Join(about, "\n"))
	}
}

func (w *world) count(keep func(cluster.NodeState) bool) (count int) {
	for _, n := range w.nodes {
		if keep(n.NodeState) {
			count++
		}
	}
	return count
}

func (w *world) apply(user string, c cluster.Change) {
	n := w.node(c.Node)
	w.note(string(c.Action), n.Name, "by "+user+": "+c.Reason)
	switch c.Action {
	case cluster.Undrain:
		w.check(n.tested, n.Name, "returned without a passed test")
		n.resume()
		return
	case cluster.Reboot:
		n.Reboot = true
		w.after(time.Second, func() { w.reboot(n) })
	}
	n.tested = n.tested && !n.InService()
	n.Drain, n.Reason, n.ReasonBy, n.ReasonAt = true, c.Reason, user, time.Now()
	w.check(w.count(func(s cluster.NodeState) bool { return s.RepairClaim().Kind == cluster.Roll }) <= w.maxRoll, n.Name, "the roll is over its limit")
	w.check(w.count(action.OutByAutopilot) <= w.maxAuto, n.Name, "the autopilot is over its limit")
}

func (n *worldNode) resume() {
	n.Drain, n.Reboot, n.Reason, n.ReasonBy, n.resumedAt = false, false, "", "", time.Now()
}

// reboot does what Slurm does with a node whose reboot has been asked for.
func (w *world) reboot(n *worldNode) {
	if !n.Reboot || n.Busy || n.NotResponding {
		return
	}
	claim := n.RepairClaim().ID
	w.check(claim != n.rebootedFor, n.Name, "one workflow rebooted it twice")
	n.rebootedFor = claim
	n.Reason += " : reboot issued"
	n.NotResponding, n.tested = true, false
	n.endTask(cluster.TaskInterrupted)
	w.after(time.Minute+w.upTo(time.Minute), func() {
		n.NotResponding, n.Reboot = false, false
		n.boots++
		if n.fault <= needsReboot {
			n.fault = noFault
		}
	})
}

func (n *worldNode) endTask(state cluster.TaskState, outputs ...cluster.CommandOutput) {
	if n.running != "" {
		*n.tasks[n.running] = cluster.TaskStatus{State: state, Outputs: outputs}
		n.running = ""
	}
}

func (w *world) start(user string, t cluster.Task) error {
	n := w.node(t.Node)
	switch {
	case n.tasks[t.ID] != nil:
		return nil
	case n.running != "":
		return errors.New("another task is running")
	}
	w.note(string(t.Kind), n.Name, "by "+user+": "+t.ID)
	w.counts[string(t.Tests.Level)]++
	w.check(!n.Busy, n.Name, "a task started beside a job")
	n.tasks[t.ID], n.running = &cluster.TaskStatus{State: cluster.TaskRunning}, t.ID
	n.tested = n.tested && (t.Kind == cluster.CollectTask || t.Kind == cluster.TestTask)
	w.after(5*time.Second+w.upTo(30*time.Second), func() {
		if n.running == t.ID {
			n.endTask(cluster.TaskEnded, w.outputs(n, t)...)
		}
	})
	return nil
}

func (w *world) outputs(n *worldNode, t cluster.Task) []cluster.CommandOutput {
	out := cluster.CommandOutput{Name: string(t.Kind), Stdout: "text"}
	switch unlucky := w.random.Float64() < 3*w.flakiness; {
	case t.Kind == cluster.TestTask && unlucky: // it is cut short
		return []cluster.CommandOutput{{Name: cluster.InstalledOutput}}
	case t.Kind == cluster.TestTask:
		out.Name, n.tested = t.Tests.Site[0].Name, n.fault == noFault
		if !n.tested {
			out.Code = 1
		}
		return []cluster.CommandOutput{{Name: cluster.InstalledOutput}, out}
	case unlucky:
		out.Code = 1
	case t.Kind == cluster.ResetTask && n.fault == needsReset:
		n.fault = noFault
	}
	return []cluster.CommandOutput{out}
}

// update returns what a poll of the scheduler and of every node would give.
func (w *world) update(user string) cluster.Update {
	o := clustertest.Origin("test", time.Now())
	u := cluster.Update{At: o.At, Site: &cluster.Site{Name: "world", Scheduler: "slurm", User: user, Operator: true}, Inventory: &cluster.Inventory{Origin: o}}
	u.Queue = &cluster.Queue{Origin: o}
	if w.job != nil {
		u.Queue.Jobs = []*cluster.Job{new(*w.job)}
	}
	for _, n := range w.nodes {
		u.Inventory.Machines = append(u.Inventory.Machines, n.Machine)
		report := clustertest.GPUs(n.Name, o)
		for i := range report.GPUs {
			if w.idle {
				report.GPUs[i].Readings[cluster.UtilPercent] = o.Read(0)
			}
		}
		if metric, visible := faultFlags[n.fault]; visible {
			report.GPUs[2].Readings[metric] = o.Read(1)
		}
		if !n.NotResponding {
			u.Reports = append(u.Reports, report)
		}
	}
	return u
}
