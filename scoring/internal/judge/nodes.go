package judge

import (
	"cmp"
	"fmt"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
)

// LiveLife is how long a pass holds on telemetry, or on the scheduler's list of nodes, without being seen again.
const LiveLife = 5 * time.Minute

// InService returns the GPU nodes that take work.
func InService(f *fleet.Fleet) []*fleet.Node {
	var nodes []*fleet.Node
	for _, n := range f.Nodes {
		if n.InService() && !n.Off && n.MayHaveGPUs() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// ListCurrent reports whether it is known, now, which nodes are in service.
func ListCurrent(f *fleet.Fleet) bool {
	scheduler, listed := f.Snapshot.Source(cluster.Scheduling), f.Snapshot.Inventory
	return scheduler == nil || scheduler.State == cluster.SourceAbsent || listed != nil && f.Now.Sub(listed.At) <= LiveLife
}

// EveryNode applies a check to each node in service. One failing node fails the criterion, a
// pass needs every node to pass or be exempt, and an exemption needs them all to be. passed
// says what a pass shows; if it is empty, the first passing node's evidence does.
func EveryNode(f *fleet.Fleet, passed string, check func(*fleet.Node) Outcome) Outcome {
	nodes := InService(f)
	var first [NotApplicable + 1]Outcome
	var byResult [NotApplicable + 1][]NodeOutcome
	var counts [NotApplicable + 1]int
	attested := false
	for _, n := range nodes {
		o := check(n)
		if counts[o.Result]++; counts[o.Result] == 1 {
			first[o.Result] = o
		}
		if attested = attested || o.Attested; o.Result == Fail || o.Result == Unknown {
			if byResult[o.Result] == nil && o.Result == Unknown {
				byResult[Unknown] = make([]NodeOutcome, 0, len(nodes)) // as a rule all are, if one is
			}
			byResult[o.Result] = append(byResult[o.Result], NodeOutcome{n.Name, o.Result, o.Evidence})
		}
	}
	blamed := byResult[Unknown]
	if byResult[Fail] != nil {
		blamed = append(byResult[Fail], blamed...)
	}
	blame := func(result Result, verb string) Outcome {
		return Outcome{
			Result: result, Origin: first[result].Origin, Nodes: blamed,
			Evidence: fmt.Sprintf("%d of %s %s; %s: %s", len(byResult[result]), cluster.Count(len(nodes), "node"), verb,
				byResult[result][0].Node, first[result].Evidence),
		}
	}
	switch {
	case byResult[Fail] != nil:
		return blame(Fail, "failed")
	case byResult[Unknown] != nil:
		return blame(Unknown, "could not be judged")
	case len(nodes) == 0:
		return Doubted("no GPU node is known to be in service")
	case !ListCurrent(f):
		return Doubted("the list of nodes in service is out of date")
	case counts[Pass] == 0:
		return first[NotApplicable]
	default:
		o := Passed(first[Pass].Origin, "%s, on %s in service", cmp.Or(passed, first[Pass].Evidence), cluster.Count(counts[Pass], "node"))
		o.Attested = attested
		return o
	}
}
