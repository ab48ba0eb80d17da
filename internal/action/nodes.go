package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/sources"
)

// nodeChanges implements the steps that are common to all actions whose plan is a list of node changes.
type nodeChanges struct{}

func (nodeChanges) offered(d sources.Drainer) bool { return d != nil }

func (nodeChanges) preview(e *Executor, p *cluster.Plan) {
	p.Commands = e.opts.Drainer.Commands(p.Changes)
	p.Warnings, _ = e.vet(p.Changes) // if the new reason makes a change invalid, recheck reports the error
}

func (nodeChanges) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	now, err := e.readNodes(ctx, p.Names())
	if err != nil {
		return err
	}
	return e.checkUnchanged(p, now)
}

func (e *Executor) checkUnchanged(p cluster.Plan, now map[string]cluster.Machine) error {
	for _, c := range p.Changes {
		if changed(c.Before, now[c.Node].NodeState) {
			return fmt.Errorf("%s; check it and try again", changedSince(c.Node, now[c.Node].NodeState))
		}
	}
	_, err := e.vet(p.Changes)
	return err
}

// apply judges the result by the nodes' state, not by the command's error. A command that timed out may have worked, and one
// that failed may have worked for some nodes.
func (nodeChanges) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	sendErr := send(ctx, func(ctx context.Context) error { return e.opts.Drainer.Apply(ctx, p.Changes) })
	return func(ctx context.Context) []cluster.Result {
		after, readErr := e.readNodes(ctx, p.Names())
		results := make([]cluster.Result, len(p.Changes))
		states := map[string]cluster.NodeState{}
		for i, c := range p.Changes {
			if m, found := after[c.Node]; found {
				results[i] = resultOf(c, m.NodeState, sendErr)
				states[c.Node] = m.NodeState
			} else {
				why := cmp.Or(readErr, errors.New("it is no longer listed"))
				results[i] = cluster.Result{Node: c.Node, Effect: cluster.Unconfirmed, Detail: unverifiedDetail("node", why)}
			}
		}
		e.opts.Observe(cluster.Update{NodeStates: states})
		return results
	}
}

// readNodes asks the scheduler for some nodes, or for all if names is nil.
func (e *Executor) readNodes(ctx context.Context, names []string) (map[string]cluster.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	machines, err := e.opts.Drainer.Read(ctx, names)
	byName := make(map[string]cluster.Machine, len(machines))
	for _, m := range machines {
		byName[m.Name] = m
	}
	return byName, err
}

// readAllNodes returns every node, and fails if the plan names a node that does not exist. This check matters because Slurm
// expands ALL, or the name of a node set, to many nodes.
func (e *Executor) readAllNodes(ctx context.Context, p *cluster.Plan) (map[string]cluster.Machine, error) {
	fleet, err := e.readNodes(ctx, nil)
	if err := cmp.Or(err, checkListed(p, fleet)); err != nil {
		return nil, err
	}
	return fleet, nil
}

func checkListed(p *cluster.Plan, fleet map[string]cluster.Machine) error {
	unlisted := slices.DeleteFunc(slices.Clone(p.Nodes), func(name string) bool { _, listed := fleet[name]; return listed })
	if len(unlisted) > 0 {
		return fmt.Errorf("the cluster %s has no node %s, so nothing was changed; `gpuctl nodes` lists them", p.Cluster, hostlist.Fold(unlisted))
	}
	return nil
}

// vet asks the drainer whether the changes are valid, and what side effects they have. Not every drainer can say.
func (e *Executor) vet(changes []cluster.Change) (warnings []string, err error) {
	if vetter, ok := e.opts.Drainer.(sources.Vetter); ok && len(changes) > 0 {
		return vetter.Vet(changes)
	}
	return nil, nil
}

func skip(p *cluster.Plan, m cluster.Machine, effect cluster.Effect, detail string) {
	p.Skipped = append(p.Skipped, cluster.Result{Node: m.Name, Effect: effect, After: m.NodeState, Detail: detail})
}

