package demo

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// playOpening scores the 20 minutes before a scenario starts, and its first half minute.
func playOpening(t *testing.T, name string, nodes int, seed uint64) (*observer, *scoring.Assessment) {
	t.Helper()
	const past = 20 * time.Minute
	s, err := New(name, nodes, seed, clustertest.Noon())
	expect.OK(t, err)
	o := &observer{Sim: s, at: clustertest.Noon().Add(-past), snapshot: new(cluster.Snapshot)}
	return o, o.watch(past+30*time.Second, nil)
}

func TestEachScenarioShowsItsCauseFirst(t *testing.T) {
	for _, c := range scenarios() {
		for seed, nodes := range []int{4, 9, 16} {
			o, a := playOpening(t, c.name, nodes, uint64(seed))
			rule := ""
			if len(a.Findings) > 0 {
				rule = a.Findings[0].Rule
			}
			want := expectedRules[c.kind]
			if c.name == "queue-jam" {
				want = "queue-stalled"
			}
			if rule != want || o.Exercise().Name != c.name || o.Exercise().Debrief != nil {
				t.Errorf("%s on %d nodes: the first finding is %q, and the exercise %+v", c.name, nodes, rule, o.Exercise())
			}
		}
	}
}

func TestARunDoesNotDependOnTheDate(t *testing.T) {
	run := func(name string, start time.Time) (seen []string) {
		s, err := New(name, 32, 3, start)
		expect.OK(t, err)
		s.advance(start.Add(time.Minute))
		for _, n := range s.nodes {
			seen = append(seen, fmt.Sprint(n.used, len(n.xids), len(n.faults)))
		}
		return append(seen, s.Exercise().Hints...)
	}
	for _, name := range Scenarios() {
		expect.Equal(t, run(name, clustertest.Noon()), run(name, clustertest.Noon().Add(1234567*time.Millisecond)))
	}
}

func TestNoTwoJobsInTheQueueLookTheSame(t *testing.T) {
	s, err := New("xid", 64, 1, clustertest.Noon())
	expect.OK(t, err)
	seen := map[string]bool{}
	for _, j := range s.Scheduler(clustertest.Noon()).Queue.Jobs {
		if seen[j.User+j.Name] {
			t.Errorf("%s has two jobs named %s", j.User, j.Name)
		}
		seen[j.User+j.Name] = true
	}
}

func TestAnEarlyInjectionReplacesTheScenariosOwnFault(t *testing.T) {
	s, err := New("xid", 16, 1, clustertest.Noon())
	expect.OK(t, err)
	expect.OK(t, s.Inject("hang"))
	s.advance(s.start)
	s.advance(s.start.Add(time.Minute))
	expect.Equal(t, s.Exercise().Name, "hang")
}

func TestAHotGPUSlowsItsJobFromThenOn(t *testing.T) {
	o, _ := playOpening(t, "straggler", 16, 1)
	before, after := o.load(o.mainJob, o.start.Add(-20*time.Minute)), o.load(o.mainJob, o.start)
	if after.tensor > 0.7*before.tensor {
		t.Errorf("its tensor activity went from %.2f to %.2f", before.tensor, after.tensor)
	}
}

func TestARequeuedJobRestartsElsewhereAtACost(t *testing.T) {
	o, _ := playOpening(t, "straggler", 32, 1)
	hot := o.exercise.nodes[0]
	expect.OK(t, o.Apply(t.Context(), []cluster.Change{{Node: hot.name, Action: cluster.Drain, Reason: "hot"}}))
	expect.OK(t, o.Requeue(t.Context(), &o.mainJob.Job))
	o.advance(o.start.Add(time.Minute))
	d := o.Exercise().Debrief
	o.advance(o.start.Add(d.Took + debriefHorizon))
	expect.Equal(t, []any{o.mainJob.State, slices.Contains(o.mainJob.Nodes, hot.name), hot.used}, []any{cluster.Running, false, 0})
	expect.Near(t, d.LostGPUHours, o.waste.gpuHours) // the debrief predicted the actual loss
}

func TestTheQueueJamClearsOnceItsNodesReturn(t *testing.T) {
	for seed, nodes := range []int{4, 16} {
		o, _ := playOpening(t, "queue-jam", nodes, uint64(seed))
		expect.Equal(t, len(o.running), 1)
		for _, n := range o.exercise.nodes {
			expect.OK(t, o.Apply(t.Context(), []cluster.Change{{Node: n.name, Action: cluster.Undrain}}))
		}
		o.advance(o.start.Add(4 * time.Minute))
		if len(o.running) < 2 || !o.Exercise().Debrief.Fixed {
			t.Errorf("on %d nodes, %d jobs run", nodes, len(o.running))
		}
	}
}

func TestOutagesAreCritical(t *testing.T) {
	for name, rule := range map[string]string{"queue-jam": "queue-stalled", "storage-stall": "storage-stalled"} {
		for seed := range uint64(3) {
			_, a := playOpening(t, name, 64, seed)
			if len(a.Findings) != 1 || a.Findings[0].Rule != rule || a.Findings[0].Severity != scoring.SeverityCritical {
				t.Errorf("%s with seed %d gave %+v", name, seed, a.Findings)
			}
		}
	}
}

func TestAHealthyDayHasNoFindings(t *testing.T) {
	observe(t, 16, 1).watch(24*time.Hour, func(a *scoring.Assessment) {
		if len(a.Findings) > 0 {
			t.Fatalf("%s at %s", a.Findings[0].ID, a.Snapshot.Time)
		}
	})
}
