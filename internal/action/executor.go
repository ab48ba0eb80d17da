// Package action makes every change that gpuctl makes to a cluster. Both the cockpit and the commands use it. It enforces
// read-only mode and the safety checks, builds the previews and writes the journal.
//
// A scheduler offers no compare-and-set, and a change to several nodes is not atomic. So each action reads the cluster just
// before the change, journals its intent, acts once, and reads the cluster again to verify the result.
//
// Each action is a handler in a file of its own, and an entry in [handlers].
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// stepTimeout limits each call to the scheduler.
const stepTimeout = 30 * time.Second

var (
	errReadOnly = errors.New("read-only mode is on (--read-only, or read_only in the config), so nothing can be changed")
	errNoLogin  = errors.New("gpuctl does not log in to this cluster's nodes, so it cannot run a command on them; see nodes.via in the config")
)

// ErrNotJournalled marks the error of an action that ran, but whose outcome could not be written to the journal.
var ErrNotJournalled = errors.New("the outcome is missing from the journal")

// Options configure an executor.
type Options struct {
	Drainer  sources.Drainer    // nil if the cluster has no scheduler
	Tasks    sources.TaskRunner // nil if gpuctl does not log in to the nodes
	Journal  *Journal
	ReadOnly bool
	User     string // if set, the name that the journal records in place of the login's
	SudoUser string // who ran gpuctl through sudo, if anyone did

	Assessment func() *scoring.Assessment // returns the latest assessment
	Now        func() time.Time           // gives the time of journal entries
	Observe    func(cluster.Update)       // receives the state that was read after a change

	// AwaitLog returns an assessment that includes a job's log. It is nil if Assessment includes the log already.
	AwaitLog func(ctx context.Context, job string) *scoring.Assessment

	Messenger Messenger // sends the messages of Tell; may be nil

	// These are for tests and repairs.
	SiteTests  []cluster.SiteTest
	Sleep      func(context.Context, time.Duration) bool // waits on the cluster's clock, and returns false if the context has ended
	ReadHealth func(ctx context.Context, nodes []string) // asks for new readings of nodes; they may reach Assessment after it returns
	SaveTests  func([]cluster.TestResult)                // receives results for the history
	OutputDir  string                                    // the folder for the workflows' files; empty to keep none
	// Ticket returns the vendor ticket of a workflow that stops. files has the text of its saved files, by name.
	Ticket func(a *scoring.Assessment, r *cluster.RepairStatus, files map[string]string) string
}

// An Executor makes one change at a time. It is safe for concurrent use.
type Executor struct {
	opts Options

	lock       chan struct{} // has a value while a change is in progress
	unreported *Outcome      // the outcome of a change whose context was cancelled before it finished

	waits     waits
	breakerMu sync.Mutex
	breaker   *Breaker // nil until it is first read
}

// New returns an executor.
func New(opts Options) *Executor { return &Executor{opts: opts, lock: make(chan struct{}, 1)} }

func (e *Executor) unlock() { <-e.lock }

func (e *Executor) site() cluster.Site { return e.opts.Assessment().Snapshot.Site }

// User returns the name that the journal records.
func (e *Executor) User() string {
	name := cmp.Or(e.opts.User, e.site().User, localUser())
	if name == "root" {
		return cmp.Or(e.opts.SudoUser, name)
	}
	return name
}

// entryTime returns the time of a new entry. If a teammate's clock is a little ahead, it is just after their last entry, so
// that every journal has the two in the same order.
func (e *Executor) entryTime() time.Time {
	now, site := e.opts.Now(), e.site().Name
	at := now
	for _, r := range e.opts.Journal.recent() {
		if t := r.intent.Time; r.intent.Cluster == site && t.After(at) && t.Sub(now) <= maxClockSkew {
			at = t.Add(time.Millisecond)
		}
	}
	return at
}

// Offers reports whether the scheduler supports an action. It does not check the user's permissions.
func (e *Executor) Offers(a cluster.Action) bool {
	h := handlerOf(a)
	return h != nil && h.offered(e.opts.Drainer)
}

// handler returns the handler of an action, or an error that says why the action may not run here.
func (e *Executor) handler(a cluster.Action) (handler, error) {
	switch {
	case e.opts.ReadOnly:
		return nil, errReadOnly
	case e.Offers(a):
		return handlerOf(a), nil
	case e.opts.Drainer == nil:
		return nil, errors.New("there is no scheduler, and this action needs one; name it with --ssh, --kubeconfig or --os-cloud")
	default:
		return nil, fmt.Errorf("this cluster's scheduler cannot %s", a)
	}
}

// Plan checks a request against the cluster as it is now. It changes nothing.
func (e *Executor) Plan(ctx context.Context, req cluster.Request) (cluster.Plan, error) {
	h, err := e.handler(req.Action)
	if err != nil {
		return cluster.Plan{}, err
	}
	req.Nodes = slices.Compact(slices.SortedFunc(slices.Values(req.Nodes), textfmt.CompareNames))
	p := cluster.Plan{Request: req, Cluster: e.site().Name}
	if err := h.plan(ctx, e, &p); err != nil {
		return cluster.Plan{}, err
	}
	p = e.Reword(p, req.Reason)
	if !h.spec().BypassesScheduler {
		if _, err := e.vet(p.Changes); err != nil {
			return cluster.Plan{}, err
		}
	}
	p.SafeWithoutPrompt = p.SafeWithoutPrompt && p.Warnings == nil && p.Large == ""
	return p, nil
}

// Reword returns a copy of the plan with a different reason. It does no I/O.
func (e *Executor) Reword(p cluster.Plan, reason string) cluster.Plan {
	p.Reason, p.Changes = reason, slices.Clone(p.Changes)
	handlerOf(p.Action).preview(e, &p)
	return p
}

// Check returns an error if the plan may not run in its current form.
func Check(p cluster.Plan) error {
	const maxReasonBytes = 1000
	switch spec, _ := SpecOf(p.Action); {
	case p.Large != "" && !p.Forced:
		return fmt.Errorf("%s; to %s anyway, add --force", p.Large, p.Action)
	case spec.TakesCommand:
		return checkCommand(p.Command)
	case !spec.TakesOutOfService:
		return nil
	case strings.TrimSpace(p.Reason) == "":
		return fmt.Errorf("a %s needs a reason", p.Action)
	case len(p.Reason) > maxReasonBytes || strings.ContainsRune(p.Reason, 0):
		return fmt.Errorf("a reason may have at most %d bytes, and no NUL character", maxReasonBytes)
	default:
		return nil
	}
}

// An Outcome is a plan, and what [Executor.Execute] returned for it.
type Outcome struct {
	Plan    cluster.Plan
	Results []cluster.Result
	Err     error
}

// Wait blocks until no change is in progress, so that every outcome is in the journal. If it has to block, it calls waiting first.
//
// If the context of a change was cancelled before the change finished, its caller may not have shown the outcome. Wait returns
// that outcome, or nil if there is none.
func (e *Executor) Wait(waiting func()) *Outcome {
	select {
	case e.lock <- struct{}{}:
	default:
		waiting()
		e.lock <- struct{}{}
	}
	defer e.unlock()
	unreported := e.unreported
	e.unreported = nil
	return unreported
}

// Execute carries out a plan. An error with no results means that nothing was sent. After the command is sent, cancelling ctx
// no longer stops the action, because its outcome must be verified and journalled. For the exception, see [Spec.BypassesScheduler].
func (e *Executor) Execute(ctx context.Context, p cluster.Plan) ([]cluster.Result, error) {
	e.lock <- struct{}{}
	defer e.unlock()
	results, err := e.execute(ctx, p)
	if spec, _ := SpecOf(p.Action); ctx.Err() != nil && !spec.BypassesScheduler {
		e.unreported = &Outcome{p, results, err}
	}
	return results, err
}

func (e *Executor) execute(ctx context.Context, p cluster.Plan) ([]cluster.Result, error) {
	h, err := e.handler(p.Action)
	if err := cmp.Or(err, Check(p)); err != nil {
		return nil, err
	}
	if p.Empty() || p.Repairs != nil && p.Changes == nil {
		return p.Skipped, Failure(p.Skipped)
	}
	return e.carryOut(ctx, p, func(ctx context.Context) error { return h.recheck(ctx, e, p) }, h.apply)
}

// changeNodes makes a change to nodes that is a step of a workflow, with that step's own recheck.
func (e *Executor) changeNodes(ctx context.Context, p cluster.Plan, recheck func(context.Context) error) ([]cluster.Result, error) {
	e.lock <- struct{}{}
	defer e.unlock()
	return e.carryOut(ctx, p, recheck, nodeChanges{}.apply)
}

// carryOut rechecks a plan, journals it, applies it and verifies it. The caller holds e.lock.
func (e *Executor) carryOut(ctx context.Context, p cluster.Plan, recheck func(context.Context) error,
	apply func(context.Context, *Executor, cluster.Plan) verifier,
) ([]cluster.Result, error) {
	unlock := sync.OnceFunc(e.opts.Journal.lock(ctx))
	defer unlock()
	if err := recheck(ctx); err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	intent := newEntry(p, e.User(), e.entryTime())
	if err := e.opts.Journal.append(intent); err != nil {
		return nil, fmt.Errorf("nothing was changed, because the journal could not be written: %w", err)
	}

	var results []cluster.Result
	if spec, _ := SpecOf(p.Action); spec.BypassesScheduler {
		unlock() // A drain by another gpuctl must not wait for this action.
		results = apply(ctx, e, p)(ctx)
	} else {
		ctx = context.WithoutCancel(ctx)
		results = verifyWithRetries(ctx, apply(ctx, e, p))
	}

	err := e.opts.Journal.appendOrQueue(intent.outcome(results, e.opts.Now()))
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrNotJournalled, err)
	}
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.ReadIfChanged()})
	results = slices.Concat(results, p.Skipped)
	return results, errors.Join(Failure(results), err)
}

// Failure returns an error that summarizes the failed and unconfirmed results, or nil if there are none. A node that someone
// else holds counts as a failure only if it is the only result.
func Failure(results []cluster.Result) error {
	var subjects []string
	var detail string
	for _, r := range results {
		if r.Effect != cluster.NotDone && r.Effect != cluster.Unconfirmed && (r.Effect != cluster.Held || len(results) > 1) {
			continue
		}
		if r.Job != nil {
			return fmt.Errorf("job %s: %s", r.Job.ID, r.Detail)
		}
		subjects = append(subjects, r.Node)
		detail = cmp.Or(detail, strings.TrimPrefix(r.Workload+": "+r.Detail, ": "))
	}
	if subjects == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", hostlist.Fold(slices.Compact(subjects)), detail)
}
