package drain

import (
	"errors"

	"gpuctl/internal/cluster"
)

func (e *Executor) planUndo(plan cluster.Plan, fleet map[string]cluster.Machine) (cluster.Plan, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.last == nil {
		return cluster.Plan{}, errors.New("there is no drain to undo")
	}
	for _, c := range e.last {
		if now := fleet[c.Node].Standing; changed(c.Before, now) {
			plan.Skipped = append(plan.Skipped, cluster.Result{Node: c.Node, Effect: cluster.NotDone, After: now, Detail: "not undone: " + changedSince("it", now)})
		} else {
			plan.Changes = append(plan.Changes, c)
		}
	}
	return e.Reword(plan, ""), nil
}

// remember keeps what is needed to undo a drain, until that has been done.
func (e *Executor) remember(plan cluster.Plan, results []cluster.Result) {
	var undo []cluster.Change
	for i, r := range results {
		switch c := plan.Changes[i]; {
		case plan.Action == cluster.Drain && r.Effect == cluster.Done:
			undo = append(undo, cluster.Change{Node: r.Node, Action: cluster.Undo, Before: r.After, Target: c.Before})
		case plan.Action == cluster.Undo && r.Effect != cluster.Done:
			undo = append(undo, c)
		}
	}
	if undo != nil || plan.Action == cluster.Undo {
		e.last = undo
	}
}
