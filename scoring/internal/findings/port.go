package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A portSymptom describes what is wrong with one port. The zero value means that nothing is.
type portSymptom struct {
	rule string
	symptom
	onset time.Time // when the fault was seen to begin; zero if that was not seen
}

// portRules are ordered most severe first.
var portRules = []struct {
	name   string
	effect effect // applies when the verdict is drain
	fix    string
}{
	{PortDown, stalls, "Check the cable, the transceiver and the switch port. Multi-node jobs need this link."},
	{PortFlapping, risksJobs, "Clean or replace the cable and its transceivers. A multi-node job can fail each time the link goes down."},
	{PortSlow, slows, "Reseat or replace the cable or its transceiver. The link came up with too few lanes or at a low speed."},
	{
		PortErrors, slows,
		"Clean or replace the cable. Damaged packets are sent again, which slows every collective. " +
			"If there are only discards or timeouts, the cause may be congestion.",
	},
}

func (a *assessor) judgePorts(n *fleet.Node) {
	var fastest float64
	for _, p := range n.Links {
		fastest = max(fastest, p.BestRateGbps)
	}
	var found map[string]*Finding
	for position, p := range n.Links {
		s := a.judgePort(p, a.portStatsOf(n, position))
		if s.rule == "" {
			if p.Active() && p.Readings.Of(cluster.PortState).Fresh(a.Now) {
				p.Health = fleet.OK
			}
			continue
		}
		if p.ExpectedGbps < fastest || a.booting(n) { // a port slower than the node's rails is for management or storage
			s.verdict = fleet.Watch
		}
		p.Health = s.verdict
		p.SetProblem(s.problem)
		if found == nil {
			found = map[string]*Finding{}
		}
		if found[s.rule] == nil {
			found[s.rule] = &Finding{Rule: s.rule, Node: n, Summary: s.problem, part: fabricPart, intermittent: true, onset: s.onset}
		}
		f := found[s.rule]
		f.Verdict = max(f.Verdict, s.verdict)
		f.shares = append(f.shares, p.Name())
		f.Evidence = append(f.Evidence, Evidence{p.Name() + " " + s.evidence, s.origin})
	}
	for _, rule := range portRules {
		f := found[rule.name]
		if f == nil {
			continue
		}
		noun := "port "
		if len(f.shares) > 1 {
			noun = "ports "
		}
		f.Summary, f.fix = noun+strings.Join(f.shares, ",")+": "+f.Summary, rule.fix
		if rule.name == PortErrors && slices.ContainsFunc(n.Links, isEFA) {
			f.fix = "EFA has no cable to check. If other nodes have these errors too, look for a failed peer. If not, replace the instance."
		}
		f.Jobs = gpuJobs(n, spansNodes)
		if f.Verdict == fleet.Drain || !f.onset.IsZero() && rule.name == PortDown {
			f.effect = rule.effect
		}
		f.minor = f.Verdict == fleet.Watch && rule.name == PortFlapping
		a.report(f)
	}
}

func isEFA(p *fleet.Port) bool { return p.Readings.Of(cluster.UnresponsivePeers).Known() }

func (a *assessor) judgePort(p *fleet.Port, peers *portStats) portSymptom {
	p.ExpectedGbps = p.BestRateGbps
	if p.Missing() {
		l := p.Node.BestRead(cluster.FabricSubsystem, a.Now)
		return portSymptom{rule: PortDown, symptom: symptom{
			verdict:  fleet.Drain,
			problem:  "missing",
			evidence: fmt.Sprintf("is no longer listed; it ran at %v Gb/s earlier", p.BestRateGbps),
			origin:   l.Origin,
		}}
	}
	gbps, known := rate(p)
	if !known {
		return portSymptom{}
	}
	usual := peers.usual
	if !peers.certain && p.Active() { // the cluster may have nodes with two different port speeds
		usual = 0
	}
	p.ExpectedGbps = max(usual, p.BestRateGbps)
	if gbps >= p.ExpectedGbps {
		return a.judgePortErrors(p)
	}

	origin, why := p.Readings.Of(cluster.PortState).Origin, fmt.Sprintf("it ran at %v Gb/s earlier", p.BestRateGbps)
	if usual > gbps {
		why = fmt.Sprintf("the same port runs at %v Gb/s on %d of %d similar nodes", usual, peers.agreeing, peers.total-1)
	}
	// If many nodes have always run at this rate, they may have been built that way.
	worsened := p.BestRateGbps > gbps
	s := portSymptom{symptom: symptom{verdict: drainIf(worsened || peers.byRate[gbps] <= max(1, peers.total/10)), origin: origin}}
	if worsened {
		s.onset = a.since(condition{"worsened " + p.Name(), p.Node.Name, 0}, origin.At)
	}
	if p.Active() {
		s.rule, s.problem, s.evidence = PortSlow, fmt.Sprintf("%v Gb/s, expected %v", gbps, p.ExpectedGbps), fmt.Sprintf("runs at %v Gb/s; %s", gbps, why)
		return s
	}
	if worsened && origin.At.Sub(s.onset) < a.PortDownAfter { // the link may come back soon
		if drops, _ := p.Growth(cluster.LinkDowned, cluster.FlapWindow); drops > 1 {
			return a.judgePortErrors(p)
		}
		s.verdict = fleet.Watch
	}
	s.rule, s.problem, s.evidence = PortDown, "down", fmt.Sprintf("is %s (%s); %s", p.State(), p.PhysicalState(), why)
	return s
}
