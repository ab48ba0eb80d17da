package connect

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gpuctl/internal/config"
)

// A Pool opens the clusters that one cockpit shows, and polls them until it is closed.
type Pool struct {
	connector *Connector
	open      func(*config.Config, Options) (*Connection, error)
	poll      func(*Connection)
	cancel    context.CancelFunc

	opening sync.RWMutex // Open holds it for reading, so that Close can wait for every login in progress.
	polling sync.WaitGroup
	closed  bool
}

// NewPool returns an empty pool. When ctx ends, logins in progress stop, but polling goes on until Close.
// That way a connection prints its last messages after the cockpit has left the screen.
func (cn *Connector) NewPool(ctx context.Context) *Pool {
	pollCtx, stopPolls := context.WithCancel(context.WithoutCancel(ctx))
	loginCtx, stopLogins := context.WithCancel(ctx)
	p := &Pool{connector: cn}
	p.open = func(cfg *config.Config, opts Options) (*Connection, error) { return cn.open(loginCtx, cfg, opts) }
	p.poll = func(c *Connection) { p.polling.Go(func() { c.pollAndClose(pollCtx) }) }
	p.cancel = func() {
		stopLogins()
		stopPolls()
	}
	return p
}

func cockpitOptions() Options {
	return Options{Window: DefaultWindow(), Scorecard: true, playback: true, longRunning: true}
}

// OpenFirst opens the cluster that cfg chooses, and records it if recordTo names a file.
// If cfg chooses none, it opens the first cluster that works, so that a cluster that is down does not hide the others.
func (p *Pool) OpenFirst(cfg *config.Config, recordTo string) (*Connection, error) {
	notChosen := p.connector.checkChosen(cfg)
	if notChosen == nil {
		opts := cockpitOptions()
		opts.RecordTo = recordTo
		return p.add(cfg, opts)
	}
	if recordTo != "" {
		return nil, notChosen
	}
	var errs []error
	for _, name := range cfg.ClusterNames() {
		c, err := p.Open(name, true)
		if err == nil || errors.Is(err, context.Canceled) {
			return c, err
		}
		errs = append(errs, fmt.Errorf("%s: %w", name, err))
	}
	return nil, errors.Join(errs...)
}

// Open opens a cluster that the config lists. It uses the terminal only if mayPrompt is true.
// Several goroutines may call it at once.
func (p *Pool) Open(name string, mayPrompt bool) (*Connection, error) {
	cfg, err := p.connector.clusterConfig(name)
	if err != nil {
		return nil, err
	}
	opts := cockpitOptions()
	opts.background = !mayPrompt
	return p.add(cfg, opts)
}

func (p *Pool) add(cfg *config.Config, opts Options) (*Connection, error) {
	p.opening.RLock()
	defer p.opening.RUnlock()
	if p.closed {
		return nil, context.Canceled
	}
	c, err := p.open(cfg, opts)
	if err != nil {
		return nil, err
	}
	p.poll(c)
	return c, nil
}

// Close stops the polling, and waits until every connection has closed.
func (p *Pool) Close() {
	p.cancel()
	p.opening.Lock()
	p.closed = true
	p.opening.Unlock()
	p.polling.Wait()
}

// pollAndClose polls the cluster, or plays the replay, until ctx ends.
func (c *Connection) pollAndClose(ctx context.Context) {
	defer c.Close()
	defer c.reportPausedRepairs()
	defer c.finishChange()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	if c.recorder != nil {
		watcher.Go(func() { c.onRecordingFailure(ctx, c.showRecordingFailure) })
	}
	if c.server != nil {
		c.server.awaitFirstAttempt(ctx)
	}
	if c.history != nil {
		watcher.Go(func() { c.history.markLooked(ctx) })
	}
	if c.Player != nil {
		c.Player.Run(ctx)
	} else {
		c.engine.Run(ctx)
	}
}
