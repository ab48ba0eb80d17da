package tui

import (
	"fmt"
	"slices"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
)

// report says what came of a change.
func (a *actor) report(plan cluster.Plan, results []cluster.Result, err error) {
	a.busy = false
	var done []cluster.Result
	for _, r := range results {
		if r.Effect == cluster.Done || r.Effect == cluster.Unchanged {
			delete(a.scene.marked, r.Node)
		}
		if r.Effect == cluster.Done {
			if done = append(done, r); plan.Action == cluster.Drain && r.After.Reason != "" {
				a.drained[r.Node] = r.After.Reason
			}
		}
	}
	a.undoable = plan.Action == cluster.Drain && done != nil
	switch {
	case done != nil:
		if a.say(table.Good, a.describe(plan, done)); err != nil {
			a.say(table.Broken, a.notice.text+" But "+err.Error())
		}
	case err != nil:
		a.fail(err)
	default:
		a.say(table.Quiet, fmt.Sprintf("%s: nothing to do; %s.", cluster.FoldHosts(plan.Nodes), results[0].Detail))
	}
	if a.amongOthers {
		a.notice.text = plan.Cluster + ": " + a.notice.text
	}
}

func (a *actor) describe(plan cluster.Plan, done []cluster.Result) string {
	if plan.Job != nil {
		return "Job " + plan.Job.ID + " is back in the queue. It starts again once the scheduler lets it, as a rule after two minutes."
	}
	if plan.Action == cluster.Evict {
		return "Asked " + cluster.Count(len(done), "workload") + " to leave " + cluster.FoldHosts(plan.Names()) + "."
	}
	var nodes []string
	for _, r := range done {
		nodes = append(nodes, r.Node)
	}
	subject, after := cluster.FoldHosts(nodes)+" is ", done[0].After
	if len(nodes) > 1 {
		subject = cluster.FoldHosts(nodes) + " are "
	}
	switch {
	case plan.Action == cluster.Drain:
		state := "drained"
		if slices.ContainsFunc(done, func(r cluster.Result) bool { return r.After.Busy }) {
			state = "draining"
		}
		return subject + state + " (" + plan.Reason + "). " + a.scene.keys["undo"] + " undoes it." + a.stillStalled(nodes)
	case plan.Action == cluster.Reboot:
		return subject + "to reboot once empty. " + a.scene.keys["undrain"] + " calls that off, until it begins." + a.stillStalled(nodes)
	case slices.ContainsFunc(done, func(r cluster.Result) bool { return !r.After.InService() }):
		return subject + "as before the drain: out of service (" + after.Reason + ")."
	default:
		return subject + "back in service."
	}
}

func (a *actor) stillStalled(nodes []string) string {
	for _, f := range a.scene.Findings {
		if !f.Stalls() || f.Node == nil || !slices.Contains(nodes, f.Node.Name) {
			continue
		}
		still := " A drain does not free job " + f.Jobs[0].ID
		for _, way := range []cluster.Action{cluster.Requeue, cluster.Evict} {
			if a.executor.Offers(way) {
				return fmt.Sprintf("%s: %s offers to %s it.", still, a.scene.keys[string(way)], way)
			}
		}
		return still + "."
	}
	return ""
}
