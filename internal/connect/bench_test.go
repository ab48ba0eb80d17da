//go:build unix

package connect

import (
	"syscall"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/config"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

// BenchmarkSaving measures the share of a server's CPU time that the history takes, in an hour of a simulated cluster of 1,000 nodes.
// Its readings count as a monitoring system's, so no counters are saved.
func BenchmarkSaving(b *testing.B) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		expect.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for b.Loop() {
		start, cfg := time.Now(), config.Default()
		now := start
		cfg.History.Path = b.TempDir()
		set, err := sources.OpenDemo(sources.DemoConfig{Scenario: sources.DemoScenarios()[0], Nodes: 1000, Seed: 1, Start: now, Now: now})
		expect.OK(b, err)
		e := engine.New(set, engine.Options{Settings: scoring.DefaultSettings(), Clock: engine.NewManualClock(func() time.Time { return now })})
		for u := range set.Past {
			e.Apply(u)
		}
		history := &historySource{cfg: cfg, cockpit: true, latest: e.Latest}
		history.tracker.Thorough = true

		var all, saving time.Duration
		const warmUp = 10 * time.Minute // the first saves have two days of accounting
		for elapsed := time.Duration(0); elapsed < warmUp+time.Hour; elapsed += time.Second {
			now = start.Add(elapsed)
			for _, feed := range append(set.Feeds, history.feed()) {
				if elapsed%feed.Interval != 0 {
					continue
				}
				before := cpu()
				u, err := feed.Source.Poll(b.Context(), cluster.PollRequest{Now: now, Snapshot: e.Latest().Snapshot, Window: DefaultWindow()})
				expect.OK(b, err)
				if !u.Empty() {
					e.Observe(u)
				}
				if elapsed >= warmUp {
					used := cpu() - before
					all += used
					if feed.Role == cluster.StoreRole {
						saving += used
					}
				}
			}
		}
		b.ReportMetric(100*saving.Seconds()/all.Seconds(), "history-%")
		b.ReportMetric(saving.Seconds(), "history-cpu-s/h")
		b.ReportMetric(all.Seconds(), "all-cpu-s/h")
	}
	b.ReportMetric(0, "ns/op")
}
