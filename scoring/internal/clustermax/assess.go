package clustermax

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// checks are the criteria that gpuctl evaluates. Any other is unknown.
var checks = map[string]func(*assessor) judge.Outcome{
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

func (a *assessor) evaluate(c *Criterion) judge.Outcome {
	if scheduler := a.Snapshot.Site.Scheduler; c.Applies != "any" && scheduler != "" && c.Applies != scheduler {
		return judge.Outcome{Result: judge.NotApplicable, Evidence: fmt.Sprintf("it is for %s, and this cluster runs %s", c.Applies, scheduler)}
	}
	check := checks[c.ID]
	if check == nil {
		return unknown(whyUnchecked[c.How])
	}
	return check(a)
}

func unknown(why string) judge.Outcome { return judge.Outcome{Evidence: why} }

func pass(origin *cluster.Origin) judge.Outcome {
	return judge.Outcome{Result: judge.Pass, Origin: origin}
}

func (a *assessor) recent(o *cluster.Origin) bool {
	return o != nil && a.Now.Sub(o.At) <= judge.LiveLife
}

// lasted returns for how long a condition that holds at the given time has held.
func (a *assessor) lasted(c condition, at time.Time) time.Duration {
	began, ok := a.prev.since[c]
	if !ok {
		began = at
	}
	a.next.since[c] = began
	return at.Sub(began)
}

// everyNode is [judge.EveryNode] for telemetry, on which a pass lapses.
func (a *assessor) everyNode(passed string, check func(*fleet.Node) judge.Outcome) judge.Outcome {
	return judge.EveryNode(a.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		o := check(n)
		if o.Result == judge.Pass && !a.recent(o.Origin) {
			return unknown("its readings are out of date")
		}
		return o
	})
}

// faulted fails a node that has a finding of one of the rules.
func (a *assessor) faulted(n *fleet.Node, rules ...string) (judge.Outcome, bool) {
	for _, f := range a.faults[n] {
		switch {
		case !slices.Contains(rules, f.Rule):
		case f.Verdict < fleet.Drain:
			return unknown(f.Summary + ", which may be passing or by design"), true
		default:
			return judge.Failed(f.Evidence[0].Origin, "%s, and the node takes work", f.Summary), true
		}
	}
	return judge.Outcome{}, false
}
