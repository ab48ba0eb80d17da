package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gpuctl/cluster/textfmt"
)

func (a *app) autopilotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "autopilot", Short: "Show whether too many faults have stopped the autopilot", Args: cobra.NoArgs,
		Long: "Show whether a burst of faults has stopped the autopilot (`gpuctl serve --act`). It exits with 3 if so.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			breaker, s, err := a.connector.Breaker(cmd.Context())
			switch {
			case err != nil:
				return err
			case breaker.Trip == nil:
				fmt.Println("Your journal shows no tripped breaker. It includes the server's entries only if you connect to the server as an operator.")
				return nil
			}
			fmt.Printf("The autopilot stopped %s ago, because %s.\nFind the cause, and then run `gpuctl autopilot reset`.\n",
				textfmt.Duration(max(0, s.Time.Sub(breaker.Trip.Time))), textfmt.Printable(breaker.Trip.Reason))
			return exitError(exitUnmet)
		},
	}
	reset := &cobra.Command{Use: "reset", Short: "Reset the breaker, so that the autopilot acts again", Args: cobra.NoArgs}
	note := reset.Flags().String("note", "", "a `TEXT` for the journal that says what caused the faults")
	reset.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := a.connector.ResetBreaker(cmd.Context(), *note); err != nil {
			return err
		}
		notef("The breaker is reset.")
		return nil
	}
	cmd.AddCommand(reset)
	return cmd
}
