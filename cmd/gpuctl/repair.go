package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
)

const workflowExits = "Run it again to resume. It exits with 3 if a node needs a person."

func (a *app) repairCommand() *cobra.Command {
	cmd, o := a.workflowCommand(cluster.Repair)
	cmd.Long = "Drain each node, collect evidence, apply the mildest fix, and test the node. " +
		"It returns to service only if it passes. " + workflowExits
	o.request.Remedy = cluster.AutoRemedy
	cmd.Flags().Var(oneOf("REMEDY", &o.request.Remedy, cluster.AutoRemedy, cluster.ResetRemedy, cluster.RebootRemedy, cluster.NoRemedy),
		"remedy", "auto, reset, reboot, or none to only test")
	return cmd
}

func (a *app) rollCommand() *cobra.Command {
	cmd, o := a.workflowCommand(cluster.Roll)
	cmd.Use = "roll NODES|- --run COMMAND --max N --reason TEXT"
	cmd.Long = "Drain a few nodes at a time, run a command on each, test it, and return it. " +
		"The roll stops after three failures. " + workflowExits
	cmd.Flags().StringVar(&o.request.Command, "run", "", "the shell `COMMAND` to run on each node, as your user")
	cmd.Flags().IntVar(&o.request.Max, "max", 1, "keep at most `N` nodes out of service")
	cmd.Flags().BoolVar(&o.request.Reboots, "reboot", false, "reboot each node after the command")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case strings.TrimSpace(o.request.Command) == "":
			return connect.Usagef("--run needs the command to run on each node")
		case o.request.Max < 1:
			return connect.Usagef("--max must be at least 1")
		default:
			return nil
		}
	}
	return cmd
}

// workflowCommand returns the command of an action that goes on after its first change.
func (a *app) workflowCommand(name cluster.Action) (*cobra.Command, *actionOptions) {
	cmd, o := a.newActionCommand(name)
	o.finish = finishWorkflows
	cmd.Flags().StringVar(&o.request.Ticket, "ticket", "", "record this `TEXT` as your ticket's number or link")
	addLevel(cmd, &o.request.Level)
	return cmd, o
}

// finishWorkflows continues a plan that has been executed, and prints the result for each node.
func finishWorkflows(ctx context.Context, c *connect.Connection, o *actionOptions, outcome action.Outcome) error {
	plan, failed := outcome.Plan, outcome.Err
	over := map[string]bool{}
	states, err := c.Executor().Finish(ctx, plan, func(r *cluster.RepairStatus) {
		if r.Stage == "" {
			return // the table lists the nodes that a roll did not start
		}
		if r.Over() {
			over[r.Node] = true
		}
		notef("%s%s: %s: %s", progress(len(over), len(plan.Repairs)), r.Node, r.Stage, r.Outcome())
	})
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted; the nodes stay drained, and the same command resumes the %s", plan.Action)
	}
	if states != nil || failed == nil {
		err = errors.Join(err, write(*o.format, c.View.Latest().Snapshot, present.RepairResults(c.WorkflowFolder), states))
	}
	if err := cmp.Or(err, failed); err != nil {
		return err
	}
	if slices.ContainsFunc(states, func(r *cluster.RepairStatus) bool { return r.Stage != cluster.Returned }) {
		return exitError(exitUnmet)
	}
	return nil
}

func progress(over, total int) string {
	if total == 1 {
		return ""
	}
	return fmt.Sprintf("[%d/%d] ", over, total)
}
