package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// PlanTests checks a request to test nodes against the cluster as it is now. It changes nothing.
// The plan has a change for each node that can be tested, and skips the others.
func (e *Executor) PlanTests(ctx context.Context, req cluster.Request) (cluster.Plan, error) {
	if err := e.mayTest(); err != nil {
		return cluster.Plan{}, err
	}
	req.Action, req.Level = cluster.Test, cmp.Or(req.Level, cluster.QuickTests)
	req.Nodes = slices.Compact(slices.SortedFunc(slices.Values(req.Nodes), textfmt.CompareNames))
	p := cluster.Plan{Request: req, Cluster: e.site().Name}
	fleet, err := e.readNodesOrHosts(ctx, nil)
	if err := cmp.Or(err, checkListed(&p, fleet)); err != nil {
		return cluster.Plan{}, err
	}
	var inJobs, overSSH []string
	for _, name := range p.Nodes {
		m := fleet[name]
		if why := e.whyUntestable(m); why != "" {
			skip(&p, m, cluster.NotDone, why)
			continue
		}
		p.Changes = append(p.Changes, cluster.Change{Node: name, Action: cluster.Test, Before: m.NodeState})
		if e.needsJob(m) {
			inJobs = append(inJobs, name)
		} else {
			overSSH = append(overSSH, name)
		}
	}
	if inJobs != nil {
		note(&p, "In jobs", hostlist.Fold(inJobs))
	}
	if overSSH != nil {
		note(&p, "Over SSH", hostlist.Fold(overSSH))
	}
	if !p.Empty() {
		t := e.testTask("", p.Changes[0].Node, p.Level)
		if p.Pairs {
			t.Tests.Pair = new(cluster.TestPair)
		}
		note(&p, "Tests", "each node runs the test commands that are installed on it")
		p.Commands = e.opts.Tasks.Commands(t)
	}
	return p, nil
}

func (e *Executor) mayTest() error {
	switch {
	case e.opts.ReadOnly:
		return errReadOnly
	case e.opts.Tasks == nil:
		return errors.New("gpuctl does not log in to this cluster's nodes, so it cannot test them; see nodes.via in the config")
	default:
		return nil
	}
}

// scheduled reports whether a scheduler may place work on the nodes.
func (e *Executor) scheduled() bool {
	source := e.opts.Assessment().Snapshot.Source(cluster.SchedulerRole)
	return e.opts.Drainer != nil && (source == nil || source.State != cluster.SourceAbsent)
}

// readNodesOrHosts is readNodes, but also works without a scheduler.
func (e *Executor) readNodesOrHosts(ctx context.Context, names []string) (map[string]cluster.Machine, error) {
	if e.scheduled() {
		return e.readNodes(ctx, names)
	}
	fleet := map[string]cluster.Machine{}
	for _, n := range e.opts.Assessment().Nodes {
		fleet[n.Name] = n.Machine
	}
	return fleet, nil
}

// needsJob reports whether a node must be tested in a job, which keeps other jobs off it.
func (e *Executor) needsJob(m cluster.Machine) bool { return m.InService() && e.scheduled() }

// whyUntestable says why a node cannot be tested now, and what to do. It returns "" if the node can be tested.
func (e *Executor) whyUntestable(m cluster.Machine) string {
	switch claim := m.RepairClaim(); {
	case m.Name == "":
		return "the scheduler no longer lists it"
	case claim.ID != "" && !e.needsPerson(m.Name, claim):
		return fmt.Sprintf("a %s by %s is working on it; `gpuctl repairs` shows the progress", claim.Kind, claim.Owner)
	case m.Busy && m.InService():
		return "a job is running on it; test it when it is idle, or drain it first"
	case m.Busy:
		return "a job is still running on it; test it when it is empty"
	case e.hasSuspendedJob(m):
		return "a suspended job holds its GPUs; test it when it is empty"
	case m.Reboot:
		return "it is about to reboot; test it afterwards"
	case m.Off || m.PoweringUp:
		return "it is not powered up"
	case m.Down && !m.Drain:
		return "it is down, and may return to service at any time; drain it first"
	case m.InService() && m.Maintenance:
		return "a reservation keeps jobs off it; drain it to test it over SSH"
	default:
		return ""
	}
}

func (e *Executor) needsPerson(node string, claim cluster.RepairClaim) bool {
	r := e.opts.Assessment().Snapshot.Repairs()[node]
	return r != nil && r.ID == claim.ID && r.Stage == cluster.NeedsPerson
}

// RunTests carries out a plan of [Executor.PlanTests], and returns the results by node. It calls progress whenever the number
// of nodes whose tests are running or waiting changes. If ctx ends, it stops the tests, and returns the results so far with an error.
func (e *Executor) RunTests(ctx context.Context, p cluster.Plan, progress func(running, waiting int)) ([]cluster.TestResult, error) {
	if err := e.mayTest(); err != nil {
		return nil, err
	}
	intent := newEntry(p, e.User(), e.entryTime())
	if !p.Empty() {
		if err := e.opts.Journal.append(intent); err != nil {
			return nil, fmt.Errorf("nothing was tested, because the journal could not be written: %w", err)
		}
	}

	began := e.opts.Now()
	t := &tester{e: e, id: newID(), level: p.Level, progress: progress, usedAt: map[string]time.Time{}}
	test := t.testEach
	if p.Pairs {
		test = t.testInPairs
	}
	results := test(ctx, p.Names())
	for _, r := range p.Skipped {
		results = append(results, t.untested(r.Node, r.Detail))
	}
	if ctx.Err() == nil { // last, so that it shows the faults that the tests brought out
		e.opts.ReadHealth(ctx, p.Nodes)
	}
	if ctx.Err() == nil {
		var health []cluster.TestResult
		for _, node := range p.Nodes {
			health = append(health, healthResult(e.opts.Assessment(), node, began, nil))
		}
		results = append(health, results...)
	}
	slices.SortStableFunc(results, func(a, b cluster.TestResult) int { return textfmt.CompareNames(a.Node, b.Node) })

	e.opts.SaveTests(results)
	if p.Empty() {
		return results, ctx.Err()
	}
	return results, errors.Join(ctx.Err(), e.journalTests(intent, p, results))
}

// journalTests writes the outcome of a run of tests. The tests do not change a node's state, so it repeats the plan's.
func (e *Executor) journalTests(intent entry, p cluster.Plan, results []cluster.TestResult) error {
	byNode := map[string][]cluster.TestResult{}
	for _, r := range results {
		byNode[r.Node] = append(byNode[r.Node], r)
	}
	outcomes := make([]cluster.Result, len(p.Changes))
	for i, c := range p.Changes {
		outcomes[i] = cluster.Result{Node: c.Node, After: c.Before}
		outcomes[i].Effect, outcomes[i].Detail = testOutcome(byNode[c.Node])
	}
	if err := e.opts.Journal.appendOrQueue(intent.outcome(outcomes, e.opts.Now())); err != nil {
		return fmt.Errorf("%w: %w", ErrNotJournalled, err)
	}
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.ReadIfChanged()})
	return nil
}
