package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
)

const (
	maxTrials = 64 // how many nodes or pairs are tested at once
	maxLogins = 8  // how many of them are asked for their state at once

	firstTrialPause   = 300 * time.Millisecond
	longestTrialPause = 3 * time.Second // also how long it takes to notice that a node has returned to service

	silenceLimit = 2 * time.Minute // how long a node or the scheduler may fail to answer
	cleanupLimit = 2 * time.Minute // how long a node may stay busy after gpuctl's own job, for its epilog
)

// A trial is the tests of one node, or of one pair.
type trial struct {
	nodes []string // a pair's server comes first

	tasks     []cluster.Task // one for each node; nil until they have been started
	startErr  error
	startedAt time.Time
	heardAt   time.Time // when its state was last known

	// One of these is set when it is over.
	run     *cluster.TestRun // that of the last node
	problem string           // why there is no run to judge
}

func (tr *trial) over() bool { return tr.run != nil || tr.problem != "" }

// A tester runs the trials of one command.
type tester struct {
	e        *Executor
	id       string
	level    cluster.TestLevel
	progress func(running, waiting int)

	batches int                  // how often run has been called; a node runs each task's id only once
	usedAt  map[string]time.Time // when each node last had a task
}

func (t *tester) untested(node, why string) cluster.TestResult {
	return cluster.TestResult{Node: node, Test: cluster.AllTests, At: t.e.opts.Now(), Verdict: cluster.TestUnknown, Detail: why}
}

// testEach runs each node's own tests. It judges them together, so that the nodes are each other's peers.
func (t *tester) testEach(ctx context.Context, nodes []string) (results []cluster.TestResult) {
	trials := make([]*trial, len(nodes))
	for i, node := range nodes {
		trials[i] = &trial{nodes: []string{node}}
	}
	t.run(ctx, trials)
	var runs []cluster.TestRun
	for _, tr := range trials {
		if tr.run != nil {
			runs = append(runs, *tr.run)
		} else {
			results = append(results, t.untested(tr.nodes[0], tr.problem))
		}
	}
	return append(results, t.e.opts.Assessment().JudgeTests(runs...)...)
}

// run returns when every trial is over. No node may be in two of them.
func (t *tester) run(ctx context.Context, trials []*trial) {
	t.batches++
	left := slices.Clone(trials)
	for pause := firstTrialPause; len(left) > 0; pause = min(pause+pause/4, longestTrialPause) {
		active := left[:min(len(left), maxTrials)]
		names := nodesOf(active)
		t.progress(len(names), len(nodesOf(left))-len(names))
		fleet, err := t.e.readNodesOrHosts(ctx, names)
		inParallel(active, func(tr *trial) { t.advance(ctx, tr, fleet, err) })
		for _, tr := range active {
			for _, task := range tr.tasks {
				t.usedAt[task.Node] = t.e.opts.Now()
			}
		}
		left = slices.DeleteFunc(left, (*trial).over)
		if len(left) > 0 && (ctx.Err() != nil || !t.e.opts.Sleep(ctx, pause)) {
			inParallel(left, func(tr *trial) { t.abort(ctx, tr, "the tests were interrupted") })
			return
		}
	}
}

func nodesOf(trials []*trial) (names []string) {
	for _, tr := range trials {
		names = append(names, tr.nodes...)
	}
	return names
}

func inParallel(trials []*trial, do func(*trial)) {
	var group errgroup.Group
	group.SetLimit(maxLogins)
	for _, tr := range trials {
		group.Go(func() error {
			do(tr)
			return nil
		})
	}
	_ = group.Wait() // no function fails
}

// advance takes a trial's next step. fleet and readErr are the result of reading the scheduler.
func (t *tester) advance(ctx context.Context, tr *trial, fleet map[string]cluster.Machine, readErr error) {
	now := t.e.opts.Now()
	tr.heardAt = cmp.Or(tr.heardAt, now)
	err := readErr
	switch {
	case ctx.Err() != nil:
		return
	case readErr != nil:
	case tr.tasks == nil:
		t.start(ctx, tr, fleet)
	default:
		err = t.follow(ctx, tr, fleet)
	}
	switch {
	case err == nil:
		tr.heardAt = now
	case now.Sub(tr.heardAt) > silenceLimit || tr.startErr != nil:
		t.abort(ctx, tr, "the tests could not be started or monitored: "+cmp.Or(tr.startErr, err).Error())
	}
}

