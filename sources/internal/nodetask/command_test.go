//go:build linux

package nodetask_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/nodetask"
	"gpuctl/sources/internal/shell"
	"gpuctl/test/expect"
)

func runnerOver(routes ...shell.Runner) *nodetask.Runner {
	return nodetask.New(nodetask.Options{Routes: func(string) []shell.Runner { return routes }})
}

func TestRunCommand(t *testing.T) {
	for command, want := range map[string]cluster.CommandRun{
		`echo "it's"; echo b >&2`:       {Outcome: cluster.RunSucceeded, Output: "it's\nb\n"},
		"cat; printf x; exit 3":         {Outcome: cluster.RunFailed, ExitCode: 3, Output: "x"},
		"exit 124":                      {Outcome: cluster.RunFailed, ExitCode: 124},
		"printf 12345678":               {Outcome: cluster.RunSucceeded, Output: "12345678"},
		"seq 100000":                    {Outcome: cluster.RunSucceeded, Output: "1\n2\n3\n4\n", Truncated: true},
		"echo a; sleep 60":              {Outcome: cluster.RunTimedOut, Output: "a\n"},
		"trap '' TERM; sleep 60; false": {Outcome: cluster.RunTimedOut},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			limit := time.Minute
			if want.Outcome == cluster.RunTimedOut {
				limit = time.Second
			}
			got, err := runnerOver(shell.Local{}).RunCommand(t.Context(), "n1", command, limit, 8)
			expect.OK(t, err)
			expect.Equal(t, got, want)
		})
	}
}

// A droppedRoute runs a script, loses the end of its output, and then fails as if the login had been refused.
type droppedRoute struct{ runs *int }

func (r droppedRoute) Run(ctx context.Context, script string, stdout io.Writer) error {
	*r.runs++
	out, err := shell.Capture(ctx, shell.Local{}, script)
	head, _, _ := strings.Cut(out, "cut here")
	_, writeErr := io.WriteString(stdout, head)
	return errors.Join(err, writeErr, shell.Refused("Permission denied"))
}

func TestACommandThatStartedIsNotRunOnAnotherRoute(t *testing.T) {
	route := droppedRoute{new(int)}
	_, err := runnerOver(route, route).RunCommand(t.Context(), "n1", "echo cut here", time.Minute, 100)
	expect.Equal(t, errors.Is(err, cluster.ErrUnanswered), true)
	expect.Equal(t, *route.runs, 1)
}
