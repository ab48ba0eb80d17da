package workflow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

// inWorld runs a story on a world that loses no call.
func inWorld(t *testing.T, nodes int, story func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		story(t, newWorld(t, 1, nodes))
		time.Sleep(time.Hour) // The world's timers run out.
	})
}

func (w *world) setFault(f fault, nodes ...string) {
	w.do(func() {
		for _, name := range nodes {
			w.node(name).fault = f
		}
	})
}

func (w *world) times(event string) (count int) {
	w.do(func() { count = w.counts[event] })
	return count
}

// finish runs a request on n1 with fresh readings, and returns how it ended.
func (p *process) finish(t *testing.T, req cluster.Request) *cluster.RepairStatus {
	t.Helper()
	p.poll()
	req.Action, req.Nodes = cluster.Repair, []string{"n1"}
	states, err := p.run(t.Context(), req)
	expect.OK(t, err)
	return states[0]
}

func steps(r *cluster.RepairStatus) (actions []cluster.Action) {
	for _, step := range r.Steps {
		actions = append(actions, step.Action)
	}
	return actions
}

func TestEachFaultGetsTheMildestRemedy(t *testing.T) {
	for f, want := range map[fault][]cluster.Action{
		noFault:     {"repair", "collect", "test", "undrain"},
		needsReset:  {"repair", "collect", "reset", "test", "undrain"},
		needsReboot: {"repair", "collect", "reboot", "test", "undrain"},
		needsHands:  {"repair", "collect", "escalate"},
		hiddenFault: {"repair", "collect", "test", "escalate"},
	} {
		inWorld(t, 4, func(t *testing.T, w *world) {
			w.setFault(f, "n1")
			expect.Equal(t, steps(w.newProcess("ana", nil).finish(t, cluster.Request{})), want)
		})
	}
}

func TestARemedyThatWasAskedForIsTheOnlyOne(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.setFault(needsReboot, "n1")
		ana := w.newProcess("ana", nil)
		for range 2 {
			stopped := ana.finish(t, cluster.Request{Remedy: cluster.ResetRemedy})
			expect.Equal(t, steps(stopped), []cluster.Action{"repair", "collect", "reset", "test", "escalate"})
			expect.Contains(t, stopped.Detail, "the health test failed: GPU 2: lost")
		}
		expect.Equal(t, w.times("reset"), 1)
		expect.Equal(t, ana.finish(t, cluster.Request{Remedy: cluster.RebootRemedy, Forced: true}).Stage, cluster.Returned)
	})
}

func TestTheSameFaultWithinAWeekNeedsAPerson(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		ana := w.newProcess("ana", nil)
		repairAfter := func(d time.Duration, f fault) cluster.Stage {
			time.Sleep(d)
			w.setFault(f, "n1")
			return ana.finish(t, cluster.Request{}).Stage
		}
		const day = 24 * time.Hour
		expect.Equal(t, repairAfter(0, needsReset), cluster.Returned)
		expect.Equal(t, repairAfter(8*day, needsReset), cluster.Returned)
		expect.Equal(t, repairAfter(day, needsReboot), cluster.Returned)
		expect.Equal(t, repairAfter(5*day, needsReset), cluster.NeedsPerson)
		expect.Equal(t, w.times("reset"), 2)
	})
}

// The process is killed at about sixty moments of a repair, so also between an intent and its command.
func TestARepairResumesFromAnyMoment(t *testing.T) {
	for life := 100 * time.Millisecond; life < 3*time.Minute; life += life/12 + 100*time.Millisecond {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.setFault(needsReboot, "n1")
			first := w.newProcess("ana", nil)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(life, func() {
				first.kill()
				cancel()
			})
			_, _ = first.run(ctx, cluster.Request{Action: cluster.Repair, Nodes: []string{"n1"}})
			if second := w.newProcess("ana", first.kill()); w.times("undrain") == 0 || second.Unfinished() != nil {
				expect.Equal(t, second.finish(t, cluster.Request{}).Stage, cluster.Returned)
			}
			got := map[string]int{"collect": w.times("collect"), "reboot": w.times("reboot"), "test": w.times("test"), "undrain": w.times("undrain")}
			expect.Equal(t, got, map[string]int{"collect": 1, "reboot": 1, "test": 1, "undrain": 1})
		})
	}
}

func TestAHoldThatIsAddedStopsARepair(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.setFault(needsReset, "n1")
		w.after(4*time.Second, func() { w.node("n1").Reason += "; replace a DIMM" })
		ana := w.newProcess("ana", nil)
		for range 2 {
			expect.Contains(t, ana.finish(t, cluster.Request{}).Detail, "someone else", "replace a DIMM")
		}
		expect.Equal(t, w.times("reset")+w.times("undrain"), 0)
	})
}

func TestOnesOwnDrainIsNoHold(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		root := w.newProcess("root", nil)
		plan, err := root.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "odd noise"})
		expect.OK(t, err)
		_, err = root.Execute(t.Context(), plan)
		expect.OK(t, err)
		expect.Equal(t, w.newProcess("root", nil).finish(t, cluster.Request{}).Stage, cluster.NeedsPerson) // another person who is root
		expect.Equal(t, root.finish(t, cluster.Request{}).Stage, cluster.Returned)
	})
}

