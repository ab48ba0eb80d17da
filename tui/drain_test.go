package tui

import (
	"context"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

func TestOneKeyDrainsAndOneUndoes(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.sees("D drain").press("D").drained(faulty).sees(faulty+" is draining (gpuctl: Xid 79 on GPU 0)", "Job 87001 is still stalled")
		c.press("u").drained("").sees("back in service", "There is still a fault on "+faulty)
		c.press("u").sees("there is no drain to undo")
	})
}

func TestUndoAsksIfTheDrainWasNotTheLastChange(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("D").pause().selectNode("gpu0003").press("R").write("firmware").pause().press("enter").drained("gpu[0003,0012]")
		c.press("u").sees("Undo the drain of " + faulty + "?").drained("gpu[0003,0012]")
		c.pause().press("enter").drained("gpu0003")
	})
}

// A unresponsiveDrainer never answers a change to one node.
type unresponsiveDrainer struct {
	sources.Drainer
	node string
}

func (d unresponsiveDrainer) Apply(ctx context.Context, changes []cluster.Change) error {
	if changes[0].Node == d.node {
		return cluster.Marked(cluster.ErrUnanswered, "no answer")
	}
	return d.Drainer.Apply(ctx, changes)
}

func TestUndoAsksAfterADrainWhoseOutcomeIsUnknown(t *testing.T) {
	story(t, setup{wrapDrainer: func(d sources.Drainer) sources.Drainer { return unresponsiveDrainer{d, "gpu0003"} }}, func(c *cockpit) {
		c.press("D").pause().selectNode("gpu0003").press("d x enter").sees("the outcome is unknown")
		c.press("u").sees("Undo the drain of " + faulty + "?").drained(faulty)
	})
}

func TestASlowJobLeadsToItsGPU(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("3 enter enter").sees("Jobs › job 87001 › "+faulty+" GPU 0", "the driver cannot reach it").press("D").drained(faulty)
	})
}

func TestTheDialogWaitsForEnter(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.selectNode("gpu0003").press("D").pause().sees("Drain gpu0003?", "87001 llama-70b-pretrain").drained("")
		c.press("enter").sees("A drain needs a reason").drained("")
		c.write("it's quite loud").sees(`scontrol update nodename=gpu0003 state=drain reason='it'\''s quite loud'`).drained("")
		c.press("enter").drained("gpu0003")
		c.selectNode("gpu0004").press("d x esc").drained("gpu0003")
	})
}

func TestTheDialogKeepsItsNodesWhenTheCursorMoves(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("d").loseGPU("gpu0002").press("enter").drained(faulty)
	})
}

func TestDAsksBeforeItAddsToAReason(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.loseGPU(underRepair).selectNode(underRepair).press("D").sees("Old reason " + underRepair + ": replace DIMM B3 (root,").drained("")
	})
}

func TestDAsksIfTheSchedulerKnowsMoreThanTheScreen(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		expect.OK(t, c.drainer.Apply(t.Context(), []cluster.Change{{Node: faulty, Action: cluster.Drain, Reason: "replace DIMM B3"}}))
		c.press("D enter").sees("Drain "+faulty+"?", "Old reason").drained("")
	})
}

func TestDAsksIfTheFindingIsStale(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		time.Sleep(time.Hour)
		c.observe(cluster.Update{}).sees("(Xid 79)†", "† stale").press("D").sees("Drain " + faulty + "?").drained("")
	})
}

func TestDAsksIfTheSelectionHasJustShifted(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.loseGPU("gpu0002").press("D").sees("Drain gpu0002?").drained("")
		c.press("esc").pause().press("D").drained("gpu0002")
	})
}

func TestAHeldOrPastedKeyDrainsOneNode(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.loseGPU("gpu0001").pause()
		c.model.Update(tea.PasteMsg{Content: "D"})
		c.drained("")
		for range 100 {
			c.press("D")
			time.Sleep(30 * time.Millisecond)
		}
		c.press("j D enter").drained(faulty)
		c.press("esc").pause().press("D").drained("gpu[0001,0012]")
	})
}

