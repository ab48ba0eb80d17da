package findings

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// advise returns a finding's advice. A rule gives only the fix, which is true in any state of the node.
// The steps that depend on that state, such as a drain, are added here and nowhere else.
func (a *assessor) advise(f *Finding) string {
	switch n := f.Node; {
	case n == nil:
		return f.fix
	case !n.Scheduled && f.Verdict == fleet.Drain:
		return sentences("Keep jobs off the node.", f.fix)
	case n.InService():
		return a.adviseInService(f)
	}
	if r := a.repairs()[f.Node.Name]; r != nil {
		return a.adviseUnderRepair(f, r)
	}
	return a.adviseOutOfService(f)
}

func (a *assessor) adviseInService(f *Finding) string {
	drain := "Drain the node."
	if a.maintained(f.Node.Node) {
		drain = "Drain the node, or it will take jobs when its maintenance ends."
	}
	switch {
	case f.Verdict == fleet.Drain && f.Remedy() == cluster.HandsRemedy:
		return sentences(drain, a.requeueStalled(f), f.fix)
	case f.Verdict == fleet.Drain:
		return sentences(drain, a.requeueStalled(f), "Then run "+repairStep(f)+".", fixBeyondRepair(f))
	case f.effect == slows && len(f.Jobs) > 0:
		return sentences(f.fix, "To avoid the slowdown now, drain the node and "+strings.ToLower(requeue(f.Jobs))+" "+nameJobs(f.Jobs)+".")
	default:
		return f.fix
	}
}

func (a *assessor) adviseOutOfService(f *Finding) string {
	state := "The node is already drained."
	switch {
	case f.Node.Down:
		state = "The node is down."
	case f.Node.Busy:
		state = "The node is draining."
	}
	switch remedy := f.Remedy(); {
	case remedy == cluster.NoRemedy:
		return sentences(state, a.requeueStalled(f), f.fix)
	case remedy == cluster.HandsRemedy:
		return sentences(state, a.requeueStalled(f), f.fix, returnAfterFix(f))
	case f.Node.Busy:
		return sentences(state, a.requeueStalled(f), "Run "+repairStep(f)+" once it is empty.", fixBeyondRepair(f))
	default:
		return sentences(state, "Run "+repairStep(f)+".", fixBeyondRepair(f))
	}
}

func (a *assessor) adviseUnderRepair(f *Finding, r *cluster.RepairStatus) string {
	what := "A " + string(r.Kind) + " (owner: " + r.Owner + ")"
	if r.Stage == cluster.NeedsPerson {
		return sentences(what+" has stopped, and `gpuctl repairs` says why.", a.requeueStalled(f), f.fix, returnAfterFix(f))
	}
	return sentences(what+" is in progress: see `gpuctl repairs`.", a.requeueStalled(f), fixBeyondRepair(f))
}

// A rule's fix begins with one of these sentences if a reset or a reboot is the remedy.
const (
	rebootNeeded        = "The node needs a reboot."
	resetNeeded         = "The GPU needs a reset."
	resetOrRebootNeeded = "The GPU needs a reset, or the node needs a reboot."
)

// repairStep returns the command that repairs the node, and says what it does.
func repairStep(f *Finding) string {
	switch command := repairCommand(f, ""); f.Remedy() {
	case cluster.RebootRemedy:
		return command + " to reboot and test the node"
	case cluster.ResetRemedy:
		return command + " to reset the GPU and test the node"
	default:
		return command + " to test the node"
	}
}

// fixBeyondRepair returns the fix without the reset or the reboot that a repair does itself.
func fixBeyondRepair(f *Finding) string {
	fix := f.fix
	switch f.Remedy() {
	case cluster.RebootRemedy:
		fix = strings.TrimPrefix(fix, rebootNeeded)
		fallthrough
	case cluster.ResetRemedy:
		fix = strings.TrimPrefix(strings.TrimPrefix(fix, resetNeeded), resetOrRebootNeeded)
	default:
	}
	return strings.TrimSpace(fix)
}

func returnAfterFix(f *Finding) string {
	return "After the fix, run " + repairCommand(f, " --remedy none") + " to test the node and return it to service."
}

func repairCommand(f *Finding, flags string) string {
	return "`gpuctl repair " + f.Node.Name + flags + "`"
}

// requeueStalled returns the step for the jobs that the fault has stalled, or "" if there are none. A drain would wait for them forever.
func (a *assessor) requeueStalled(f *Finding) string {
	if !f.Stalls() {
		return ""
	}
	jobs := slices.DeleteFunc(slices.Clone(f.Jobs), func(j *fleet.Job) bool { return a.Snapshot.WasRequeued(j.Job) })
	if len(jobs) == 0 {
		return ""
	}
	return requeue(jobs) + " " + nameJobs(jobs) + ", stalled by this fault."
}

// requeue returns the scheduler's word for starting a job again. Only Slurm can requeue.
func requeue(jobs []*fleet.Job) string {
	if jobs[0].Key.Scheduler == "slurm" {
		return "Requeue"
	}
	return "Restart"
}

func nameJobs(jobs []*fleet.Job) string {
	if len(jobs) == 1 {
		return "job " + jobs[0].ID
	}
	return "job " + jobs[0].ID + " and " + textfmt.Count(len(jobs)-1, "other job")
}

// sentences joins the sentences that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}
