package engine

import (
	"context"
	"time"

	"gpuctl/cluster"
)

// pingAfter is how long a source's first poll may take before its server is pinged.
const pingAfter = time.Second

// A pinger is a source that can tell a server that is down from a poll that is slow.
type pinger interface {
	// Ping returns an error only if the server does not answer. It is called while Poll runs.
	Ping(ctx context.Context) error
}

// markWhenDown marks a source as failed during its first poll, if its server does not answer a ping. The poll goes on,
// because the server may be restarting. Call stop when the poll ends. It reports whether the source was marked.
func (e *Engine) markWhenDown(ctx context.Context, p *poller, req cluster.PollRequest) (stop func() bool) {
	source, ok := p.Source.(pinger)
	if !ok || p.status.State != cluster.SourceLoading || req.Complete { // a report shows nothing until the poll has ended
		return func() bool { return false }
	}
	ctx, cancel := context.WithCancel(ctx)
	down, marked := p.status, make(chan bool, 1)
	timer := time.AfterFunc(pingAfter, func() {
		err := source.Ping(ctx)
		isDown := err != nil && ctx.Err() == nil
		if isDown {
			down.State, down.Error = cluster.SourceFailed, err.Error()
			e.Observe(cluster.Update{Status: &down})
		}
		marked <- isDown
	})
	return func() bool {
		cancel()
		return !timer.Stop() && <-marked
	}
}