func TestALargeDrainNeedsItsCountTyped(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("2 space space space space space space space").sees("7 marked").press("d x enter").sees("Drain 7 nodes?", "Type the number of nodes: 7")
		c.press("6 enter").sees("Type 7 to go ahead").drained("")
		c.press("backspace 7 enter").drained("gpu[0001-0007]")
		c.press("u").drained("")
	})
}

func TestUNeedsForceWhileTheFindingIsActive(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("D").pause().press("U").sees("there is still a finding: " + faulty + ", GPU 0 fell off the bus").drained(faulty)
		c.pause().press("enter").drained(faulty)
		c.press("U").pause().write("force").press("enter enter").sees("state=undrain").drained(faulty)
		c.pause().press("enter").drained("")
		c.selectNode("gpu0020").press("d x enter").drained("gpu0020").press("U").drained("")
		c.press("U").sees("already in service")
		c.selectNode(underRepair).press("U").sees("Clears the reason of " + underRepair + ": replace DIMM B3")
	})
}

func TestUDoesNotLiftAnotherOperatorsHold(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.selectNode(underRepair).press("d").write("fan").press("enter").pause()
		c.press("U").sees("the reason is not yours: " + underRepair + " (replace DIMM B3)").pause().press("enter").sees("your reason is removed")
		n := c.viewer.Latest().Node(underRepair)
		expect.Equal(t, n.InService(), false)
		expect.Equal(t, n.Reason, "replace DIMM B3")
	})
}

func TestReadOnlySaysSo(t *testing.T) {
	story(t, setup{readOnly: true}, func(c *cockpit) {
		c.press("D").sees("read-only mode is on").pause().press("d").sees("read-only mode is on").drained("")
	})
}

func TestAStalledJobIsRequeuedOnlyOnceItsIDIsTyped(t *testing.T) {
	story(t, setup{awaitsLogs: true}, func(c *cockpit) {
		state := func() cluster.JobState {
			j, err := c.drainer.(sources.Requeuer).ReadJob(t.Context(), "87001")
			expect.OK(t, err)
			return j.State
		}
		c.press("Q").sees(faulty + " still takes jobs").press("esc D").sees("Press Q to requeue it").pause()
		c.press("Q").sees("Requeue job 87001?", "18m (39 GPU-hours), since the last checkpoint in its log", "scontrol requeue 87001")
		c.press("enter").sees("Type 87001 to go ahead")
		expect.Equal(t, state(), cluster.Running)
		c.write("87001").press("enter").sees("Job 87001 is back in the queue")
		expect.Equal(t, state(), cluster.Pending)
		expect.Equal(t, strings.Contains(c.model.state.Findings[0].Advice, "Requeue"), false)
		expect.Equal(t, c.model.actions.stalledJobNote([]string{faulty}), "")
	})
}

func TestRebootAlwaysAsks(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("R enter").sees("Reboot "+faulty+"?", "will stay out of service", "state=drain", "scontrol reboot reason=").drained("")
		c.pause().press("enter").sees(faulty + " is set to reboot").drained(faulty)
		c.selectNode("gpu0003").press("R").sees("will take jobs again", "nextstate=resume").press("esc")
		c.selectNode(underRepair).press("R").sees("Reason replace DIMM B3", "will stay out of service", "scontrol reboot reason=")
	})
}

func TestASnoozedFindingGoesLastAndSaysWhy(t *testing.T) {
	story(t, setup{readOnly: true}, func(c *cockpit) {
		c.press("z enter").sees("tells your team why").write("vendor called").press("enter")
		c.sees("gpu-lost/"+faulty+" is snoozed for 4h", "> ▲ warning", "press W for 1 more")
		c.press("W j").sees("Snoozed by you, for 4h more: vendor called").press("z enter").sees("no longer snoozed", "✖ critical "+faulty)
		c.press("8").sees("unsnooze gpu-lost/" + faulty)
	})
}

func TestUAsksUnlessThisCockpitDrainedTheNode(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		expect.OK(t, c.drainer.Apply(t.Context(), []cluster.Change{{Node: "gpu0020", Action: cluster.Drain, Reason: "gpuctl: RMA 123"}}))
		c.selectNode("gpu0020").press("U").sees("Clears the reason of gpu0020: gpuctl: RMA 123").drained("gpu0020")
	})
}
