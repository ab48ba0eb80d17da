package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
	"gpuctl/internal/drain"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

type changeOptions struct {
	cluster.Request
	yes, dryRun, force bool
	format             *format
}

func (a *app) drainCommand() *cobra.Command {
	cmd, opts := a.changeCommand(cluster.Drain)
	cmd.Use, cmd.Short = "drain NODES --reason TEXT", "Keep new jobs off nodes, and let running ones finish"
	cmd.Example = "  gpuctl --ssh login drain gpu[0017-0018] --reason 'fan failure' --yes"
	cmd.Flags().StringVar(&opts.Reason, "reason", "", "why, as `TEXT` that the scheduler keeps")
	return cmd
}

func (a *app) undrainCommand() *cobra.Command {
	cmd, _ := a.changeCommand(cluster.Undrain)
	cmd.Use, cmd.Short = "undrain NODES", "Return nodes to service"
	return cmd
}

func (a *app) rebootCommand() *cobra.Command {
	cmd, opts := a.changeCommand(cluster.Reboot)
	cmd.Use, cmd.Short = "reboot NODES --reason TEXT", "Drain nodes, and reboot each once it is empty"
	cmd.Flags().StringVar(&opts.Reason, "reason", "", "why, as `TEXT` that the scheduler keeps")
	return cmd
}

func (a *app) evictCommand() *cobra.Command {
	cmd, _ := a.changeCommand(cluster.Evict)
	cmd.Use, cmd.Short = "evict NODES", "Ask the pods on drained Kubernetes nodes to leave, as far as their disruption budgets allow"
	return cmd
}

func (a *app) requeueCommand() *cobra.Command {
	cmd, opts := a.changeCommand(cluster.Requeue)
	cmd.Use, cmd.Short, cmd.Args = "requeue JOB", "Stop a stalled job and put it back in the queue, losing its work since its last checkpoint", cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.JobID = args[0]
		return a.runChange(cmd.Context(), opts)
	}
	cmd.Flags().Lookup("force").Usage = "accepted as the other changes do; a requeue has no guard that it lifts"
	return cmd
}

func (a *app) changeCommand(action cluster.Action) (*cobra.Command, *changeOptions) {
	opts := &changeOptions{Request: cluster.Request{Action: action}}
	cmd := &cobra.Command{RunE: func(cmd *cobra.Command, args []string) (err error) {
		switch opts.Nodes, err = cluster.ExpandHosts(strings.Join(args, ",")); {
		case err != nil:
			return usageError{err}
		case len(opts.Nodes) == 0:
			return usagef("name the nodes to %s, such as gpu01 or gpu[01-04]", action)
		}
		if err := drain.Check(cluster.Plan{Request: opts.Request}); err != nil {
			return usagef("--reason: %w", err)
		}
		return a.runChange(cmd.Context(), opts)
	}}
	opts.format = addFormat(cmd)
	cmd.Flags().BoolVarP(&opts.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&opts.dryRun, "dry-run", false, "show what would run, and change nothing")
	cmd.Flags().BoolVar(&opts.force, "force", false, "allow taking out several nodes that are over a tenth of the cluster")
	return cmd, opts
}

func (a *app) runChange(ctx context.Context, opts *changeOptions) error {
	c, err := a.connect(ctx, forReport(forCockpit.window))
	if err != nil {
		return err
	}
	defer c.close()
	known := c.readBefore(ctx, opts.Request)
	opts.Diagnoses = table.Diagnoses(known)
	plan, err := c.executor.Plan(ctx, opts.Request)
	if err != nil {
		return err
	}
	plan.Forced = opts.force
	preview(plan, known)

	var results []cluster.Result
	if opts.dryRun {
		if err := drain.Check(plan); err != nil {
			tell("warning: %v", err)
		}
		results, err = plan.DryRun(), drain.Refusal(plan)
	} else if plan, err = confirm(ctx, plan, opts.yes); err == nil {
		results, err = c.executor.Execute(ctx, plan)
	}
	if results == nil {
		return err
	}
	return cmp.Or(write(*opts.format, known.Snapshot, table.Results(&plan), results), err)
}

