package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
)

// A repair, a roll and an automatic repair are one workflow. Its state is its journal entries, and the claim in the node's
// reason. Each round reads both and takes the next step, so resuming after a crash needs no code of its own.

const (
	// unreachableLimit is how long a workflow tries to reach a node before it leaves the node to a person.
	unreachableLimit = 10 * time.Minute
	// maxParallelSteps limits the nodes that one round works on at a time.
	maxParallelSteps = 8
)

// errStepTaken says that another process that shares the journal has taken the workflow's next step.
var errStepTaken = errors.New("another gpuctl has taken this step")

// A workflowLog holds the workflows of the recent journal.
type workflowLog struct {
	byNode  map[string][]*cluster.RepairStatus
	records map[*cluster.JournalRecord]record // the journal's own form of each step
}

// workflows reads the cluster's workflows. The autopilot trusts only its own entries, and none that a client sent in its name.
func (e *Executor) workflows() workflowLog {
	automatic := e.opts.User == cluster.Autopilot
	records := slices.DeleteFunc(e.opts.Journal.recent(), func(r record) bool {
		return r.before.Workflow == nil || automatic && r.intent.Shared && r.intent.User == cluster.Autopilot
	})
	steps := make([]cluster.JournalRecord, len(records))
	log := workflowLog{records: make(map[*cluster.JournalRecord]record, len(records))}
	for i, r := range records {
		steps[i] = r.toModel()
		log.records[&steps[i]] = r
	}
	log.byNode = cluster.Workflows(steps, e.site().Name)
	return log
}

// find returns a node's workflow with the id, or nil.
func (l workflowLog) find(node, id string) *cluster.RepairStatus {
	if at := slices.IndexFunc(l.byNode[node], func(w *cluster.RepairStatus) bool { return w.ID == id }); at >= 0 {
		return l.byNode[node][at]
	}
	return nil
}

// A workflow is one node's workflow during one step.
type workflow struct {
	*cluster.RepairStatus
	e       *Executor
	req     cluster.Request // the commands that run on the node come from here, and never from the journal
	last    record
	machine cluster.Machine

	waitingFor string // set by a step that cannot go on yet
	needsRead  bool   // it waits for a new reading of the node
}

// Advance takes the user's workflows as far as they can go without waiting, and returns their states.
// ids gives the id of the workflow on each node. The result leaves out a workflow that never claimed its node.
func (e *Executor) Advance(ctx context.Context, req cluster.Request, ids map[string]string) (map[string]*cluster.RepairStatus, error) {
	states, log := map[string]*cluster.RepairStatus{}, e.workflows()
	var active []string
	for node, id := range ids {
		if w := log.find(node, id); w != nil && (w.Over() || w.Owner == e.User()) {
			states[node] = w
			if !w.Over() {
				active = append(active, node)
			}
		}
	}
	if active == nil {
		return states, nil
	}
	if _, err := e.handler(cluster.Repair); err != nil {
		return states, err
	}
	fleet, err := e.readNodes(ctx, active)
	if err != nil {
		return states, err
	}

	e.observeChanged(fleet)

	var mu sync.Mutex
	var toRead []string
	var steps errgroup.Group
	steps.SetLimit(maxParallelSteps)
	for _, node := range active {
		w := &workflow{e: e, req: req, RepairStatus: log.find(node, ids[node]), machine: fleet[node]}
		w.last = log.records[w.Last()]
		steps.Go(func() error {
			err := w.advance(ctx)
			mu.Lock()
			defer mu.Unlock()
			states[node] = w.RepairStatus
			if w.neverClaimed() {
				delete(states, node)
			}
			if w.needsRead {
				toRead = append(toRead, node)
			}
			return err
		})
	}
	err = steps.Wait()
	if toRead != nil {
		e.opts.ReadHealth(ctx, toRead)
	}
	return states, err
}

// observeChanged passes on the states that the assessment does not have yet, such as that of a node that has just booted.
func (e *Executor) observeChanged(fleet map[string]cluster.Machine) {
	a, states := e.opts.Assessment(), map[string]cluster.NodeState{}
	for name, m := range fleet {
		if n := a.Node(name); n != nil && n.Native != m.Native {
			states[name] = m.NodeState
		}
	}
	if len(states) > 0 {
		e.opts.Observe(cluster.Update{NodeStates: states})
	}
}

// advance takes steps until the workflow must wait, or is over.
func (w *workflow) advance(ctx context.Context) error {
	for !w.Over() && !w.neverClaimed() {
		if err := w.step(ctx); err != nil && !errors.Is(err, errStepTaken) {
			return fmt.Errorf("%s: %w", w.Node, err)
		}
		log := w.e.workflows()
		latest := log.find(w.Node, w.ID)
		if latest == nil {
			return fmt.Errorf("%s: the journal no longer has the %s", w.Node, w.Kind)
		}
		w.RepairStatus, w.last = latest, log.records[latest.Last()]
		if w.waitingFor != "" {
			w.Detail = w.waitingFor
			return nil
		}
		if w.Over() {
			break
		}
		fleet, err := w.e.readNodes(ctx, []string{w.Node})
		if err != nil {
			return err
		}
		w.machine = fleet[w.Node]
	}
	return nil
}