// changed reports whether a node's state differs. It ignores changes that come from jobs starting and ending.
func changed(was, is cluster.NodeState) bool {
	return was.Drain != is.Drain || was.Down != is.Down || was.Failing != is.Failing || was.Reboot != is.Reboot ||
		was.Reason != is.Reason || !was.ReasonAt.Equal(is.ReasonAt) || is.State == ""
}

func changedSince(node string, now cluster.NodeState) string {
	if now.Reason == "" {
		return fmt.Sprintf("%s has changed in the meantime, and is now %s", node, now.Native)
	}
	return fmt.Sprintf("%s has changed in the meantime, and is now %s (%s: %s)", node, now.Native, now.ReasonBy, now.Reason)
}

func resultOf(c cluster.Change, after cluster.NodeState, sendErr error) cluster.Result {
	r := cluster.Result{Node: c.Node, Effect: cluster.NotDone, After: after}
	switch {
	case c.Action == cluster.Undrain && c.Before.Drain && !after.Drain && after.Down:
		r.Detail = "it is no longer drained, but is still down, and will take jobs as soon as it is up"
	case achieved(c, after) && c.Stays != "":
		r.Effect, r.Detail = cluster.Held, "your reason is removed, but "+c.Stays
	case achieved(c, after) && c.Action == cluster.Undrain && c.Workflow != nil && after.NotResponding:
		r.Effect, r.Detail = cluster.Done, "it passed its tests, and will take jobs when it responds to the scheduler"
	case achieved(c, after) && changed(c.Before, after):
		r.Effect = cluster.Done
	case achieved(c, after):
		r.Effect, r.Detail = cluster.Unchanged, "it was already drained for that reason"
	case errors.Is(sendErr, cluster.ErrUnanswered):
		r.Effect, r.Detail = cluster.Unconfirmed, unansweredDetail("node", sendErr)
	case sendErr != nil && c.Action == cluster.Reboot && changed(c.Before, after): // one of the reboot's two commands worked
		r.Detail = fmt.Sprintf("%v; the node is now %s", sendErr, after.Native)
	case sendErr != nil:
		r.Detail = sendErr.Error()
	case after.Reason != "" && after.Reason != c.Before.Reason: // someone else changed the reason at the same time
		r.Detail = "the scheduler accepted the command, but " + changedSince("the node", after)
	default:
		r.Detail = "the scheduler accepted the command, but the node is " + after.Native
	}
	return r
}

func achieved(c cluster.Change, s cluster.NodeState) bool {
	switch c.Action {
	case cluster.Drain:
		return s.Drain && (sameReason(s.Reason, c.Reason) || hasPart(s.Reason, c.Reason)) // someone may have appended a reason since
	case cluster.Reboot:
		return s.Reboot && (c.Resumes || s.Drain)
	case cluster.Undo:
		return s.Drain == c.Target.Drain && s.Failing == c.Target.Failing && (c.Target.Reason == "" || sameReason(s.Reason, c.Target.Reason))
	default:
		return s.InService() && !s.Reboot
	}
}

// sentenceStart returns the subject and verb of a sentence about the results' nodes, such as "gpu[1-2] are ".
func sentenceStart(results []cluster.Result) string {
	nodes := make([]string, len(results))
	for i, r := range results {
		nodes[i] = r.Node
	}
	if len(nodes) == 1 {
		return nodes[0] + " is "
	}
	return hostlist.Fold(nodes) + " are "
}

// hasSuspendedJob reports whether a job holds GPUs of a node that is not busy. It leaves out the GPUs that Slurm has leaked.
func (e *Executor) hasSuspendedJob(m cluster.Machine) bool {
	leaked := 0
	if n := e.opts.Assessment().Node(m.Name); n != nil {
		leaked = n.GPUsWithheld
	}
	return !m.Busy && m.GPUsAllocated > leaked
}
