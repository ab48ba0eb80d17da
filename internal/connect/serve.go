package connect

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/internal/config"
	"gpuctl/internal/server/exporter"
	"gpuctl/internal/server/notify"
	"gpuctl/internal/server/socket"
	"gpuctl/internal/version"
)

// ServeOptions configure [Connector.Serve].
type ServeOptions struct {
	Listen    string        // the address and the port
	WebConfig string        // a file with TLS settings and passwords, if any
	Socket    string        // the path of the socket for cockpits and reports, if any
	Window    time.Duration // the period that goodput and queue wait cover
	Probes    bool          // Also run the scorecard's probes.
	Act       bool          // Let the autopilot change the cluster.
}

// Serve polls the cluster, serves its metrics and sends notifications until ctx ends. It changes the cluster only with Act.
func (cn *Connector) Serve(ctx context.Context, opts ServeOptions, log *slog.Logger) error {
	notifyOpts, err := cn.notifyOptions(log)
	if err != nil {
		return err
	}
	if opts.Act {
		if err := cn.checkMayAct(); err != nil {
			return err
		}
	}
	// Listen first, so that nobody types a password for a command that will fail.
	server, err := exporter.Listen(ctx, opts.Listen, opts.WebConfig)
	if err != nil {
		return err
	}
	defer server.Close()
	open := Options{Window: opts.Window, Scorecard: true, ReadOnly: !opts.Act, changesNodes: opts.Act, longRunning: true, serves: true}
	var team *socket.Listener
	if opts.Socket != "" {
		team, err = socket.Listen(ctx, opts.Socket)
		if err != nil {
			return err
		}
		defer team.Close()
		open.broadcast = new(socket.Broadcast)
	}
	c, err := cn.Open(ctx, open)
	if err != nil {
		return err
	}
	defer c.Close()
	if server.Unprotected() {
		cn.Console.Notef("warning: anyone who can reach %s can read the names of nodes and accounts; --web-config adds TLS and passwords", server.Addr())
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	c.View.Probe(opts.Probes)
	notifyOpts.Name, notifyOpts.Latest = c.View.Latest().Snapshot.Site.Name, c.View.Latest
	running.Go(func() { c.engine.Run(ctx) })
	running.Go(func() { notify.Run(ctx, notifyOpts) })
	running.Go(func() { c.runAutopilot(ctx, opts.Act, notifyOpts, log) })
	running.Go(func() { exporter.LogChanges(ctx, c.View.Changed(), c.View.Latest, log) })
	servers, serving := errgroup.WithContext(ctx)
	servers.Go(func() error {
		return server.Serve(serving, exporter.NewCollector(c.View.Latest, version.Release()), log)
	})
	if team != nil {
		servers.Go(func() error { return c.serveSocket(serving, team, open, log) })
	}
	return servers.Wait()
}

// notifyOptions returns the routes that the config names. The demo's config has none.
func (cn *Connector) notifyOptions(log *slog.Logger) (notify.Options, error) {
	cfg, err := cn.Config()
	if err != nil {
		return notify.Options{}, err
	}
	webhook, alertmanager, err := cfg.Notify.URLs()
	return notify.Options{Webhook: webhook, Alertmanager: alertmanager, StateDir: config.StateDir(), Log: log}, err
}
