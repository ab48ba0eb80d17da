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
		return adviseUnderRepair(f, r)
	}
	return adviseOutOfService(f)
}

func (a *assessor) adviseInService(f *Finding) string {
	drain := "Drain the node."
	if a.maintained(f.Node.Node) {
		drain = "Drain the node, or it will take jobs when its maintenance ends."
	}
	switch {
	case f.Verdict == fleet.Drain && f.Remedy() == cluster.HandsRemedy:
		return sentences(drain, requeueStalled(f), f.fix)
	case f.Verdict == fleet.Drain:
		return sentences(drain, requeueStalled(f), "Then run "+repairCommand(f, "")+" to fix and test the node.", f.fix)
	case f.effect == slows && len(f.Jobs) > 0:
		return sentences(f.fix, "To avoid the slowdown now, drain the node and "+strings.ToLower(requeue(f.Jobs))+" "+nameJobs(f.Jobs)+".")
	default:
		return f.fix
	}
}

func adviseOutOfService(f *Finding) string {
	state := "The node is already drained."
	switch {
	case f.Node.Down:
		state = "The node is down."
	case f.Node.Busy:
		state = "The node is draining."
	}
	switch remedy := f.Remedy(); {
	case remedy == cluster.NoRemedy:
		return sentences(state, requeueStalled(f), f.fix)
	case remedy == cluster.HandsRemedy:
		return sentences(state, requeueStalled(f), f.fix, returnAfterFix(f))
	case f.Node.Busy:
		return sentences(state, requeueStalled(f), "Run "+repairCommand(f, "")+" to fix and test the node once it is empty.", f.fix)
	default:
		return sentences(state, "Run "+repairCommand(f, "")+" to fix and test it.", f.fix)
	}
}

func adviseUnderRepair(f *Finding, r *cluster.RepairStatus) string {
	what := "A " + string(r.Kind) + " by " + r.Owner
	if r.Stage == cluster.NeedsPerson {
		return sentences(what+" has stopped, and `gpuctl repairs` says why.", requeueStalled(f), f.fix, returnAfterFix(f))
	}
	return sentences(what+" is in progress: see `gpuctl repairs`.", requeueStalled(f), f.fix)
}

func returnAfterFix(f *Finding) string {
	return "After the fix, run " + repairCommand(f, " --remedy none") + " to test the node and return it to service."
}

func repairCommand(f *Finding, flags string) string {
	return "`gpuctl repair " + f.Node.Name + flags + "`"
}

// requeueStalled returns the step for the jobs that the fault has stalled, or "" if there are none. A drain would wait for them forever.
func requeueStalled(f *Finding) string {
	if !f.Stalls() {
		return ""
	}
	return requeue(f.Jobs) + " " + nameJobs(f.Jobs) + ", stalled by this fault."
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
