// Command gpuctl is a terminal cockpit for GPU clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"gpuctl/internal/connect"
	"gpuctl/internal/present/report"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	exitUnmet   = 3 // A check, a test or a command on a node did not pass, a node needs a person, or the job that was waited for did not complete.
	exitFinding = 4 // The job that was waited for has a finding.
)

func main() {
	spareMemory()
	os.Exit(run())
}

func run() int {
	app := new(app)
	ctx, stop := app.signalContext()
	defer stop()

	cmd, err := app.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	// A monitoring system reads only standard output.
	if cmd.Name() == "status" && slices.Contains(os.Args, "--check") {
		fmt.Println(report.CheckHeadline(report.CheckUnknown, strings.ReplaceAll(err.Error(), "\n", "; ")))
		return report.CheckUnknown
	}
	for line := range strings.Lines(err.Error()) {
		if line != "\n" {
			notef("%s", strings.Trim(line, "\t\n")) // Cobra indents its suggestions with a tab.
		}
	}
	if _, isUsageError := errors.AsType[connect.UsageError](err); isUsageError || !app.started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// signalContext returns a context that ends at SIGINT, SIGTERM or SIGHUP.
// It ignores Ctrl+C while the cockpit has handed the terminal to another program, because the key is meant for that program.
func (a *app) signalContext() (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		for s := range signals {
			if s != os.Interrupt || !a.handoff.Active() {
				stop()
			}
		}
	}()
	return ctx, stop
}

// An exitError sets the exit code of a command that has already printed why it failed.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }
