// Package engine runs one cluster's sources. It polls them, merges their updates into a snapshot,
// scores that, keeps recent history, and publishes the latest assessment to any number of viewers.
// No layer below it reads the clock.
//
// A viewer holds a [Subscription], on which it says what it is looking at. A slow viewer
// misses versions, and never delays a poll.
package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// Options configure an engine.
type Options struct {
	Settings scoring.Settings
	Clock    Clock
	// Name is the user's name for the cluster, if any. It replaces the scheduler's, which another cluster may share.
	Name string
	// MinInterval is the least time between two polls of the scheduler or its
	// accounting, however often a viewer asks for a refresh.
	MinInterval time.Duration
	// ProbeEvery is how long a probe's result is used before the probe runs again.
	ProbeEvery time.Duration
	// AccountingTimeout, if set, is the least time that a report on the current state waits for accounting.
	AccountingTimeout time.Duration
	// Journal, if set, returns the journal if it has changed since the last call, and otherwise nil.
	Journal func() *cluster.Journal
	// Record, if set, is given every update in the order of merging, one at a time.
	// An update with no time was merged without being scored. It must not call the engine.
	Record func(cluster.Update)
}

const (
	historyBytes = 16 << 20
	// tickEvery is how often a running engine checks the journal and the age of its assessment.
	tickEvery = 5 * time.Second
	// scorecardEvery is how often the scorecard is judged while the nodes in service and their faults stay the same.
	scorecardEvery = time.Minute
)

// An Engine is safe for concurrent use.
type Engine struct {
	set     *sources.Set
	opts    Options
	pollers []*poller
	history *cluster.History
	probes  []cluster.Probe

	published   atomic.Pointer[publication]
	reprobeAt   atomic.Pointer[time.Time] // when a viewer last asked for all probes to run again
	viewers     viewers
	clockOffset atomic.Int64 // how far the clock of a followed engine is ahead of this one's

	schedulerPolled     chan struct{} // closed when the scheduler's first poll has ended
	markSchedulerPolled func()

	waitingMu sync.Mutex
	waiting   []cluster.Update // they arrived while another update was being scored

	mu         sync.Mutex // held from merging to publishing
	snapshot   *cluster.Snapshot
	details    details
	state      scoring.State
	assessment *scoring.Assessment // the result of the last scoring
	sampled    Sampling
}

// New returns an engine. Its first assessment, which is empty, is ready at once.
func New(set *sources.Set, opts Options) *Engine {
	if opts.Journal == nil {
		opts.Journal = func() *cluster.Journal { return nil }
	}
	opts.Settings.ScorecardEvery = scorecardEvery
	e := &Engine{
		set: set, opts: opts, history: cluster.NewHistory(historyBytes), probes: scoring.Probes(&opts.Settings.Declared),
		schedulerPolled: make(chan struct{}),
		snapshot:        &cluster.Snapshot{Mode: set.Mode, Site: cluster.Site{Name: cmp.Or(opts.Name, set.Name)}},
	}
	e.markSchedulerPolled = sync.OnceFunc(func() { close(e.schedulerPolled) })
	e.reprobeAt.Store(new(time.Time))
	for _, feed := range set.Feeds {
		p := newPoller(feed)
		e.pollers = append(e.pollers, p)
		e.apply(cluster.Update{Status: new(p.status)})
	}
	e.publish()
	return e
}

// Now returns the cluster's time.
func (e *Engine) Now() time.Time { return e.opts.Clock.Now().Add(time.Duration(e.clockOffset.Load())) }

// Latest returns the newest assessment, without the details that single viewers have asked for.
func (e *Engine) Latest() *scoring.Assessment { return e.published.Load().assessment }

// Run polls until ctx ends, and returns when every poll has ended.
func (e *Engine) Run(ctx context.Context) {
	e.loadHistory(ctx)
	var pollers sync.WaitGroup
	for _, p := range e.pollers {
		pollers.Go(func() { e.keepPolling(ctx, p) })
	}
	for e.opts.Clock.sleep(ctx, tickEvery, nil) {
		if journal := e.opts.Journal(); journal != nil || e.isOutdated() {
			e.Observe(cluster.Update{Journal: journal})
		}
	}
	pollers.Wait()
}

// isOutdated reports whether to score again though no update has come, so that values which have gone stale show that.
// The readings of a large fleet stay fresh for minutes, so a longer delay hides little there.
func (e *Engine) isOutdated() bool {
	const largeFleetNodes, largeFleetDelay = 1000, 20 * time.Second
	s, limit := e.Latest().Snapshot, tickEvery
	if len(s.Nodes) > largeFleetNodes {
		limit = largeFleetDelay
	}
	return e.Now().Sub(s.Time) >= limit
}

// loadHistory applies the journal and, the first time, the set's past updates. It publishes nothing.
func (e *Engine) loadHistory(ctx context.Context) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.apply(cluster.Update{Journal: e.opts.Journal()})
	past := e.set.Past
	if past == nil {
		return
	}
	e.set.Past = nil
	for u := range past {
		e.apply(u)
		if ctx.Err() != nil {
			return
		}
	}
}

// wake asks the sources that have one of the roles to poll as soon as they may.
func (e *Engine) wake(roles ...cluster.Role) {
	for _, p := range e.pollers {
		if slices.Contains(roles, p.Role) {
			signal(p.wake)
		}
	}
}

// signal leaves a value in a channel of capacity 1, without blocking.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