func (t *tester) start(ctx context.Context, tr *trial, fleet map[string]cluster.Machine) {
	var tasks []cluster.Task
	for _, node := range tr.nodes {
		m := fleet[node]
		if m.Busy && t.e.opts.Now().Sub(t.usedAt[node]) < cleanupLimit {
			return
		}
		if why := t.e.whyUntestable(m); why != "" {
			tr.problem = tr.about(node, why)
			return
		}
		task := t.e.testTask(fmt.Sprint(t.id, "-", t.batches), node, t.level)
		if len(tr.nodes) == 2 {
			server := fleet[tr.nodes[0]]
			pair := &cluster.TestPair{Server: tr.nodes[0], Client: tr.nodes[1], ServerAddr: cmp.Or(server.Addr, server.Host)}
			task.Tests = cluster.TestPlan{Level: t.level, Pair: pair}
			task.Limit = task.Tests.Limit()
		}
		if t.e.needsJob(m) {
			task.Job = &cluster.TaskJob{Partitions: m.Partitions, GPUs: m.GPUsTotal}
		}
		tasks = append(tasks, task)
	}
	tr.tasks, tr.startedAt = tasks, t.e.opts.Now()
	for _, task := range tasks {
		if tr.startErr == nil { // a start that is cancelled could still happen after the task has been told to stop
			tr.startErr = t.e.startTask(context.WithoutCancel(ctx), task)
		}
	}
}

// follow ends a trial if its last task is over, or if it must not go on.
func (t *tester) follow(ctx context.Context, tr *trial, fleet map[string]cluster.Machine) error {
	for _, task := range tr.tasks {
		if why := t.mustStop(task, fleet[task.Node]); why != "" {
			t.abort(ctx, tr, tr.about(task.Node, "the tests were stopped, because "+why))
			return nil
		}
	}
	for i, task := range tr.tasks {
		status, err := t.e.taskStatus(ctx, task)
		switch isServer := i < len(tr.tasks)-1; {
		case err != nil:
			return err
		case status.State == cluster.TaskAbsent && tr.startErr != nil:
			t.abort(ctx, tr, tr.about(task.Node, "the tests did not start: "+tr.startErr.Error()))
		case status.State == cluster.TaskAbsent:
			t.abort(ctx, tr, tr.about(task.Node, "the node has lost the tests, for example in a reboot"))
		case status.State == cluster.TaskRunning && t.e.opts.Now().Sub(tr.startedAt) > task.Limit+silenceLimit:
			t.abort(ctx, tr, tr.about(task.Node, "the tests hang, and did not end at their time limit"))
		case status.State == cluster.TaskRunning:
		case isServer:
			if why := whyNotServed(status); why != "" {
				t.abort(ctx, tr, tr.about(task.Node, why))
			}
		default:
			tr.run = &cluster.TestRun{Task: task, Status: status, At: t.e.opts.Now()}
			if i > 0 {
				_ = t.e.stopTask(ctx, tr.tasks[0]) // the server also ends by itself, at its time limit
			}
		}
		if tr.over() {
			return nil
		}
	}
	tr.startErr = nil // the tasks run in spite of it
	return nil
}

// mustStop says why a task that runs over SSH may now disturb other work, or returns "".
func (t *tester) mustStop(task cluster.Task, m cluster.Machine) string {
	switch {
	case task.Job != nil:
		return ""
	case m.Name != "" && t.e.needsJob(m):
		return "the node has returned to service"
	default:
		return t.e.whyUntestable(m)
	}
}

// whyNotServed says why the server of a pair, whose task is over, did not wait for its client. It returns "" if it did.
func whyNotServed(status cluster.TaskStatus) string {
	switch out := status.Output(cluster.PairTest); {
	case out != nil && out.Code == 0:
		return ""
	case out != nil:
		return "its side of the test did not run: " + lastLines(out.Stderr)
	case status.State == cluster.TaskEnded && len(status.Outputs) > 0:
		return "ib_write_bw is not installed"
	default:
		return "its side of the test did not run: " + cmp.Or(lastLines(status.Log), "it was interrupted")
	}
}

// abort stops a trial's tasks, and ends it without a run.
func (t *tester) abort(ctx context.Context, tr *trial, why string) {
	tr.problem = why
	for _, task := range tr.tasks {
		if err := t.e.stopTask(ctx, task); err != nil && tr.startErr == nil {
			tr.problem += fmt.Sprintf("; they may still be running on %s: %v", task.Node, err)
		}
	}
}

// about returns a sentence about one node of a trial, which names the node if the trial has two.
func (tr *trial) about(node, text string) string {
	if len(tr.nodes) == 1 {
		return text
	}
	return node + ": " + text
}
