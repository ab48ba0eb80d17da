package sources

import (
	"cmp"
	"context"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/demo"
)

// DemoConfig describes a simulated cluster.
type DemoConfig struct {
	Scenario string
	Nodes    int
	Seed     uint64
	Start    time.Time     // when the scenario begins
	Now      time.Time     // up to when the Set's Past runs; not before Start
	History  time.Duration // how far back the Past reaches, if less than a day
}

// OpenDemo returns the sources of a simulated cluster. They use no file and no
// network, and the same configuration gives the same run.
func OpenDemo(cfg DemoConfig) (*Set, error) {
	sim, err := demo.New(cfg.Scenario, cfg.Nodes, cfg.Seed, cfg.Start)
	if err != nil {
		return nil, err
	}
	feed := func(name string, role cluster.Role, reads string, interval time.Duration, read func(time.Time) cluster.Update) Feed {
		return Feed{Source: simulated(read), Name: name, Role: role, Reads: reads, Interval: interval, Timeout: time.Minute}
	}
	return &Set{
		Mode: cluster.Demo, Name: "demo", Drainer: sim, Past: sim.Past(cfg.Now, cmp.Or(cfg.History, 24*time.Hour)),
		Feeds: []Feed{
			feed("scheduler", cluster.Scheduling, "simulated nodes and jobs", 5*time.Second, sim.Scheduler),
			feed("accounting", cluster.Records, "simulated past jobs and outages", 30*time.Second, sim.Accounting),
			feed("telemetry", cluster.Telemetry, "simulated GPUs and fabric", 2*time.Second, sim.Telemetry),
			policyFeed("simulated limits, priority and fair share", sim.ReadPolicy),
		},
	}, nil
}

type simulated func(now time.Time) cluster.Update

func (read simulated) Poll(_ context.Context, want cluster.Want) (cluster.Update, error) {
	return read(want.Now), nil
}
