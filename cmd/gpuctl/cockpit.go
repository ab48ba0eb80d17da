package main

import (
	"context"
	"errors"
	"os"
	"sync"

	"gpuctl/tui"
)

func (a *app) runCockpit(ctx context.Context) error {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return errors.New("the cockpit needs a terminal; in a script use a report, such as `gpuctl status` (with --demo for the demo)")
	}
	c, err := a.connect(ctx, forCockpit)
	if err != nil {
		return err
	}
	defer c.close()

	look, err := a.look(c.config)
	if err != nil {
		return err
	}

	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	polling.Go(func() { c.engine.Run(ctx) })
	opts := tui.Options{Cluster: c.engine, Executor: c.executor, ReadOnly: c.config.ReadOnly, Look: look}
	a.teach(c, &opts)
	return tui.Run(ctx, opts)
}
