package autopilot

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/scoring"
)

// takeOut drains or begins to repair the node of a finding, if the cockpit's D key would not ask and there is room.
func (p *Autopilot) takeOut(ctx context.Context, a *scoring.Assessment, f *scoring.Finding) {
	node := f.Node.Name
	what := cluster.Drain
	if p.opts.Repair {
		what = cluster.Repair
	}
	_, backingOff := p.retryAt[node]
	if backingOff || f != action.WorstFinding(a, node) || f.Handled() || !action.ClearlyFaulty(a, node) {
		return
	}
	if returnedDespite(a.Snapshot, f) {
		p.sayOnce(a, "Autopilot is not draining a node, because a person undrained it with this fault", "node", node, "finding", f.ID)
		return
	}
	if !p.opts.Act {
		p.wouldTakeOut(a, f, what)
		return
	}
	plan, err := p.plan(ctx, a, f, what)
	if err == nil && plan != nil {
		_, err = p.opts.Executor.Execute(ctx, *plan)
	}
	switch {
	case ctx.Err() != nil && err != nil, plan == nil && err == nil:
	case plan == nil: // nothing was sent, so the next assessment tries again
		p.sayOnce(a, "Autopilot could not read the scheduler", "error", err.Error())
	case err != nil:
		p.failed(a, what, node, err)
	case what == cluster.Repair:
		p.announce(node, false, "Autopilot drained %s, and will repair it when it is empty: %s.", node, f.Summary)
	default:
		p.announce(node, false, "Autopilot drained %s: %s.", node, f.Summary)
	}
}

// plan returns no plan if the node must be left alone.
func (p *Autopilot) plan(ctx context.Context, a *scoring.Assessment, f *scoring.Finding, what cluster.Action) (*cluster.Plan, error) {
	e, node := p.opts.Executor, f.Node.Name
	// The assessment is checked first, so that a fault which must wait costs the scheduler nothing.
	if !p.hasRoom(a, f, countOut(a)) {
		return nil, nil
	}
	why := strings.ReplaceAll(action.SuggestReason(a, cluster.Drain, []string{node}), "; ", ", ")
	plan, err := e.Plan(ctx, cluster.Request{Action: cluster.Drain, Nodes: []string{node}, Reason: why + action.AutopilotNote})
	if err != nil {
		return nil, err
	}
	if !plan.SafeWithoutPrompt {
		p.retryAt[node] = a.Snapshot.Time.Add(burstWindow / 10)
		p.sayOnce(a, "Autopilot is not draining a node, because a person must confirm that", "node", node,
			"why", cmp.Or(plan.Large, strings.Join(plan.Warnings, "; "), "the node has changed"))
		return nil, nil
	}
	fleet, err := e.ReadNodes(ctx)
	if err != nil {
		return nil, err
	}
	out := 0
	for _, m := range fleet {
		if action.OutByAutopilot(m.NodeState) {
			out++
		}
	}
	if !p.hasRoom(a, f, out) {
		return nil, nil
	}
	if what == cluster.Repair {
		plan, err = e.Plan(ctx, cluster.Request{Action: cluster.Repair, Nodes: []string{node}})
	}
	if err != nil || len(plan.Changes) != 1 || !plan.Changes[0].Before.InService() { // someone may have drained it meanwhile
		return nil, err
	}
	return &plan, nil
}

func countOut(a *scoring.Assessment) (count int) {
	for _, n := range a.Nodes {
		if action.OutByAutopilot(n.NodeState) {
			count++
		}
	}
	return count
}

// hasRoom reports whether one more node may be taken out. If not, it tells people that the node is theirs.
func (p *Autopilot) hasRoom(a *scoring.Assessment, f *scoring.Finding, out int) bool {
	limit := p.maxOut(a)
	if out < limit {
		return true
	}
	if p.sayOnce(a, "Autopilot has reached auto.max_percent", "limit", limit, "node", f.Node.Name) && p.opts.Act {
		p.announce(f.Node.Name, true, "Autopilot left %s in service, because it has reached its limit of nodes out of service (%d): %s.",
			f.Node.Name, limit, f.Summary)
	}
	return false
}

func (p *Autopilot) wouldTakeOut(a *scoring.Assessment, f *scoring.Finding, what cluster.Action) {
	if p.wouldHold[f.Node.Name] || !p.hasRoom(a, f, countOut(a)+len(p.wouldHold)) {
		return
	}
	p.wouldHold[f.Node.Name] = true
	p.opts.Log.Info("Autopilot would "+string(what)+" a node", "node", f.Node.Name, "finding", f.ID, "summary", f.Summary, "remedy", f.Remedy())
}

// returnedDespite reports whether a node in service has been taken out or returned since its fault began. A person has then
// overruled the finding, and the autopilot must not fight them. The return of a node that passed its tests overrules nothing.
func returnedDespite(s *cluster.Snapshot, f *scoring.Finding) bool {
	if s.Journal == nil {
		return false
	}
	for _, r := range slices.Backward(s.Journal.Records) {
		changed := r.Action == cluster.Drain || r.Action == cluster.Repair || r.Action == cluster.Undrain || r.Action == cluster.Undo
		if changed && r.Node == f.Node.Name && r.Cluster == s.Site.Name && r.Effect == cluster.Done {
			passedTests := r.Action == cluster.Undrain && r.Workflow != nil
			return !passedTests && !r.Time.Before(f.Since)
		}
	}
	return false
}
