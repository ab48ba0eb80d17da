// Package autopilot drains, repairs and requeues for `gpuctl serve`, as far as the site allows.
// Every change goes through the executor, so it has the same checks and the same journal as a person's.
package autopilot

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/server/notify"
	"gpuctl/scoring"
)

// Options configure an autopilot.
type Options struct {
	// Act allows changes. Without it the autopilot only logs what it would do.
	Act                    bool
	Drain, Repair, Requeue bool // Repair includes the drain
	MaxPercent             float64

	Executor   *action.Executor // its User must be [cluster.Autopilot]
	Assessment func() *scoring.Assessment
	Announce   func(notify.Notice) // must not block
	Log        *slog.Logger
}

// An Autopilot has two jobs, which Run does concurrently: it responds to new faults, and it carries on its repairs.
type Autopilot struct {
	opts Options

	// These belong to respond.
	startedAt time.Time
	seenWell  map[string]bool      // the nodes that have been read without a fault
	said      map[string]time.Time // when each message that should not repeat was last due
	retryAt   map[string]time.Time // by node or job, after a change failed
	wouldHold map[string]bool      // without Act: the faulty nodes that it would have taken out

	// This belongs to carryOn.
	announced map[string]int // by node and workflow, how many steps have been announced
}

// New returns an autopilot.
func New(opts Options) *Autopilot {
	return &Autopilot{
		opts: opts, startedAt: opts.Executor.Now(), seenWell: map[string]bool{},
		said: map[string]time.Time{}, retryAt: map[string]time.Time{}, wouldHold: map[string]bool{}, announced: map[string]int{},
	}
}

// Run works until ctx ends. changed has a value whenever there is a new assessment. sleep waits on the cluster's clock.
func (p *Autopilot) Run(ctx context.Context, changed <-chan struct{}, sleep func(context.Context, time.Duration) bool) {
	const repairInterval = 2 * time.Second
	var repairs sync.WaitGroup
	defer repairs.Wait()
	repairs.Go(func() { // a slow login must not delay the next drain
		for sleep(ctx, repairInterval) {
			p.carryOn(ctx)
		}
	})
	for {
		select {
		case <-changed:
			p.respond(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// Tick does one round of both jobs. It is for a caller that drives the clock itself, and must not be mixed with Run.
func (p *Autopilot) Tick(ctx context.Context) {
	p.respond(ctx)
	p.carryOn(ctx)
}

// respond acts on the latest findings.
func (p *Autopilot) respond(ctx context.Context) {
	a := p.opts.Assessment()
	faults := nodeFaults(a)
	for _, n := range a.Nodes {
		if n.Health == scoring.HealthOK || n.Health == scoring.HealthWatch {
			p.seenWell[n.Name] = true
		}
	}
	p.forget(a.Snapshot.Time, faults)
	if faults == nil || a.Snapshot.Site.Scheduler == "" {
		return
	}
	if !p.breakerAllows(a, faults) {
		return
	}
	for _, f := range faults {
		if sharing := sharedBy(a, f, faults); sharing != "" {
			p.sayOnce(a, "Autopilot is not acting on a fault that many nodes share; a person must decide", "rule", f.Rule, "nodes", sharing)
			continue
		}
		if p.opts.Drain || p.opts.Repair {
			p.takeOut(ctx, a, f)
		}
		if p.opts.Requeue {
			p.requeueStalled(ctx, a, f)
		}
	}
}

// sayOnce logs a message, unless the same message has been due all along. It reports whether it logged.
func (p *Autopilot) sayOnce(a *scoring.Assessment, message string, args ...any) bool {
	key := fmt.Sprint(message, args)
	_, said := p.said[key]
	p.said[key] = a.Snapshot.Time
	if !said {
		p.opts.Log.Info(message, args...)
	}
	return !said
}

// forget drops what the autopilot remembers of faults that are over.
func (p *Autopilot) forget(now time.Time, faults []*scoring.Finding) {
	const quiet = 10 * time.Minute
	maps.DeleteFunc(p.said, func(_ string, at time.Time) bool { return now.Sub(at) > quiet })
	maps.DeleteFunc(p.retryAt, func(_ string, at time.Time) bool { return now.After(at) })
	maps.DeleteFunc(p.wouldHold, func(node string, _ bool) bool {
		return !slices.ContainsFunc(faults, func(f *scoring.Finding) bool { return f.Node.Name == node })
	})
}

// announce logs what the autopilot has done, and sends it to the notification routes.
func (p *Autopilot) announce(subject string, needsPerson bool, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.opts.Log.Info(text)
	p.opts.Announce(notify.Notice{Kind: cluster.Autopilot, Subject: subject, Text: text, Critical: needsPerson})
}

// failed announces a change that did not work, and keeps the autopilot from trying it again soon.
func (p *Autopilot) failed(a *scoring.Assessment, what cluster.Action, subject string, err error) {
	const retryAfter = 30 * time.Minute
	p.retryAt[subject] = a.Snapshot.Time.Add(retryAfter)
	p.announce(subject, true, "Autopilot could not %s %s: %v", what, subject, err)
}

// ownRecords returns the autopilot's journal records since a time, newest first.
func ownRecords(s *cluster.Snapshot, since time.Time) (records []*cluster.JournalRecord) {
	if s.Journal == nil {
		return nil
	}
	for i := range slices.Backward(s.Journal.Records) {
		if r := &s.Journal.Records[i]; r.User == cluster.Autopilot && r.Cluster == s.Site.Name && !r.Time.Before(since) {
			records = append(records, r)
		}
	}
	return records
}
