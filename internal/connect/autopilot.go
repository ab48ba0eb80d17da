package connect

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/server/autopilot"
	"gpuctl/internal/server/notify"
)

// checkMayAct returns an error if the config does not let `serve --act` do anything.
func (cn *Connector) checkMayAct() error {
	switch cfg, err := cn.Config(); {
	case err != nil:
		return err
	case cfg.ReadOnly:
		return Usagef("--act changes the cluster, but read-only mode is on (--read-only, or read_only in the config)")
	case !cfg.Auto.AllowsAny() && cn.Demo == nil:
		return Usagef("--act needs auto.drain, auto.repair or auto.requeue in the config")
	default:
		return nil
	}
}

// runAutopilot runs the autopilot until ctx ends. If the config allows it nothing, it logs all that it could do.
func (c *Connection) runAutopilot(ctx context.Context, act bool, routes notify.Options, log *slog.Logger) {
	if c.Sources.Drainer == nil {
		return
	}
	auto := c.Config.Auto
	if !auto.AllowsAny() {
		auto = config.Auto{Drain: true, Repair: true, Requeue: true, MaxPercent: auto.MaxPercent}
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	const backlog = 256
	notices := make(chan notify.Notice, backlog)
	defer close(notices)
	sending.Go(func() {
		for n := range notices {
			if err := notify.Announce(ctx, routes, n); err != nil && !errors.Is(err, notify.ErrNoRoute) {
				log.Warn("Autopilot's message was not delivered", "subject", n.Subject, "error", err.Error())
			}
		}
	})
	view := c.engine.Subscribe()
	defer view.Close()
	if act {
		log.Info("Autopilot is on", "drain", auto.Drain || auto.Repair, "repair", auto.Repair, "requeue", auto.Requeue, "max_percent", auto.MaxPercent)
	}
	autopilot.New(autopilot.Options{
		Act: act, Drain: auto.Drain, Repair: auto.Repair, Requeue: auto.Requeue, MaxPercent: auto.MaxPercent,
		Executor: c.executor, Assessment: view.Latest, Log: log,
		Announce: func(n notify.Notice) {
			select {
			case notices <- n:
			default:
				log.Warn("Autopilot's message was dropped, because too many are waiting", "subject", n.Subject)
			}
		},
	}).Run(ctx, view.Changed(), view.Sleep)
}

// Breaker returns the state of the autopilot's breaker, as far as this user's journal shows it.
func (cn *Connector) Breaker(ctx context.Context) (action.Breaker, *cluster.Snapshot, error) {
	c, err := cn.openForNote(ctx)
	if err != nil {
		return action.Breaker{}, nil, err
	}
	defer c.Close()
	breaker, err := c.executor.Breaker()
	return breaker, c.View.Latest().Snapshot, err
}

// ResetBreaker lets the autopilot act again.
func (cn *Connector) ResetBreaker(ctx context.Context, note string) error {
	c, err := cn.openForNote(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.executor.ResetBreaker(note)
}
