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

// The process is killed after each tenth of a second of a repair in turn, so also between an intent and its command.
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
			if w.times("undrain") == 0 {
				expect.Equal(t, w.newProcess("ana", first.kill()).finish(t, cluster.Request{}).Stage, cluster.Returned)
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
			expect.Contains(t, ana.finish(t, cluster.Request{}).Detail, "someone else holds the node", "replace a DIMM")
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
