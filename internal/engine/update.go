package engine

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// Observe merges an update, scores the result, and returns when that is published. Updates that arrive
// during a scoring are merged and scored together. An update that has only a source's status, or only
// details for one viewer, is published without scoring, unless the caller sets its time.
func (e *Engine) Observe(u cluster.Update) {
	e.waitingMu.Lock()
	e.waiting = append(e.waiting, u)
	e.waitingMu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	e.waitingMu.Lock()
	batch := e.waiting
	e.waiting = nil
	e.waitingMu.Unlock()
	if len(batch) == 0 { // an earlier caller took u with its own
		return
	}

	hadInventory := e.snapshot.Inventory != nil
	e.applyBatch(batch)
	e.publish()
	if !hadInventory && e.snapshot.Inventory != nil { // these sources can now match their series to nodes
		e.wake(cluster.TelemetryRole, cluster.HistoryRole, cluster.StoreRole)
	}
}

// applyBatch gives the time to the last update that needs scoring, so that the batch is scored once.
func (e *Engine) applyBatch(batch []cluster.Update) {
	now, last := e.Now(), -1
	for i := range batch {
		if needsScoring(batch[i]) {
			last = i
		}
	}
	if last >= 0 && e.hasSlept(now) {
		// Score the old readings as stale first. Otherwise a condition that holds
		// before and after the sleep would seem to have held throughout.
		e.apply(cluster.Update{At: now})
	}
	for i := range batch {
		u := batch[i]
		batch[i] = cluster.Update{} // so that its reports can be freed during scoring
		u.At = time.Time{}
		if i == last || u.NodeStates != nil { // merging notes when node states were read
			u.At = now
		}
		if hasDetails(&u) {
			e.details = e.details.onlyFor(e.viewers.interests(), e.snapshot)
		}
		e.apply(u)
	}
}

// needsScoring reports whether an update may change the scores. An empty update does, since it moves time on.
func needsScoring(u cluster.Update) bool {
	shared := withoutDetails(u)
	if !u.At.IsZero() || !shared.Empty() || len(u.Reports) > 0 || u.Journal != nil {
		return true
	}
	return u.Status == nil && !hasDetails(&u)
}

// hasSlept reports whether the machine's clock has jumped past many scorings.
func (e *Engine) hasSlept(now time.Time) bool {
	const longestGap = 2 * time.Minute
	return e.opts.Clock.mayJump && e.assessment != nil && now.Sub(e.snapshot.Time) > longestGap
}

// Apply merges an update, and scores the result if the update has a time. It publishes nothing.
// It returns the result of the last scoring, or nil if there has been none.
func (e *Engine) Apply(u cluster.Update) *scoring.Assessment {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.apply(u)
	return e.assessment
}

func (e *Engine) apply(u cluster.Update) {
	if u.Site != nil && e.opts.Name != "" {
		u.Site = new(*u.Site)
		u.Site.Name = e.opts.Name
	}
	at := u.At
	e.snapshot = e.snapshot.Merge(withoutDetails(u))
	e.details = e.details.with(&u)
	if e.opts.Record != nil {
		e.opts.Record(u)
	}
	if at.IsZero() {
		return
	}
	e.assessment, e.state = scoring.Assess(e.state, e.snapshot, e.opts.Settings)
	// Sample more often than history has steps, so that no step stays empty.
	if at.Sub(e.sampled.At) >= cluster.HistoryStep/3 {
		e.sampled = e.sampled.next(e.history, at)
		sample(e.history, e.assessment, e.viewers.openNodes())
	}
}

// A publication is what viewers can see at one time. It is immutable.
type publication struct {
	assessment *scoring.Assessment
	details    details
}

// Publish shows viewers what has been applied.
func (e *Engine) Publish() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.publish()
}

// publishForReport is Publish with a scorecard that is up to date, since a report does not wait for the next one.
func (e *Engine) publishForReport() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.assessment != nil {
		e.assessment = e.assessment.WithCurrentScorecard()
	}
	e.publish()
}

func (e *Engine) publish() {
	a := e.assessment
	switch {
	case a == nil:
		a, _ = scoring.Assess(e.state, e.snapshot.Merge(cluster.Update{At: e.Now()}), e.opts.Settings)
	case a.Snapshot != e.snapshot:
		a = a.WithUnscored(e.snapshot)
	}
	e.published.Store(&publication{assessment: a, details: e.details})
	for _, s := range e.viewers.all() {
		s.notify()
	}
}
