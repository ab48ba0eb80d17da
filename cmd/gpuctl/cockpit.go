package main

import (
	"context"
	"errors"
	"os"

	"gpuctl/internal/connect"
	"gpuctl/internal/terminal"
	"gpuctl/tui"
)

func (a *app) runCockpit(ctx context.Context) error {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return errors.New("the cockpit needs a terminal; in a script, use a report, such as `gpuctl status` (with --demo for the demo)")
	}
	// Check the appearance and the controls first, so that a mistake in them is reported before any login.
	cfg, err := a.connector.Config()
	if err != nil {
		return err
	}
	opts := tui.Options{Tour: a.tour}
	opts.Look, err = look(cfg)
	if err != nil {
		return err
	}
	opts.Controls, err = controls(cfg)
	if err != nil {
		return err
	}

	pool := a.connector.NewPool(ctx)
	defer pool.Close()
	c, err := pool.OpenFirst(cfg, a.record)
	if err != nil {
		return err
	}
	defer terminal.Guard(ctx, os.Stdin, os.Stdout)()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	fleet := cockpitFleet{
		pool:        pool,
		names:       cfg.ClusterNames(),
		newLauncher: func(login func(string) []string) tui.Launcher { return terminal.New(ctx, login, &a.handoff) },
	}
	opts.Seat = fleet.seat(c)
	opts.Workshop = c.Sources.Workshop
	if c.Player != nil {
		opts.Player = c.Player
	} else if c.Config.Cluster != "" && len(fleet.names) > 1 {
		opts.Fleet = fleet
		opts.FleetFirst = cfg.Cluster == ""
	}
	opts.Borrowers = terminal.Suspensions(ctx, a.handoff.Active)
	return tui.Run(ctx, opts)
}

// cockpitFleet adapts a pool of connections to [tui.Fleet].
type cockpitFleet struct {
	pool        *connect.Pool
	names       []string
	newLauncher func(login func(node string) []string) tui.Launcher
}

func (f cockpitFleet) Names() []string { return f.names }

func (f cockpitFleet) Open(name string, mayPrompt bool) (tui.Seat, error) {
	c, err := f.pool.Open(name, mayPrompt)
	if err != nil {
		return tui.Seat{}, err
	}
	return f.seat(c), nil
}

func (f cockpitFleet) seat(c *connect.Connection) tui.Seat {
	seat := tui.Seat{Cluster: c.View, Executor: c.Executor(), ReadOnly: c.Config.ReadOnly, LastLooked: c.LastLooked}
	if c.Sources.Login != nil {
		seat.Launcher = f.newLauncher(c.Sources.Login)
	}
	return seat
}
