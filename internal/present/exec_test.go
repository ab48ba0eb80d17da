package present_test

import (
	"testing"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/test/expect"
)

func TestOutputsAreGroupedByTextAndExitStatus(t *testing.T) {
	ok := cluster.CommandRun{Outcome: cluster.RunSucceeded, Output: "a\tb\r\n\x1b[2J\n"}
	groups := present.GroupOutputs([]cluster.Result{
		{Node: "n1", Run: cluster.CommandRun{Outcome: cluster.RunFailed, ExitCode: 1, Output: ok.Output}, Detail: "exit status 1"},
		{Node: "n2", Run: ok, Detail: "exit status 0"},
		{Node: "n3", Run: ok, Detail: "exit status 0"},
		{Node: "n4", Run: cluster.CommandRun{Outcome: cluster.RunUnreachable}, Detail: "could not be reached"},
		{Node: "n5", Run: cluster.CommandRun{Outcome: cluster.RunSucceeded}, Detail: "exit status 0"},
	})
	var lines []string
	for _, g := range groups {
		lines = append(append(lines, g.Heading()), g.Lines()...)
	}
	expect.Equal(t, lines, []string{
		"n[2-3] (2 nodes): exit status 0", "a       b", `\x1b[2J`,
		"n1 (1 node): exit status 1", "a       b", `\x1b[2J`,
		"n4 (1 node): could not be reached",
		"n5 (1 node): exit status 0", "(no output)",
	})
	summary, succeeded := present.SummarizeOutputs(groups)
	expect.Equal(t, summary, "The command succeeded on 3 of 5 nodes. It failed on 1 node. 1 node could not be reached.")
	expect.Equal(t, succeeded, false)
}
