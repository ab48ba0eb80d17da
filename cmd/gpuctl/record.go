package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
)

func (a *app) recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "record FILE", Short: "Record the cluster to a new file, for --replay", Args: cobra.ExactArgs(1),
		Long: `Record the cluster to a new file, until the time is up or you press ctrl+c.
Only you can read the file, because it contains job names, users and the results of probes. From a job's log it keeps only the steps and rates.
Add --log-text to keep the text too.`,
		Example: "  gpuctl --ssh login record night.rec --for 8h\n  gpuctl --replay night.rec",
	}
	var opts connect.RecordOptions
	var length period
	cmd.Flags().Var(&length, "for", "how long to record, such as 10m (default until interrupted)")
	cmd.Flags().StringVar(&opts.JobID, "job", "", "also record the log and the details of the job with this `ID`")
	cmd.Flags().BoolVar(&opts.Probes, "probes", false, "also run the scorecard's probes, and record their results")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return connect.Usagef("name the file to record to")
		}
		opts.Length = cmp.Or(time.Duration(length), longestPeriod)
		return a.connector.Record(cmd.Context(), args[0], opts)
	}
	return cmd
}
