package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// wholeCluster is the subject of a finding that has no narrower one.
const wholeCluster = "cluster"

// judgeDown finds the GPU nodes that went out of service by themselves. A node that an operator set down is normally left out.
// A script can set nodes down too, so such nodes count if the outage is large.
func (a *assessor) judgeDown() {
	var failed, all []*fleet.Node
	for _, n := range a.Nodes {
		switch {
		case !n.Scheduled || !n.MayHaveGPUs() || a.maintained(n.Node):
		case n.FailedByItself() || a.staysSilent(n):
			failed = append(failed, n)
			all = append(all, n)
		case n.Down && !n.Drain && !n.Off && !n.Reboot:
			all = append(all, n)
		}
	}
	if a.isLarge(countGPUs(all)) {
		failed = all
	}
	if failed == nil {
		return
	}
	f := a.outOfServiceFinding(NodesDown, failed)
	f.Summary = textfmt.Count(len(failed), "node") + " down: " + shortHostlist(failed)
	f.fix = "Check the nodes' power, network and scheduler daemon. " +
		"To acknowledge a node, give it a reason of your own with `gpuctl drain NODE --reason TEXT`."
	for _, n := range failed {
		if n.Health == fleet.OK { // a node that was not read stays unknown
			n.Health = fleet.Watch
		}
		if f.Since.IsZero() || !n.ReasonAt.IsZero() && n.ReasonAt.Before(f.Since) {
			f.Since = n.ReasonAt
		}
	}
	a.report(f)
}

// staysSilent reports whether a node in service has stopped answering Slurm, which sets it down only some minutes later.
// A node is also silent for a moment after it returns to service, which restarts its idle time if it is empty.
func (a *assessor) staysSilent(n *fleet.Node) bool {
	const moment = time.Minute
	if !n.Unresponsive() || !a.Snapshot.Site.Runs("slurm") {
		return false
	}
	at := a.Snapshot.Inventory.At
	return a.lasted(condition{"silent", n.Name, 0}, at) >= moment || !n.IdleSince.IsZero() && at.Sub(n.IdleSince) >= moment
}

// judgeForgotten finds the nodes that have been drained and empty for a long time, although their readings are healthy.
func (a *assessor) judgeForgotten() {
	var forgotten []*fleet.Node
	for _, n := range a.Nodes {
		switch {
		case !n.Drain || n.Down || n.Busy || n.Health != fleet.OK || a.maintained(n.Node):
		case n.ReasonAt.IsZero() || a.Now.Sub(n.ReasonAt) < a.DrainForgottenAfter || a.Now.Sub(n.IdleSince) < a.DrainForgottenAfter:
		case !slices.ContainsFunc(a.found, func(f *Finding) bool { return f.On(n) }):
			forgotten = append(forgotten, n)
		}
	}
	if forgotten == nil {
		return
	}
	f := a.outOfServiceFinding(DrainForgotten, forgotten)
	f.Summary = fmt.Sprintf("%s drained for over %s: %s",
		textfmt.Count(len(forgotten), "healthy node"), textfmt.Duration(a.DrainForgottenAfter), shortHostlist(forgotten))
	f.fix = "Ask the person who drained the nodes whether the work is done, then undrain them. If they must stay drained, snooze this finding."
	a.report(f)
}

// outOfServiceFinding starts a finding about nodes that accept no jobs.
func (a *assessor) outOfServiceFinding(rule string, nodes []*fleet.Node) *Finding {
	f := &Finding{
		ID: rule + "/" + wholeCluster, Rule: rule, Verdict: fleet.Watch, Shared: wholeCluster, Members: nodes, part: schedulerPart,
		GPUsAtStake: countGPUs(nodes), Evidence: a.stateEvidence(nodes),
	}
	f.Cost = textfmt.Count(f.GPUsAtStake, "GPU") + " out of service"
	if f.GPUsAtStake == 0 {
		f.Cost = "an unknown number of GPUs out of service"
	}
	return f
}

// stateEvidence quotes the scheduler's state and reason for the first few nodes.
func (a *assessor) stateEvidence(nodes []*fleet.Node) (evidence []Evidence) {
	for _, n := range nodes[:min(len(nodes), quotedNodes)] {
		text := n.Name + " is " + cmp.Or(n.Native, n.State)
		if n.Reason != "" {
			text += ": " + n.ReasonWithAuthor(a.Now)
		}
		evidence = append(evidence, Evidence{text, a.Snapshot.Inventory})
	}
	return evidence
}

func countGPUs(nodes []*fleet.Node) (gpus int) {
	for _, n := range nodes {
		gpus += n.GPUCount()
	}
	return gpus
}

// shortHostlist returns a hostlist of the first few nodes, and the number of the others.
func shortHostlist(nodes []*fleet.Node) string {
	const most = 8
	var names []string
	for _, n := range nodes[:min(len(nodes), most)] {
		names = append(names, n.Name)
	}
	if more := len(nodes) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", hostlist.Fold(names), more)
	}
	return hostlist.Fold(names)
}
