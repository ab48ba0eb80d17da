// Package notify sends findings and notices to a webhook and to Alertmanager.
//
// Nothing is queued. Each route remembers what it has been sent, compares that with the latest assessment, and sends the difference.
// So a route that is down costs no memory, and delays neither a poll nor the other route.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"gpuctl/formats/endpoint"
	"gpuctl/scoring"
)

// checkEvery is how often a route is compared with the assessment. Findings that appear between two checks share a message.
const checkEvery = time.Second

// Options configure [Run] and [Announce].
type Options struct {
	Webhook, Alertmanager *endpoint.URL // nil if that route is not used
	// StateDir is the folder for the file of what has been sent. If it is empty, a restart sends the open findings again.
	StateDir string
	// Name is what the cluster is called until its scheduler has answered.
	Name string
	// Latest returns the newest assessment. It must not block.
	Latest func() *scoring.Assessment
	Log    *slog.Logger
}

// A route is one kind of receiver. Only one goroutine uses it.
type route interface {
	// update sends what has changed, if anything has. It records in sent what the receiver then knows.
	update(ctx context.Context, v *view, sent alerts) error
}

// Run sends notifications until ctx ends. A request that has begun is completed first, so that a restart does not repeat it.
func Run(ctx context.Context, opts Options) {
	n := &notifier{latest: opts.Latest, log: opts.Log, store: newStore(opts.StateDir, opts.Name, opts.Log)}
	var running sync.WaitGroup
	if opts.Webhook != nil {
		running.Go(func() { n.keepUpdating(ctx, "webhook", newWebhook(newClient(*opts.Webhook), opts.Log)) })
	}
	if opts.Alertmanager != nil {
		running.Go(func() { n.keepUpdating(ctx, "alertmanager", &alertmanager{poster: newClient(*opts.Alertmanager)}) })
	}
	running.Wait()
}

type notifier struct {
	latest func() *scoring.Assessment
	log    *slog.Logger
	store  *store
}

func (n *notifier) keepUpdating(ctx context.Context, name string, r route) {
	n.log.InfoContext(ctx, "Sending notifications", "route", name)
	var viewer viewer
	for failures, pause := 0, checkEvery; sleep(ctx, pause); {
		v := viewer.view(n.latest())
		v.cluster = n.store.open(v.cluster)
		sent := n.store.sent(name)
		err := r.update(context.WithoutCancel(ctx), v, sent)
		n.store.setSent(name, sent)
		if err != nil {
			failures++
			pause = retryPause(failures, err)
			n.log.WarnContext(ctx, "A notification was not delivered", "route", name, "why", err, "retry_in", pause)
			continue
		}
		if failures > 0 {
			n.log.InfoContext(ctx, "No more notifications are waiting to be sent", "route", name)
		}
		failures, pause = 0, checkEvery
	}
}

// retryPause doubles with each failure in a row. It is longer if the receiver has asked for that, or has refused the request.
func retryPause(failures int, err error) time.Duration {
	const longest, afterRefusal, longestAsked, maxDoublings = time.Minute, 5 * time.Minute, time.Hour, 10
	pause := min(time.Second<<min(failures-1, maxDoublings), longest)
	reply, ok := errors.AsType[*replyError](err)
	switch {
	case !ok:
		return pause
	case reply.temporary():
		return max(pause, min(reply.retryAfter, longestAsked))
	default:
		return afterRefusal
	}
}

// sleep returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
