package main

import (
	"context"
	"errors"
	"os"
	"sync"

	"gpuctl/internal/launch"
	"gpuctl/tui"
)

func (a *app) runCockpit(ctx context.Context) error {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return errors.New("the cockpit needs a terminal; in a script use a report, such as `gpuctl status` (with --demo for the demo)")
	}
	// A mistake in how the cockpit is to look or be worked is told before any login.
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	opts := tui.Options{ReadOnly: cfg.ReadOnly}
	if opts.Look, err = a.look(cfg); err != nil {
		return err
	}
	if opts.Controls, err = controls(cfg); err != nil {
		return err
	}
	p := forCockpit
	p.record = a.record
	c, err := a.connect(ctx, p)
	if err != nil {
		return err
	}
	defer c.close()

	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if opts.Cluster, opts.Executor = c.engine, c.executor; c.sources.Login != nil {
		opts.Launcher = launch.New(ctx, c.sources.Login, &a.loan)
	}
	if c.player != nil {
		opts.Player, opts.Executor, opts.ReadOnly = c.player, onlyWatching{}, true
		polling.Go(func() { c.player.Run(ctx) })
	} else {
		polling.Go(func() { c.engine.Run(ctx) })
	}
	if c.recorder != nil {
		polling.Go(func() { c.whenRecordingFails(ctx, c.showRecordingFailure) })
	}
	a.teach(c, &opts)
	return tui.Run(ctx, opts)
}
