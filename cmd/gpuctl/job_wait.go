package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present"
)

// A waitFlag is the value of --wait.
type waitFlag connect.Wait

func addWait(cmd *cobra.Command, wait *connect.Wait) {
	usage := "first wait until the job ends or gets a finding (--wait=end ignores findings); " +
		"exit with 0 if it completed, 3 if not, and 4 for a finding"
	cmd.Flags().VarPF((*waitFlag)(wait), "wait", "", usage).NoOptDefVal = "true"
}

func (w *waitFlag) Type() string   { return "bool" } // so that the help shows no argument
func (w *waitFlag) String() string { return waitValues()[*w] }

func (w *waitFlag) Set(s string) error {
	at := slices.Index(waitValues(), s)
	if at < 0 {
		return errors.New("write --wait or --wait=end")
	}
	*w = waitFlag(at)
	return nil
}

// waitValues returns the text of each value of [connect.Wait].
func waitValues() []string {
	return []string{connect.NoWait: "false", connect.WaitForEndOrFinding: "true", connect.WaitForEnd: "end"}
}

// waitExit says in one line why a wait ended, and returns the exit code as an error.
func waitExit(job connect.JobResult) error {
	notef("%s", job.Waited.Message(job.Assessment))
	switch {
	case job.Waited.Finding != nil:
		return exitError(exitFinding)
	case job.Waited.Completed():
		return nil
	default:
		return exitError(exitUnmet)
	}
}

// waitParts returns what a wait adds to a JSON report.
func waitParts(job connect.JobResult) []present.Part {
	if job.Waited == nil {
		return nil
	}
	return []present.Part{job.Waited.Part(job.Assessment)}
}
