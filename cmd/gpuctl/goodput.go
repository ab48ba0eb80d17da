package main

import (
	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

func (a *app) goodputCommand(r *readResult) *cobra.Command {
	cmd := &cobra.Command{Use: "goodput", Short: "Show where the GPU-hours went, by account, user and job", Args: cobra.NoArgs}
	flags := addListingFlags(cmd)
	flags.addSince(cmd)
	failures := cmd.Flags().String("failures", "",
		"list the job failures instead, grouped `BY` cause, node or size; "+
			"node and size count only infrastructure failures, and size also gives the best checkpoint interval")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch *failures {
		case "":
			return goodputListing(r, *flags.format).run(cmd.Context(), a, r, flags)
		case "cause":
			return failuresByCauseListing().run(cmd.Context(), a, r, flags)
		case "size":
			return failuresBySizeListing(r).run(cmd.Context(), a, r, flags)
		case "node":
			return failuresByNodeListing().run(cmd.Context(), a, r, flags)
		default:
			return connect.Usagef("--failures takes cause, node or size, not %q", *failures)
		}
	}
	return cmd
}

func goodputListing(r *readResult, f format) listing[*scoring.Tally] {
	return listing[*scoring.Tally]{
		name: "goodput", reads: connect.ForGoodput, needs: connect.Accounting, nameColumn: "name",
		columns: append(present.Tallies(r.assessment), present.TimelineColumn(r.assessment)), rows: present.TallyRows,
		note:    func(a *scoring.Assessment) string { return report.GoodputNote(a, f == formatTable) },
		whyNone: present.WhyNoGoodput, period: present.Window,
	}
}

func failuresBySizeListing(r *readResult) listing[*scoring.JobSize] {
	return listing[*scoring.JobSize]{
		name: "goodput", reads: connect.ForGoodput.With(cluster.TelemetryRole), needs: connect.Accounting, nameColumn: "size",
		columns: present.JobSizes(r.assessment), rows: func(a *scoring.Assessment) []*scoring.JobSize { return a.Goodput.Sizes },
		note: report.FailuresBySizeNote, whyNone: present.WhyNoGoodput, period: present.Window,
	}
}

func failuresByNodeListing() listing[*scoring.Culprit] {
	return listing[*scoring.Culprit]{
		name: "goodput", reads: connect.ForGoodput.With(cluster.TelemetryRole), needs: connect.Accounting, nameColumn: "node",
		columns: present.Culprits(), rows: func(a *scoring.Assessment) []*scoring.Culprit { return a.Goodput.Culprits },
		note: report.FailuresByNodeNote, whyNone: present.WhyNoGoodput, period: present.Window,
	}
}

func failuresByCauseListing() listing[*scoring.FailureCause] {
	return listing[*scoring.FailureCause]{
		name: "goodput", reads: connect.ForGoodput.With(cluster.TelemetryRole), needs: connect.Accounting, nameColumn: "cause_kind",
		columns: present.FailureCauses(), rows: func(a *scoring.Assessment) []*scoring.FailureCause { return a.Goodput.Causes },
		note: report.FailuresByCauseNote, whyNone: present.WhyNoGoodput, period: present.Window,
	}
}
