package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
)

func diagnoseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diagnose PATH...", Short: "Find why a job failed or hung, from its logs or dumps", Args: cobra.MinimumNArgs(1),
		Long: `Find the first real error in the logs of one job, and say what to do about it.
With dumps of PyTorch's flight recorder, name the ranks that others wait for.
A PATH is a file, a folder, or - for standard input.
It needs no cluster, and exits with 0 even if the cause is unknown.`,
		Example: `  gpuctl diagnose slurm-88213.out slurm-88213.err
  gpuctl diagnose logs/88213/ -o json`,
	}
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		failure, err := connect.Diagnose(cmd.Context(), paths, os.Stdin)
		if err != nil {
			return err
		}
		if *format == formatTable {
			return report.Diagnosis(os.Stdout, failure, pageWidth())
		}
		return write(*format, &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}, present.Diagnoses(), []*cluster.Failure{failure})
	}
	return cmd
}
