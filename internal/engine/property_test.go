package engine_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/plain"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A simulation drives the demo through random faults, drains, partial reads and gaps in time.
type simulation struct {
	set    *sources.Set
	random *rand.Rand
	now    time.Time
}

func newSimulation(t *testing.T, scenario string, seed uint64) *simulation {
	t.Helper()
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), now: clustertest.Noon()}
	var err error
	s.set, err = sources.OpenDemo(sources.DemoConfig{Scenario: scenario, Nodes: 24, Seed: seed, Start: s.now, Now: s.now, History: time.Minute})
	expect.OK(t, err)
	return s
}

// updates yields the demo's past, and then n random updates.
func (s *simulation) updates(t *testing.T, n int) iter.Seq[cluster.Update] {
	return func(yield func(cluster.Update) bool) {
		snapshot := new(cluster.Snapshot)
		send := func(u cluster.Update) {
			snapshot = snapshot.Merge(u)
			yield(u)
		}
		for u := range s.set.Past {
			send(u)
		}
		for range n {
			steps := []time.Duration{0, time.Second, time.Second, 3 * time.Second, 5 * time.Second, 10 * time.Second, 40 * time.Second}
			s.now = s.now.Add(steps[s.random.IntN(len(steps))])
			u := s.next(t, snapshot)
			u.At = s.now
			send(u)
		}
	}
}

func (s *simulation) next(t *testing.T, snapshot *cluster.Snapshot) cluster.Update {
	poll := func(role cluster.Role) cluster.Update {
		feed := s.set.Feeds[slices.IndexFunc(s.set.Feeds, func(feed sources.Feed) bool { return feed.Role == role })]
		u, err := feed.Source.Poll(t.Context(), cluster.PollRequest{Now: s.now, Snapshot: snapshot, Complete: true, Window: time.Hour})
		expect.OK(t, err)
		return u
	}
	node := snapshot.Nodes[s.random.IntN(len(snapshot.Nodes))]
	switch choice := s.random.IntN(20); {
	case choice == 0:
		faults := s.set.Workshop.Faults()
		expect.OK(t, s.set.Workshop.Inject(faults[s.random.IntN(len(faults))]))
		return poll(cluster.SchedulerRole)
	case choice == 1:
		state := node.NodeState
		state.Drain = !state.Drain
		return cluster.Update{NodeStates: map[string]cluster.NodeState{node.Name: state}}
	case choice == 2:
		return poll(cluster.AccountingRole)
	case choice == 3: // a node that has just booted has its grace period
		origin := clustertest.Origin("host", s.now)
		system := &cluster.System{BootedAt: s.now.Add(-9 * time.Minute)}
		return cluster.Update{Reports: []cluster.Report{{Node: node.Name, Subsystem: cluster.HostSubsystem, Origin: origin, System: system}}}
	case choice < 6:
		return cluster.Update{}
	case choice < 10:
		return poll(cluster.SchedulerRole)
	default:
		u, share := poll(cluster.TelemetryRole), s.random.Float64()
		u.Reports = slices.DeleteFunc(u.Reports, func(cluster.Report) bool { return s.random.Float64() > share })
		s.disturb(u.Reports)
		return u
	}
}

// disturb changes a few readings, so that faults also come and go, and so that peers' readings matter.
func (s *simulation) disturb(reports []cluster.Report) {
	slowLinks := s.random.IntN(10) == 0
	for _, r := range reports {
		for i := range r.Ports {
			if slowLinks {
				r.Ports[i].Readings[cluster.RateGbps] = r.Origin.Read(800)
			}
		}
		if len(r.GPUs) > 0 && s.random.IntN(8) == 0 {
			metrics := []cluster.GPUMetric{cluster.ClockMHz, cluster.PCIeGen, cluster.NVLinksUp, cluster.UtilPercent, cluster.HeadroomCelsius, cluster.Hung}
			r.GPUs[s.random.IntN(len(r.GPUs))].Readings[metrics[s.random.IntN(len(metrics))]] = r.Origin.Read(1)
		}
	}
}

