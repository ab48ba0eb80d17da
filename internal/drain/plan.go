package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

// Offers reports whether the scheduler has an action at all, whatever this user's rights.
func (e *Executor) Offers(action cluster.Action) (has bool) {
	switch action {
	case cluster.Evict:
		_, has = e.opts.Drainer.(sources.Evictor)
	case cluster.Requeue:
		_, has = e.opts.Drainer.(sources.Requeuer)
	default:
		has = e.opts.Drainer != nil
	}
	return has
}

// Plan checks a request against the cluster as it is now. It changes nothing.
func (e *Executor) Plan(ctx context.Context, req cluster.Request) (cluster.Plan, error) {
	if err := e.allowed(); err != nil {
		return cluster.Plan{}, err
	}
	if req.Action == cluster.Requeue {
		return e.planRequeue(ctx, req)
	}
	fleet, err := e.read(ctx, nil)
	if err != nil {
		return cluster.Plan{}, err
	}
	plan := cluster.Plan{Request: req, Cluster: e.opts.Site().Name}
	if req.Action == cluster.Undo {
		return e.planUndo(plan, fleet)
	}
	if req.Action == cluster.Evict {
		return e.planEvictions(ctx, plan, fleet)
	}

	var unlisted []string
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(req.Nodes), cluster.CompareNames)) {
		// Slurm would take ALL, or the name of a node set, for many nodes.
		m, listed := fleet[name]
		if err := guard(req.Action, m); err != nil {
			return cluster.Plan{}, err
		}
		switch {
		case !listed:
			unlisted = append(unlisted, name)
		case req.Action == cluster.Undrain && m.InService() && !m.Reboot:
			plan.Skipped = append(plan.Skipped, cluster.Result{Node: name, Effect: cluster.Unchanged, After: m.Standing, Detail: "it is already in service"})
		case req.Action == cluster.Reboot && m.Reboot:
			plan.Skipped = append(plan.Skipped, cluster.Result{Node: name, Effect: cluster.Unchanged, After: m.Standing, Detail: "a reboot has been asked for already"})
		default:
			plan.Changes = append(plan.Changes, cluster.Change{Node: name, Action: req.Action, Before: m.Standing, Resumes: req.Action == cluster.Reboot && req.Diagnoses[name].Resumes(m.Standing)})
		}
	}
	if unlisted != nil {
		return cluster.Plan{}, noSuchNodes(plan.Cluster, unlisted...)
	}
	plan.Large = req.Action.TakesOut() && large(plan.Changes, fleet)
	if _, err := e.vet(plan.Changes); err != nil {
		return cluster.Plan{}, err
	}
	return e.Reword(plan, req.Reason), nil
}

func noSuchNodes(site string, nodes ...string) error {
	return fmt.Errorf("%s has no node %s, so nothing was changed; `gpuctl nodes` lists them", site, cluster.FoldHosts(nodes))
}

// Reword returns the plan with another reason. It does no I/O.
func (e *Executor) Reword(plan cluster.Plan, reason string) cluster.Plan {
	if plan.Job != nil || plan.Action == cluster.Evict {
		return plan
	}
	plan.Reason, plan.Changes = reason, slices.Clone(plan.Changes)
	for i := range plan.Changes {
		c := &plan.Changes[i]
		if c.Reason = reason; c.Action == cluster.Reboot && !c.Resumes && !strings.Contains(reason, c.Before.Reason) {
			c.Reason = c.Before.Reason + "; " + reason // it stays out, so why must stay too
		}
	}
	plan.Commands = e.opts.Drainer.Commands(plan.Changes)
	plan.Warnings, _ = e.vet(plan.Changes) // Execute refuses what a reason has made impossible
	return plan
}
