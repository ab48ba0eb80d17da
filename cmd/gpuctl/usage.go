package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

// A date is the value of --from or --to. It is the start of a day in this machine's time zone.
type date struct{ time.Time }

func (d *date) Type() string { return "DATE" }

func (d *date) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.DateOnly)
}

func (d *date) Set(s string) (err error) {
	d.Time, err = time.ParseInLocation(time.DateOnly, s, time.Local)
	if err != nil {
		return errors.New("write a date such as 2026-11-01")
	}
	return nil
}

func (a *app) usageCommand(r *readResult) *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage", Short: "Add up GPU-hours, waste, energy and cost for each user or account", Args: cobra.NoArgs,
		Example: "  gpuctl usage --by account --from 2026-11-01 --to 2026-12-01 -o csv",
	}
	flags := addListingFlags(cmd)
	flags.addSince(cmd)
	var from, to date
	by := cmd.Flags().String("by", "user", "group by `WHAT`: "+strings.Join(scoring.UsageGroupings(), ", "))
	cmd.Flags().Var(&from, "from", "begin at the start of this day, instead of --since")
	cmd.Flags().Var(&to, "to", "end at the start of this day (default now)")
	cmd.MarkFlagsMutuallyExclusive("from", "since")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !slices.Contains(scoring.UsageGroupings(), *by):
			return connect.Usagef("--by takes one of %s, not %q", strings.Join(scoring.UsageGroupings(), ", "), *by)
		case !to.IsZero() && (from.IsZero() || !to.After(from.Time)):
			return connect.Usagef("--to needs an earlier date in --from")
		case !from.IsZero() && (from.After(time.Now()) || time.Since(from.Time) > longestPeriod):
			return connect.Usagef("--from must be within the last %s", textfmt.Duration(longestPeriod))
		case !from.IsZero():
			// The window is counted back from a later moment, so it needs a margin.
			flags.since = period(time.Since(from.Time) + time.Hour)
		}
		cfg, err := a.connector.Config()
		if err != nil {
			return err
		}
		req := scoring.UsageRequest{By: *by, From: from.Time, To: to.Time, Prices: cfg.Usage.Prices}
		return usageListing(r, &report.Usage{Request: req, Currency: cfg.Usage.Currency}).run(cmd.Context(), a, r, flags)
	}
	return cmd
}

func usageListing(r *readResult, usage *report.Usage) listing[*scoring.Usage] {
	reads := connect.ForGoodput
	if usage.NeedsGPUModels() {
		reads = reads.With(cluster.TelemetryRole)
	}
	return listing[*scoring.Usage]{
		name: "usage", reads: reads, needs: connect.Accounting, nameColumn: "name",
		columns: usage.Columns(r.assessment), rows: usage.Rows,
		note: usage.Note, whyNone: present.WhyNoGoodput, period: usage.Period,
	}
}
