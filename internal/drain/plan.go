package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

func (e *Executor) allowed() error {
	switch {
	case e.opts.ReadOnly:
		return errors.New("gpuctl is read-only here (--read-only, or read_only in the config), so it changes nothing")
	case e.opts.Drainer == nil:
		return errors.New("there is no scheduler to drain nodes with; name one with --ssh, --kubeconfig or --os-cloud")
	default:
		return nil
	}
}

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

func (e *Executor) vet(changes []cluster.Change) (warnings []string, err error) {
	if vetter, ok := e.opts.Drainer.(sources.Vetter); ok && len(changes) > 0 {
		return vetter.Vet(changes)
	}
	return nil, nil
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

// large counts GPUs as well as nodes, for a cluster whose nodes mostly have none.
func large(changes []cluster.Change, fleet map[string]cluster.Machine) bool {
	var gpus, allGPUs int
	for _, m := range fleet {
		allGPUs += m.GPUsTotal
	}
	for _, c := range changes {
		gpus += fleet[c.Node].GPUsTotal
	}
	return len(changes) > 1 && (10*len(changes) > len(fleet) || 10*gpus > allGPUs)
}

// guard refuses the one drain that does not let jobs finish, and a reboot that the scheduler would ignore.
func guard(action cluster.Action, m cluster.Machine) error {
	switch {
	case action.TakesOut() && m.PoweringUp && m.Busy:
		return fmt.Errorf("%s is powering up for a job, which a drain would kill; wait until it is up", m.Name)
	case action == cluster.Reboot && m.Off:
		return fmt.Errorf("%s is powered off, so there is nothing to reboot", m.Name)
	default:
		return nil
	}
}

// Check returns why a plan may not run as it stands, or nil.
func Check(plan cluster.Plan) error {
	const longestReason = 1000
	switch {
	case plan.Large && !plan.Forced:
		return fmt.Errorf("%d nodes are over a tenth of %s; to %s them anyway, add --force", len(plan.Names()), plan.Cluster, plan.Action)
	case !plan.Action.TakesOut():
		return nil
	case strings.TrimSpace(plan.Reason) == "":
		return fmt.Errorf("a %s needs a reason", plan.Action)
	case len(plan.Reason) > longestReason || strings.ContainsRune(plan.Reason, 0):
		return fmt.Errorf("a reason may have at most %d bytes, and none of them NUL", longestReason)
	default:
		return nil
	}
}

// changed ignores what comes and goes with jobs.
func changed(was, is cluster.Standing) bool {
	return was.Drain != is.Drain || was.Down != is.Down || was.Failing != is.Failing || was.Reboot != is.Reboot ||
		was.Reason != is.Reason || !was.ReasonAt.Equal(is.ReasonAt) || is.State == ""
}

func changedSince(node string, now cluster.Standing) string {
	if now.Reason == "" {
		return fmt.Sprintf("%s has changed since, and is now %s", node, now.Native)
	}
	return fmt.Sprintf("%s has changed since, and is now %s (%s: %s)", node, now.Native, now.ReasonBy, now.Reason)
}
