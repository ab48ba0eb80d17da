package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources"
)

const (
	// refreshGap is the least time between polls when a viewer asks for a refresh.
	refreshGap = 5 * time.Second
	// firstRetry is how soon a source with a long interval is tried again after a failure.
	firstRetry = time.Minute
	// schedulerWait is how long the first poll of accounting waits for the scheduler's first poll.
	schedulerWait = 5 * time.Second
	// overdueAfter is how much longer than its interval a poll may take before its source counts as stale.
	overdueAfter = 15 * time.Second
)

// A poller is one source and its status. Only the goroutine that polls it may use its status.
type poller struct {
	sources.Feed
	wake     chan struct{}
	status   cluster.SourceStatus
	failures int
	endedAt  time.Time // when its last poll ended

	// Any goroutine may use these.
	paused      atomic.Bool // another engine reads it
	overwritten atomic.Bool // the snapshot has that engine's data and status for it, and not its own
}

func newPoller(feed sources.Feed) *poller {
	return &poller{
		Feed: feed, wake: make(chan struct{}, 1),
		status: cluster.SourceStatus{Name: feed.Name, Role: feed.Role, Reads: feed.Reads, Interval: feed.Interval, State: cluster.SourceLoading},
	}
}

// keepPolling counts each pause from the end of a poll, so that a slow system is asked less often.
func (e *Engine) keepPolling(ctx context.Context, p *poller) {
	if p.Role == cluster.AccountingRole { // accounting is checked against the queue
		e.opts.Clock.sleep(ctx, schedulerWait, e.schedulerPolled)
	}
	for ctx.Err() == nil {
		e.poll(ctx, ctx, p, false)
		if p.Role == cluster.SchedulerRole {
			e.markSchedulerPolled()
		}
		pause := p.pause(e.opts.MinInterval)
		pause += rand.N(pause/10 + 1) // jitter, so that many cockpits do not poll at the same moment
		gap := min(max(refreshGap, e.opts.MinInterval), pause)
		if e.opts.Clock.sleep(ctx, gap, nil) {
			e.opts.Clock.sleep(ctx, pause-gap, p.wake)
		}
	}
}

// pause doubles with each failure in a row, up to four times the interval.
func (p *poller) pause(least time.Duration) time.Duration {
	if p.failures == 0 {
		return p.Interval
	}
	first := p.Interval
	if p.status.State != cluster.SourceAbsent {
		first = min(first, max(firstRetry, least))
	}
	const maxDoublings = 10
	return min(first<<min(p.failures-1, maxDoublings), 4*p.Interval)
}

// markWhenOverdue marks a working source as stale while its poll hangs, which a frozen server can cause
// for minutes. Call stop when the poll ends. It reports whether the source was marked.
func (e *Engine) markWhenOverdue(p *poller) (stop func() bool) {
	if !p.status.Working() || p.Role.OnDemand() {
		return func() bool { return false }
	}
	limit, marked := p.Interval+overdueAfter, make(chan struct{})
	overdue := p.status
	overdue.State = cluster.SourceStale
	overdue.Error = "no answer for over " + textfmt.Duration(limit) + "; still waiting for one"
	timer := time.AfterFunc(limit, func() {
		defer close(marked)
		e.Observe(cluster.Update{Status: &overdue})
	})
	return func() bool {
		if timer.Stop() {
			return false
		}
		<-marked
		return true
	}
}

// poll asks a source each of the viewers' questions. pollCtx is ctx or derives from it.
// If only pollCtx ends, the poll fails with its cause. A report sets complete.
func (e *Engine) poll(ctx, pollCtx context.Context, p *poller, complete bool) {
	if p.paused.Load() {
		return
	}
	for _, q := range e.viewers.questions(p.Role) {
		e.pollFor(ctx, pollCtx, p, e.request(q, complete))
	}
}

func (e *Engine) pollFor(ctx, pollCtx context.Context, p *poller, req cluster.PollRequest) {
	limited, cancel := context.WithTimeout(pollCtx, p.Timeout)
	defer cancel()
	start, at, complete := time.Now(), req.Now, req.Complete
	stopOverdue, stopDown := e.markWhenOverdue(p), e.markWhenDown(limited, p, req)
	u, err := p.Source.Poll(limited, req)
	wasOverdue, wasDown := stopOverdue(), stopDown()
	if ctx.Err() != nil || p.paused.Load() {
		return
	}
	if err != nil && pollCtx.Err() != nil {
		err = context.Cause(pollCtx)
	}

	before := p.status
	p.endedAt = time.Now()
	p.updateStatus(&u, err, at)
	overwritten := p.overwritten.Swap(false) || wasOverdue || wasDown // the snapshot has another status than p
	if u.Empty() && len(u.Reports) == 0 && p.status == before && !overwritten {
		return // nothing to merge, score or draw
	}
	p.status.Took = time.Since(start)
	u.Status = new(p.status)
	u.At = time.Time{}
	if complete { // a report is scored as of its last poll, even if that one failed
		u.At = e.Now()
	}
	e.Observe(u)
}

// updateStatus sets the source's state from the result of a poll. A failure never erases data.
func (p *poller) updateStatus(u *cluster.Update, err error, at time.Time) {
	s := &p.status
	s.Error = ""
	if err != nil {
		s.Error = err.Error()
	}
	if !u.Empty() {
		s.LastOK = at
	}
	if len(u.Reports) > 0 {
		s.Reads = p.Reads
		if u.Reports[0].Origin.RoundTime > 0 {
			s.Reads += "; each node within " + textfmt.Duration(u.Reports[0].Origin.RoundTime)
		}
	}
	switch everWorked := !s.LastOK.IsZero(); {
	case err == nil && everWorked:
		s.State = cluster.SourceOK
	case err == nil && s.Role.OnDemand():
		s.State = cluster.SourceIdle
	case err == nil:
		s.State = cluster.SourceLoading
	case errors.Is(err, cluster.ErrAbsent):
		s.State = cluster.SourceAbsent
	case !u.Empty(), errors.Is(err, cluster.ErrPartial):
		s.State = cluster.SourcePartial
	case everWorked:
		s.State = cluster.SourceStale
	default:
		s.State = cluster.SourceFailed
	}
	p.failures++
	if err == nil || s.Working() {
		p.failures = 0
	}
}
