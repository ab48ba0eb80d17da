package nodetask

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// limitOutput runs the command $1, prints the first $2 bytes of its output, and prints its exit status on standard error.
// It reads and discards the rest of the output, so that a closed pipe cannot end the command early.
//
// Only the command ends at timeout's SIGTERM. So the output up to then is kept, and SIGKILL follows if the command ignores the signal.
const limitOutput = `trap : TERM
{ sh -c "$1" 2>&1 </dev/null; echo $? >&2; } | { trap '' TERM; head -c "$2"; cat >/dev/null; }`

// RunCommand implements the CommandRunner contract. Unlike a task, the command is not detached, and leaves no file on the node.
func (r *Runner) RunCommand(ctx context.Context, node, command string, limit time.Duration, maxBytes int) (cluster.CommandRun, error) {
	s := shell.NewScript()
	s.Line(prelude)
	s.Add("login", ":") // After this has answered, run tries no other route, so the command cannot run twice.
	s.Add("command", "unset LC_ALL; cd 2>/dev/null; "+
		shell.Join("timeout", "-k", "2", shell.Seconds(limit), "sh", "-c", limitOutput, "sh", command, strconv.Itoa(maxBytes+1)))
	results, err := run(ctx, s, r.opts.Routes(node))
	if err != nil {
		return cluster.CommandRun{}, err
	}

	result := results.Get("command")
	ran := cluster.CommandRun{Output: result.Stdout[:min(len(result.Stdout), maxBytes)], Truncated: len(result.Stdout) > maxBytes}
	if result.TimedOut() {
		ran.Outcome = cluster.RunTimedOut
		return ran, nil
	}
	if result.Err != nil {
		return cluster.CommandRun{}, cluster.Marked(cluster.ErrUnanswered, result.Err.Error())
	}
	ran.ExitCode, err = exitStatus(result.Stderr)
	switch {
	case err != nil:
		return cluster.CommandRun{}, cluster.Marked(cluster.ErrUnanswered, err.Error())
	case ran.ExitCode == 0:
		ran.Outcome = cluster.RunSucceeded
	default:
		ran.Outcome = cluster.RunFailed
	}
	return ran, nil
}

// exitStatus parses the last line of standard error. Before that line, the shell may say that a signal ended the command.
func exitStatus(stderr string) (int, error) {
	stderr = strings.TrimSpace(stderr)
	if stderr == "" {
		return 0, errors.New("the command's shell was killed")
	}
	code, err := strconv.Atoi(stderr[strings.LastIndexByte(stderr, '\n')+1:])
	if err != nil {
		return 0, fmt.Errorf("the node sent no exit status: %s", shell.Summary(stderr))
	}
	return code, nil
}
