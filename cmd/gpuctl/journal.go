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
	flags := addListingFlags(cmd)
	flags.since = 0
	cmd.Flags().Var(&flags.since, "since", "how far back to look, such as 90m or 7d (default all)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runJournal(cmd.Context(), flags) }
	return cmd
}

func (a *app) runJournal(ctx context.Context, flags *reportFlags) error {
	v, err := newView(present.Journal(), "ON", flags)
	if err != nil {
		return err
	}
	all, s, err := a.connector.ReadJournal(ctx)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(r cluster.JournalRecord) bool {
		return flags.since > 0 && s.Time.Sub(r.Time) > time.Duration(flags.since)
	})
	if len(all) == 0 && v.format == formatTable {
		notef("the journal has no records to list")
	}
	return v.write(s, all)
}
