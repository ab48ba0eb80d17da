package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present/accept"
)

func (a *app) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept --expect FILE", Short: "Check delivered nodes against what was ordered", Args: cobra.NoArgs,
		Long: "Check delivered nodes against what was ordered. It exits with 3 unless every check passes on every node.",
		Example: `  gpuctl --ssh bastion --hosts 'gpu[01-32]' accept --expect order.yaml
  # order.yaml:
  gpus: {model: H100, count: 8, nvlinks: 18}
  fabric: {rails: 8, rate_gbps: 400}
  versions: {driver: 580}`,
	}
	flags := addListingFlags(cmd)
	flags.addWatch(cmd)
	path := cmd.Flags().String("expect", "", "the YAML `FILE` that describes the order")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return connect.Usagef("use --expect to name the file that describes the order")
		}
		return a.runAccept(cmd.Context(), *path, flags)
	}
	return cmd
}

func (a *app) runAccept(ctx context.Context, path string, flags *reportFlags) error {
	v, err := newView(accept.Columns(), "node", flags)
	if err != nil {
		return err
	}
	order, names, err := accept.Load(path)
	if err != nil {
		return err
	}
	assessment, err := a.connector.ReadTwice(ctx, names, time.Duration(flags.watch))
	if err != nil {
		return err
	}
	results := order.Check(assessment, names)
	if results == nil {
		return fmt.Errorf("%s has no node with GPUs; name the nodes with --hosts", assessment.Snapshot.Site.Name)
	}
	if err := v.write(assessment.Snapshot, results); err != nil {
		return err
	}
	verdict, met := accept.Verdict(results)
	notef("%s", verdict)
	if !met {
		return exitError(exitUnmet)
	}
	return nil
}
