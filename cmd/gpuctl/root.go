package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gpuctl/internal/connect"
	"gpuctl/internal/terminal"
	"gpuctl/internal/version"
)

// app holds the global flags, and what is made from them.
type app struct {
	flags *pflag.FlagSet
	demoFlags
	record, replay string
	logText        bool

	connector connect.Connector
	handoff   terminal.Handoff
	tty       *os.File // the terminal that answers questions; nil if there is none
	started   bool     // The command line has been accepted.
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gpuctl",
		Short: "A terminal cockpit for GPU clusters",
		Long: `gpuctl shows what is wrong with a GPU cluster and what that costs.
It also drains, tests and repairs nodes.

Without a command, it opens the cockpit. Without flags, it reads this machine.
It exits with 0 on success, 1 on failure, 2 on wrong usage, and 3 if a check fails or a node needs a person.`,
		Example: `  gpuctl demo
  gpuctl --ssh login
  gpuctl --ssh login --prometheus http://prometheus:9090 findings -o json`,
		Version:       version.Full(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.demo = a.demo || cmd.Name() == "demo"
			err := a.parseGlobalFlags(cmd.Name())
			a.started = err == nil
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runCockpit(cmd.Context()) },
	}
	a.addFlags(root.PersistentFlags())

	root.AddCommand(a.demoCommand(), a.configCommand())
	root.AddCommand(a.reportCommands()...)
	root.AddCommand(a.fleetCommand(), a.nodeCommand(), a.handoverCommand(), a.doctorCommand(), a.acceptCommand(), a.testCommand())
	root.AddCommand(a.serviceCommands()...)
	root.AddCommand(a.mfuCommand(), diagnoseCommand(), a.recordCommand(), a.serveCommand(), a.autopilotCommand())
	root.AddCommand(a.actionCommands()...)
	root.AddCommand(a.snoozeCommand(), a.unsnoozeCommand(), a.claimCommand(), a.unclaimCommand(), a.noteCommand(), a.journalCommand())
	root.AddCommand(versionCommand())
	setUpHelp(root)
	explainArguments(root)
	return root
}

// explainArguments makes each command show its usage when it gets too few or too many arguments.
// Cobra's own messages do not say what is missing, and call an extra argument an unknown command.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	check := cmd.Args
	if check == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return connect.Usagef("wrong number of arguments; the usage is `%s`", cmd.UseLine())
		}
		return nil
	}
}
