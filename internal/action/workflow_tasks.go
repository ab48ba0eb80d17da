package action

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
)

// These are the time limits of the tasks. A command's is long, because a driver or a firmware upgrade can be slow.
const (
	collectLimit = 10 * time.Minute
	resetLimit   = 15 * time.Minute // longer than its script can take, which must restore persistence mode
	commandLimit = 2 * time.Hour
)

func isTask(a cluster.Action) bool {
	return a == cluster.Collect || a == cluster.Reset || a == cluster.RunCommand || a == cluster.Test
}

// task returns the task of a step. Its id depends only on the step, so that the node runs it once however often it is started.
func (w *workflow) task(step cluster.Action) cluster.Task {
	t := cluster.Task{ID: w.ID + "-" + string(step), Node: w.Node}
	switch step {
	case cluster.Collect:
		t.Kind, t.Limit = cluster.CollectTask, collectLimit
	case cluster.Reset:
		t.Kind, t.Limit, t.GPUs = cluster.ResetTask, resetLimit, w.GPUs
	case cluster.RunCommand:
		t.Kind, t.Limit, t.Command = cluster.CommandTask, commandLimit, w.req.Command
	default: // the tests run once after each remedy
		t = w.e.testTask(fmt.Sprint(t.ID, "-", w.Attempts), w.Node, w.level())
	}
	return t
}

// level returns the level of the tests. Resuming a workflow can raise it until they begin, and never lowers it.
func (w *workflow) level() cluster.TestLevel {
	if w.Level == cluster.FullTests {
		return cluster.FullTests
	}
	return cluster.QuickTests
}

// beginTask only journals the step. The next step finds that the node has no such task, and starts it.
func (w *workflow) beginTask(ctx context.Context, step cluster.Action) error {
	found, err := w.e.inspect(ctx, w.Node)
	if err != nil {
		return w.unreachable(ctx, err)
	}
	w.BootID = found.BootID
	if w.req.Level == cluster.FullTests {
		w.Level = cluster.FullTests
	}
	return w.begin(ctx, step, "", w.e.opts.Tasks.Commands(w.task(step)))
}

// followTask asks the node about the task of the last step, and journals its outcome when it is over.
func (w *workflow) followTask(ctx context.Context) error {
	t := w.task(w.Last().Action)
	status, err := w.e.taskStatus(ctx, t)
	switch {
	case err != nil:
		return w.unreachable(ctx, err)
	case status.State == cluster.TaskRunning:
		w.e.waits.forget(w.Node)
		if ran := w.e.opts.Now().Sub(w.Changed); ran > t.Limit+24*time.Hour {
			return w.escalate(ctx, "a process of the step "+string(w.Last().Action)+" hangs, and cannot be ended")
		}
		w.waitingFor = w.Detail
		return nil
	case status.State == cluster.TaskAbsent:
		return w.startTask(ctx, t)
	default:
		return w.endTask(t, status)
	}
}

func (w *workflow) startTask(ctx context.Context, t cluster.Task) error {
	switch found, err := w.e.inspect(ctx, w.Node); {
	case err != nil:
		return w.unreachable(ctx, err)
	case found.BootID != w.BootID: // a node without a disk forgets a task that has run
		return w.endTask(t, cluster.TaskStatus{State: cluster.TaskInterrupted})
	}
	// The logins may have taken a while, and nothing may start on a node that has a job.
	fleet, err := w.e.readNodes(ctx, []string{w.Node})
	if err != nil {
		return err
	}
	before := w.machine
	w.machine = fleet[w.Node]
	if changed(before.NodeState, w.machine.NodeState) || !w.isEmpty() {
		w.waitingFor = cmp.Or(w.waitingFor, w.Detail)
		return nil
	}
	if err := w.e.startTask(ctx, t); err != nil {
		return w.startFailed(ctx, t, err)
	}
	return w.wait(ctx, w.Detail, unreachableLimit)
}

// startFailed tries again, up to a limit. If the node then says that the task never started, the step has failed, and a later
// workflow may take it again.
func (w *workflow) startFailed(ctx context.Context, t cluster.Task, startErr error) error {
	if w.e.opts.Now().Sub(w.waitingSince()) > unreachableLimit {
		if status, err := w.e.taskStatus(ctx, t); err == nil && status.State == cluster.TaskAbsent {
			if err := w.end(cluster.NotDone, "it could not be started"); err != nil {
				return err
			}
			return w.escalate(ctx, "the step "+string(w.Last().Action)+" could not be started: "+startErr.Error())
		}
	}
	return w.unreachable(ctx, startErr)
}

func (w *workflow) endTask(t cluster.Task, status cluster.TaskStatus) error {
	var effect cluster.Effect
	var detail string
	switch t.Kind {
	case cluster.CollectTask:
		effect, detail = collectOutcome(status)
	case cluster.TestTask:
		results := w.e.opts.Assessment().JudgeTests(cluster.TestRun{Task: t, Status: status, At: w.e.opts.Now()})
		w.e.opts.SaveTests(results)
		effect, detail = testOutcome(results)
	default:
		effect, detail = remedyOutcome(t, status)
	}
	if err := w.saveOutput(t, status); err != nil {
		detail = strings.TrimPrefix(detail+"; its output could not be saved: "+err.Error(), "; ")
	}
	return w.end(effect, detail)
}

func collectOutcome(status cluster.TaskStatus) (cluster.Effect, string) {
	var names []string
	for _, out := range status.Outputs {
		if out.Stdout != "" {
			names = append(names, out.Name)
		}
	}
	if names == nil {
		return cluster.NotDone, "nothing could be collected"
	}
	return cluster.Done, "collected " + strings.Join(names, ", ")
}

// remedyOutcome returns the outcome of a reset or of a roll's command.
func remedyOutcome(t cluster.Task, status cluster.TaskStatus) (cluster.Effect, string) {
	what := "the command"
	if t.Kind == cluster.ResetTask {
		what = "the reset"
	}
	switch out := status.Output(string(t.Kind)); {
	case out == nil && status.State == cluster.TaskInterrupted:
		return cluster.Unconfirmed, what + " was interrupted, for example by a reboot, so its outcome is unknown"
	case out == nil:
		return cluster.Unconfirmed, fmt.Sprintf("%s did not finish within %d minutes", what, int(t.Limit.Minutes()))
	case out.Code != 0:
		return cluster.NotDone, strings.TrimSuffix(fmt.Sprintf("%s failed with exit status %d: %s", what, out.Code, lastLines(status.Log)), ": ")
	default:
		return cluster.Done, ""
	}
}

// lastLines returns the end of a program's output, on one line.
func lastLines(text string) string {
	const maxBytes = 300
	text = strings.TrimSpace(text)
	if len(text) > maxBytes {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxBytes:], "")
	}
	return strings.Join(strings.Fields(text), " ")
}
