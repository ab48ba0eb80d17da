package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

type undrain struct{ nodeChanges }

func (undrain) spec() Spec {
	return Spec{
		Action: cluster.Undrain, ReadsNodes: true, Question: "Return %s to service?", Verb: "return to service",
		Summary: "Return healthy nodes to service",
		Example: "  gpuctl --ssh login undrain gpu0017\n  gpuctl undrain 'gpu[0017-0018]' --force   # someone else drained them",
		Force:   "also return a node that is still faulty, or that someone else drained",
	}
}

func (undrain) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	u := undrainPlanner{Executor: e, Plan: p, assessment: e.opts.Assessment(), drains: e.opts.Journal.activeDrains(p.Cluster)}
	for _, name := range p.Nodes {
		u.add(fleet[name])
	}
	for _, list := range []struct {
		what  string
		items []string
	}{{"there is still a finding: ", u.findings}, {"kept out of service, because the reason is not yours: ", u.staying}} {
		if list.items != nil {
			warn(p, list.what+textfmt.FirstFew(list.items))
		}
	}
	if u.unread != nil {
		warn(p, hostlist.Fold(u.unread)+" could not be read, so its health is unknown")
	}
	if u.untested != nil {
		warn(p, "this ends a repair or a roll before the node has passed its tests: "+textfmt.FirstFew(u.untested))
		p.SafeWithoutPrompt = false
	}
	if u.cleared != nil {
		note(p, "Clears", "the reason of "+textfmt.FirstFew(u.cleared))
	}
	return nil
}

// An undrainPlanner builds the plan of one undrain.
type undrainPlanner struct {
	*Executor
	*cluster.Plan
	assessment *scoring.Assessment
	drains     map[string][]drainRecord

	findings, staying, unread, untested, cleared []string // for the notes
}

func (u *undrainPlanner) add(m cluster.Machine) {
	if m.InService() && !m.Reboot {
		skip(u.Plan, m, cluster.Unchanged, "it is already in service")
		return
	}
	alone := len(u.Nodes) == 1
	h := holdOn(m.NodeState, u.own(m))
	if f := WorstFinding(u.assessment, m.Name); f != nil {
		u.findings = append(u.findings, m.Name+", "+f.Summary)
	}
	fault := drainFinding(u.assessment, m.Name)
	switch {
	case u.Forced:
		u.returnToService(m)
	case fault != nil:
		u.Forceable = true
		skip(u.Plan, m, cluster.NotDone, stillFaulty(fault))
	case !h.others, alone && len(h.own) == 0:
		u.returnToService(m)
		n := u.assessment.Node(m.Name)
		u.SafeWithoutPrompt = alone && !h.others && !m.Down && n != nil && n.Health == scoring.HealthOK && u.unread == nil
	default:
		u.keepDrained(m, h)
	}
}

// own returns the user's drains that this undrain removes. A node may have been drained both alone and as part of a group. An
// undrain of several nodes then removes only the group's reason, and keeps the node's individual one.
func (u *undrainPlanner) own(m cluster.Machine) []drainRecord {
	own := ownDrains(u.drains[m.Name], u.User(), m.NodeState)
	single := func(t drainRecord) bool { return len(t.intent.Nodes) == 1 }
	if bulk := slices.DeleteFunc(slices.Clone(own), single); len(u.Nodes) > 1 && len(bulk) > 0 {
		return bulk
	}
	return own
}

func (u *undrainPlanner) returnToService(m cluster.Machine) {
	u.Changes = append(u.Changes, cluster.Change{Node: m.Name, Action: cluster.Undrain, Before: m.NodeState})
	if m.Reason != "" {
		u.cleared = append(u.cleared, m.Name+": "+u.reasonWithAuthor(m.Name, m.NodeState))
	}
	if claim := m.RepairClaim(); claim.ID != "" {
		u.untested = append(u.untested, m.Name+" ("+claim.Owner+")")
	}
	if Unreadable(u.assessment, m.Name) {
		u.unread = append(u.unread, m.Name)
	}
}

// keepDrained removes the user's own parts of a node's reason, if there are any, and leaves the node out of service.
func (u *undrainPlanner) keepDrained(m cluster.Machine, h hold) {
	u.Forceable = true
	held := cmp.Or(h.rest.Reason, "no reason given")
	u.staying = append(u.staying, m.Name+" ("+held+")")
	why := fmt.Sprintf("it stays out of service for another reason (%s); --force returns it", held)
	if m.Reboot {
		why += ", and cancels its reboot"
	}
	if len(h.own) == 0 || sameReason(h.rest.Reason, m.Reason) {
		skip(u.Plan, m, cluster.Held, why)
		return
	}
	u.Changes = append(u.Changes, cluster.Change{Node: m.Name, Action: cluster.Undo, Before: m.NodeState, Target: h.rest, Stays: why})
}

func stillFaulty(f *scoring.Finding) string {
	return "it is still faulty (" + f.Summary + "); --force returns it anyway"
}

// recheck also refuses a node that has gained a drain finding since the plan was made.
func (u undrain) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	for _, name := range p.Names() {
		if f := drainFinding(e.opts.Assessment(), name); f != nil && !p.Forced {
			return fmt.Errorf("%s: %s", name, stillFaulty(f))
		}
	}
	return u.nodeChanges.recheck(ctx, e, p)
}

func (undrain) describe(_ cluster.Plan, done []cluster.Result) string {
	return sentenceStart(done) + "back in service."
}
