package tui

import (
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
)

func TestOneKeyDrainsAndOneUndoes(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.sees("D drain").press("D").drained(faulty).sees(faulty+" is draining (gpuctl: GPU 0: lost)", "does not free job 87001")
		c.press("u").drained("").sees("back in service")
		c.press("u").sees("there is no drain to undo")
	})
}

func TestASlowJobLeadsToItsGPU(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("3 enter enter").sees("Jobs › job 87001 › "+faulty+" GPU 0", "the driver cannot reach it").press("D").drained(faulty)
	})
}

func TestTheSheetWaitsForEnter(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.choose("gpu0003").press("D").pause().sees("Drain gpu0003?", "87001 llama-70b-pretrain").drained("")
		c.press("enter").sees("A drain needs a reason").drained("")
		c.write("it's quite loud").sees(`scontrol update nodename=gpu0003 state=drain reason='it'\''s quite loud'`).drained("")
		c.press("enter").drained("gpu0003")
		c.choose("gpu0004").press("d x esc").drained("gpu0003")
	})
}

func TestTheSheetKeepsItsNodesWhenTheCursorMoves(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("d").lose("gpu0002").press("enter").drained(faulty)
	})
}

func TestDAsksBeforeItReplacesAReason(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.lose(underWork).choose(underWork).press("D").sees("Replaces " + underWork + ": replace DIMM B3 (root,").drained("")
	})
}

func TestDAsksIfTheSchedulerKnowsMoreThanTheScreen(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		expect.OK(t, c.drainer.Apply(t.Context(), []cluster.Change{{Node: faulty, Action: cluster.Drain, Reason: "replace DIMM B3"}}))
		c.press("D enter").sees("Drain "+faulty+"?", "Replaces").drained("")
	})
}

func TestDAsksIfTheFindingIsStale(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		time.Sleep(time.Hour)
		c.observe(cluster.Update{}).sees("GPU 0: lost?").press("D").sees("Drain " + faulty + "?").drained("")
	})
}

func TestDAsksIfTheSelectionHasJustShifted(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.lose("gpu0002").press("D").sees("Drain gpu0002?").drained("")
		c.press("esc").pause().press("D").drained("gpu0002")
	})
}

func TestAHeldOrPastedKeyDrainsOneNode(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.lose("gpu0001").pause()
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
		c.press("2 space space space space space space space").sees("7 marked").press("d x enter").sees("Drain 7 nodes?", "type the count, 7")
		c.press("6 enter").sees("Type 7 to go ahead").drained("")
		c.press("backspace 7 enter").drained("gpu[0001-0007]")
		c.press("u").drained("")
	})
}

func TestUWarnsWhileTheFindingStands(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("D").pause().press("U").sees("its finding still stands: " + faulty + ", GPU 0: lost").drained(faulty)
		c.pause().press("enter").drained("")
		c.choose("gpu0020").press("d x enter").drained("gpu0020").press("U").drained("")
		c.press("U").sees("already in service")
		c.choose(underWork).press("U").sees("Clears " + underWork + ": replace DIMM B3")
	})
}

func TestReadOnlySaysSo(t *testing.T) {
	story(t, setup{readOnly: true}, func(c *cockpit) {
		c.press("D").sees("gpuctl is read-only").pause().press("d").sees("gpuctl is read-only").drained("")
	})
}
