package findings

import (
	"fmt"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
)

// An unused port and a dead rail read alike. Only a port's own past, or the
// same port on nodes of the same build, tells them apart.

// A build is one port on one kind of node.
type build struct {
	gpuType, gpuModel string
	gpus              int
	device, adapter   string
	port              int
}

func buildOf(p *fleet.Port) build {
	b := build{gpuType: p.Node.GPUType, gpus: p.Node.GPUCount(), device: p.Device, adapter: p.Adapter, port: p.Number}
	if b.gpuType == "" && len(p.Node.GPUs) > 0 {
		b.gpuModel = p.Node.GPUs[0].Model
	}
	return b
}

// A survey counts the ports of one build by rate, with those that are not active at 0.
type survey struct {
	total  int
	byRate map[float64]int
}

func rate(p *fleet.Port) (gbps float64, known bool) {
	if !p.Active() {
		return 0, p.Readings[cluster.PortState].Known()
	}
	return p.Readings[cluster.RateGbps].Value, p.Readings[cluster.RateGbps].Known()
}

func surveyPorts(f *fleet.Fleet) map[build]*survey {
	surveys := map[build]*survey{}
	for _, n := range f.Nodes {
		for _, p := range n.Links {
			gbps, known := rate(p)
			if !known {
				continue
			}
			s := surveys[buildOf(p)]
			if s == nil {
				s = &survey{byRate: map[float64]int{}}
				surveys[buildOf(p)] = s
			}
			s.total++
			s.byRate[gbps]++
		}
	}
	return surveys
}

// usual returns the rate that at least two, and three quarters, of a port's peers share.
func (s *survey) usual() (gbps float64, agreeing int) {
	for gbps, n := range s.byRate {
		if n >= 2 && 4*n >= 3*(s.total-1) {
			return gbps, n
		}
	}
	return 0, 0
}

func (a *assessor) judgePorts(n *fleet.Node, surveys map[build]*survey) {
	var fastest float64
	for _, p := range n.Links {
		fastest = max(fastest, p.BestRateGbps)
	}
	var down, slow portFault
	for _, p := range n.Links {
		gbps, known := rate(p)
		if !known {
			continue
		}
		peers := surveys[buildOf(p)]
		usual, agreeing := peers.usual()
		expected := max(usual, p.BestRateGbps)
		if gbps >= expected {
			if p.Active() && p.Readings[cluster.PortState].Fresh(a.Now) {
				p.Health = fleet.OK
			}
			continue
		}

		why := fmt.Sprintf("it ran at %v Gb/s earlier", p.BestRateGbps)
		if usual > gbps {
			why = fmt.Sprintf("%d of its %d peers run at %v Gb/s", agreeing, peers.total-1, usual)
		}
		// Many nodes that were always alike may have been built that way, and
		// a port slower than the node's rails is for management or storage.
		byDesign := p.BestRateGbps <= gbps && peers.byRate[gbps] > max(1, peers.total/10)
		if p.Health = fleet.Drain; byDesign || expected < fastest {
			p.Health = fleet.Watch
		}
		if p.Active() {
			p.Problem = fmt.Sprintf("at %v Gb/s, not %v", gbps, expected)
			slow.add(p, fmt.Sprintf("%s runs at %v Gb/s; %s", p.Name(), gbps, why))
		} else {
			p.Problem = "down"
			down.add(p, fmt.Sprintf("%s is %s (%s); %s", p.Name(), p.State(), p.PhysicalState(), why))
		}
	}
	a.reportPorts(n, &down, PortDown, stalls, "Check the cable, the transceiver and the switch port. Keep jobs that span nodes off this one until the link is back.")
	a.reportPorts(n, &slow, PortSlow, slows, "The link came up narrow or slow. Reseat or replace its cable or transceiver.")
}

// A portFault gathers the ports of one node that share a problem.
type portFault struct {
	names    []string
	problem  string
	verdict  fleet.Health
	evidence []Evidence
}

func (f *portFault) add(p *fleet.Port, evidence string) {
	if f.problem != "" && f.problem != p.Problem {
		f.problem = "slow"
	} else {
		f.problem = p.Problem
	}
	f.names, f.verdict = append(f.names, p.Name()), max(f.verdict, p.Health)
	f.evidence = append(f.evidence, Evidence{evidence, p.Readings[cluster.PortState].Origin})
}

func (a *assessor) reportPorts(n *fleet.Node, fault *portFault, rule string, effect effect, advice string) {
	if fault.names == nil {
		return
	}
	subject := "port " + fault.names[0]
	if len(fault.names) > 1 {
		subject = "ports " + strings.Join(fault.names, ",")
	}
	if fault.verdict < fleet.Drain {
		effect = spares
	}
	a.report(&Finding{
		Rule: rule, Verdict: fault.verdict, Node: n, effect: effect, Summary: subject + ": " + fault.problem,
		Jobs:     gpuJobs(n, func(j *fleet.Job) bool { return len(j.Nodes) > 1 }), // others do not use the fabric
		Evidence: fault.evidence, Advice: advice,
	})
}
