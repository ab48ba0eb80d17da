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
	"gpuctl/internal/terminal"
)

func (a *app) actionCommands() []*cobra.Command {
	undrain := a.actionCommand(cluster.Undrain)
	undrain.SuggestFor = []string{"resume", "uncordon"} // Slurm's and Kubernetes's words
	return []*cobra.Command{
		a.actionCommand(cluster.Drain),
		undrain,
		a.actionCommand(cluster.Reboot),
		a.actionCommand(cluster.Requeue),
		a.actionCommand(cluster.Cancel),
		a.actionCommand(cluster.Tell),
		a.actionCommand(cluster.Evict),
		a.execCommand(),
		a.repairCommand(),
		a.rollCommand(),
	}
}

type actionOptions struct {
	action.Spec
	request     cluster.Request
	yes, dryRun bool
	format      *format

	// finish, if set, carries on after the plan has been executed, and prints the results.
	finish func(ctx context.Context, c *connect.Connection, o *actionOptions, outcome action.Outcome) error
}

func (a *app) actionCommand(name cluster.Action) *cobra.Command {
	cmd, _ := a.newActionCommand(name)
	return cmd
}

func (a *app) newActionCommand(name cluster.Action) (*cobra.Command, *actionOptions) {
	spec, _ := action.SpecOf(name)
	return a.commandOf(spec, a.runAction)
}

// commandOf returns a command with the arguments and the flags that all actions have.
func (a *app) commandOf(spec action.Spec, run func(context.Context, *actionOptions) error) (*cobra.Command, *actionOptions) {
	name := spec.Action
	o := &actionOptions{Spec: spec, request: cluster.Request{Action: name}}
	cmd := &cobra.Command{Use: string(name) + " NODES|-", Short: o.Summary, Example: o.Example}
	if o.On == action.OnJob {
		cmd.Use = string(name) + " JOB"
		cmd.Args = cobra.ExactArgs(1)
	} else {
		addNodeFilter(cmd)
	}
	o.format = addFormat(cmd)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would run, and change nothing")
	cmd.Flags().BoolVar(&o.request.Forced, "force", false, o.Force)
	if o.TakesOutOfService {
		cmd.Use += " --reason TEXT"
		cmd.Flags().StringVar(&o.request.Reason, "reason", "", "the scheduler stores this `TEXT` as the reason")
	}
	if o.TakesMessage {
		cmd.Flags().StringVar(&o.request.Reason, "message", "", "add your own `TEXT` to the message")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := o.checkRequest()
		if err != nil {
			return err
		}
		if o.On == action.OnJob {
			o.request.JobID = args[0]
		} else {
			o.request.Nodes, err = a.selectNodes(cmd, args)
		}
		if err != nil {
			return err
		}
		return run(cmd.Context(), o)
	}
	return cmd, o
}

// checkRequest refuses a missing or invalid reason or command, before gpuctl connects to anything.
func (o *actionOptions) checkRequest() error {
	switch err := action.Check(cluster.Plan{Request: o.request}); {
	case err == nil:
		return nil
	case o.TakesOutOfService && strings.TrimSpace(o.request.Reason) == "":
		return connect.Usagef("%w; add --reason TEXT", err)
	case o.TakesOutOfService:
		return connect.Usagef("--reason: %w", err)
	default:
		return connect.Usagef("%w", err)
	}
}

func (a *app) runAction(ctx context.Context, o *actionOptions) error {
	c, err := a.connector.OpenForChange(ctx, o.request)
	if err != nil {
		return err
	}
	defer c.Close()
	plan, err := c.Executor().Plan(ctx, o.request)
	if err != nil {
		return err
	}
	printPlan(plan)

	var results []cluster.Result
	if o.dryRun {
		notef("this is a dry run, so nothing is changed")
		if err := action.Check(plan); err != nil {
			notef("warning: %v", err)
		}
		results = plan.DryRun()
		err = action.Failure(results)
	} else {
		plan, err = a.confirm(ctx, plan, o.yes)
		if err != nil {
			return err
		}
		results, err = c.Executor().Execute(ctx, plan)
		if o.finish != nil && (err == nil || results != nil) {
			return o.finish(ctx, c, o, action.Outcome{Plan: plan, Results: results, Err: err})
		}
	}
	if results == nil {
		return err
	}
	return cmp.Or(write(*o.format, c.View.Latest().Snapshot, present.Results(&plan), results), err)
}

func printPlan(plan cluster.Plan) {
	for _, note := range plan.Notes {
		notef("%s: %s", strings.ToLower(note.Label), note.Text)
	}
	for _, warning := range plan.Warnings {
		notef("warning: %s", warning)
	}
	for _, command := range plan.Commands {
		notef("on %s: %s", plan.Cluster, command)
	}
}

// confirm asks the user to confirm a plan, unless --yes was given.
// For a large plan the user must type its size, which has the same effect as --force.
func (a *app) confirm(ctx context.Context, plan cluster.Plan, yes bool) (cluster.Plan, error) {
	switch {
	case yes || plan.Empty():
		return plan, nil
	case a.tty == nil:
		return plan, errors.New("nothing was changed: there is no terminal to confirm on, so add --yes")
	}
	question, accepted := "Go ahead (y/N)? ", []string{"y", "yes"}
	large := plan.Large != "" && !plan.Forced
	if large {
		question = fmt.Sprintf("%s. Type %s, %s, to go ahead: ", present.Capitalised(plan.Large), plan.Confirmation.Description, plan.Confirmation.Text)
		accepted = []string{plan.Confirmation.Text}
	}
	answer, err := terminal.Ask(ctx, a.tty, question, true)
	if err != nil || !slices.Contains(accepted, strings.ToLower(strings.TrimSpace(answer))) {
		return plan, errors.New("nothing was changed")
	}
	plan.Forced = plan.Forced || large
	return plan, nil
}
