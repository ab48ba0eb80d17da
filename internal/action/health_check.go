package action

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

const noFreshReading = "there is no fresh reading of the node"

// healthResult judges a node by the readings that were taken after a time. A finding fails the test if its verdict is drain, or
// if its rule is one of faults. The result is unknown while there are no such readings, and while such a finding is clearing.
func healthResult(a *scoring.Assessment, node string, since time.Time, faults []string) cluster.TestResult {
	r := cluster.TestResult{Node: node, Test: cluster.HealthTest, At: a.Snapshot.Time, Verdict: cluster.TestUnknown}
	n := a.Node(node)
	if n == nil || !slices.ContainsFunc(n.Reads, func(read cluster.ReadStatus) bool { return triedSince(read, since) }) {
		r.Detail = noFreshReading
		return r
	}
	var watched string
	booting := a.Snapshot.Time.Sub(n.System.BootedAt) < a.Settings.Thresholds.BootGrace // a fault is only watched at this time
	for _, f := range a.Findings {
		switch {
		case !f.On(n) || !f.OfHardware():
		case !failsHealthTest(f, n, faults) && booting:
			r.Detail = cmp.Or(r.Detail, "the node is still starting: "+f.Summary)
		case !failsHealthTest(f, n, faults):
			watched = cmp.Or(watched, f.Summary)
		case f.Easing:
			r.Detail = cmp.Or(r.Detail, "a fault has only just cleared: "+f.Summary)
		default:
			r.Verdict, r.Detail = cluster.TestFail, f.Summary
			return r
		}
	}
	switch now := a.Snapshot.Time; {
	case r.Detail != "":
	case Unreadable(a, node) || n.MayHaveGPUs() && !readSince(n, since, now):
		r.Detail = cmp.Or(n.ReadFailure(cluster.GPUSubsystem, now), n.ReadFailure(cluster.FabricSubsystem, now),
			n.ReadFailure(cluster.KernelSubsystem, now), "the node's health could not be read")
	case booting && linksStarting(a, n):
		r.Detail = "the node is still starting: its NVLinks are not all up"
	case watched != "":
		r.Verdict, r.Detail = cluster.TestPass, "no fault needs a drain, but there is a warning: "+watched
	default:
		r.Verdict, r.Detail = cluster.TestPass, "no findings"
	}
	return r
}

// failsHealthTest judges a fault that several nodes share by this node's part in it.
func failsHealthTest(f *scoring.Finding, n *scoring.Node, faults []string) bool {
	if f.Node == nil {
		return slices.ContainsFunc(f.Parts, func(part *scoring.Finding) bool { return part.Node == n && failsHealthTest(part, n, faults) })
	}
	return f.Verdict == scoring.HealthDrain || slices.Contains(faults, f.Rule)
}

func triedSince(read cluster.ReadStatus, since time.Time) bool {
	return read.Subsystem == cluster.GPUSubsystem && read.Tried != nil && !read.Tried.At.Before(since)
}

// readSince reports whether all of a node's GPUs were read after a time.
func readSince(n *scoring.Node, since, now time.Time) bool {
	read := n.BestRead(cluster.GPUSubsystem, now)
	return read != nil && read.Complete(now) && !read.Origin.At.Before(since)
}

// linksStarting reports whether a GPU has not joined its fabric, or has fewer NVLinks up than a GPU of the same model elsewhere.
// No finding says so while a node boots.
func linksStarting(a *scoring.Assessment, n *scoring.Node) bool {
	most := map[string]float64{}
	for _, other := range a.Nodes {
		for _, g := range other.Devices {
			most[g.Model] = max(most[g.Model], g.Readings.Of(cluster.NVLinksUp).Value)
		}
	}
	return slices.ContainsFunc(n.Devices, func(g *scoring.GPU) bool {
		links, fabric := g.Readings.Of(cluster.NVLinksUp), g.Readings.Of(cluster.SwitchFabric)
		return links.Known() && links.Value < most[g.Model] || fabric.Known() && cluster.FabricState(fabric.Value) != cluster.FabricJoined
	})
}
