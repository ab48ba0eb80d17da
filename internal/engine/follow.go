package engine

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// An engine can follow another, which runs in a server. It starts from the other's state, pauses the sources that the other
// reads for it, and is given their updates through [Engine.Observe].

// Share returns the snapshot and the scoring state, for another engine to follow. It calls joined before any further update is
// merged, so the updates that [Options.Record] gets from then on are exactly those that the result lacks.
func (e *Engine) Share(joined func()) *Checkpoint {
	e.mu.Lock()
	defer e.mu.Unlock()
	joined()
	return e.baseCheckpoint()
}

// Follow takes over the state that another engine has shared, and publishes it. It keeps what only this engine has read: the logs,
// the probes' results and the journal. It pauses the sources that the shared snapshot lists.
func (e *Engine) Follow(c *Checkpoint) {
	var names []string
	for _, source := range c.Snapshot.Sources {
		names = append(names, source.Name)
	}
	e.Pause(names...)

	e.mu.Lock()
	defer e.mu.Unlock()
	s, own := *c.Snapshot, e.snapshot
	s.Logs, s.Endings, s.ProbeResults, s.Journal = own.Logs, own.Endings, own.ProbeResults, own.Journal
	s.Sources = slices.Concat(s.Sources, slices.DeleteFunc(slices.Clone(own.Sources), func(source cluster.SourceStatus) bool {
		return slices.Contains(names, source.Name)
	}))
	e.snapshot, e.state = &s, scoring.State{}
	if c.Scoring != nil {
		e.state = scoring.StateOf(*c.Scoring)
	}
	e.apply(cluster.Update{At: e.Now(), Journal: e.opts.Journal()})
	e.publish()
	for _, p := range e.pollers {
		if !p.paused.Load() && !p.Role.OnDemand() {
			p.overwritten.Store(true) // what it has read is gone with the old snapshot
			signal(p.wake)
		}
	}
}

// Pause stops polling the named sources, and goes on with all others. The result of a poll that is in progress is dropped.
func (e *Engine) Pause(names ...string) {
	for _, p := range e.pollers {
		if pause := slices.Contains(names, p.Name); p.paused.Swap(pause) && !pause {
			p.overwritten.Store(true)
			signal(p.wake)
		}
	}
}

// Forget removes the status of the named sources, except for those that this engine polls.
func (e *Engine) Forget(names ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := *e.snapshot
	s.Sources = slices.DeleteFunc(slices.Clone(s.Sources), func(source cluster.SourceStatus) bool {
		return slices.Contains(names, source.Name) && !slices.ContainsFunc(e.pollers, func(p *poller) bool { return p.Name == source.Name })
	})
	if len(s.Sources) < len(e.snapshot.Sources) {
		e.snapshot = &s
		e.publish()
	}
}

// SetTime makes the engine keep another machine's time, if that differs from its own by more than a message's delay.
// The other engine's readings would otherwise seem too old or too new.
func (e *Engine) SetTime(now time.Time) {
	const tolerance = 2 * time.Second
	if ahead := now.Sub(e.Now()); ahead.Abs() > tolerance {
		e.clockOffset.Add(int64(ahead))
	}
}

// Charts returns the recent values of every series.
func (e *Engine) Charts() *cluster.PackedHistory { return e.history.Pack() }

// SetCharts replaces the recent values of every series.
func (e *Engine) SetCharts(charts *cluster.PackedHistory) { e.history.Unpack(charts) }
