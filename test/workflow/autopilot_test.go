package workflow

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/server/autopilot"
	"gpuctl/internal/server/notify"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A server is a process that runs the autopilot.
type server struct {
	*process
	pilot   *autopilot.Autopilot
	log     bytes.Buffer
	notices []string
}

func (w *world) serve(opts autopilot.Options, journal []byte) *server {
	s := &server{process: w.newProcess(cluster.Autopilot, journal)}
	opts.Log = slog.New(slog.NewTextHandler(&s.log, nil))
	opts.Announce = func(n notify.Notice) { s.notices = append(s.notices, n.Text) }
	s.pilot = s.autopilot(opts)
	return s
}

func (s *server) runFor(t *testing.T, d time.Duration) {
	t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(20 * time.Second) {
		s.poll()
		s.pilot.Tick(t.Context())
	}
}

func TestWithoutActTheAutopilotOnlyLogs(t *testing.T) {
	inWorld(t, 10, func(t *testing.T, w *world) {
		w.setFault(needsReset, "n1", "n2")
		s := w.serve(autopilot.Options{Repair: true, MaxPercent: 2}, nil)
		s.runFor(t, 2*time.Minute)
		expect.Equal(t, strings.Count(s.log.String(), "would repair"), 1)
		expect.Equal(t, strings.Count(s.log.String(), "reached auto.max_percent"), 1)
		expect.Equal(t, w.times("drain")+len(s.notices)+len(s.kill()), 0)
	})
}

func TestTheAutopilotRepairsOneNodeAtATime(t *testing.T) {
	inWorld(t, 30, func(t *testing.T, w *world) {
		w.maxAuto = 1
		w.setFault(needsReset, "n1", "n2")
		s := w.serve(autopilot.Options{Act: true, Repair: true, MaxPercent: 2}, nil)
		s.runFor(t, 8*time.Minute)
		expect.Equal(t, w.times("undrain"), 2)
		expect.Contains(t, strings.Join(s.notices, "\n"), "drained n1", "left n2 in service", "resetting a GPU of n1", "returned n1", "returned n2")
	})
}

func TestAPersonRepairsWhatTheAutopilotDrained(t *testing.T) {
	inWorld(t, 10, func(t *testing.T, w *world) {
		w.setFault(needsReset, "n1")
		w.serve(autopilot.Options{Act: true, Drain: true}, nil).runFor(t, time.Minute)
		expect.Equal(t, []int{w.times("drain"), w.times("reset")}, []int{1, 0})
		expect.Equal(t, w.newProcess("ana", nil).finish(t, cluster.Request{}).Stage, cluster.Returned)
	})
}

func TestTheAutopilotDoesNotFightAPerson(t *testing.T) {
	inWorld(t, 10, func(t *testing.T, w *world) {
		w.setFault(needsHands, "n1")
		s := w.serve(autopilot.Options{Act: true, Drain: true}, nil)
		s.runFor(t, time.Minute)
		w.do(w.node("n1").resume)
		s.runFor(t, 2*time.Minute)
		expect.Equal(t, w.times("drain"), 1)
	})
}

func TestABurstTripsTheBreakerUntilAPersonResetsIt(t *testing.T) {
	inWorld(t, 30, func(t *testing.T, w *world) {
		opts := autopilot.Options{Act: true, Drain: true, MaxPercent: 100}
		first := w.serve(opts, nil)
		for node, f := range []fault{needsReset, needsReboot, needsHands} {
			w.setFault(f, w.nodes[node].Name)
			first.runFor(t, time.Minute)
		}
		expect.Equal(t, w.times("drain"), 2)
		expect.Contains(t, first.notices[2], "Autopilot has stopped, because 3 nodes failed within 10m: n[1-3]")

		time.Sleep(200 * 24 * time.Hour)
		second := w.serve(opts, first.kill())
		second.runFor(t, time.Minute)
		expect.Equal(t, w.times("drain"), 2)
		expect.OK(t, second.ResetBreaker("one bad power strip"))
		second.runFor(t, time.Minute)
		expect.Equal(t, w.times("drain"), 3)
	})
}

func TestTheAutopilotLeavesASharedFaultAlone(t *testing.T) {
	inWorld(t, 30, func(t *testing.T, w *world) {
		w.setFault(needsReboot, "n1", "n2", "n3") // They may be old, so they are no burst.
		s := w.serve(autopilot.Options{Act: true, Drain: true, MaxPercent: 100}, nil)
		s.runFor(t, time.Minute)
		w.setFault(needsReset, "n4")
		s.runFor(t, time.Minute)
		expect.Equal(t, w.times("drain"), 1)
		expect.Contains(t, s.log.String(), "a fault that many nodes share", "n[1-3]")
	})
}

func TestTheAutopilotRequeuesOnlyAJobThatHasStopped(t *testing.T) {
	inWorld(t, 10, func(t *testing.T, w *world) {
		w.job = clustertest.Job("7", "n1", "n2")
		w.job.Start = time.Now().Add(-time.Hour)
		for _, n := range w.nodes[:2] {
			n.Busy, n.GPUsAllocated, n.IndicesInUse = true, 8, []int{0, 1, 2, 3, 4, 5, 6, 7}
		}
		w.setFault(needsReboot, "n1")
		s := w.serve(autopilot.Options{Act: true, Drain: true, Requeue: true}, nil)
		s.runFor(t, 3*time.Minute)
		expect.Equal(t, w.times("requeue"), 0) // Its other GPUs still work.

		w.do(func() { w.idle = true })
		s.runFor(t, 10*time.Minute)
		expect.Equal(t, w.times("requeue"), 2)
		expect.Contains(t, s.log.String(), "requeued job 7 of ana", "too often today")
	})
}

func TestATrippedBreakerStillStopsTheTestsOfAReturnedNode(t *testing.T) {
	inWorld(t, 10, func(t *testing.T, w *world) {
		w.setFault(needsReset, "n1")
		s := w.serve(autopilot.Options{Act: true, Repair: true}, nil)
		for w.times("test") == 0 {
			time.Sleep(time.Second)
			s.poll()
			s.pilot.Tick(t.Context())
		}
		expect.OK(t, s.TripBreaker("a burst"))
		w.do(w.node("n1").resume)
		s.poll()
		s.pilot.Tick(t.Context())
		w.do(func() { expect.Equal(t, w.node("n1").running, "") })
	})
}
