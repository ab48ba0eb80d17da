// Command gpuctl is a terminal cockpit for GPU clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"gpuctl/internal/cluster"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	app := new(app)
	cmd, err := app.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	for line := range strings.Lines(err.Error()) {
		tell("%s", strings.TrimSuffix(line, "\n"))
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !app.started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// tell writes a line that is not data. It may quote the cluster, so it is made safe for a terminal.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "gpuctl:", cluster.Printable(fmt.Sprintf(format, args...)))
}
