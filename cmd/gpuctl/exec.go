package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
)

func (a *app) execCommand() *cobra.Command {
	cmd, o := a.newActionCommand(cluster.Exec)
	cmd.Use += " -- COMMAND"
	cmd.Long = "Run a shell command once on each node, over SSH as your user, and group the nodes whose output is equal. " +
		"It exits with 3 unless all nodes succeed."
	o.finish = printOutputs
	timeout := period(action.DefaultExecTimeout)
	cmd.Flags().Var(&timeout, "timeout", "kill the command after this time")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < 0 {
			return connect.Usagef("put -- before the command, as in: gpuctl exec gpu01 -- uname -r")
		}
		// As with ssh, the words are joined, and the node's shell parses the result.
		o.request.Command, o.request.Timeout = strings.Join(args[dash:], " "), time.Duration(timeout)
		return run(cmd, args[:dash])
	}
	return cmd
}

// printOutputs prints what a command printed on the nodes. The output shows which nodes failed, so only a journal's error is returned.
func printOutputs(_ context.Context, c *connect.Connection, o *actionOptions, outcome action.Outcome) (err error) {
	snapshot, groups := c.View.Latest().Snapshot, present.GroupOutputs(outcome.Results)
	if *o.format == formatTable {
		noteIfSimulated(snapshot)
		err = writeGroups(groups)
	} else {
		err = write(*o.format, snapshot, present.OutputGroups(), groups)
	}
	summary, succeeded := present.SummarizeOutputs(groups)
	notef("%s", summary)
	switch {
	case err != nil:
		return err
	case errors.Is(outcome.Err, action.ErrNotJournalled):
		return outcome.Err
	case !succeeded:
		return exitError(exitUnmet)
	default:
		return nil
	}
}

// writeGroups indents the output, so that no line of it can look like the heading of a group.
func writeGroups(groups []*present.OutputGroup) error {
	out := bufio.NewWriter(os.Stdout)
	for i, g := range groups {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, g.Heading())
		for _, line := range g.Lines() {
			fmt.Fprintln(out, "  "+line)
		}
	}
	return out.Flush()
}
