// Package nodetask runs the scripts that test or change a node.
//
// A task runs detached, and keeps its state in a folder under /var/tmp on the machine that runs it. So it survives a lost
// connection, it starts at most once, and a later gpuctl can read its outcome. A lock on that folder shows that it still runs.
package nodetask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// Options say how to reach the nodes.
type Options struct {
	// Routes returns the ways to log in to a node, best first.
	Routes func(node string) []shell.Runner

	// Login is the machine that submits jobs, and Environment returns shell code that makes Slurm's commands work there.
	// Environment is nil without Slurm's commands.
	Login       shell.Runner
	Environment func(context.Context) (string, error)
}

// A Runner implements the TaskRunner contract.
type Runner struct{ opts Options }

// New returns a runner.
func New(opts Options) *Runner { return &Runner{opts} }

// findFolder sets $dir to a task's folder. Anyone can create a name in /var/tmp, so it refuses a folder that is not the user's.
const findFolder = `root=/var/tmp/gpuctl-$(id -u); dir=$root/%s
if [ -L "$root" ] || { [ -e "$root" ] && [ ! -O "$root" ]; }; then echo "$root belongs to another user; remove it" >&2; exit 1; fi
`

// lockNode takes a lock that all users' tasks share, so that a node runs one task at a time.
const lockNode = `mkdir -m 755 /var/tmp/gpuctl.lock 2>/dev/null
exec 9</var/tmp/gpuctl.lock
flock -w 3 9 || { echo "another test or repair of gpuctl's is running on the node" >&2; exit 1; }
`

// start is the script that starts a task. The detached shell holds both locks, and writes "started" before it does anything else.
const start = `[ ! -e "$dir/started" ] || exit 0
mkdir -p -m 700 "$root" && mkdir -p "$dir" && cd "$dir" && exec 8<. || exit
flock -w 3 8 && [ ! -e started ] || exit 0
%s
find "$root" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} + 2>/dev/null
printf %%s %s >script || exit
setsid -w sh -c '{ echo $$ >started && sync . started && timeout -k 10 %s sh script >out 2>>log 8<&- 9<&-; : >ended; sync . ended out log; } &' \
	</dev/null >/dev/null 2>&1 3<&- 4>&-`

const readState = `if [ ! -d "$dir" ]; then echo absent
elif ! flock -s -n "$dir" true; then echo running
elif [ -e "$dir/ended" ]; then echo ended
elif [ -e "$dir/started" ]; then echo interrupted
else echo absent; fi`

var states = map[string]cluster.TaskState{
	"absent": cluster.TaskAbsent, "running": cluster.TaskRunning, "ended": cluster.TaskEnded, "interrupted": cluster.TaskInterrupted,
}

// maxLogBytes is how much of the end of a task's log is read.
const maxLogBytes = 8 << 20

func inFolder(t cluster.Task, code string) string {
	return fmt.Sprintf(findFolder, shell.Quote(t.ID+"-"+t.Node)) + code
}

// Commands implements the TaskRunner contract.
func (r *Runner) Commands(t cluster.Task) []string { return Commands(t) }

// Start implements the TaskRunner contract.
func (r *Runner) Start(ctx context.Context, t cluster.Task) error {
	text, lock := script(t).String(), lockNode
	if t.Job != nil {
		var err error
		text, err = r.inJob(ctx, t, text)
		if err != nil {
			return err
		}
		lock = ""
	}
	s := shell.NewScript()
	s.Add("start", inFolder(t, fmt.Sprintf(start, lock, shell.Quote(text), shell.Seconds(t.Limit))))
	results, err := run(ctx, s, r.routes(t))
	return cmp.Or(err, results.Get("start").Err)
}

// Status implements the TaskRunner contract.
func (r *Runner) Status(ctx context.Context, t cluster.Task) (cluster.TaskStatus, error) {
	s := shell.NewScript()
	s.Add("status", inFolder(t, `state=$(`+readState+`); echo "$state"
case $state in ended | interrupted) cat "$dir/out" 2>/dev/null || : ;; esac`))
	s.Add("log", inFolder(t, fmt.Sprintf(`[ ! -e "$dir/started" ] || ! flock -s -n "$dir" true || tail -c %d "$dir/log"`, maxLogBytes)))
	results, err := run(ctx, s, r.routes(t))
	if err := cmp.Or(err, results.Get("status").Err); err != nil {
		return cluster.TaskStatus{}, err
	}
	word, out, _ := strings.Cut(results.Get("status").Stdout, "\n")
	state, known := states[word]
	switch log := results.Get("log"); {
	case !known:
		return cluster.TaskStatus{}, fmt.Errorf("the node gave the unknown state %q for the task", word)
	case state == cluster.TaskAbsent || state == cluster.TaskRunning:
		return cluster.TaskStatus{State: state}, nil
	case !log.Finished():
		return cluster.TaskStatus{}, log.Err
	default:
		return cluster.TaskStatus{State: state, Outputs: outputs(t, out), Log: log.Stdout}, nil
	}
}

// outputs splits what a task printed by command.
func outputs(t cluster.Task, out string) (all []cluster.CommandOutput) {
	results, _ := newScript(t).Results(out, nil) // the only error says that no command finished
	for name, r := range results.All() {
		all = append(all, cluster.CommandOutput{Name: name, Stdout: r.Stdout, Stderr: r.Stderr, Code: r.Code})
	}
	return all
}

// Stop implements the TaskRunner contract.
func (r *Runner) Stop(ctx context.Context, t cluster.Task) error {
	s := shell.NewScript()
	s.Add("stop", inFolder(t, `[ "$(`+readState+`)" != running ] || pkill -s "$(cat "$dir/started")"`))
	results, err := run(ctx, s, r.routes(t))
	return cmp.Or(err, results.Get("stop").Err)
}

// routes returns the ways to reach the machine that keeps a task's folder.
func (r *Runner) routes(t cluster.Task) []shell.Runner {
	if t.Job != nil {
		return []shell.Runner{r.opts.Login}
	}
	return r.opts.Routes(t.Node)
}

// run runs a script on the first route that allows a login.
func run(ctx context.Context, s *shell.Script, routes []shell.Runner) (shell.Results, error) {
	results, _, err := s.RunOnAny(ctx, routes)
	if errors.Is(err, shell.ErrRefused) {
		return results, cluster.Marked(cluster.ErrNoAccess, err.Error())
	}
	return results, err
}