func TestARollStopsAfterThreeFailures(t *testing.T) {
	inWorld(t, 12, func(t *testing.T, w *world) {
		var nodes []string
		for _, n := range w.nodes {
			nodes = append(nodes, n.Name)
		}
		w.setFault(hiddenFault, nodes...)
		w.maxRoll = 5
		ana := w.newProcess("ana", nil)
		for range 2 {
			states, err := ana.run(t.Context(), cluster.Request{Action: cluster.Roll, Nodes: nodes, Command: "upgrade", Reason: "driver", Max: 5, Forced: true})
			expect.OK(t, err)
			expect.Contains(t, states[11].Detail, "the roll stopped after 5 failures")
			expect.Equal(t, w.times("run"), 5)
		}
	})
}

func TestANodeThatWaitsForAPartStaysOut(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.setFault(needsHands, "n1")
		ana := w.newProcess("ana", nil)
		ana.finish(t, cluster.Request{})
		w.setFault(noFault, "n1") // The finding has gone by itself.
		expect.Equal(t, ana.finish(t, cluster.Request{}).Stage, cluster.NeedsPerson)
		expect.Equal(t, ana.finish(t, cluster.Request{Ticket: "RMA-1"}).Ticket, "RMA-1")
		expect.Equal(t, w.times("drain")+w.times("collect"), 2)
		expect.Equal(t, ana.finish(t, cluster.Request{Remedy: cluster.NoRemedy}).Stage, cluster.Returned)
	})
}

func TestResumingLeavesTheFinishedNodesAlone(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.node("n2").Busy = true
		req := cluster.Request{Action: cluster.Repair, Nodes: []string{"n1", "n2"}, Remedy: cluster.RebootRemedy}
		ana := w.newProcess("ana", nil)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		_, _ = ana.run(ctx, req) // It is interrupted.
		expect.Equal(t, w.times("undrain"), 1)

		w.do(func() { w.node("n2").Busy = false })
		ana.poll()
		states, err := ana.run(t.Context(), req)
		expect.OK(t, err)
		expect.Equal(t, []cluster.Stage{states[0].Stage, states[1].Stage}, []cluster.Stage{cluster.Returned, cluster.Returned})
		expect.Equal(t, w.times("reboot"), 2)
	})
}

func TestASuspendedJobKeepsARepairWaiting(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.setFault(needsReset, "n1")
		w.node("n1").GPUsAllocated = 8
		w.after(10*time.Minute, func() {
			expect.Equal(t, w.counts["collect"], 0)
			w.node("n1").GPUsAllocated = 0
		})
		expect.Equal(t, w.newProcess("ana", nil).finish(t, cluster.Request{}).Stage, cluster.Returned)
	})
}

func TestARollReportsOnlyWhatItHasDone(t *testing.T) {
	req := cluster.Request{Action: cluster.Roll, Nodes: []string{"n1"}, Command: "upgrade", Reason: "driver", Max: 1, Reboots: true}
	roll := func(t *testing.T, p *process) *cluster.RepairStatus {
		t.Helper()
		states, err := p.run(t.Context(), req)
		expect.OK(t, err)
		return states[0]
	}
	inWorld(t, 4, func(t *testing.T, w *world) { // The command cannot start, so it may run later.
		ana := w.newProcess("ana", nil)
		w.node("n1").running = "someone else's task"
		expect.Contains(t, roll(t, ana).Detail, "could not be started")
		w.do(func() {
			w.node("n1").running = ""
			w.node("n1").resume()
		})
		expect.Equal(t, roll(t, ana).Stage, cluster.Returned)
		expect.Equal(t, w.times("run"), 1)
	})
	inWorld(t, 4, func(t *testing.T, w *world) { // Someone returns the node before its reboot.
		ana := w.newProcess("ana", nil)
		w.after(7*time.Second, w.node("n1").resume)
		for range 2 {
			expect.Equal(t, roll(t, ana).Stage, cluster.NeedsPerson)
		}
		expect.Equal(t, w.times("run"), 1)
	})
}

func TestResumingKeepsTheLevelOfTheTests(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		ana := w.newProcess("ana", nil)
		plan, err := ana.Plan(t.Context(), cluster.Request{Action: cluster.Repair, Nodes: []string{"n1"}, Level: cluster.FullTests})
		expect.OK(t, err)
		_, err = ana.Execute(t.Context(), plan)
		expect.OK(t, err)
		ana.finish(t, cluster.Request{Level: cluster.QuickTests})
		expect.Equal(t, w.times("full"), 1)
	})
}

func TestARefusedRebootIsNotTakenForOne(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.refusesReboots = true
		req := cluster.Request{Action: cluster.Roll, Nodes: []string{"n1"}, Command: "upgrade", Reason: "kernel : reboot needed", Max: 1, Reboots: true}
		states, err := w.newProcess("ana", nil).run(t.Context(), req)
		expect.OK(t, err)
		expect.Contains(t, states[0].Detail, "the reboot failed")
	})
}
