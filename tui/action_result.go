package tui

import (
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/action"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// showResult shows the result of an action, and unmarks the nodes that it has dealt with.
func (a *actionController) showResult(plan cluster.Plan, results []cluster.Result, err error) {
	a.busy = false
	var done []cluster.Result
	var held []string
	for _, r := range results {
		switch r.Effect {
		case cluster.Done:
			done = append(done, r)
		case cluster.Held:
			held = append(held, r.Node)
		case cluster.Unchanged:
		default:
			continue
		}
		a.state.marked.remove(r.Node)
	}
	a.undoable = plan.Action == cluster.Drain && done != nil
	switch {
	case done != nil:
		a.notify(table.Good, a.describe(plan, done))
		if held != nil {
			a.notify(table.Warning, a.notice.text+" Still out of service for another reason: "+hostlist.Fold(held)+".")
		}
		if err != nil {
			a.notify(table.Broken, a.notice.text+" But "+err.Error())
		}
	case err != nil:
		a.fail(err)
	case held != nil:
		a.notify(table.Warning, "Still out of service for another reason: "+hostlist.Fold(held)+".")
	default:
		a.notify(table.Quiet, fmt.Sprintf("%s: nothing to do; %s.", hostlist.Fold(plan.Nodes), results[0].Detail))
	}
	if a.multiCluster {
		a.notice.text = plan.Cluster + ": " + a.notice.text
	}
}

func (a *actionController) describe(plan cluster.Plan, done []cluster.Result) string {
	text := action.Describe(plan, done)
	spec, _ := action.SpecOf(plan.Action)
	if spec.Reverse != "" {
		text += " Press " + a.state.keys[string(spec.Reverse)] + " to " + spec.ReverseHint + "."
	}
	if plan.Action == cluster.Undo {
		text += a.stillFaultyNote(done)
	}
	if plan.Action == cluster.Repair {
		text += a.repairsViewHint()
	}
	if spec.TakesOutOfService || plan.Action == cluster.Repair {
		text += a.stalledJobNote(plan.Names())
	}
	return text
}

// stillFaultyNote names the faulty nodes that take jobs again. An undo returns a node without checking its health.
func (a *actionController) stillFaultyNote(done []cluster.Result) string {
	var faulty []string
	for _, r := range done {
		if n := a.state.Node(r.Node); n != nil && n.Health == scoring.HealthDrain && r.After.InService() {
			faulty = append(faulty, r.Node)
		}
	}
	if faulty == nil {
		return ""
	}
	return " There is still a fault on " + hostlist.Fold(faulty) + "."
}

// stalledJobNote warns if a job is still stuck on one of the nodes, and names the key that frees the job.
func (a *actionController) stalledJobNote(nodes []string) string {
	for _, f := range a.state.Findings {
		if !f.Stalls() || f.Node == nil || !slices.Contains(nodes, f.Node.Name) {
			continue
		}
		at := slices.IndexFunc(f.Jobs, func(j *scoring.Job) bool { return !a.state.Snapshot.WasRequeued(j.Job) })
		if at < 0 {
			continue
		}
		still := " Job " + f.Jobs[at].ID + " is still stalled"
		for _, way := range []cluster.Action{cluster.Requeue, cluster.Evict} {
			if a.executor.Offers(way) {
				return fmt.Sprintf("%s. Press %s to %s it.", still, a.state.keys[string(way)], way)
			}
		}
		return still + "."
	}
	return ""
}
