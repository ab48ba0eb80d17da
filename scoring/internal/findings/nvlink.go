package findings

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/mfu"
)

// onBaseboard reports whether all GPUs of this model in a node have the same NVLink wiring.
// PCIe cards do not: each may or may not have a bridge, and some links are never used.
func onBaseboard(model string) bool {
	peak, _ := mfu.PeakOf(model)
	return strings.Contains(model, "SXM") || strings.HasSuffix(peak.Key, "-sxm") || slices.Contains([]string{"h20", "b200", "b300", "gb200", "gb300"}, peak.Key)
}

// A board identifies the nodes that should have the same NVLinks.
type board struct {
	model string
	gpus  int
}

// nvlinksOf returns a node's board, and the highest number of links that are up on one of its GPUs. Both are zero if unknown.
func nvlinksOf(n *fleet.Node) (board, float64) {
	if len(n.Devices) == 0 || !n.Devices[0].Readings.Of(cluster.NVLinksUp).Known() || n.HasMIG() {
		return board{}, 0
	}
	most, _ := (&fleet.SiblingMax{Metric: cluster.NVLinksUp}).Of(n.Devices[0])
	return board{n.Devices[0].Model, len(n.Devices)}, most
}

// usualNVLinks returns, for each board, the number of links per GPU that at least three quarters of such nodes have up.
// A dead NVSwitch takes the same links from all of a node's GPUs, so only a comparison with other nodes can show it.
func usualNVLinks(nodes map[*profile]int) map[board]float64 {
	type outcome struct {
		board board
		links float64
	}
	totals, agreeing := map[board]int{}, map[outcome]int{}
	for p, n := range nodes {
		totals[p.board] += n
		agreeing[outcome{p.board, p.nvlinks}] += n
	}
	usual := map[board]float64{}
	for o, n := range agreeing {
		if n >= 2 && 4*n >= 3*totals[o.board] {
			usual[o.board] = o.links
		}
	}
	return usual
}

func (a *assessor) judgeNVLinks(n *fleet.Node) {
	if a.booting(n) {
		return
	}
	links := fleet.SiblingMax{Metric: cluster.NVLinksUp}
	var model string
	var usual float64
	down := a.judgeEach(n, &Finding{
		Rule: NVLinkDown, effect: slows,
		fix: rebootNeeded + " If the links stay down, reseat the GPU or its baseboard.",
	}, func(g *fleet.GPU) (s symptom) {
		up := g.Readings.Of(cluster.NVLinksUp)
		if !up.Known() || g.Readings.Of(cluster.MIGEnabled).Set() { // MIG turns NVLink off
			return s
		}
		expected, why := g.MaxNVLinksUp, "it had %v earlier"
		if most, _ := links.Of(g); most > up.Value && onBaseboard(g.Model) {
			expected, why = most, "other GPUs in the node have %v"
		}
		if g.Model != model {
			model, usual = g.Model, a.peers.nvlinks[board{g.Model, len(n.Devices)}]
		}
		if usual > max(expected, up.Value) && onBaseboard(g.Model) {
			expected, why = usual, "GPUs in similar nodes have %v"
		}
		if up.Value < expected {
			s = symptom{
				verdict:  fleet.Drain,
				problem:  fmt.Sprintf("%v of %v NVLinks down", expected-up.Value, expected),
				evidence: fmt.Sprintf("%v links are up, but "+why, up.Value, expected),
				origin:   up.Origin,
			}
		}
		return s
	})
	if down {
		return
	}
	a.judgeSwitchFabric(n)
	a.judgeNVLinkErrors(n)
}

func (a *assessor) judgeSwitchFabric(n *fleet.Node) {
	broken := a.judgeEach(n, &Finding{
		Rule: SwitchFabric, effect: risksJobs,
		fix: "Read the fabric manager's log. CUDA cannot start on these GPUs, or NVLink is unreliable.",
	}, func(g *fleet.GPU) (s symptom) {
		r := g.Readings.Of(cluster.SwitchFabric)
		state := cluster.FabricState(r.Value) // an exporter gives 0 for a GPU that has no fabric
		if r.Set() && state != cluster.FabricJoined && state != cluster.FabricDegraded && !g.Readings.Of(cluster.MIGEnabled).Set() {
			// If the boot time is unknown, the fabric may still be starting, so the state must last before it counts.
			lasted := a.lasted(condition{SwitchFabric, n.Name, g.Index}, r.Origin.At)
			severe := state > cluster.FabricJoined || !n.System.BootedAt.IsZero() || lasted >= a.BootGrace
			s = symptom{drainIf(severe), "NVSwitch fabric: " + state.String(), "its fabric state is: " + state.String(), r.Origin}
		}
		return s
	})
	if broken {
		return
	}
	a.judgeEach(n, &Finding{
		Rule: SwitchFabric, effect: slows,
		fix: "Look for a failed link or NVSwitch in the fabric manager's log. NVLink still works, but with less bandwidth.",
	}, func(g *fleet.GPU) (s symptom) {
		if r := g.Readings.Of(cluster.SwitchFabric); cluster.FabricState(r.Value) == cluster.FabricDegraded {
			s = symptom{fleet.Watch, "NVSwitch fabric: degraded", "its fabric has less bandwidth than it should", r.Origin}
		}
		return s
	})
}

func (a *assessor) judgeNVLinkErrors(n *fleet.Node) {
	f := &Finding{
		Rule: NVLinkErrors, intermittent: true,
		fix: "If the errors continue, check the baseboard. Each error makes the link send data again, which slows it.",
	}
	a.judgeEach(n, f, func(g *fleet.GPU) (s symptom) {
		m, what := cluster.NVLinkRetries, "replays or recoveries"
		if g.Growth(m, rateWindow) == 0 {
			m, what = cluster.NVLinkCRCErrors, "CRC errors"
			if g.Growth(m, rateWindow) <= a.NVLinkCRCPerSecond*rateWindow.Seconds() {
				return s
			}
		}
		minutes := g.MinutesWithIncrease(m, rateWindow)
		if minutes >= a.NVLinkBoutsToDrain {
			f.effect = slows
		}
		return symptom{
			drainIf(minutes >= a.NVLinkBoutsToDrain), "NVLink errors",
			fmt.Sprintf("%.0f %s, in %d of the last 10 minutes", g.Growth(m, rateWindow), what, minutes), g.Readings.Of(m).Origin,
		}
	})
}
