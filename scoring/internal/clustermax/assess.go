package clustermax

import (
	"maps"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/benchmarks"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
	"gpuctl/scoring/internal/probes"
	"gpuctl/scoring/internal/queuewait"
)

// State is what the checks remember from one assessment to the next. It is plain data.
type State struct {
	since     map[condition]time.Time
	incidents map[string]incident // by finding

	outcomes []judge.Outcome // in the catalogue's order
	judgedOn trigger
}

type condition struct {
	what, node string
	index      int
}

// Inputs holds what a scorecard is based on, in addition to the fleet.
type Inputs struct {
	Findings   []*findings.Finding
	Wait       *queuewait.Report // may be nil
	Declared   *judge.Declared
	Floors     *probes.Floors
	Benchmarks *benchmarks.Results // may be nil
}

type assessor struct {
	*fleet.Fleet
	Inputs
	faults     map[*fleet.Node][]*findings.Finding
	probed     map[string]judge.Outcome // the outcomes of probes and benchmarks, by criterion
	prev, next State
	mu         sync.Mutex // guards next.since, since the live criteria are judged in parallel
}

// Track records the hard faults in an assessment. It must be called for every assessment, so that it can time them.
// before is the previous assessment's fleet, or nil.
func (s State) Track(f, before *fleet.Fleet, found []*findings.Finding) State {
	s.incidents = trackIncidents(s.incidents, f, before, found)
	return s
}

// Judge evaluates the catalogue, and reports whether it did.
// If every is not 0, it evaluates once in each period of that length, and also when an important input has changed.
func (s State) Judge(f *fleet.Fleet, in Inputs, every time.Duration) (_ State, judged bool) {
	now := triggerOf(f, in, every)
	if every > 0 && now == s.judgedOn {
		return s, false
	}
	a := &assessor{Fleet: f, Inputs: in, prev: s, faults: map[*fleet.Node][]*findings.Finding{}}
	a.next = State{since: map[condition]time.Time{}, incidents: s.incidents, judgedOn: now}
	for _, finding := range in.Findings {
		for _, part := range append(slices.Clip(finding.Parts), finding) {
			if part.Node != nil && !part.Easing {
				a.faults[part.Node] = append(a.faults[part.Node], part)
			}
		}
	}

	criteria := Catalogue()
	outcomes := make([]judge.Outcome, len(criteria))
	var judging sync.WaitGroup
	for i := range criteria {
		if _, live := liveRows[criteria[i].ID]; live { // each of these reads the whole fleet
			judging.Go(func() { outcomes[i] = a.evaluate(&criteria[i]) })
		}
	}
	a.probed = probes.Judge(f, in.Declared, in.Floors)
	maps.Copy(a.probed, benchmarks.Judge(in.Benchmarks, f, in.Declared))
	for i := range criteria {
		if _, live := liveRows[criteria[i].ID]; !live {
			outcomes[i] = a.evaluate(&criteria[i])
		}
	}
	judging.Wait()
	a.next.outcomes = outcomes
	return a.next, true
}

// Scorecard adds up the outcomes of the last evaluation.
func (s State) Scorecard(declared *judge.Declared, now time.Time) *Scorecard {
	criteria := Catalogue()
	rows := make([]*Row, len(criteria))
	for i := range criteria {
		row := &Row{Criterion: &criteria[i], Outcome: s.outcomes[i], declared: declared}
		if waiver, ok := declared.Waivers[row.ID]; ok && row.Result == judge.Fail && waiver.InForce(now) {
			row.Waiver = &waiver
		}
		rows[i] = row
	}
	return tally(rows, declared.Profile.Operator == "in-house")
}

func (a *assessor) evaluate(c *Criterion) judge.Outcome {
	if site := &a.Snapshot.Site; c.Applies != "any" && site.Scheduler != "" && !site.Runs(c.Applies) {
		return judge.Exempt(nil, "this check is for %s, and the cluster runs %s", c.Applies, site.Scheduler)
	}
	if c.How == "attest" {
		return a.attested(c)
	}
	if live, ok := liveRows[c.ID]; ok {
		return live.check(a)
	}
	if o, ok := a.probed[c.ID]; ok {
		return o
	}
	return unknown("needs a source for " + c.Applies)
}

func unknown(why string) judge.Outcome { return judge.Outcome{Evidence: why} }

func pass(origin *cluster.Origin) judge.Outcome {
	return judge.Outcome{Result: judge.Pass, Origin: origin}
}

func (a *assessor) recent(o *cluster.Origin) bool {
	return o != nil && o.Age(a.Now) <= judge.LiveTTL+o.RoundTime
}

// lasted records that a condition is true at the given time, and returns how long it has been true.
func (a *assessor) lasted(c condition, at time.Time) time.Duration {
	began, ok := a.prev.since[c]
	if !ok {
		began = at
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.next.since[c] = began
	return at.Sub(began)
}

// everyNode is [judge.EveryNode] for telemetry. A pass becomes unknown when its readings are out of date.
func (a *assessor) everyNode(passed string, check func(*fleet.Node) judge.Outcome) judge.Outcome {
	return judge.EveryNode(a.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		o := check(n)
		if o.Result == judge.Pass && !a.recent(o.Origin) {
			return unknown("its readings are out of date")
		}
		return o
	})
}

// faultOutcome returns the outcome for a node that has a finding of one of the rules, and reports whether it has one.
func (a *assessor) faultOutcome(n *fleet.Node, rules ...string) (judge.Outcome, bool) {
	for _, f := range a.faults[n] {
		switch {
		case !slices.Contains(rules, f.Rule):
		case f.Verdict < fleet.Drain:
			return unknown(f.Summary + ", which may be temporary or intended"), true
		default:
			return judge.Failed(f.Evidence[0].Origin, "%s, and the node is still in service", f.Summary), true
		}
	}
	return judge.Outcome{}, false
}