// neverClaimed reports whether the drain that should have begun the workflow did not take effect.
func (w *workflow) neverClaimed() bool {
	return w.Stage == cluster.Draining && w.Last().Effect != cluster.Done && w.machine.RepairClaim().ID != w.ID
}

// pending reports whether the last step has begun, and has no outcome yet.
func (w *workflow) pending() bool { return w.last.after.Result == "" }

// checkUnchanged returns errStepTaken if the journal has a newer step or outcome than w knows. The caller holds the journal's lock.
func (w *workflow) checkUnchanged() error {
	log := w.e.workflows()
	latest := log.find(w.Node, w.ID)
	if latest == nil && w.Steps == nil { // this is its first step
		return nil
	}
	if latest == nil || len(latest.Steps) != len(w.Steps) || log.records[latest.Last()].after.Result != w.last.after.Result {
		return errStepTaken
	}
	return nil
}

// begin journals the intent of a step.
func (w *workflow) begin(ctx context.Context, action cluster.Action, reason string, commands []string) error {
	unlock := w.e.opts.Journal.lock(ctx)
	defer unlock()
	if err := w.checkUnchanged(); err != nil {
		return err
	}
	intent := newEntry(w.plan(action, reason, commands), w.e.User(), w.e.entryTime())
	w.last = record{intent: &intent}
	return w.e.appendNote(intent)
}

// end journals the outcome of the last step.
func (w *workflow) end(effect cluster.Effect, detail string) error {
	result := cluster.Result{Node: w.Node, Effect: effect, After: w.machine.NodeState, Detail: detail}
	outcome := w.last.intent.outcome([]cluster.Result{result}, w.e.opts.Now())
	if err := w.e.appendNote(outcome); err != nil {
		return err
	}
	w.last.after = outcome.Nodes[0]
	return nil
}

// record journals a step that is over as soon as it begins.
func (w *workflow) record(ctx context.Context, action cluster.Action, reason string, effect cluster.Effect, detail string) error {
	if err := w.begin(ctx, action, reason, nil); err != nil {
		return err
	}
	return w.end(effect, detail)
}

// plan returns the plan of one step.
func (w *workflow) plan(action cluster.Action, reason string, commands []string) cluster.Plan {
	return cluster.Plan{
		Request: cluster.Request{Action: action, Nodes: []string{w.Node}, Reason: reason}, Cluster: w.e.site().Name, Commands: commands,
		Changes: []cluster.Change{{Node: w.Node, Action: action, Reason: w.Reason, Before: w.machine.NodeState, Workflow: new(w.Workflow)}},
	}
}

// change makes a step that goes through the scheduler. Its outcome is in the journal, where the next step finds it.
func (w *workflow) change(ctx context.Context, action cluster.Action) error {
	p := w.plan(action, w.Reason, nil)
	if _, err := w.e.vet(p.Changes); err != nil {
		return w.escalate(ctx, err.Error())
	}
	p.Commands = w.e.opts.Drainer.Commands(p.Changes)
	results, err := w.e.changeNodes(ctx, p, func(ctx context.Context) error {
		return cmp.Or(w.checkUnchanged(), nodeChanges{}.recheck(ctx, w.e, p))
	})
	if results == nil {
		return err
	}
	if results[0].Effect == cluster.Unconfirmed {
		w.waitingFor = results[0].Detail
	}
	return nil
}

// wait says what the workflow waits for. If it has waited for longer than the limit, it leaves the node to a person.
func (w *workflow) wait(ctx context.Context, what string, limit time.Duration) error {
	if waited := w.e.opts.Now().Sub(w.waitingSince()); waited > limit {
		return w.escalate(ctx, fmt.Sprintf("gave up after %d minutes: %s", int(waited.Minutes()), what))
	}
	w.waitingFor = what
	return nil
}

// unreachable handles an error from the node. Most such errors pass, so the workflow tries again.
func (w *workflow) unreachable(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, cluster.ErrNoAccess):
		return w.escalate(ctx, "gpuctl cannot log in to the node: "+err.Error())
	default:
		return w.wait(ctx, "trying again: "+err.Error(), unreachableLimit)
	}
}

// waitingSince returns when this process began to wait at the workflow's present step.
func (w *workflow) waitingSince() time.Time {
	return w.e.waits.since(w.Node, fmt.Sprint(w.ID, len(w.Steps), w.last.after.Result), w.e.opts.Now())
}

// waits remembers since when each node's workflow has been waiting. It is safe for concurrent use.
type waits struct {
	mu     sync.Mutex
	byNode map[string]waitState
}

type waitState struct {
	step        string
	since, last time.Time
}

// since begins a new wait if the step has changed, or if the process was suspended, as on a laptop that was closed.
func (w *waits) since(node, step string, now time.Time) time.Time {
	const suspended = 5 * time.Minute
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.byNode[node]
	if state.step != step || now.Sub(state.last) > suspended {
		state = waitState{step: step, since: now}
	}
	state.last = now
	if w.byNode == nil {
		w.byNode = map[string]waitState{}
	}
	w.byNode[node] = state
	return state.since
}

func (w *waits) forget(node string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byNode, node)
}
