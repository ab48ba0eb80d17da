package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

func (a *app) queueCommand(r *readResult) *cobra.Command {
	cmd := &cobra.Command{Use: "queue", Short: "Show the queue wait by partition, QOS and job size", Args: cobra.NoArgs}
	flags := addListingFlags(cmd)
	flags.addSince(cmd)
	free := cmd.Flags().Int("free", 0, "list the partitions that have `N` GPUs free now instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !cmd.Flags().Changed("free"):
			return waitListing(r, *flags.format).run(cmd.Context(), a, r, flags)
		case *free < 1:
			return connect.Usagef("--free needs a number of GPUs, at least 1")
		case cmd.Flags().Changed("since"):
			return connect.Usagef("--free shows what is free now, so it cannot be used with --since")
		default:
			return vacancyListing(r, *free).run(cmd.Context(), a, r, flags)
		}
	}
	return cmd
}

func waitListing(r *readResult, f format) listing[*scoring.Queue] {
	target := func() time.Duration { return r.Wait.Target }
	return listing[*scoring.Queue]{
		name: "queue", reads: connect.Accounting, needs: connect.Scheduler, nameColumn: "name",
		rows: present.QueueRows, whyNone: present.WhyNoQueue, period: present.Window,
		columns: slices.Concat(present.Queues(r.assessment), present.TargetColumns(target)),
		note:    func(a *scoring.Assessment) string { return report.QueueNote(a, f == formatTable) },
	}
}

func vacancyListing(r *readResult, gpus int) listing[*scoring.Vacancy] {
	return listing[*scoring.Vacancy]{
		name: "queue", needs: connect.Scheduler, whyNone: present.WhyNoVacancies, nameColumn: "partition",
		columns: present.VacanciesFor(func() *cluster.Snapshot { return r.Snapshot }, gpus),
		rows:    func(a *scoring.Assessment) []*scoring.Vacancy { return present.VacancyRows(a, gpus) },
		note:    func(a *scoring.Assessment) string { return present.VacancyCaveat(a, gpus) },
	}
}
