package clustermax

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
)

// passLasts is how long a live pass holds without being seen again. A fail
// holds until it is rechecked.
const passLasts = 5 * time.Minute

// checks are the criteria that gpuctl evaluates. Any other is unknown.
var checks = map[string]func(*assessor) Outcome{
	"networking.link-rate":          (*assessor).linkRate,
	"reliability.link-flaps":        (*assessor).linkFlaps,
	"reliability.ib-link-state":     (*assessor).linkState,
	"reliability.fabric-errors":     (*assessor).fabricErrors,
	"reliability.missing-gpu":       (*assessor).missingGPU,
	"reliability.pcie-health":       (*assessor).pcieHealth,
	"reliability.thermals":          (*assessor).thermals,
	"reliability.idle-baseline":     (*assessor).idleBaseline,
	"reliability.memory-errors":     (*assessor).memoryErrors,
	"reliability.power-tracking":    (*assessor).powerTracking,
	"reliability.repair-time":       (*assessor).repairTime,
	"reliability.detection-time":    (*assessor).detectionTime,
	"monitoring.auto-drain":         (*assessor).autoDrain,
	"monitoring.flops-estimate":     (*assessor).flopsEstimate,
	"monitoring.fresh-metrics":      (*assessor).freshMetrics,
	"monitoring.efficiency-metrics": (*assessor).efficiencyMetrics,
	"monitoring.usage-metrics":      (*assessor).usageMetrics,
	"availability.modern-gpus":      (*assessor).modernGPUs,
	"availability.newest-gpus":      (*assessor).newestGPUs,
}

// whyUnchecked is the evidence of a criterion without a check, by how it would be judged.
var whyUnchecked = map[string]string{
	"live":   "needs a signal, a target or a length of history that gpuctl does not have",
	"probe":  "needs a probe that gpuctl does not run",
	"active": "needs a benchmark's result",
	"attest": "only a person can state this",
}

// State is what the checks remember.
type State struct {
	since     map[condition]time.Time
	healthyAt map[string]time.Time // by node
	incidents map[string]incident  // by finding
}

type condition struct {
	what, node string
	index      int
}

type assessor struct {
	*fleet.Fleet
	faults     map[*fleet.Node][]*findings.Finding
	prev, next State
}

// Assess evaluates the catalogue.
func Assess(prev State, f *fleet.Fleet, found []*findings.Finding) (*Scorecard, State) {
	a := &assessor{Fleet: f, prev: prev, next: State{since: map[condition]time.Time{}}, faults: map[*fleet.Node][]*findings.Finding{}}
	for _, finding := range found {
		for _, part := range append(slices.Clip(finding.Parts), finding) {
			if part.Node != nil && !part.Easing {
				a.faults[part.Node] = append(a.faults[part.Node], part)
			}
		}
	}
	a.trackIncidents(found)

	criteria := catalogue()
	rows := make([]*Row, len(criteria))
	for i := range criteria {
		rows[i] = &Row{Criterion: &criteria[i], Outcome: a.evaluate(&criteria[i])}
	}
	return tally(rows), a.next
}

func (a *assessor) evaluate(c *Criterion) Outcome {
	if scheduler := a.Snapshot.Site.Scheduler; c.Applies != "any" && scheduler != "" && c.Applies != scheduler {
		return Outcome{Result: NotApplicable, Evidence: fmt.Sprintf("it is for %s, and this cluster runs %s", c.Applies, scheduler)}
	}
	check := checks[c.ID]
	if check == nil {
		return unknown(whyUnchecked[c.How])
	}
	return check(a)
}

func unknown(why string) Outcome { return Outcome{Evidence: why} }

func pass(origin *cluster.Origin) Outcome { return Outcome{Result: Pass, Origin: origin} }

func fail(origin *cluster.Origin, format string, args ...any) Outcome {
	return Outcome{Result: Fail, Origin: origin, Evidence: fmt.Sprintf(format, args...)}
}

func (a *assessor) recent(o *cluster.Origin) bool { return o != nil && a.Now.Sub(o.At) <= passLasts }

// lasted returns for how long a condition that holds at the given time has held.
func (a *assessor) lasted(c condition, at time.Time) time.Duration {
	began, ok := a.prev.since[c]
	if !ok {
		began = at
	}
	a.next.since[c] = began
	return at.Sub(began)
}

// inService returns the GPU nodes that take work.
func (a *assessor) inService() []*fleet.Node {
	var nodes []*fleet.Node
	for _, n := range a.Nodes {
		if n.InService() && !n.Off && (n.GPUsTotal > 0 || !n.Scheduled) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// listCurrent reports whether it is known, now, which nodes are in service.
func (a *assessor) listCurrent() bool {
	scheduler := a.Snapshot.Source(cluster.Scheduling)
	return scheduler == nil || scheduler.State == cluster.SourceAbsent || a.recent(a.Snapshot.Inventory)
}

// everyNode applies a check to each node in service. One failing node fails the
// criterion, and a pass needs them all. passed says what a pass shows.
func (a *assessor) everyNode(passed string, check func(*fleet.Node) Outcome) Outcome {
	nodes := a.inService()
	var first [NotApplicable + 1]Outcome
	var byResult [NotApplicable + 1][]NodeOutcome
	for _, n := range nodes {
		o := check(n)
		if o.Result == Pass && !a.recent(o.Origin) {
			o = unknown("its readings are out of date")
		}
		if byResult[o.Result] == nil {
			first[o.Result] = o
		}
		byResult[o.Result] = append(byResult[o.Result], NodeOutcome{n.Name, o.Result, o.Evidence})
	}
	blame := func(result Result, verb string) Outcome {
		return Outcome{
			Result: result, Origin: first[result].Origin, Nodes: append(byResult[Fail], byResult[Unknown]...),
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
		return unknown("no GPU node is known to be in service")
	case !a.listCurrent():
		return unknown("the list of nodes in service is out of date")
	case byResult[Pass] == nil:
		return first[NotApplicable]
	default:
		return Outcome{Result: Pass, Origin: first[Pass].Origin, Evidence: passed + ", on " + cluster.Count(len(byResult[Pass]), "node") + " in service"}
	}
}

// faulted fails a node that has a finding of one of the rules.
func (a *assessor) faulted(n *fleet.Node, rules ...string) (Outcome, bool) {
	for _, f := range a.faults[n] {
		switch {
		case !slices.Contains(rules, f.Rule):
		case f.Verdict < fleet.Drain:
			return unknown(f.Summary + ", which may be passing or by design"), true
		default:
			return fail(f.Evidence[0].Origin, "%s, and the node takes work", f.Summary), true
		}
	}
	return Outcome{}, false
}
