package findings

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// judgeRepeats finds nodes that repeatedly fail and return to service.
// It ignores an outage that began on several nodes at once, which had a shared cause, and a very short outage, which was probably a mistake.
func (a *assessor) judgeRepeats() {
	const brief = 5 * time.Minute
	outages, origin := a.Failures()
	minute := func(o cluster.Outage) int64 { return o.Start.Unix() / 60 }
	atOnce, byNode := map[int64]int{}, map[string][]cluster.Outage{}
	for _, o := range outages {
		atOnce[minute(o)]++
	}
	for _, o := range outages {
		if m := minute(o); atOnce[m-1]+atOnce[m]+atOnce[m+1] < max(2, a.TogetherNodes) && o.End.Sub(o.Start) >= brief {
			byNode[o.Node] = append(byNode[o.Node], o)
		}
	}
	for name, own := range byNode {
		n := a.Node(name)
		if len(own) < a.RepeatFailures || !n.InService() {
			continue
		}
		f := &Finding{
			Rule: RepeatOffender, Verdict: fleet.Watch, Node: n, Summary: fmt.Sprintf("failed %d times in 30 days", len(own)),
			fix: "The node keeps failing after it returns to service. Test it with `gpuctl repair " + name + " --level full`, " +
				"and send the vendor the report from `gpuctl node " + name + "`.",
		}
		for _, o := range slices.Backward(own) {
			text := fmt.Sprintf("%s ago, out of service for %s: %s", textfmt.Duration(a.Now.Sub(o.Start)), textfmt.Duration(o.End.Sub(o.Start)), o.Reason)
			f.Evidence = append(f.Evidence, Evidence{text, origin})
		}
		a.report(f)
	}
}
