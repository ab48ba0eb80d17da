package autopilot

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// burstWindow is the time within which faults on many nodes are a burst.
const burstWindow = 10 * time.Minute

// nodeFaults returns the findings that call for the drain of one node. A fault that scoring has traced to a switch, a rack or
// a file system is not among them.
func nodeFaults(a *scoring.Assessment) (faults []*scoring.Finding) {
	for _, f := range a.Findings {
		if f.Node != nil && f.Verdict == scoring.HealthDrain {
			faults = append(faults, f)
		}
	}
	return faults
}

func gpuNodes(a *scoring.Assessment) (count int) {
	for _, n := range a.Nodes {
		if n.GPUsTotal > 0 {
			count++
		}
	}
	return count
}

// manyNodes returns how many nodes make a shared fault or a burst.
func manyNodes(a *scoring.Assessment) int { return max(3, gpuNodes(a)/200) }

// maxOut returns how many nodes the autopilot may keep out of service.
func (p *Autopilot) maxOut(a *scoring.Assessment) int {
	return max(1, int(p.opts.MaxPercent*float64(gpuNodes(a))/100))
}

// sharedBy returns the nodes that have the same fault, if they are many, and otherwise "".
// A node that is out of service counts only if its fault began at about the same time.
func sharedBy(a *scoring.Assessment, f *scoring.Finding, faults []*scoring.Finding) string {
	var nodes []string
	for _, other := range faults {
		if other.Rule == f.Rule && (!other.Handled() || other.Since.Sub(f.Since).Abs() < burstWindow) {
			nodes = append(nodes, other.Node.Name)
		}
	}
	if len(nodes) < manyNodes(a) {
		return ""
	}
	slices.SortFunc(nodes, textfmt.CompareNames)
	return hostlist.Fold(nodes)
}

// breakerAllows trips the breaker on a burst, and reports whether the autopilot may act.
func (p *Autopilot) breakerAllows(a *scoring.Assessment, faults []*scoring.Finding) bool {
	breaker, err := p.opts.Executor.Breaker()
	switch {
	case err != nil:
		p.sayOnce(a, "Autopilot is paused, because it cannot read the journal", "error", err.Error())
		return false
	case breaker.Trip != nil:
		p.sayOnce(a, "Autopilot is stopped until a person runs `gpuctl autopilot reset`", "tripped", breaker.Trip.Time, "why", breaker.Trip.Reason)
		return false
	}
	nodes := p.recentlyFailed(a, faults, breaker.ResetAt)
	if len(nodes) < manyNodes(a) {
		return true
	}
	why := fmt.Sprintf("%d nodes failed within %s: %s", len(nodes), textfmt.Duration(burstWindow), hostlist.Fold(nodes))
	if !p.opts.Act {
		p.sayOnce(a, "Autopilot would trip its breaker", "why", why)
	} else if err := p.opts.Executor.TripBreaker(why); err != nil {
		p.sayOnce(a, "Autopilot could not write to the journal that its breaker has tripped", "error", err.Error())
	} else {
		p.announce(cluster.Autopilot, true, "Autopilot has stopped, because %s. Find the cause, and then run `gpuctl autopilot reset`.", why)
	}
	return false
}

// recentlyFailed returns the nodes whose fault began within the burst window, and after the breaker's last reset.
// It leaves out the nodes that people have taken out, because their work can look like a fault.
func (p *Autopilot) recentlyFailed(a *scoring.Assessment, faults []*scoring.Finding, resetAt time.Time) []string {
	since := a.Snapshot.Time.Add(-burstWindow)
	if resetAt.After(since) {
		since = resetAt
	}
	nodes := map[string]bool{}
	for _, f := range faults {
		// A fault that was there at a node's first reading may be old, unless something dates it.
		dated := p.seenWell[f.Node.Name] || f.Since.Before(p.startedAt)
		if dated && !f.Handled() && f.Since.After(since) {
			nodes[f.Node.Name] = true
		}
	}
	for _, r := range ownRecords(a.Snapshot, since) { // these faults may be over, or may be from before a restart
		if r.Action == cluster.Drain || r.Action == cluster.Repair {
			nodes[r.Node] = true
		}
	}
	return slices.SortedFunc(maps.Keys(nodes), textfmt.CompareNames)
}
