package autopilot

import (
	"context"

	"gpuctl/cluster"
)

// carryOn takes the next steps of the autopilot's own repairs, and announces those that change a node.
func (p *Autopilot) carryOn(ctx context.Context) {
	if !p.opts.Act || !p.opts.Repair {
		return
	}
	e := p.opts.Executor
	breaker, err := e.Breaker()
	paused := err != nil || breaker.Trip != nil
	ids := map[string]string{}
	for _, r := range e.Unfinished() {
		// A repair that has lost its node ends even so, because its tests must be stopped.
		if n := p.opts.Assessment().Node(r.Node); paused && (n == nil || n.RepairClaim().ID == r.ID) {
			continue
		}
		ids[r.Node] = r.ID
		if _, known := p.announced[r.Node+r.ID]; !known {
			p.announced[r.Node+r.ID] = len(r.Steps)
		}
	}
	states, err := e.Advance(ctx, cluster.Request{Action: cluster.Repair}, ids)
	if err != nil && ctx.Err() == nil {
		p.opts.Log.Warn("Autopilot will retry a repair step", "error", err.Error())
	}
	for _, r := range states {
		p.announceSteps(r)
	}
}

func (p *Autopilot) announceSteps(r *cluster.RepairStatus) {
	key := r.Node + r.ID
	for _, step := range r.Steps[min(p.announced[key], len(r.Steps)):] {
		switch step.Action {
		case cluster.Reset:
			p.announce(r.Node, false, "Autopilot is resetting a GPU of %s: %s.", r.Node, r.Summary)
		case cluster.Reboot:
			p.announce(r.Node, false, "Autopilot is rebooting %s: %s.", r.Node, r.Summary)
		}
	}
	p.announced[key] = len(r.Steps)
	switch r.Stage {
	case cluster.Returned:
		p.announce(r.Node, false, "Autopilot returned %s to service, after it passed its tests.", r.Node)
	case cluster.NeedsPerson:
		p.announce(r.Node, true, "Autopilot has stopped repairing %s, which needs a person: %s", r.Node, r.Outcome())
	default:
		return
	}
	delete(p.announced, key)
}
