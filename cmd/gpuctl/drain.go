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
	"time"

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
	cmd.Flags().BoolVar(&opts.force, "force", false, "allow a drain of several nodes that are over a tenth of the cluster")
	return cmd, opts
}

func (a *app) runChange(ctx context.Context, opts *changeOptions) error {
	c, err := a.connect(ctx, forReport(forCockpit.window))
	if err != nil {
		return err
	}
	defer c.close()
	known := c.engine.Once(ctx)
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
		results = plan.DryRun()
	} else if plan, err = confirm(ctx, plan, opts.yes); err == nil {
		results, err = c.executor.Execute(ctx, plan)
	}
	if results == nil {
		return err
	}
	return cmp.Or(write(*opts.format, known.Snapshot, table.Results(&plan), results), err)
}

func preview(plan cluster.Plan, known *scoring.Assessment) {
	var jobs []string
	for _, c := range plan.Changes {
		if c.Before.Reason != "" {
			tell("%s has the reason %q, set by %s, which this removes", c.Node, c.Before.Reason, cmp.Or(c.Before.ReasonBy, "someone"))
		}
		if n := known.Node(c.Node); n != nil && plan.Action == cluster.Drain {
			for _, j := range n.Jobs {
				jobs = append(jobs, j.ID)
			}
		}
	}
	if slices.SortFunc(jobs, cluster.CompareNames); jobs != nil {
		tell("these jobs will run on to their end: %s", strings.Join(slices.Compact(jobs), ", "))
	}
	for _, command := range plan.Commands {
		tell("on %s: %s", plan.Cluster, command)
	}
}

// confirm asks unless it has been told not to. Typing the count stands in for --force.
func confirm(ctx context.Context, plan cluster.Plan, yes bool) (cluster.Plan, error) {
	switch {
	case yes || len(plan.Changes) == 0:
		return plan, nil
	case !isTerminal(os.Stdin):
		return plan, errors.New("nothing was changed: there is no terminal to confirm on, so add --yes")
	}
	question, accepted := "Go ahead (y/N)? ", []string{"y", "yes"}
	if plan.Large && !plan.Forced {
		count := strconv.Itoa(len(plan.Changes))
		question, accepted = fmt.Sprintf("That is over a tenth of %s. Type the count, %s, to go ahead: ", plan.Cluster, count), []string{count}
	}
	answer, err := ask(ctx, question, true)
	if err != nil || !slices.Contains(accepted, strings.ToLower(strings.TrimSpace(answer))) {
		return plan, errors.New("nothing was changed")
	}
	plan.Forced = true
	return plan, nil
}

func (a *app) journalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "journal", Short: "List the changes that gpuctl has made, oldest first", Args: cobra.NoArgs}
	flags := reportFlags{format: addFormat(cmd), filter: addFilter(cmd)}
	cmd.Flags().Var(&flags.since, "since", "how far back to look, such as 90m or 7d (default all)")
	cmd.RunE = func(*cobra.Command, []string) error { return a.runJournal(flags) }
	return cmd
}

// runJournal reads only the file, so it works while the cluster cannot be reached.
func (a *app) runJournal(flags reportFlags) error {
	keep, err := table.Filter(table.Journal(), *flags.filter)
	if err != nil {
		return usagef("--filter: %w", err)
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	records, warnings, err := a.journal(cfg).Read()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		tell("warning: %s", warning)
	}
	s := &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}
	if a.demo {
		s.Mode = cluster.Demo
	}
	records = slices.DeleteFunc(records, func(r cluster.JournalRecord) bool {
		return !keep(r) || flags.since > 0 && s.Time.Sub(r.Time) > time.Duration(flags.since)
	})
	return write(*flags.format, s, table.Journal(), records)
}
