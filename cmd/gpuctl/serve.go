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
		Use: "serve", Short: "Watch the cluster for the team: metrics, history, notifications and a socket", Args: cobra.NoArgs,
		Long: `Keep reading the cluster, and offer what gpuctl makes of it at /metrics. It saves the history, and sends the notifications of the config.
With --socket, cockpits and reports attach to it, and the cluster is polled once for all of them.
A scrape never causes a poll. Without --act it changes nothing in the cluster, and only logs what its autopilot would do.`,
		Example: "  gpuctl --demo serve\n  gpuctl serve --socket /run/gpuctl/gpuctl.sock\n  gpuctl --ssh login serve --listen :9837 --web-config web.yaml",
	}
	var opts connect.ServeOptions
	since := period(connect.DefaultWindow())
	f := cmd.Flags()
	f.StringVar(&opts.Listen, "listen", "127.0.0.1:9837", "the `ADDR` to listen on")
	f.StringVar(&opts.WebConfig, "web-config", "", "take TLS and passwords from a `FILE` in the format of Prometheus's exporter toolkit")
	f.StringVar(&opts.Socket, "socket", "", "let cockpits and reports attach at the socket `PATH`; they look for "+socket.DefaultPath)
	f.Var(&since, "since", "how far back goodput and queue wait reach, such as 7d")
	f.BoolVar(&opts.Probes, "probes", false, "also ask the scorecard's probes, every score.probe_every")
	f.BoolVar(&opts.Act, "act", false, "let the autopilot drain, repair and requeue, as far as the config's auto settings allow")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(opts.Listen); err != nil {
			return connect.Usagef("--listen needs an address and a port, such as 127.0.0.1:9837, not %q", opts.Listen)
		}
		opts.Window = time.Duration(since)
		return a.connector.Serve(cmd.Context(), opts, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	}
	return cmd
}
