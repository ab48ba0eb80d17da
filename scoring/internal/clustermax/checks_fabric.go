package clustermax

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// everyFabric applies a check to each node in service whose ports have been read.
func (a *assessor) everyFabric(passed string, check func(n *fleet.Node, passes judge.Outcome) judge.Outcome) judge.Outcome {
	return a.everyNode(passed, func(n *fleet.Node) judge.Outcome {
		switch l := n.BestRead(cluster.FabricSubsystem, a.Now); {
		case l == nil:
			return unknown("its fabric ports have not been read")
		case len(n.Ports) == 0 && a.recent(l.Origin):
			return judge.Outcome{Result: judge.NotApplicable, Origin: l.Origin, Evidence: "no node in service has an InfiniBand or RoCE port"}
		default:
			return check(n, pass(l.Origin))
		}
	})
}

func (a *assessor) linkState() judge.Outcome {
	return a.everyFabric("every expected port is up", func(n *fleet.Node, passes judge.Outcome) judge.Outcome {
		if o, ok := a.faultOutcome(n, findings.PortDown); ok {
			return o
		}
		if !slices.ContainsFunc(n.Links, func(p *fleet.Port) bool { return p.Active() }) {
			return unknown("none of its ports is up, and it is not known whether one should be")
		}
		return passes
	})
}

func (a *assessor) linkRate() judge.Outcome {
	return a.everyFabric("no link is slower than the same link on other nodes", func(n *fleet.Node, passes judge.Outcome) judge.Outcome {
		for _, p := range n.Rails() {
			if rate, declared := p.Readings.Of(cluster.RateGbps), a.Declared.References.RailGbps; p.Active() && rate.Known() && rate.Value < declared {
				return judge.Failed(rate.Origin, "%s runs at %v Gb/s, and %v is declared", p.Name(), rate.Value, declared)
			}
		}
		if o, ok := a.faultOutcome(n, findings.PortSlow); ok {
			return o
		}
		return passes
	})
}

// A limit is the most that an error counter may grow in a window.
type limit struct {
	metric      cluster.PortMetric
	name        string
	maxIncrease float64
	window      time.Duration
}

func (a *assessor) linkFlaps() judge.Outcome {
	return a.everyFabric("no link has dropped twice in 24 hours", withinLimits(limit{cluster.LinkDowned, "link drops", 1, cluster.IncreaseWindow}))
}

// fabricErrors takes its limits from NVIDIA's NVSentinel: 120 an hour, 10 a second and 100 a second.
func (a *assessor) fabricErrors() judge.Outcome {
	return a.everyFabric("errors are counted and within limits", withinLimits(
		limit{cluster.SymbolErrors, "symbol errors", 120, time.Hour},
		limit{cluster.ReceiveErrors, "receive errors", 10 * 300, 5 * time.Minute},
		limit{cluster.TransmitDiscards, "discards", 100 * 300, 5 * time.Minute},
	))
}

// withinLimits returns a check of how much the counters have grown. A counter whose total is under the limit needs no history.
func withinLimits(limits ...limit) func(*fleet.Node, judge.Outcome) judge.Outcome {
	return func(n *fleet.Node, o judge.Outcome) judge.Outcome {
		used := false
		for _, p := range n.Links {
			if p.BestRateGbps == 0 {
				continue
			}
			used = true
			for _, l := range limits {
				switch atLeast, atMost := p.Growth(l.metric, l.window); {
				case atLeast > l.maxIncrease:
					return judge.Failed(p.Readings.Of(l.metric).Origin, "%s had %v %s in %s", p.Name(), atLeast, l.name, textfmt.Duration(l.window))
				case o.Result != judge.Pass:
				case !p.Readings.Of(l.metric).Known():
					o = unknown(p.Name() + " does not count " + l.name)
				case p.Saturated(l.metric):
					o = unknown("the count of " + l.name + " on " + p.Name() + " is stuck at its maximum")
				case atMost > l.maxIncrease:
					o = unknown(p.Name() + " has had " + l.name + " at some time, and has been watched for under " + textfmt.Duration(l.window))
				}
			}
		}
		if !used {
			return unknown("none of its ports is up")
		}
		return o
	}
}
