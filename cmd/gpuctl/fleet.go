package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present"
)

func (a *app) fleetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fleet", Short: "Compare all the clusters in your config", Args: cobra.NoArgs}
	flags := addListingFlags(cmd)
	flags.addSince(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runFleet(cmd.Context(), flags) }
	return cmd
}

// runFleet prints every cluster, and then fails if any of them could not be read.
func (a *app) runFleet(ctx context.Context, flags *reportFlags) error {
	v, err := newView(present.ClusterColumns(), "name", flags)
	if err != nil {
		return err
	}
	global := a.connector.Flags
	if a.demo || a.replay != "" || global.OnCommandLine(connect.AddressFlags()...) != "" {
		return connect.Usagef("fleet reads only the clusters in the config; for any other cluster, use `gpuctl status`")
	}
	if global.Has("cluster") {
		return connect.Usagef("fleet reads every cluster; for one cluster, use `gpuctl status --cluster %s`", global["cluster"].Value)
	}
	fleet, err := a.connector.ReadFleet(ctx, time.Duration(flags.since))
	if err != nil {
		return err
	}
	return errors.Join(fleet.Err(), v.write(fleet.Snapshot(), fleet))
}