// results writes out all that an assessment adds to its snapshot.
func results(a *scoring.Assessment) (lines []string) {
	add := func(values ...any) { lines = append(lines, fmt.Sprintln(values...)) }
	ids := func(jobs []*scoring.Job) (ids []string) {
		for _, j := range jobs {
			ids = append(ids, j.ID)
		}
		return ids
	}
	add(a.Snapshot.Time.UnixNano(), a.GPUs, a.MFU, a.Watched, ids(a.Jobs), a.UnknownNodes())
	for _, n := range a.Nodes {
		var gauges scoring.Gauges
		gauges.AddNodes(n)
		add(n.Name, n.Health, n.MFUPercent, n.Recent, n.UtilPercent, n.PowerWatts, n.TempCelsius)
		add(n.Numbering, n.Outdated, n.Switch, n.Domain, ids(n.Jobs), gauges)
		for _, g := range n.Devices {
			add(g.Index, g.Health, g.Problem(), g.Allocated, g.MFUPercent, *g.Rating, ids(g.Jobs))
		}
		for _, p := range n.Links {
			add(p.Name(), p.Health, p.Problem(), p.ExpectedGbps)
		}
	}
	for _, j := range a.Jobs {
		add(j.ID, j.Outdated, j.Health, j.MFUPercent, j.Recent, j.UtilPercent, j.TempCelsius, len(j.On), len(j.Devices))
	}
	for _, f := range a.Findings {
		add(f.ID, f.Verdict, f.Severity, f.Summary, f.Cost, f.Advice, f.Since.UnixNano(), f.Stale, f.Easing, f.Nodes(), ids(f.Jobs), len(f.Evidence))
	}
	for _, row := range a.Scorecard.Rows {
		add(row.ID, row.Result, row.Evidence)
	}
	for _, e := range a.Events() {
		add(e.At.UnixNano(), e.Kind, e.Subject, e.Summary)
	}
	if a.Goodput != nil {
		for _, tally := range a.Goodput.Tallies {
			add(tally.Name, fmt.Sprintf("%.6f", tally.Hours))
		}
	}
	return lines
}

func expectSameResults(t *testing.T, got, want *scoring.Assessment) {
	t.Helper()
	if gotLines, wantLines := results(got), results(want); !slices.Equal(gotLines, wantLines) {
		expect.Equal(t, gotLines, wantLines)
		t.FailNow()
	}
}

func forEachSimulation(t *testing.T, test func(*testing.T, *simulation)) {
	for seed, scenario := range sources.DemoScenarios() {
		t.Run(scenario, func(t *testing.T) { test(t, newSimulation(t, scenario, uint64(seed))) })
	}
}

func TestIncrementalScoringEqualsScoringFromScratch(t *testing.T) {
	forEachSimulation(t, func(t *testing.T, s *simulation) {
		settings, snapshot := scoring.DefaultSettings(), new(cluster.Snapshot)
		settings.ScorecardEvery = time.Minute
		var incremental, scratch scoring.State
		for u := range s.updates(t, 80) {
			snapshot = snapshot.Merge(u)
			// No node or queue of a copy is the same pointer as before, so nothing can be reused.
			copied := *snapshot
			copied.Nodes = nil
			for _, n := range snapshot.Nodes {
				copied.Nodes = append(copied.Nodes, new(*n))
			}
			if snapshot.Queue != nil {
				copied.Queue = new(*snapshot.Queue)
			}
			var got, want *scoring.Assessment
			got, incremental = scoring.Assess(incremental, snapshot, settings)
			want, scratch = scoring.Assess(scratch, &copied, settings)
			expectSameResults(t, got, want)
		}
	})
}

func TestRestoringACheckpointEqualsNeverHavingStopped(t *testing.T) {
	forEachSimulation(t, func(t *testing.T, s *simulation) {
		newEngine := func() *engine.Engine {
			return engine.New(new(sources.Set), engine.Options{Settings: scoring.DefaultSettings(), Clock: engine.NewManualClock(clustertest.Noon)})
		}
		steady, restarted := newEngine(), newEngine()
		for u := range s.updates(t, 50) {
			steady.Apply(u)
			restarted.Apply(u)
			if u.At.IsZero() {
				continue
			}
			if s.random.IntN(5) == 0 {
				saved, err := plain.Decode[engine.Checkpoint](plain.Encode(restarted.Checkpoint()))
				expect.OK(t, err)
				restarted = newEngine()
				restarted.Restore(saved)
			}
			steady.Publish()
			restarted.Publish()
			expectSameResults(t, restarted.Latest(), steady.Latest())
		}
		trend := func(e *engine.Engine) string {
			return fmt.Sprint(e.Subscribe().Trend(cluster.MFUSeries("", ""), s.now, 15*time.Minute, 90))
		}
		expect.Equal(t, trend(restarted), trend(steady))
	})
}
