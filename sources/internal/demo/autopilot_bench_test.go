package demo_test

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// The assumptions of the simulation. docs/contribute/autopilot-simulation.md explains them, and has the results.
const (
	takeOutAfter      = 15 * time.Minute // people take out a faulty node that is still in service
	resetBreakerAfter = 12 * time.Hour
	anyLength         = 1000 * 24 * time.Hour
)

// simulatedFaults gives the simulated fault for each description in the trace. People handle the other outages alone.
var simulatedFaults = map[string]string{
	"GPU DBE(Double Bit ECC) > Threshold": "double-bit",
	"GPU Lost":                            "fallen-off",
	"GPU device unknow error":             "fallen-off",
	"GPU device not found":                "vanished",
	"GPU xid Error":                       "gsp-timeout",
	"nvidia-smi Timeout":                  "gsp-timeout",

	// No reset or reboot ends these.
	"GPU PCI link width low":              "pcie-narrow",
	"GPU SBE(Single Bit ECC) > Threshold": "weak-cell",
	"GPU Temperature High":                "overheating",
	"Link Down":                           "link-down",
	"NIC Lost":                            "link-down",
	"NIC Link Speed low":                  "link-slow",
}

// BenchmarkAutopilotOnARealTrace reports the GPU-hours that the outages of a real trace cost in a simulation.
// The trace does not say what fixed a fault, so each run assumes that an outage above some length needed a new part.
func BenchmarkAutopilotOnARealTrace(b *testing.B) {
	trace := clustertest.ReadFaultTrace(b)
	outages := slices.Clone(trace.Outages)
	for i := range outages {
		outages[i].Node = fmt.Sprintf("gpu%04d", slices.Index(trace.Nodes, outages[i].Node)+1)
	}
	for _, c := range []struct {
		name string
		site
	}{
		{"without", site{}},
		{"parts-above-24h", site{autopilot: true, partsAbove: 24 * time.Hour}},
		{"parts-above-7d", site{autopilot: true, partsAbove: 7 * 24 * time.Hour}},
		{"no-parts", site{autopilot: true, partsAbove: anyLength}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.nodes, c.log = len(trace.Nodes), slog.New(slog.DiscardHandler)
			if testing.Verbose() {
				c.log = slog.New(slog.NewTextHandler(b.Output(), &slog.HandlerOptions{Level: slog.LevelDebug}))
			}
			var total tally
			for b.Loop() {
				total = c.play(b, outages)
			}
			b.ReportMetric(total.LostGPUHours, "lost-GPU-hours")
			b.ReportMetric(total.DelayGPUHours, "delay-GPU-hours")
			for outcome, count := range total.Outcomes {
				b.ReportMetric(float64(count), outcome)
			}
			b.ReportMetric(float64(total.Trips), "breaker-trips")
		})
	}
}

func TestTheAutopilotShortensOnlyTheOutagesThatItCanFix(t *testing.T) {
	outage := func(node string, day float64, length time.Duration, reason string) cluster.Outage {
		return cluster.Outage{Node: node, Start: clustertest.TraceDay(day), End: clustertest.TraceDay(day).Add(length), Reason: reason}
	}
	outages := []cluster.Outage{
		outage("gpu0002", 0.1, 20*time.Hour, "GPU DBE(Double Bit ECC) > Threshold"), // a reset fixes it
		outage("gpu0003", 1, 20*time.Hour, "GPU Lost"),                              // a reboot fixes it
		outage("gpu0004", 2, 30*time.Hour, "GPU Lost"),                              // it needs a new part
		outage("gpu0002", 4, 10*time.Hour, "GPU DBE(Double Bit ECC) > Threshold"),   // it is back within a week
		outage("gpu0005", 5, 10*time.Hour, "Redundancy Lost"),                       // gpuctl cannot see it
	}
	s := site{nodes: 8, partsAbove: 24 * time.Hour, log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	expect.Equal(t, s.play(t, outages), tally{LostGPUHours: 8 * 90, Outcomes: map[string]int{leftAlone: 4}})
	s.autopilot = true
	got := s.play(t, outages)
	expect.Equal(t, got.Outcomes, map[string]int{returned: 2, neededHands: 1, gaveUp: 1})
	if got.LostGPUHours <= 8*50 || got.LostGPUHours > 8*60 {
		t.Errorf("the autopilot lost %.0f GPU-hours, want a little over 400", got.LostGPUHours)
	}
}
