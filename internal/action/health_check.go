package action

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// healthResult judges a node by the readings that were taken after a time. A finding fails the test if its verdict is drain, or
// if its rule is one of faults. The result is unknown while there are no such readings, and while such a finding is clearing.
func healthResult(a *scoring.Assessment, node string, since time.Time, faults []string) cluster.TestResult {
	r := cluster.TestResult{Node: node, Test: cluster.HealthTest, At: a.Snapshot.Time, Verdict: cluster.TestUnknown}
	n := a.Node(node)
	if n == nil || !slices.ContainsFunc(n.Reads, func(read cluster.ReadStatus) bool { return triedSince(read, since) }) {
		r.Detail = "there is no fresh reading of the node"
		return r
	}
	var watched string
	for _, f := range a.Findings {
		switch {
		case f.Node != n && !f.On(n) || !f.OfHardware():
		case f.Node == n && f.Verdict != scoring.HealthDrain && !slices.Contains(faults, f.Rule):
			watched = cmp.Or(watched, f.Summary)
		case f.Easing:
			r.Detail = cmp.Or(r.Detail, "a fault has only just gone: "+f.Summary)
		default:
			r.Verdict, r.Detail = cluster.TestFail, f.Summary
			return r
		}
	}
	switch now := a.Snapshot.Time; {
	case r.Detail != "":
	case unreadable(a, node) || n.MayHaveGPUs() && !readSince(n, since, now):
		r.Detail = cmp.Or(n.ReadFailure(cluster.GPUSubsystem, now), n.ReadFailure(cluster.FabricSubsystem, now),
			n.ReadFailure(cluster.KernelSubsystem, now), "the node's health could not be read")
	case watched != "":
		r.Verdict, r.Detail = cluster.TestPass, "no fault calls for a drain; watch this: "+watched
	default:
		r.Verdict, r.Detail = cluster.TestPass, "no findings"
	}
	return r
}

func triedSince(read cluster.ReadStatus, since time.Time) bool {
	return read.Subsystem == cluster.GPUSubsystem && read.Tried != nil && !read.Tried.At.Before(since)
}

// readSince reports whether all of a node's GPUs were read after a time.
func readSince(n *scoring.Node, since, now time.Time) bool {
	read := n.BestRead(cluster.GPUSubsystem, now)
	return read != nil && read.Complete(now) && !read.Origin.At.Before(since)
}
