package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gpuctl/internal/config"
	"gpuctl/internal/connect"
	"gpuctl/internal/workshop"
	"gpuctl/sources"
)

type demoFlags struct {
	demo       bool
	simulation connect.Demo
	tour       bool
	listen     string
	guests     int
}

func (a *app) addDemoFlags(f *pflag.FlagSet) {
	f.BoolVar(&a.demo, "demo", false, "use a simulated cluster")
	f.StringVar(&a.simulation.Scenario, "scenario", "xid", "the `NAME` of the demo's exercise: "+strings.Join(sources.DemoScenarios(), ", "))
	f.IntVar(&a.simulation.Nodes, "nodes", 64, "simulate `N` nodes in the demo")
	f.IntVar(&a.simulation.Backlog, "backlog", 0, "add `N` jobs that never start to the demo's queue")
	f.Uint64Var(&a.simulation.Seed, "seed", 1, "the demo's seed; the same `N` gives the same run")
	f.Float64Var(&a.simulation.Speed, "speed", 1, "run the demo's clock `X` times as fast")
}

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Open the cockpit on a simulated cluster", Args: cobra.NoArgs,
		Long: `Open the cockpit on a simulated cluster, with an incident to solve. By default a GPU fails after 20 seconds.
The demo keeps no journal and reads no real cluster. From --config it takes only the appearance and the keys.
With --listen it serves the demo over SSH, so that the guests of a workshop need only ssh.
To run another command on the simulated cluster, add --demo to that command.`,
		Example: `  gpuctl demo --tour
  gpuctl demo --scenario straggler
  gpuctl demo --listen 0.0.0.0:2222`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case workshop.IsGuestProcess():
				return workshop.RunCockpit(cmd.Context(), os.Stdin, os.Stdout)
			case cmd.Flags().Changed("listen"):
				return a.runWorkshop(cmd.Context())
			case cmd.Flags().Changed("guests"):
				return connect.Usagef("--guests needs --listen")
			default:
				return a.runCockpit(cmd.Context())
			}
		},
	}
	cmd.Flags().BoolVar(&a.tour, "tour", false, "learn the cockpit in five minutes")
	cmd.Flags().StringVar(&a.listen, "listen", "", "serve the demo over SSH at `ADDR`; a port alone listens on loopback")
	cmd.Flags().IntVar(&a.guests, "guests", 40, "with --listen, let in at most `N` guests")
	return cmd
}

func (a *app) runWorkshop(ctx context.Context) error {
	if flag := a.connector.Flags.OnCommandLine("config", "record", "read-only", "attest", "evidence", "theme", "colors", "ascii"); flag != "" {
		return connect.Usagef("--%s does not apply to a workshop's guests; leave it out, or leave out --listen", flag)
	}
	if a.guests < 1 {
		return connect.Usagef("--guests must be at least 1, not %d", a.guests)
	}
	stateDir := config.StateDir()
	if stateDir == "" {
		return errors.New("there is no folder for the workshop's host key; set HOME or XDG_STATE_HOME")
	}
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find gpuctl's own file, which runs each guest's cockpit: %w", err)
	}
	server, err := workshop.Listen(ctx, workshop.Options{
		Address: a.listen, HostKeyPath: stateDir + "workshop_ed25519", MaxGuests: a.guests,
		Demo: a.simulation, Tour: a.tour, GuestCommand: []string{program, "demo"}, Console: os.Stdout,
	})
	if err != nil {
		return err
	}
	return server.Serve(ctx, os.Stdin)
}
