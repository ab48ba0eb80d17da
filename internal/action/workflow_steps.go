package action

import (
	"cmp"
	"context"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// rebootLimit is how long a node may take to reboot.
const rebootLimit = 45 * time.Minute

// step takes the workflow's next step, or says what it waits for.
func (w *workflow) step(ctx context.Context) error {
	last := w.Last()
	switch {
	case w.machine.Name == "":
		return w.escalate(ctx, "the scheduler no longer lists the node")
	case w.machine.InService() && last.Action == cluster.Undrain && w.pending():
		return w.end(cluster.Done, "")
	case w.machine.InService() && last.Action == cluster.Undrain: // the scheduler's answer came late
		return w.record(ctx, cluster.Undrain, w.Reason, cluster.Done, "")
	case w.machine.InService():
		return w.abandon(ctx, "someone returned the node to service before it had passed its tests")
	case !sameReason(w.machine.Reason, w.Reason):
		return w.abandon(ctx, "someone else has changed the node's reason: "+w.e.reasonWithAuthor(w.Node, w.machine.NodeState))
	case w.e.opts.Tasks == nil:
		return w.escalate(ctx, w.manualSteps())
	case isTask(last.Action) && w.pending():
		return w.followTask(ctx)
	case last.Action == cluster.Reboot:
		return w.followReboot(ctx)
	case !w.isEmpty():
		return nil
	case w.machine.Off:
		return w.escalate(ctx, "the node is powered off")
	}

	switch done := last.Effect == cluster.Done; {
	case w.Stage == cluster.Draining && w.Kind == cluster.Repair:
		return w.beginTask(ctx, cluster.Collect)
	case w.Stage == cluster.Draining, last.Action == cluster.Collect:
		return w.applyRemedy(ctx)
	case last.Action == cluster.Undrain && last.Effect == cluster.NotDone:
		return w.escalate(ctx, "the node passed its tests, but could not be returned: "+last.Detail)
	case last.Action == cluster.Undrain, last.Action == cluster.Test && done:
		return w.returnToService(ctx)
	case last.Action == cluster.RunCommand && done && w.req.Reboots:
		return w.reboot(ctx)
	case done:
		return w.beginTests(ctx)
	case w.mayTryReboot():
		return w.reboot(ctx)
	default:
		return w.escalate(ctx, last.Detail)
	}
}

// isEmpty reports whether the node has no work, and is not about to reboot. If not, it says what the workflow waits for.
func (w *workflow) isEmpty() bool {
	switch m := w.machine; {
	case m.Busy:
		w.waitingFor = "waiting until the node is empty" + w.jobsOnNode()
	case w.e.hasSuspendedJob(m):
		w.waitingFor, w.needsRead = "waiting until no suspended job holds the node's GPUs"+w.jobsOnNode(), true
	case m.Reboot || m.PoweringUp:
		w.waitingFor = "waiting until the node has booted"
	default:
		return true
	}
	return false
}

func (w *workflow) jobsOnNode() string {
	n := w.e.opts.Assessment().Node(w.Node)
	if n == nil || len(n.Jobs) == 0 {
		return ""
	}
	jobs := make([]string, len(n.Jobs))
	for i, j := range n.Jobs {
		jobs[i] = "job " + j.ID + " of " + j.User
	}
	return ": " + textfmt.FirstFew(jobs)
}

func (w *workflow) applyRemedy(ctx context.Context) error {
	switch {
	case w.Stop != "":
		return w.escalate(ctx, w.Stop)
	case w.Remedy == cluster.ResetRemedy:
		return w.beginTask(ctx, cluster.Reset)
	case w.Remedy == cluster.RebootRemedy:
		return w.reboot(ctx)
	case w.Remedy == cluster.CommandRemedy:
		return w.beginTask(ctx, cluster.RunCommand)
	default:
		return w.beginTests(ctx)
	}
}

// mayTryReboot reports whether a reboot follows a reset that did not fix the node. It would not help if a test's result is
// unknown, or if the node now has a fault that needs a person.
func (w *workflow) mayTryReboot() bool {
	last := w.Last()
	if w.Asked != cluster.AutoRemedy || w.Remedy != cluster.ResetRemedy || w.Attempts != 1 {
		return false
	}
	failed := last.Action == cluster.Reset || last.Effect == cluster.NotDone
	return failed && diagnose(w.e.opts.Assessment(), w.Node).Remedy != cluster.HandsRemedy
}

func (w *workflow) reboot(ctx context.Context) error {
	found, err := w.e.inspect(ctx, w.Node)
	if err != nil {
		return w.unreachable(ctx, err)
	}
	w.BootID = found.BootID
	return w.change(ctx, cluster.Reboot)
}

// followReboot waits until the node is back. If it is not known whether the reboot was asked for, it looks for signs of one first.
func (w *workflow) followReboot(ctx context.Context) error {
	last, m := w.Last(), w.machine
	switch {
	case last.Effect == cluster.NotDone:
		return w.escalate(ctx, "the reboot failed: "+last.Detail)
	case m.Reboot && w.pending():
		return w.end(cluster.Done, "")
	case m.Reboot || m.NotResponding:
		return w.wait(ctx, "waiting for the node to reboot", rebootLimit)
	}
	found, err := w.e.inspect(ctx, w.Node)
	if err != nil { // a node that is booting can also refuse a login
		return w.wait(ctx, "waiting for the node to reboot: "+err.Error(), rebootLimit)
	}
	newBoot := found.BootID != "" && w.BootID != "" && found.BootID != w.BootID
	// The workflow's own reason has none of the scheduler's notes, so these are not a user's words.
	rebooted := newBoot || strings.Contains(m.Reason, " : reboot issued") || strings.Contains(m.Reason, " : reboot complete")
	switch {
	case m.RebootTimedOut() && !newBoot:
		return w.wait(ctx, "the scheduler says that the reboot timed out", rebootLimit)
	case rebooted && w.pending():
		return w.end(cluster.Done, "")
	case rebooted:
		return w.beginTests(ctx)
	case last.Effect == cluster.Done:
		return w.escalate(ctx, "someone cancelled the reboot")
	case !w.isEmpty():
		return nil
	default: // the scheduler never got the request
		return w.reboot(ctx)
	}
}

// beginTests starts the active tests once the node reads as healthy.
func (w *workflow) beginTests(ctx context.Context) error {
	if !w.isEmpty() {
		return nil
	}
	if healthy, err := w.checkHealth(ctx); !healthy {
		return err
	}
	return w.beginTask(ctx, cluster.Test)
}

// returnToService reads the node's health again, because the tests may have brought out a fault.
func (w *workflow) returnToService(ctx context.Context) error {
	if healthy, err := w.checkHealth(ctx); !healthy {
		return err
	}
	if w.machine.NotResponding {
		return w.wait(ctx, "the node passed its tests, but does not respond to the scheduler", unreachableLimit)
	}
	switch found, err := w.e.inspect(ctx, w.Node); {
	case err != nil:
		return w.unreachable(ctx, err)
	case found.BootID != w.BootID:
		return w.escalate(ctx, "the node has rebooted since its tests")
	}
	return w.change(ctx, cluster.Undrain)
}

// checkHealth reports whether a new reading shows a healthy node. Otherwise it waits, or journals a test that did not pass.
func (w *workflow) checkHealth(ctx context.Context) (healthy bool, err error) {
	a, since := w.e.opts.Assessment(), w.waitingSince()
	var mustBeGone []string
	if w.Attempts > 0 {
		mustBeGone = w.Faults
	}
	result := healthResult(a, w.Node, since, mustBeGone)
	limit := a.Settings.Thresholds.ClearAfter + time.Minute
	if w.Last().Action == cluster.Reboot {
		limit += a.Settings.Thresholds.BootGrace
	}
	switch {
	case result.Verdict == cluster.TestPass:
		return true, nil
	case result.Verdict == cluster.TestUnknown && w.e.opts.Now().Sub(since) < limit:
		w.waitingFor, w.needsRead = strings.TrimSuffix("checking the node's health: "+result.Detail, ": "+noFreshReading), true
		return false, nil
	}
	w.e.opts.SaveTests([]cluster.TestResult{result})
	effect, detail := testOutcome([]cluster.TestResult{result})
	return false, w.record(ctx, cluster.Test, "", effect, detail)
}

// testOutcome returns the outcome of a test step. It is Done only if there are results, and all of them pass.
func testOutcome(results []cluster.TestResult) (cluster.Effect, string) {
	switch worst := cluster.WorstResult(results); {
	case len(results) == 0:
		return cluster.Unconfirmed, "no test gave a result"
	case worst == nil:
		names := make([]string, len(results))
		for i, r := range results {
			names[i] = r.Test
		}
		return cluster.Done, "passed " + strings.Join(names, ", ")
	case worst.Verdict == cluster.TestFail:
		return cluster.NotDone, "the " + worst.Test + " test failed: " + worst.Detail
	default:
		return cluster.Unconfirmed, "the result of the " + worst.Test + " test is unknown: " + worst.Detail
	}
}

// manualSteps names the steps that gpuctl cannot take, because it does not log in to the nodes.
func (w *workflow) manualSteps() string {
	var steps []string
	if w.machine.Busy && w.e.Offers(cluster.Evict) {
		steps = append(steps, "empty it with `gpuctl evict "+w.Node+"`")
	} else if w.machine.Busy {
		steps = append(steps, "wait until it is empty")
	}
	steps = append(steps, "save its kernel log and run nvidia-bug-report.sh")
	switch {
	case w.Stop != "":
		steps = append(steps, "have someone check the hardware")
	case w.Remedy == cluster.ResetRemedy:
		steps = append(steps, "reset "+strings.Join(w.GPUs, " and ")+" with `nvidia-smi --gpu-reset`")
	case w.Remedy == cluster.RebootRemedy:
		steps = append(steps, "reboot it")
	}
	steps = append(steps, "test it, for example with `dcgmi diag -r 2`", "and return it with `gpuctl undrain "+w.Node+"`")
	return "the node is drained, but gpuctl does not log in to nodes here. These steps remain: " + strings.Join(steps, "; ")
}

// abandon ends a workflow whose node someone else has changed. It stops a test, which would load GPUs that a job may get.
// It lets a remedy finish, because half a remedy is worse than a whole one.
func (w *workflow) abandon(ctx context.Context, why string) error {
	if w.pending() && w.Last().Action == cluster.Test && w.e.opts.Tasks != nil {
		if err := w.e.stopTask(ctx, w.task(cluster.Test)); err != nil {
			why += "; its tests could not be stopped: " + err.Error()
		}
	}
	return w.escalate(ctx, why)
}

// escalate ends the workflow, and leaves the node to a person.
func (w *workflow) escalate(ctx context.Context, why string) error {
	why = cmp.Or(why, "a step failed")
	if !w.machine.InService() {
		w.TicketFile = w.writeTicket(why)
	}
	return w.record(ctx, cluster.Escalate, why, cluster.Done, "")
}
