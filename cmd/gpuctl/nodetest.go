package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/action"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
)

func (a *app) testCommand() *cobra.Command {
	cmd, o := a.commandOf(action.Spec{
		Action: cluster.Test, Summary: "Test the GPUs and network of idle or drained nodes", Force: "has no effect on test",
		Example: "  gpuctl --ssh login test gpu0017\n  gpuctl --ssh login test 'gpu[0001-0064]' --pairs --yes",
	}, a.runTests)
	cmd.Long = "Test nodes with dcgmi, nccl-tests, gpu-burn and ib_write_bw where they are installed, and with the tests in your config. " +
		"A node in service is tested in a Slurm job, a drained node over SSH, and a busy node not at all. " +
		"It exits with 3 if a test fails or its result is unknown."
	addLevel(cmd, &o.request.Level)
	cmd.Flags().BoolVar(&o.request.Pairs, "pairs", false, "test the network between the nodes, to find slow ones")
	return cmd
}

func addLevel(cmd *cobra.Command, level *cluster.TestLevel) {
	*level = cluster.QuickTests
	cmd.Flags().Var(oneOf("LEVEL", level, cluster.QuickTests, cluster.FullTests), "level", "run the quick or the full tests")
}

func (a *app) runTests(ctx context.Context, o *actionOptions) error {
	if o.request.Pairs && len(o.request.Nodes) < 2 {
		return connect.Usagef("--pairs needs at least two nodes")
	}
	c, tester, err := a.connector.OpenForTests(ctx, o.request.Nodes)
	if err != nil {
		return err
	}
	defer c.Close()
	plan, err := tester.PlanTests(ctx, o.request)
	if err != nil {
		return err
	}
	printPlan(plan)
	if o.dryRun {
		results := plan.DryRun()
		return cmp.Or(write(*o.format, c.View.Latest().Snapshot, present.Results(&plan), results), action.Failure(results))
	}
	plan, err = a.confirm(ctx, plan, o.yes)
	if err != nil {
		return err
	}
	results, err := tester.RunTests(ctx, plan, func(running, waiting int) {
		showProgress(fmt.Sprintf("Testing %s; %d more waiting.", textfmt.Count(running, "node"), waiting))
	})
	showProgress("")
	if results == nil {
		return err
	}
	if err := cmp.Or(write(*o.format, c.View.Latest().Snapshot, present.TestResults(), results), err); err != nil {
		return err
	}
	if cluster.WorstResult(results) != nil {
		return exitError(exitUnmet)
	}
	return nil
}
