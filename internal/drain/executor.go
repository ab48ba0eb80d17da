// Package drain is the one way in which gpuctl changes a cluster. It serves
// keys and commands alike, and owns read-only mode, the guards and the journal.
//
// A scheduler offers no compare-and-set, and a change to several nodes is not
// atomic. So each action reads the nodes just before, journals its intent,
// acts once, and reads each node back.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

// stepTimeout bounds each call of the scheduler.
const stepTimeout = 30 * time.Second

// Options configure an executor.
type Options struct {
	Drainer  sources.Drainer // nil if the cluster has no scheduler
	Journal  *Journal
	ReadOnly bool
	Site     func() cluster.Site  // names the cluster and the user
	Now      func() time.Time     // stamps the journal
	Observe  func(cluster.Update) // is told what was read back
}

// An Executor makes one change at a time. It is safe for concurrent use.
type Executor struct {
	opts Options

	mu   sync.Mutex
	last []cluster.Change // would undo the last drain
}

// New returns an executor.
func New(opts Options) *Executor { return &Executor{opts: opts} }

// Wait returns once no change is under way, and so none is missing its outcome in the journal.
func (e *Executor) Wait() {
	e.mu.Lock()
	defer e.mu.Unlock()
}

// Execute carries out a plan. An error with no results means that nothing was
// sent. Once it has been, ctx no longer stops the action, whose outcome matters.
func (e *Executor) Execute(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := cmp.Or(e.allowed(), Check(plan)); err != nil {
		return nil, err
	}
	if plan.Job != nil {
		return e.requeue(ctx, plan)
	}
	if plan.Empty() {
		return plan.Skipped, failure(plan.Skipped)
	}
	if plan.Action == cluster.Evict {
		return e.evict(ctx, plan)
	}
	if err := e.recheck(ctx, plan); err != nil {
		return nil, err
	}
	results, err := e.journalled(ctx, plan,
		func(ctx context.Context) error { return e.opts.Drainer.Apply(ctx, plan.Changes) },
		func(ctx context.Context, applyErr error) []cluster.Result { return e.readBack(ctx, plan, applyErr) })
	if results == nil {
		return nil, err
	}
	e.remember(plan, results)
	results = slices.Concat(results, plan.Skipped)
	return results, errors.Join(failure(results), err)
}

// journalled acts once, between an intent and an outcome. Its error is the journal's.
func (e *Executor) journalled(
	ctx context.Context, plan cluster.Plan, apply func(context.Context) error, readBack func(context.Context, error) []cluster.Result,
) ([]cluster.Result, error) {
	entry := newEntry(plan, e.opts.Site().User, e.opts.Now())
	if err := e.opts.Journal.append(entry); err != nil {
		return nil, fmt.Errorf("nothing was changed, because it could not be journalled: %w", err)
	}
	ctx = context.WithoutCancel(ctx)
	applying, cancel := context.WithTimeout(ctx, stepTimeout)
	applyErr := apply(applying)
	cancel()
	results := readBack(ctx, applyErr)
	if err := e.opts.Journal.append(entry.outcome(results, e.opts.Now())); err != nil {
		return results, fmt.Errorf("the outcome is missing from the journal: %w", err)
	}
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.News()})
	return results, nil
}

// recheck makes sure that the nodes are as the person who confirmed the plan saw them.
func (e *Executor) recheck(ctx context.Context, plan cluster.Plan) error {
	now, err := e.read(ctx, plan.Names())
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if _, err := e.vet(plan.Changes); err != nil {
		return err
	}
	for _, c := range plan.Changes {
		if changed(c.Before, now[c.Node].Standing) {
			return fmt.Errorf("nothing was changed: %s; look again", changedSince(c.Node, now[c.Node].Standing))
		}
		if err := guard(c.Action, now[c.Node]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Executor) read(ctx context.Context, nodes []string) (map[string]cluster.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	machines, err := e.opts.Drainer.Read(ctx, nodes)
	byName := make(map[string]cluster.Machine, len(machines))
	for _, m := range machines {
		byName[m.Name] = m
	}
	return byName, err
}

// readBack believes the nodes, not the command: one that timed out may have
// worked, and one that failed may have worked for some.
func (e *Executor) readBack(ctx context.Context, plan cluster.Plan, applyErr error) []cluster.Result {
	after, readErr := e.read(ctx, plan.Names())
	results, standings := make([]cluster.Result, len(plan.Changes)), map[string]cluster.Standing{}
	for i, c := range plan.Changes {
		m, found := after[c.Node]
		r := cluster.Result{Node: c.Node, Effect: cluster.Done, After: m.Standing}
		switch {
		case !found:
			r.Effect = cluster.Unconfirmed
			r.Detail = fmt.Sprintf("the command was sent, but the node could not be read back (%v); check it before trying again",
				cmp.Or(readErr, errors.New("it is no longer listed")))
		case c.Action == cluster.Undrain && c.Before.Drain && !m.Drain && m.Down:
			r.Effect, r.Detail = cluster.NotDone, "it is no longer drained, but is still down, and takes work again as soon as it is up"
		case !achieved(c, m.Standing):
			r.Effect = cluster.NotDone
			r.Detail = cmp.Or(applyErr, fmt.Errorf("the scheduler accepted the command, but the node is %s", m.Native)).Error()
		case !changed(c.Before, m.Standing):
			r.Effect, r.Detail = cluster.Unchanged, "it was already drained for that reason"
		}
		if results[i] = r; found {
			standings[c.Node] = m.Standing
		}
	}
	e.opts.Observe(cluster.Update{Standings: standings})
	return results
}

func achieved(c cluster.Change, s cluster.Standing) bool {
	// A scheduler may tidy a reason's white space, or add to it.
	says := func(reason string) bool {
		return strings.HasPrefix(strings.Join(strings.Fields(s.Reason), " "), strings.Join(strings.Fields(reason), " "))
	}
	switch c.Action {
	case cluster.Drain:
		return s.Drain && says(c.Reason)
	case cluster.Reboot:
		return s.Reboot
	case cluster.Undo:
		return s.Drain == c.Target.Drain && s.Failing == c.Target.Failing && says(c.Target.Reason)
	default:
		return s.InService() && !s.Reboot
	}
}

// remember keeps what is needed to undo a drain, until that has been done.
func (e *Executor) remember(plan cluster.Plan, results []cluster.Result) {
	var undo []cluster.Change
	for i, r := range results {
		switch c := plan.Changes[i]; {
		case plan.Action == cluster.Drain && r.Effect == cluster.Done:
			undo = append(undo, cluster.Change{Node: r.Node, Action: cluster.Undo, Before: r.After, Target: c.Before})
		case plan.Action == cluster.Undo && r.Effect != cluster.Done:
			undo = append(undo, c)
		}
	}
	if undo != nil || plan.Action == cluster.Undo {
		e.last = undo
	}
}

// failure sums up the nodes that are not as was asked; nil if there are none.
func failure(results []cluster.Result) error {
	var nodes []string
	var detail string
	for _, r := range results {
		if r.Effect == cluster.NotDone || r.Effect == cluster.Unconfirmed {
			nodes, detail = append(nodes, r.Node), cmp.Or(detail, strings.TrimPrefix(r.Workload+": "+r.Detail, ": "))
		}
	}
	if nodes == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", cluster.FoldHosts(slices.Compact(nodes)), detail)
}
