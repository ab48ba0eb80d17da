package main

import (
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/server/socket"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run a server for metrics, history and notifications", Args: cobra.NoArgs,
		Long: `Poll the cluster, serve /metrics, save the history and send notifications.
A scrape never causes a poll. Without --act, it changes nothing in the cluster, and only logs what its autopilot would do.`,
		Example: "  gpuctl serve --socket /run/gpuctl/gpuctl.sock\n  gpuctl --ssh login serve --listen :9837 --web-config web.yaml",
	}
	var opts connect.ServeOptions
	since := period(connect.DefaultWindow())
	f := cmd.Flags()
	f.StringVar(&opts.Listen, "listen", "127.0.0.1:9837", "the `ADDR` to listen on")
	f.StringVar(&opts.WebConfig, "web-config", "", "read TLS settings and passwords from a `FILE` in the format of Prometheus's exporter toolkit")
	f.StringVar(&opts.Socket, "socket", "", "share the data with cockpits and reports at the socket `PATH`; they look for "+socket.DefaultPath)
	f.Var(&since, "since", "the period of goodput and queue wait")
	f.BoolVar(&opts.Probes, "probes", false, "run the scorecard's probes, every score.probe_every")
	f.BoolVar(&opts.Act, "act", false, "let the autopilot drain, repair and requeue, within the config's auto settings")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(opts.Listen); err != nil {
			return connect.Usagef("--listen needs an address and a port, such as 127.0.0.1:9837, not %q", opts.Listen)
		}
		opts.Window = time.Duration(since)
		return a.connector.Serve(cmd.Context(), opts, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	}
	return cmd
}
