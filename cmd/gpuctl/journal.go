package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/present"
)

func (a *app) journalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "journal", Short: "List the changes, snoozes, claims and notes, oldest first", Args: cobra.NoArgs}
	flags := reportFlags{format: addFormat(cmd), filter: addFilter(cmd)}
	cmd.Flags().Var(&flags.since, "since", "how far back to look, such as 90m or 7d (default all)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runJournal(cmd.Context(), flags) }
	return cmd
}

func (a *app) runJournal(ctx context.Context, flags reportFlags) error {
	keep, err := parseFilter(present.Journal(), *flags.filter)
	if err != nil {
		return err
	}
	all, s, err := a.connector.ReadJournal(ctx)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(r cluster.JournalRecord) bool {
		return !keep(r) || flags.since > 0 && s.Time.Sub(r.Time) > time.Duration(flags.since)
	})
	return write(*flags.format, s, present.Journal(), all)
}
