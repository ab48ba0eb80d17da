package main

import (
	"slices"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

func (a *app) jobsCommand(r *readResult) *cobra.Command {
	cmd := &cobra.Command{
		Use: "jobs", Short: "List the running and pending jobs, with MFU and progress", Args: cobra.NoArgs,
		Example: `  gpuctl --ssh login jobs --mine
  gpuctl --ssh login jobs --since 7d --filter state=failed`,
	}
	flags := addListingFlags(cmd)
	mine := cmd.Flags().Bool("mine", false, "list only your own jobs")
	var since period
	cmd.Flags().Var(&since, "since", "also list the jobs that ended within this time, such as 90m or 7d")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		jobs := listing[*scoring.Job]{
			name: "jobs", reads: connect.Roles{cluster.TelemetryRole, cluster.DetailRole}, needs: connect.Scheduler,
			columns: present.Jobs(r.now), nameColumn: "id", rows: present.JobRows, whyNone: present.WhyNoQueue, note: present.JobsCaveat,
		}
		if since > 0 {
			flags.since, jobs.endedJobs, jobs.reads = since, true, jobs.reads.With(cluster.FailureRole)
			jobs.columns, jobs.whyNone = present.JobsWithEnd(r.now), present.WhyNoEndedJobs
			jobs.rows = func(a *scoring.Assessment) []*scoring.Job { return slices.Concat(present.JobRows(a), a.EndedJobs()) }
			jobs.note = present.EndedJobsCaveat
		}
		if everyones := jobs.rows; *mine {
			jobs.rows = func(a *scoring.Assessment) []*scoring.Job { return present.OwnJobs(a, everyones(a)) }
			if since == 0 {
				jobs.note = present.OwnJobsCaveat
			}
		}
		if caveat := jobs.note; !*mine && *flags.format == formatTable {
			jobs.note = func(a *scoring.Assessment) string { return report.JobsNote(a, caveat(a)) }
		}
		return jobs.run(cmd.Context(), a, r, flags)
	}
	return cmd
}
