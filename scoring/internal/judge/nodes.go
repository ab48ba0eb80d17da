package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// LiveTTL is how long a pass that is based on telemetry, or on the scheduler's node list, stays valid without a new reading.
const LiveTTL = 5 * time.Minute

// NodeListFresh reports whether the list of nodes in service is up to date.
func NodeListFresh(f *fleet.Fleet) bool {
	scheduler, listed := f.Snapshot.Source(cluster.SchedulerRole), f.Snapshot.Inventory
	return scheduler == nil || scheduler.State == cluster.SourceAbsent || listed != nil && f.Now.Sub(listed.At) <= LiveTTL
}

// EveryNode applies a check to each node in service. One failing node fails the criterion. A pass needs every node to pass or
// be exempt, and an exemption needs all of them to be exempt. passed is the evidence for a pass; if it is empty, the first
// passing node's evidence is used.
func EveryNode(f *fleet.Fleet, passed string, check func(*fleet.Node) Outcome) Outcome {
	var first [NotApplicable + 1]Outcome
	var blamed [NotApplicable + 1][]Blame
	var counts [NotApplicable + 1]int
	var last Outcome
	attested := false
	for i, n := range f.Serving {
		o := check(n)
		counts[o.Result]++
		if counts[o.Result] == 1 {
			first[o.Result] = o
		}
		switch runs := blamed[o.Result]; {
		case o.Result != Fail && o.Result != Unknown:
		case i > 0 && o.Result == last.Result && o.Evidence == last.Evidence:
			run := &runs[len(runs)-1]
			run.Nodes = f.ServingNames[i-len(run.Nodes) : i+1 : i+1]
		default:
			blamed[o.Result] = append(runs, Blame{f.ServingNames[i : i+1 : i+1], o.Result, o.Evidence})
		}
		last = o
		attested = attested || o.Attested
	}
	blame := func(result Result, verb string) Outcome {
		return Outcome{
			Result: result, Origin: first[result].Origin, Blamed: slices.Concat(blamed[Fail], blamed[Unknown]),
			Evidence: fmt.Sprintf("%d of %s %s; %s: %s", counts[result], textfmt.Count(len(f.Serving), "node"), verb,
				blamed[result][0].Nodes[0], first[result].Evidence),
		}
	}
	switch {
	case counts[Fail] > 0:
		return blame(Fail, "failed")
	case counts[Unknown] > 0:
		return blame(Unknown, "could not be checked")
	case len(f.Serving) == 0:
		return Undecided("no GPU node is known to be in service")
	case !NodeListFresh(f):
		return Undecided("the list of nodes in service is out of date")
	case counts[Pass] == 0:
		return first[NotApplicable]
	default:
		o := Passed(first[Pass].Origin, "%s, on %s in service", cmp.Or(passed, first[Pass].Evidence), textfmt.Count(counts[Pass], "node"))
		o.Attested = attested
		return o
	}
}
