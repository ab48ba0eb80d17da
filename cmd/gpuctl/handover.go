package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present/report"
)

func (a *app) handoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "handover", Short: "Summarise a shift or a week, and compare it with the one before", Args: cobra.NoArgs}
	flags := &reportFlags{format: addFormats(cmd, formatMarkdown, formatJSON, formatHTML), since: period(12 * time.Hour)}
	flags.addSince(cmd)
	flags.addWatch(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q := flags.query(connect.WithHistory, connect.SchedulerOrTelemetry)
		q.Window *= 2 // the period, and the one before it
		assessment, err := a.connector.Read(cmd.Context(), q)
		if err != nil {
			return err
		}
		handover := report.NewHandover(assessment, time.Duration(flags.since))
		switch *flags.format {
		case formatJSON:
			noteIfSimulated(assessment.Snapshot)
			return handover.WriteJSON(os.Stdout)
		case formatHTML:
			return handover.WriteHTML(os.Stdout)
		default:
			return handover.WriteMarkdown(os.Stdout)
		}
	}
	return cmd
}
