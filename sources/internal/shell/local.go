package shell

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Local runs scripts on this machine.
type Local struct{}

// Run implements [Runner].
func (Local) Run(ctx context.Context, script string) ([]byte, error) {
	var stdout, stderr Output
	cmd := exec.CommandContext(ctx, "sh", "-s")
	// The braces make sh read all of the script before a command can eat it.
	cmd.Stdin = strings.NewReader("{\n" + script + "\n} </dev/null\n")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second
	Detach(cmd)

	err := cmd.Run()
	if ctx.Err() != nil {
		return stdout.Bytes(), NoAnswer(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return stdout.Bytes(), &ExitError{Code: exit.ExitCode(), Stderr: string(stderr.Bytes())}
	}
	if err != nil {
		return stdout.Bytes(), fmt.Errorf("run sh: %w", err)
	}
	return stdout.Bytes(), nil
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
