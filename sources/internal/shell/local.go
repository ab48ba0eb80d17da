package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// Local runs scripts on this machine.
type Local struct{}

// Run implements [Runner].
func (Local) Run(ctx context.Context, script string, stdout io.Writer) error {
	var stderr Output
	cmd := exec.CommandContext(ctx, "sh", "-s")
	// The braces make sh read all of the script before a command can eat it.
	cmd.Stdin = strings.NewReader("{\n" + script + "\n} </dev/null\n")
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	cmd.WaitDelay = time.Second
	Detach(cmd)

	err := cmd.Run()
	if ctx.Err() != nil {
		return NoAnswer(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Code: exit.ExitCode(), Stderr: stderr.String()}
	}
	if err != nil {
		return fmt.Errorf("run sh: %w", err)
	}
	return nil
}

// NoAnswer returns the error of a script that ctx has ended.
func NoAnswer(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ErrNoAnswer
	}
	return ctx.Err()
}

// ErrNoAnswer is the error of a script that passed its deadline.
var ErrNoAnswer = errors.New("no answer in time")
