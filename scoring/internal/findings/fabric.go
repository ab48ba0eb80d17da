package findings

import (
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// judgeFabric finds nodes whose InfiniBand ports are all down, and that have no working peers to compare with.
// If that is true of every node, the finding is a warning. If there is evidence that the ports were up before, the fabric has failed.
func (a *assessor) judgeFabric() {
	var disconnected, failed []*fleet.Node
	var evidence []Evidence
	anyUp := false
	for _, n := range a.Nodes {
		if slices.ContainsFunc(n.Links, func(p *fleet.Port) bool { return isInfiniBand(p) && p.Active() }) {
			anyUp = true
			continue
		}
		ports := fabricPorts(n)
		if ports == nil || n.Off || n.PoweringUp || a.booting(n) || a.hasWorkingPeers(n) {
			continue
		}
		disconnected = append(disconnected, n)
		if e, ok := a.wasUp(n, ports); ok {
			failed = append(failed, n)
			evidence = append(evidence, e)
		}
	}
	if anyUp { // the other nodes may never have been cabled
		disconnected = failed
	}
	if disconnected == nil {
		return
	}
	isDisconnected := map[*fleet.Node]bool{}
	for _, n := range disconnected {
		isDisconnected[n] = true
	}
	isPart := func(f *Finding) bool { return f.Rule == PortDown && isDisconnected[f.Node] }
	if len(disconnected) == 1 && slices.ContainsFunc(a.found, isPart) { // a fault of a single node is reported on that node
		return
	}

	f := &Finding{
		ID: FabricDown + "/" + wholeCluster, Rule: FabricDown, Verdict: fleet.Watch, Shared: "fabric", Members: disconnected,
		effect: affectsNewJobs, part: fabricPart, intermittent: true,
		Summary: "every port is down on " + textfmt.Count(len(disconnected), "node"), Evidence: evidence[:min(len(evidence), quotedNodes)],
		fix: "Check the switches and the subnet manager. These ports may never have been up. If the fabric is not cabled, snooze this finding.",
	}
	for _, part := range a.found {
		if isPart(part) {
			f.Parts = append(f.Parts, part)
		}
	}
	a.found = slices.DeleteFunc(a.found, isPart)
	f.Evidence = append(f.Evidence, a.markDown(disconnected))
	if failed != nil {
		f.effect, f.disabled, f.Jobs = stalls, disconnected, spanningJobs(disconnected)
		f.fix = "Check the subnet manager, and the switches and their power. The fault is in the fabric, so draining these nodes will not fix it."
	}
	a.report(f)
}

// isInfiniBand reports whether a port is InfiniBand. It is also true if the source does not report the link layer.
func isInfiniBand(p *fleet.Port) bool { return p.LinkLayer != "Ethernet" }

// fabricPorts returns a node's InfiniBand ports, except those whose state was not read.
func fabricPorts(n *fleet.Node) (ports []*fleet.Port) {
	for _, p := range n.Links {
		if isInfiniBand(p) && (p.State() != "" || p.Missing()) {
			ports = append(ports, p)
		}
	}
	return ports
}

func (a *assessor) hasWorkingPeers(n *fleet.Node) bool {
	for position, p := range n.Links {
		if isInfiniBand(p) && a.portStatsOf(n, position).usual > 0 {
			return true
		}
	}
	return false
}

// wasUp looks for evidence that a node's ports worked before: gpuctl saw them up, their counters are not zero, or a multi-node job runs on the
// node and has no other fabric to use.
func (a *assessor) wasUp(n *fleet.Node, ports []*fleet.Port) (Evidence, bool) {
	origin := n.BestRead(cluster.FabricSubsystem, a.Now).Origin
	for _, p := range ports {
		switch r := &p.Readings; {
		case p.BestRateGbps > 0:
			return Evidence{fmt.Sprintf("%s: %s ran at %v Gb/s earlier", n.Name, p.Name(), p.BestRateGbps), origin}, true
		case r.Of(cluster.TxBytes).Value > 0 || r.Of(cluster.RxBytes).Value > 0:
			return Evidence{fmt.Sprintf("%s: the counters of %s show that it has carried traffic", n.Name, p.Name()), origin}, true
		case r.Of(cluster.LinkDowned).Value > 0:
			return Evidence{fmt.Sprintf("%s: the counters of %s show that its link has dropped", n.Name, p.Name()), origin}, true
		}
	}
	jobs := gpuJobs(n, spansNodes)
	if jobs == nil || slices.ContainsFunc(n.Links, func(p *fleet.Port) bool { return p.Active() }) {
		return Evidence{}, false
	}
	return Evidence{fmt.Sprintf("%s: job %s spans %s", n.Name, jobs[0].ID, textfmt.Count(len(jobs[0].Nodes), "node")), origin}, true
}

// markDown marks the nodes' ports as down, and returns evidence that describes the first port.
func (a *assessor) markDown(nodes []*fleet.Node) Evidence {
	for _, n := range nodes {
		for _, p := range fabricPorts(n) {
			if p.Problem() == "" {
				p.Health = fleet.Watch
				p.SetProblem("down")
			}
		}
	}
	n := nodes[0]
	p, state := fabricPorts(n)[0], "no longer listed"
	if !p.Missing() {
		state = p.State()
	}
	return Evidence{fmt.Sprintf("%s: %s is %s", n.Name, p.Name(), state), n.BestRead(cluster.FabricSubsystem, a.Now).Origin}
}

// spansNodes reports whether a job has several nodes, and therefore uses the fabric.
func spansNodes(j *fleet.Job) bool { return len(j.Nodes) > 1 }

func spanningJobs(nodes []*fleet.Node) (jobs []*fleet.Job) {
	seen := map[*fleet.Job]bool{}
	for _, n := range nodes {
		for _, j := range gpuJobs(n, spansNodes) {
			if !seen[j] {
				seen[j] = true
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}
