package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gpuctl/tui"
)

type demoFlags struct {
	demo     bool
	scenario string
	nodes    int
	seed     uint64
	speed    float64
}

func (a *app) addDemoFlags(f *pflag.FlagSet) {
	f.BoolVar(&a.demo, "demo", false, "use a simulated cluster")
	f.StringVar(&a.scenario, "scenario", "xid", "the demo's story, by `NAME`: xid or healthy")
	f.IntVar(&a.nodes, "nodes", 64, "the demo's size, `N` nodes")
	f.Uint64Var(&a.seed, "seed", 1, "the demo's seed; the same `N` gives the same run")
	f.Float64Var(&a.speed, "speed", 1, "run the demo's clock `X` times as fast")
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Open the cockpit on a simulated cluster", Args: cobra.NoArgs,
		Long: `Open the cockpit on a simulated cluster, in which a GPU fails after 20 seconds.
It reads no config, keeps no journal and uses no network. Add --demo to run any other command on it.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runCockpit(cmd.Context()) },
	}
}

// teach gives the cockpit the demo's workshop.
func (a *app) teach(*connection, *tui.Options) {}
