package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/connect"
)

func (a *app) snoozeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "snooze FINDING --note TEXT", Short: "Silence a finding for a time, or until it gets worse", Args: cobra.ExactArgs(1),
		Example: "  gpuctl snooze port-flapping/gpu0017 --for 2d --note 'cable ordered'",
	}
	length := period(4 * time.Hour)
	cmd.Flags().Var(&length, "for", "how long, such as 90m or 7d")
	note := cmd.Flags().String("note", "", "a `TEXT` that tells your team why")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*note) == "" {
			return connect.Usagef("give the reason with --note")
		}
		return a.runSnooze(cmd.Context(), cluster.SnoozeRequest{Finding: args[0], Note: *note, For: time.Duration(length)})
	}
	return cmd
}

func (a *app) unsnoozeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unsnooze FINDING", Short: "End a finding's snooze", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runSnooze(cmd.Context(), cluster.SnoozeRequest{Finding: args[0]})
		},
	}
}

func (a *app) runSnooze(ctx context.Context, s cluster.SnoozeRequest) error {
	found, err := a.connector.Snooze(ctx, s)
	if err != nil {
		return err
	}
	switch {
	case s.For == 0:
		notef("%s is no longer snoozed", s.Finding)
	case !found:
		notef("%s is snoozed for %s, although gpuctl does not see that finding now", s.Finding, textfmt.Duration(s.For))
	default:
		notef("%s is snoozed for %s", s.Finding, textfmt.Duration(s.For))
	}
	return nil
}
