package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources"
)

// DefaultExecTimeout is how long a command may run on one node, unless the request sets another limit.
const DefaultExecTimeout = 30 * time.Second

const (
	maxParallelCommands = 32
	maxCommandBytes     = 10_000
	maxNodeOutputBytes  = 64 << 10
	maxTotalOutputBytes = 64 << 20 // With many nodes, each gets an equal share of this.
)

// execCommand runs the user's shell command once on each node, and collects the output.
type execCommand struct{}

func (execCommand) spec() Spec {
	return Spec{
		Action: cluster.Exec, TakesCommand: true, Irreversible: true, BypassesScheduler: true, Question: "Run a command on %s?", Verb: "run",
		Summary: "Run a command on nodes, and group those with the same output", Force: "has no effect on exec",
		Example: "  gpuctl --ssh login exec 'gpu[0001-0064]' -- uname -r\n  gpuctl --ssh login exec --filter state=idle -- nvidia-smi -L",
	}
}

func (execCommand) offered(sources.Drainer) bool { return true }

func checkCommand(command string) error {
	switch {
	case strings.TrimSpace(command) == "":
		return errors.New("the command is empty")
	case len(command) > maxCommandBytes || strings.ContainsRune(command, 0):
		return fmt.Errorf("a command may have at most %s, and no NUL character", textfmt.Count(maxCommandBytes, "byte"))
	default:
		return nil
	}
}

func (execCommand) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	if _, ok := e.opts.Tasks.(sources.CommandRunner); !ok {
		return errNoLogin
	}
	fleet, err := e.readNodesOrHosts(ctx, nil)
	if err := cmp.Or(err, checkListed(p, fleet)); err != nil {
		return err
	}
	busy := 0
	for _, name := range p.Nodes {
		p.Changes = append(p.Changes, cluster.Change{Node: name, Action: cluster.Exec, Before: fleet[name].NodeState})
		if fleet[name].Busy {
			busy++
		}
	}
	if overATenth(p.Nodes, fleet) {
		p.Confirmation = confirmCount(len(p.Nodes))
	}
	p.Timeout = cmp.Or(p.Timeout, DefaultExecTimeout)
	note(p, "How", fmt.Sprintf("it runs once on each node, as your SSH user, with a time limit of %s", textfmt.Duration(p.Timeout)))
	if busy > 0 {
		note(p, "Jobs", "running on "+textfmt.Count(busy, "node")+"; the command could disturb them")
	}
	return nil
}

// preview also makes the command the plan's reason, which is what the journal's table shows.
func (execCommand) preview(_ *Executor, p *cluster.Plan) {
	p.Reason = p.Command
	p.Commands = onNode("each node", []string{p.Command})
}

// recheck has nothing to check, because the plan does not depend on the nodes' state.
func (execCommand) recheck(context.Context, *Executor, cluster.Plan) error { return nil }

func (execCommand) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	results := make([]cluster.Result, len(p.Changes))
	var group errgroup.Group
	group.SetLimit(maxParallelCommands)
	for i, c := range p.Changes {
		group.Go(func() error {
			results[i] = e.runCommand(ctx, &p, c.Node)
			results[i].Node, results[i].After = c.Node, c.Before
			return nil
		})
	}
	_ = group.Wait() // no function fails
	return func(context.Context) []cluster.Result { return results }
}

// runCommand runs the plan's command on one node.
func (e *Executor) runCommand(ctx context.Context, p *cluster.Plan, node string) cluster.Result {
	without := func(outcome cluster.RunOutcome, effect cluster.Effect, detail string) cluster.Result {
		return cluster.Result{Run: cluster.CommandRun{Outcome: outcome}, Effect: effect, Detail: detail}
	}
	if ctx.Err() != nil {
		return without(cluster.RunNotStarted, cluster.NotDone, "not started, because you stopped the command")
	}
	withLogin, cancel := context.WithTimeout(ctx, p.Timeout+stepTimeout)
	defer cancel()
	maxBytes := min(maxNodeOutputBytes, maxTotalOutputBytes/len(p.Changes))
	ran, err := e.opts.Tasks.(sources.CommandRunner).RunCommand(withLogin, node, p.Command, p.Timeout, maxBytes)
	switch {
	case err == nil && ran.Exited():
		return cluster.Result{Run: ran, Effect: doneIf(ran.ExitCode == 0), Detail: "exit status " + strconv.Itoa(ran.ExitCode)}
	case err == nil:
		return cluster.Result{Run: ran, Effect: cluster.NotDone, Detail: "timed out after " + textfmt.Duration(p.Timeout)}
	case ctx.Err() != nil:
		return without(cluster.RunUnknown, cluster.Unconfirmed, "stopped with no result; the command may run on until its time limit")
	case errors.Is(err, cluster.ErrUnanswered):
		return without(cluster.RunUnknown, cluster.Unconfirmed, "the command may have run, but its result did not arrive: "+err.Error())
	case errors.Is(err, cluster.ErrNoAccess):
		return without(cluster.RunUnreachable, cluster.NotDone, "could not log in: "+err.Error())
	default: // The connection to the login node may have failed after the command started.
		return without(cluster.RunUnreachable, cluster.Unconfirmed, "could not be reached: "+err.Error())
	}
}

func (execCommand) describe(_ cluster.Plan, done []cluster.Result) string {
	return "The command succeeded on " + textfmt.Count(len(done), "node") + "."
}
