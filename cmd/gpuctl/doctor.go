package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"gpuctl/internal/present/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the data sources and your permissions", Args: cobra.NoArgs,
		Long: "Check each data source and permission. For each one that is missing, say what you lose and how to fix it.\n" +
			"It changes nothing, and exits with 1 only if something that is configured does not work.",
	}
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		snapshot, checks := a.connector.Examine(cmd.Context())
		if *format != formatTable {
			err = write(*format, snapshot, doctor.Columns(), checks)
		} else {
			noteIfSimulated(snapshot)
			for _, c := range checks {
				fmt.Println(c)
			}
		}
		if slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.State == doctor.Failed }) {
			return cmp.Or(err, error(exitError(exitFailure)))
		}
		return err
	}
	return cmd
}
