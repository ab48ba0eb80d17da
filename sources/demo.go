package sources

import (
	"cmp"
	"context"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/demo"
)

// DemoConfig describes a simulated cluster.
type DemoConfig struct {
	Scenario string
	Nodes    int
	Backlog  int // extra jobs that stay pending for the whole run
	Seed     uint64
	Start    time.Time     // when the scenario begins
	Now      time.Time     // the end of the Set's Past; not before Start
	History  time.Duration // the length of the Past; 0 for a day

	// Clock gives the cluster's time to the Drainer and the Tasks. If it is nil, they see the time of the last poll.
	Clock func() time.Time
}

// DemoScenarios lists the names that a DemoConfig takes.
func DemoScenarios() []string { return demo.Scenarios() }

// OpenDemo returns the sources of a simulated cluster. They use no file and no network.
// The same configuration always gives the same run.
func OpenDemo(cfg DemoConfig) (*Set, error) {
	sim, err := demo.New(cfg.Scenario, cfg.Nodes, cfg.Seed, cfg.Start)
	if err != nil {
		return nil, err
	}
	if err := sim.Backlog(cfg.Backlog); err != nil {
		return nil, err
	}
	sim.Clock = cfg.Clock
	// A small cluster is polled more often than a real one, so that the screen keeps changing.
	schedulerInterval, telemetryInterval := 5*time.Second, 2*time.Second
	if cfg.Nodes > demo.BatchNodes {
		schedulerInterval, telemetryInterval = 30*time.Second, demo.BatchInterval
	}
	feed := func(name string, role cluster.Role, reads string, interval time.Duration, read simulatedSource) Feed {
		return Feed{Source: read, Name: name, Role: role, Reads: reads, Interval: interval, Timeout: time.Minute}
	}
	now := func(read func(time.Time) cluster.Update) simulatedSource {
		return func(request cluster.PollRequest) cluster.Update { return read(request.Now) }
	}
	activity := func(request cluster.PollRequest) cluster.Update { return sim.Activity(request.Now, request.Window) }
	detail := func(request cluster.PollRequest) cluster.Update {
		return sim.Detail(request.Job, request.Snapshot.Endings, request.Now)
	}
	return &Set{
		Mode: cluster.Demo, Name: "demo", Drainer: sim, Tasks: demo.Tasks{Sim: sim}, Workshop: sim,
		Past: sim.Past(cfg.Now, cmp.Or(cfg.History, 24*time.Hour)),
		Feeds: []Feed{
			feed("scheduler", cluster.SchedulerRole, "simulated nodes and jobs", schedulerInterval, now(sim.Scheduler)),
			feed("accounting", cluster.AccountingRole, "simulated past jobs and outages", 30*time.Second, now(sim.Accounting)),
			feed("telemetry", cluster.TelemetryRole, "simulated GPUs and fabric", telemetryInterval, sim.Monitor),
			feed("history", cluster.HistoryRole, "simulated past GPU use", 15*time.Minute, activity),
			feed("probes", cluster.ProbeRole, "simulated answers to the scorecard's probes", 10*time.Minute, now(sim.ProbeResults)),
			policyFeed("simulated limits, priority and fair share", sim.ReadPolicy),
			feed("logs", cluster.DetailRole, "the open job's simulated log", 2*time.Second, detail),
			feed("failures", cluster.FailureRole, "simulated logs of failed jobs", 30*time.Second, sim.Endings),
			{
				Source: demo.Ranks{Sim: sim}, Name: "ranks", Role: cluster.HangRole, Reads: "the simulated processes of a hung job",
				Interval: 5 * time.Second, Timeout: time.Minute,
			},
		},
	}, nil
}

// simulatedSource adapts a function of the simulation to a [Source].
type simulatedSource func(cluster.PollRequest) cluster.Update

func (read simulatedSource) Poll(_ context.Context, request cluster.PollRequest) (cluster.Update, error) {
	return read(request), nil
}
