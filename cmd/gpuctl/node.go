package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "node NAME", Short: "Print a report on one node, such as for a vendor's ticket", Args: cobra.ExactArgs(1)}
	flags := &reportFlags{format: addFormat(cmd), since: period(cluster.XidWindow)}
	flags.addSince(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		assessment, node, err := a.connector.ReadNode(cmd.Context(), args[0], time.Duration(flags.since))
		if err != nil {
			return err
		}
		if *flags.format == formatTable {
			return report.Node(os.Stdout, assessment, node)
		}
		return write(*flags.format, assessment.Snapshot, report.NodeColumns(assessment), []*scoring.Node{node})
	}
	return cmd
}
