//go:build linux

package main

import (
	"strconv"
	"testing"
	"time"

	"gpuctl/internal/lab/tmux"
)

// BenchmarkCockpit measures the whole program at 100,000 GPUs and 100,000 jobs. The simulation's own cost is included.
// With -short it is a hundredth of that size, which tries the benchmark out and measures nothing.
func BenchmarkCockpit(b *testing.B) {
	nodes := 12500
	if testing.Short() {
		nodes /= 100
	}
	for b.Loop() {
		term := launchInTmux(b, newUser(b).command("demo", "--nodes", strconv.Itoa(nodes), "--backlog", strconv.Itoa(8*nodes)))
		term.Await(`(?s)` + grouped(nodes) + ` nodes.* in jobs.*running`)
		b.ReportMetric(time.Since(term.Launched).Seconds(), "open-s")
		cockpit := term.Process("gpuctl")
		b.ReportMetric(cockpit.PeakMiB(b), "peak-at-open-MiB")

		share := func(during func()) float64 {
			began := time.Now()
			before, _ := cockpit.CPU(b)
			during()
			after, _ := cockpit.CPU(b)
			return 100 * (after - before).Seconds() / time.Since(began).Seconds()
		}
		b.ReportMetric(share(func() { visitEverything(term); visitEverything(term) }), "visiting-%core")
		term.Press("1")
		term.Await(`\[Overview\]`)
		b.ReportMetric(share(func() { time.Sleep(30 * time.Second) }), "untouched-%core")
		b.ReportMetric(cockpit.PeakMiB(b), "peak-MiB")
		term.Close()
	}
	b.ReportMetric(0, "ns/op")
}

// visitEverything takes a minute to open each view and the map, and to go up to two pages down from each.
func visitEverything(term *tmux.Terminal) {
	const dwell = 2 * time.Second
	drill := func() {
		for range 2 {
			time.Sleep(dwell)
			term.Press("Enter")
		}
		time.Sleep(dwell)
	}
	for i, view := range []string{"Overview", "Nodes", "Jobs", "Queue", "Fabric", "Goodput", "ClusterMAX", "Events", "Sources"} {
		term.Press(strconv.Itoa(i + 1))
		term.Await(`\[` + view + `\]`)
		drill()
	}
	term.Press("2", "m")
	term.Await(`(?i)› .*map`)
	drill()
}
