package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
)

func (a *app) snoozeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "snooze FINDING --note TEXT", Short: "Set a finding aside, until it expires or gets graver", Args: cobra.ExactArgs(1),
		Example: "  gpuctl snooze port-flapping/gpu0017 --for 2d --note 'cable ordered, ticket 4411'",
	}
	length := period(4 * time.Hour)
	cmd.Flags().Var(&length, "for", "how long, such as 90m or 7d")
	note := cmd.Flags().String("note", "", "why, as `TEXT` for whoever comes next")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*note) == "" {
			return usagef("say why with --note")
		}
		return a.runSnooze(cmd.Context(), cluster.Snoozing{Finding: args[0], Note: *note, For: time.Duration(length)})
	}
	return cmd
}

func (a *app) unsnoozeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unsnooze FINDING", Short: "Bring a snoozed finding back", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runSnooze(cmd.Context(), cluster.Snoozing{Finding: args[0]})
		},
	}
}

func (a *app) runSnooze(ctx context.Context, s cluster.Snoozing) error {
	c, err := a.connect(ctx, forReport(forCockpit.window))
	if err != nil {
		return err
	}
	defer c.close()
	known := c.engine.Once(ctx, everything...)
	if err := checkSources(known.Snapshot, either); err != nil {
		return err
	}
	var ids []string
	for _, f := range known.Findings {
		if ids = append(ids, f.ID); f.ID == s.Finding {
			s.Verdict = f.Verdict.String()
		}
	}
	switch {
	case s.For == 0 && known.Snapshot.Snoozes()[s.Finding] == nil:
		return fmt.Errorf("%s is not snoozed; `gpuctl journal` lists what has been", s.Finding)
	case s.For > 0 && s.Verdict == "":
		return fmt.Errorf("one reading shows no finding %s (it shows: %s); one that takes time to show is snoozed in the cockpit, with z",
			s.Finding, cmp.Or(strings.Join(ids[:min(len(ids), 10)], ", "), "none"))
	}
	if err := c.executor.Snooze(s); err != nil {
		return err
	}
	if s.For == 0 {
		tell("%s is no longer snoozed", s.Finding)
	} else {
		tell("%s is snoozed for %s", s.Finding, cluster.Brief(s.For))
	}
	return nil
}
