package clustermax

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

// These are ClusterMAX's published limits.
const (
	detectWithin = 2 * time.Minute
	repairWithin = time.Hour
)

// An incident is a hard fault that gpuctl saw on a node in service. The fault
// began between healthyAt and seenAt.
type incident struct {
	node, summary string
	healthyAt     time.Time // zero if the fault was there from the start
	seenAt        time.Time
	openAt        time.Time // when it was last seen with the node still in service
	drainedAt     time.Time
	manual        bool
}

func (i incident) late() bool { return cmp.Or(i.drainedAt, i.openAt).Sub(i.seenAt) > detectWithin }

func (a *assessor) incidents() []incident {
	return slices.SortedFunc(maps.Values(a.next.incidents), func(a, b incident) int {
		return cmp.Or(b.seenAt.Compare(a.seenAt), strings.Compare(a.node, b.node))
	})
}

func (a *assessor) detectionTime() judge.Outcome {
	incidents := a.incidents()
	if at := slices.IndexFunc(incidents, incident.late); at >= 0 {
		i := incidents[at]
		return judge.Failed(a.Snapshot.Inventory, "%s stayed in service for %s after a fault (%s)",
			i.node, textfmt.Duration(cmp.Or(i.drainedAt, i.openAt).Sub(i.seenAt)), i.summary)
	}
	for _, i := range incidents {
		if i.drainedAt.IsZero() {
			return unknown(i.node + " has just failed, and is still in service")
		}
		if i.healthyAt.IsZero() || i.drainedAt.Sub(i.healthyAt) > detectWithin {
			return unknown("the readings are too far apart to show when " + i.node + " failed")
		}
	}
	if len(incidents) == 0 || !judge.NodeListFresh(a.Fleet) {
		return unknown("no hard fault has been seen while gpuctl was watching")
	}
	return judge.Outcome{
		Result: judge.Pass, Origin: a.Snapshot.Inventory,
		Evidence: textfmt.Count(len(incidents), "fault") + " seen, each out of service within 2 minutes",
	}
}

func (a *assessor) repairTime() judge.Outcome {
	outages, origin := a.Failures()
	if origin == nil {
		return unknown("needs the scheduler's record of node outages")
	}
	var o judge.Outcome
	repaired := 0
	for _, outage := range outages {
		n := a.Node(outage.Node)
		if len(n.GPUs) > 0 && strings.HasPrefix(family(n.GPUs[0].Model), "gb") { // an NVL72 rack only has to take the node out of service
			continue
		}
		if outage.End.IsZero() && n.InService() { // the outage has ended since the record was read
			continue
		}
		if took := cmp.Or(outage.End, origin.At).Sub(outage.Start); took > repairWithin {
			evidence := "out for " + textfmt.Duration(took) + ": " + outage.Reason
			o.Blamed = append(o.Blamed, judge.Blame{Nodes: []string{outage.Node}, Result: judge.Fail, Evidence: evidence})
		} else if !outage.End.IsZero() {
			repaired++
		}
	}
	switch {
	case o.Blamed != nil:
		o.Result, o.Origin = judge.Fail, origin
		o.Evidence = fmt.Sprintf("%d of %s in 30 days lasted over an hour; %s was %s",
			len(o.Blamed), textfmt.Count(len(outages), "failure"), o.Blamed[0].Nodes[0], o.Blamed[0].Evidence)
		return o
	case repaired == 0 || repaired < len(outages) || !a.recent(origin):
		return unknown("the last 30 days have no recorded failure, or have one that is not yet repaired")
	default:
		return judge.Outcome{Result: judge.Pass, Origin: origin, Evidence: textfmt.Count(repaired, "failure") + " in 30 days, each repaired within an hour"}
	}
}

// autoDrain recognizes automation by its drain reasons, because a script and a person with sudo both appear as root.
func (a *assessor) autoDrain() judge.Outcome {
	for _, i := range a.incidents() {
		if i.manual {
			return judge.Failed(a.Snapshot.Inventory, "a person had to drain %s (%s)", i.node, i.summary)
		}
		if i.late() && i.drainedAt.IsZero() {
			return judge.Failed(a.Snapshot.Inventory, "nothing took %s out of service (%s)", i.node, i.summary)
		}
	}
	outages, origin := a.Failures()
	for _, o := range outages {
		if strings.HasPrefix(o.Reason, cluster.ReasonPrefix) {
			return judge.Failed(origin, "a person had to drain %s (%s)", o.Node, o.Reason)
		}
	}
	if at := slices.IndexFunc(outages, func(o cluster.Outage) bool { return !o.Automatic }); at >= 0 {
		return unknown("the reason for " + outages[at].Node + " does not show whether automation set it: " + outages[at].Reason)
	}
	if len(outages) == 0 || !a.recent(origin) {
		return unknown("no hard fault is on record in the last 30 days")
	}
	return judge.Outcome{
		Result: judge.Pass, Origin: origin,
		Evidence: textfmt.Count(len(outages), "fault") + " in 30 days, each taken out of service by the scheduler or a health checker",
	}
}
