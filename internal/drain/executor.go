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

	mu      sync.Mutex
	last    []cluster.Change // would undo the last drain
	unheard *Outcome         // of a change whose caller had gone
}

// New returns an executor.
func New(opts Options) *Executor { return &Executor{opts: opts} }

// An Outcome is a plan, and what [Executor.Execute] returned for it.
type Outcome struct {
	Plan    cluster.Plan
	Results []cluster.Result
	Err     error
}

// Wait returns once no change is under way, and so none is missing its outcome
// in the journal. If there is one, it calls waiting first. It returns the outcome of
// a change whose context ended before it did, which its caller may not have told; or nil.
func (e *Executor) Wait(waiting func()) *Outcome {
	if !e.mu.TryLock() {
		waiting()
		e.mu.Lock()
	}
	defer e.mu.Unlock()
	unheard := e.unheard
	e.unheard = nil
	return unheard
}

// Execute carries out a plan. An error with no results means that nothing was
// sent. Once it has been, ctx no longer stops the action, whose outcome matters.
func (e *Executor) Execute(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	results, err := e.execute(ctx, plan)
	if ctx.Err() != nil {
		e.unheard = &Outcome{plan, results, err}
	}
	return results, err
}

func (e *Executor) execute(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	if err := cmp.Or(e.allowed(), Check(plan)); err != nil {
		return nil, err
	}
	if plan.Empty() {
		return plan.Skipped, failure(plan.Skipped)
	}
	defer e.opts.Journal.takeTurn(ctx)()
	if plan.Job != nil {
		return e.requeue(ctx, plan)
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
	if applyErr != nil && applying.Err() != nil || brokeOff(applyErr) {
		applyErr = cluster.Marked(cluster.ErrUnanswered, applyErr.Error())
	}
	cancel()
	results := readBack(ctx, applyErr)
	err := e.opts.Journal.appendOrOwe(entry.outcome(results, e.opts.Now()))
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.News()})
	if err != nil {
		return results, fmt.Errorf("the outcome is missing from the journal: %w", err)
	}
	return results, nil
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
