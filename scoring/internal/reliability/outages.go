// Package reliability judges the past of a cluster's nodes: which outages were faults, which nodes fail most, and how much time was lost.
package reliability

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A cause says why a node was out of service.
type cause uint8

const (
	ownFault    cause = iota // a fault of the node itself
	sharedFault              // a fault that took out many nodes at once
	plannedWork
)

// An outage is a period out of service, with its cause.
type outage struct {
	cluster.Outage
	cause cause
}

const (
	// manyNodes is how many nodes must go out together to have a shared cause. In a small cluster, more than half of them are enough.
	manyNodes = 5
	// sameMoment is how close the start of those outages must be.
	sameMoment = 2 * time.Minute
	// sameDrain is the same for nodes that a person drained with one reason. Slurm records each drain only once its node is empty.
	sameDrain = 24 * time.Hour
)

// classifiedOutages returns the outages of the cluster's GPU nodes, ordered by node and then by time.
func classifiedOutages(f *fleet.Fleet) []outage {
	known := f.Snapshot.Outages()
	all := make([]outage, 0, len(known))
	var unplanned []*outage
	unexplained := map[string][]*outage{} // by reason
	for _, o := range known {
		if n := f.Node(o.Node); n == nil || !n.MayHaveGPUs() || o.Start.After(f.Now) {
			continue
		}
		all = append(all, outage{Outage: o})
		added := &all[len(all)-1] // all has room for every outage, so this pointer stays valid
		switch {
		case isPlanned(o):
			added.cause = plannedWork
		case o.Automatic || strings.HasPrefix(o.Reason, cluster.ReasonPrefix) || namesFault(o.Reason):
			unplanned = append(unplanned, added)
		case namesPlannedWork(o.Reason) || o.Reason == "" && !o.Failure:
			added.cause = plannedWork
		default:
			unplanned = append(unplanned, added)
			unexplained[o.Reason] = append(unexplained[o.Reason], added)
		}
	}
	gpuNodes := 0
	for _, n := range f.Nodes {
		if n.MayHaveGPUs() {
			gpuNodes++
		}
	}
	many := max(2, min(manyNodes, gpuNodes/2+1))
	markShared(unplanned, many, sameMoment)
	for _, alike := range unexplained {
		markShared(alike, many, sameDrain)
	}
	return all
}

// markShared marks each outage that began within a margin of the outages of so many nodes, its own included. It sorts the outages.
func markShared(outages []*outage, nodes int, margin time.Duration) {
	if len(outages) < nodes {
		return
	}
	slices.SortFunc(outages, func(a, b *outage) int { return a.Start.Compare(b.Start) })
	near := map[string]int{} // the number of outages[first:next] of each node
	first, next := 0, 0
	for _, o := range outages {
		for ; next < len(outages) && outages[next].Start.Sub(o.Start) <= margin; next++ {
			near[outages[next].Node]++
		}
		for ; o.Start.Sub(outages[first].Start) > margin; first++ {
			name := outages[first].Node
			near[name]--
			if near[name] == 0 {
				delete(near, name)
			}
		}
		if len(near) >= nodes {
			o.cause = sharedFault
		}
	}
}

// isPlanned reports whether an outage is known to be planned. A roll is, and so is a repair of a node that had no fault.
// The scheduler takes the reboot of any other repair for planned work too, but that is wrong.
func isPlanned(o cluster.Outage) bool {
	switch claim := cluster.ClaimIn(o.Reason); claim.Kind {
	case cluster.Roll:
		return true
	case cluster.Repair:
		return strings.HasPrefix(o.Reason, claim.String())
	default:
		return o.Planned
	}
}

// namesFault reports whether a reason that a person wrote says that something is broken.
func namesFault(reason string) bool {
	return hasWord(reason, "fail", "fault", "error", "broke", "bad", "dead", "lost", "missing", "mismatch", "crash", "panic", "hang", "hung",
		"flap", "degrad", "overheat", "unplanned", "unexpected", "xid", "ecc", "dbe", "rma")
}

// namesPlannedWork reports whether a reason that a person wrote describes work that was not caused by a fault.
func namesPlannedWork(reason string) bool {
	return hasWord(reason, "maint", "planned", "scheduled", "upgrad", "updat", "patch", "firmware", "bios", "reimag", "reinstall", "install",
		"provision", "rollout", "rolling", "migrat", "reserv", "benchmark", "decommission", "retir")
}

// hasWord reports whether a word of the text begins with one of the stems, which must be in lower case.
func hasWord(text string, stems ...string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.ContainsFunc(stems, func(stem string) bool { return strings.HasPrefix(word, stem) }) {
			return true
		}
	}
	return false
}