// finishChange sees to its end a change during which the cockpit was closed, and says what came of it.
func (c *connection) finishChange() {
	o := c.executor.Wait(func() { tell("waiting for the change that is under way") })
	if o == nil {
		return
	}
	var done []string
	for _, r := range o.Results {
		switch {
		case r.Effect != cluster.Done && r.Effect != cluster.Unchanged:
		case r.Job != nil:
			done = append(done, r.Job.ID)
		default:
			done = append(done, r.Node)
		}
	}
	if done != nil {
		tell("on %s, the %s of %s is done", o.Plan.Cluster, o.Plan.Action, cluster.FoldHosts(slices.Compact(done)))
	}
	if o.Err != nil {
		tell("on %s, of the %s: %v", o.Plan.Cluster, o.Plan.Action, o.Err)
	}
}

// readBefore reads what bears on a change. A node's findings decide whether it resumes
// after a reboot, and a job's findings and its log say what a requeue would gain and lose.
func (c *connection) readBefore(ctx context.Context, req cluster.Request) *scoring.Assessment {
	known := c.engine.Once(ctx)
	switch j := known.Snapshot.Job(req.JobID); {
	case req.Action == cluster.Reboot:
		c.engine.Focus(req.Nodes)
		return c.engine.Once(ctx, cluster.Telemetry)
	case j != nil && len(j.Nodes) > 0:
		c.engine.Open(j.ID)
		c.engine.Focus(j.Nodes)
		return c.engine.Once(ctx, cluster.Telemetry, cluster.Detail)
	default:
		return known
	}
}

func preview(plan cluster.Plan, known *scoring.Assessment) {
	if j := known.Snapshot.Site.OnOurClock(plan.Job); j != nil {
		tell("job %s is %s of %s, on %s", j.ID, j.Name, j.User, cluster.FoldHosts(j.Nodes))
		tell("it will lose %s", table.WorkAtRisk(known, j))
		tell("its output file will be written over, unless it was opened to append")
		if warning := table.RequeueWarning(known, j); warning != "" {
			tell("warning: %s", warning)
		}
	}
	var jobs []string
	for _, c := range plan.Changes {
		switch {
		case plan.Action == cluster.Reboot && !c.Resumes:
			tell("%s will stay out of service after its reboot, until `gpuctl undrain`", c.Node)
		case c.Before.Reason != "":
			tell("%s has the reason %q, set by %s, which this removes", c.Node, c.Before.Reason, cmp.Or(c.Before.ReasonBy, "someone"))
		}
		for _, f := range known.Findings {
			if f.Node != nil && f.Node.Name == c.Node {
				tell("%s has a finding: %s", c.Node, f.Summary)
			}
		}
		if n := known.Node(c.Node); n != nil && plan.Action.TakesOut() {
			for _, j := range n.Jobs {
				jobs = append(jobs, j.ID)
			}
		}
	}
	if slices.SortFunc(jobs, cluster.CompareNames); jobs != nil {
		tell("running jobs go on to their end: job %s", strings.Join(slices.Compact(jobs), ", "))
	}
	for _, line := range table.EvictionNotes(&plan) {
		tell("%s", line)
	}
	for _, warning := range plan.Warnings {
		tell("warning: %s", warning)
	}
	for _, command := range plan.Commands {
		tell("on %s: %s", plan.Cluster, command)
	}
}

// confirm asks unless it has been told not to. Typing the count stands in for --force.
func confirm(ctx context.Context, plan cluster.Plan, yes bool) (cluster.Plan, error) {
	switch {
	case yes || plan.Empty():
		return plan, nil
	case !isTerminal(os.Stdin):
		return plan, errors.New("nothing was changed: there is no terminal to confirm on, so add --yes")
	}
	question, accepted := "Go ahead (y/N)? ", []string{"y", "yes"}
	if plan.Large && !plan.Forced {
		count := strconv.Itoa(len(plan.Names()))
		question, accepted = fmt.Sprintf("That is over a tenth of %s. Type the count, %s, to go ahead: ", plan.Cluster, count), []string{count}
	}
	answer, err := ask(ctx, question, true)
	if err != nil || !slices.Contains(accepted, strings.ToLower(strings.TrimSpace(answer))) {
		return plan, errors.New("nothing was changed")
	}
	plan.Forced = true
	return plan, nil
}
