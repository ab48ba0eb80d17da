package action

import (
	"context"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/scoring"
)

type drain struct{ outOfService }

const forceHelp = "allow more than 10% of the cluster to be out of service, counting the nodes that gpuctl took out in the last hour"

func (drain) spec() Spec {
	return Spec{
		Action: cluster.Drain, TakesOutOfService: true, Question: "Drain %s?", Verb: "drain",
		Summary: "Keep new jobs off nodes, and let running jobs finish", Force: forceHelp,
		Example: "  gpuctl --ssh login drain 'gpu[0017-0018]' --reason 'fan failure' --yes\n" +
			"  gpuctl drain --filter 'temp>85' --reason 'too hot'\n  gpuctl drain - --reason 'firmware update' < nodes.txt",
		Reverse: cluster.Undo, ReverseHint: "undo it",
	}
}

// ClearlyFaulty reports whether a node may be drained without asking. It has a current finding
// whose verdict is drain, which nobody has snoozed, and it is in service with no reason set.
func ClearlyFaulty(a *scoring.Assessment, node string) bool {
	f := drainFinding(a, node)
	return f != nil && f.Current() && f.Snooze == nil && inServiceWithoutReason(f.Node.NodeState)
}

func inServiceWithoutReason(s cluster.NodeState) bool {
	return s.InService() && s.Reason == "" && !s.Reboot
}

func (drain) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	var rebooting []string
	for _, name := range p.Nodes {
		if err := checkDrainable(fleet[name]); err != nil {
			return err
		}
		if fleet[name].Reboot {
			rebooting = append(rebooting, name)
		}
		p.Changes = append(p.Changes, cluster.Change{Node: name, Action: cluster.Drain, Before: fleet[name].NodeState})
	}
	// The assessment may be half a minute old, so the state that was just read must agree with it.
	p.SafeWithoutPrompt = len(p.Changes) == 1 && ClearlyFaulty(e.opts.Assessment(), p.Nodes[0]) && inServiceWithoutReason(p.Changes[0].Before)
	e.guardSize(p, fleet)
	e.noteImpact(p, "Running jobs continue, and no new job starts there.", "")
	warnOfSwitchFaults(e.opts.Assessment(), p)
	if rebooting != nil {
		warn(p, "the reboot of "+hostlist.Fold(rebooting)+" may cancel this drain; undrain first to cancel the reboot, or drain again after the reboot")
	}
	return nil
}

// warnOfSwitchFaults warns if a node's ports fail because of its switch, and the node has no fault of its own that calls for a drain.
func warnOfSwitchFaults(a *scoring.Assessment, p *cluster.Plan) {
	for _, f := range a.Findings {
		if f.Rule != scoring.SwitchFault {
			continue
		}
		if slices.ContainsFunc(p.Nodes, func(name string) bool {
			n := a.Node(name)
			return n != nil && f.On(n) && drainFinding(a, name) == nil
		}) {
			warn(p, "the fault on "+f.Subject()+" is probably in the switch, so a drain will not fix it")
		}
	}
}

func (drain) describe(p cluster.Plan, done []cluster.Result) string {
	state := "drained"
	if slices.ContainsFunc(done, func(r cluster.Result) bool { return r.After.Busy }) {
		state = "draining"
	}
	return sentenceStart(done) + state + " (" + p.Reason + ")."
}
