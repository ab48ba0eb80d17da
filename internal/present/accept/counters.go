package accept

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// A finding judges an error counter by its increase, because the total may be years old. A new node has no such history,
// so acceptance also judges the totals. Cabling and reboots increase the totals of all nodes, so each node is compared with its peers.

// A counterLimit says how far a node's total may exceed that of its peers.
type counterLimit struct {
	noun    string
	slack   float64 // The limit is twice the peers' median plus this.
	ceiling float64 // The limit is never higher than this.
	totals  func(*scoring.Node) []total
}

// A total is one device's count of errors.
type total struct {
	device string
	value  float64
}

func counterLimits() []counterLimit {
	return []counterLimit{
		{"link drop", 2, 10, ofPorts(cluster.LinkDowned)},
		{"link retraining", 10, 100, ofPorts(cluster.LinkRecoveries)},
		{"symbol error", 120, 10_000, ofPorts(cluster.SymbolErrors)},
		{"receive error", 120, 10_000, ofPorts(cluster.ReceiveErrors)},
		{"link integrity error", 0, 10, ofPorts(cluster.IntegrityErrors)},
		{"buffer overrun", 0, 10, ofPorts(cluster.BufferOverruns)},
		{"NVLink replay", 100, 10_000, ofGPUs(cluster.NVLinkRetries)},
		{"PCIe replay", 1000, 100_000, ofGPUs(cluster.PCIeReplays)},
	}
}

// ofPorts returns a function that reads a counter from a node's active ports.
func ofPorts(m cluster.PortMetric) func(*scoring.Node) []total {
	return func(n *scoring.Node) (totals []total) {
		for _, p := range n.Links {
			if r := p.Readings.Of(m); r.Known() && p.Active() {
				totals = append(totals, total{p.Name(), r.Value})
			}
		}
		return totals
	}
}

func ofGPUs(m cluster.GPUMetric) func(*scoring.Node) []total {
	return func(n *scoring.Node) (totals []total) {
		for _, g := range n.Devices {
			if r := g.Readings.Of(m); r.Known() {
				totals = append(totals, total{g.Label(), r.Value})
			}
		}
		return totals
	}
}

// A baseline is a counter with its median over all the devices that were read.
type baseline struct {
	counterLimit
	median float64
}

// baselines returns the median of each counter. It takes the lower of two middle values,
// so that one bad node out of two does not become the baseline.
func baselines(nodes []*scoring.Node) (all []baseline) {
	for _, limit := range counterLimits() {
		var values []float64
		for _, n := range nodes {
			for _, t := range limit.totals(n) {
				values = append(values, t.value)
			}
		}
		if len(values) > 0 {
			slices.Sort(values)
			all = append(all, baseline{limit, values[(len(values)-1)/2]})
		}
	}
	return all
}

func (c *checker) checkCounters(peers []baseline) {
	const check, expected = "error-counters", "similar to other nodes"
	var high []string
	read := false
	for _, b := range peers {
		limit := min(2*b.median+b.slack, b.ceiling)
		for _, t := range b.totals(c.node) {
			read = true
			if t.value > limit {
				high = append(high, fmt.Sprintf("%s: %s (median %.0f, limit %.0f)", t.device, textfmt.Count(int(t.value), b.noun), b.median, limit))
			}
		}
	}
	switch {
	case high != nil:
		c.add(check, scoring.ResultFail, expected, strings.Join(high, "; "))
	case read:
		c.add(check, scoring.ResultPass, expected, "no counter is unusually high")
	case peers != nil: // If no node has such counters, the check is left out.
		c.add(check, scoring.ResultUnknown, expected, "not read")
	}
}
