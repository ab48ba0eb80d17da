package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

// confirmRepair presses Enter in the dialog of a repair. It runs the rest of the repair in the background, as the program would.
func (c *cockpit) confirmRepair() <-chan tea.Msg {
	c.t.Helper()
	execute := c.pause().send(key("enter"))
	if execute == nil {
		c.t.Fatalf("Enter began no repair:\n%s", c.screen())
	}
	finish, ended := c.send(execute()), make(chan tea.Msg, 1)
	go func() { ended <- finish() }()
	synctest.Wait()
	return ended
}

// awaitRepair lets the cluster run until a repair has ended, and delivers that message.
func (c *cockpit) awaitRepair(ended <-chan tea.Msg) *cockpit {
	c.t.Helper()
	for deadline := time.Now().Add(time.Hour); len(ended) == 0; synctest.Wait() {
		if time.Now().After(deadline) {
			c.t.Fatalf("the repair has not ended:\n%s", c.press("P").screen())
		}
		c.wait(30 * time.Second)
	}
	c.send(<-ended)
	return c
}

func (c *cockpit) repairAndRequeue() *cockpit {
	ended := c.press("f").confirmRepair()
	return c.sees("is being repaired", "Press Q to requeue").requeueLargestJob().awaitRepair(ended).wait(5 * time.Second)
}

func TestGoldenRepairScreens(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 45}} {
		var all strings.Builder
		workshop(t, "repair", false, func(c *cockpit) {
			show := func(name string) { fmt.Fprintf(&all, "== %s\n%s\n", name, c.screen()) }
			c.resize(size[0], size[1]).wait(30 * time.Second).press("b P")
			show("no repair")
			ended := c.press("1 f").confirmRepair()
			c.requeueLargestJob().wait(2 * time.Minute).press("P G")
			show("fixing")
			c.awaitRepair(ended).press("b G")
			show("returned")
			c.pause().press("enter")
			show("steps")
			for _, r := range c.viewer.Latest().Snapshot.Repairs() { // the id is random, and a narrow column cuts it
				text := strings.ReplaceAll(all.String(), r.ID, "ABCDEF")
				for n := 1; n < len(r.ID); n++ {
					text = strings.ReplaceAll(text, "repair "+r.ID[:n]+"…", "repair "+"ABCDEF"[:n]+"…")
				}
				all.Reset()
				all.WriteString(text)
			}
		})
		golden.File(t, fmt.Sprintf("testdata/repairs-%dx%d.txt", size[0], size[1]), all.String())
	}
}

func TestARepairWaitsForEnterAndBlocksNoOtherAction(t *testing.T) {
	workshop(t, "repair", false, func(c *cockpit) {
		node := c.wait(30 * time.Second).model.state.Findings[0].Node.Name
		c.resize(120, 40).press("f").sees("Repair "+node+"?", "nvidia-smi --gpu-reset").drained("")
		ended := c.confirmRepair()
		c.drained(node).press("f").sees("is already running")
		c.press("P").sees(node, "draining", "waiting for job "+c.model.state.Node(node).Jobs[0].ID+" to end")
		c.press("3").requeueLargestJob().awaitRepair(ended).drained("")
		c.sees("Tested and back in service: " + node).press("P j").sees("Tested and back in service")
		time.Sleep(2 * minRepairNoticeTime)
		expect.Equal(t, strings.Contains(c.press("j").screen(), "Tested and back"), false)
	})
}

func TestARepairKeepsTheTimeOfAnEarlierDrain(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.pause().press("D")
		drainedAt := c.model.state.now()
		time.Sleep(time.Minute)
		c.press("f").sees("Repair " + faulty + "?")
		c.send(c.pause().send(key("enter"))())
		a := c.model.state.absenceOf(faulty)
		expect.Equal(t, []bool{a.Repair != nil, a.Out.From.After(drainedAt)}, []bool{true, false})
	})
}

func TestFabricShowsNodesBehindABadSwitchAsSuspect(t *testing.T) {
	workshop(t, "leaf-flap", false, func(c *cockpit) {
		c.wait(time.Minute)
		nodes, _ := present.PortGroups(c.model.state.Assessment)
		worst := faultsFirst(nodes, (*present.PortGroup).Health)[0]
		faultyPort := slices.ContainsFunc(worst.Ports, func(p *scoring.Port) bool { return p.Health == scoring.HealthDrain })
		expect.Equal(t, []any{faultyPort, worst.Health()}, []any{true, scoring.HealthWatch})
	})
}

func TestAHotGPUNeedsAPersonAndComesFirst(t *testing.T) {
	workshop(t, "straggler", false, func(c *cockpit) {
		node := c.wait(30 * time.Second).model.state.Findings[0].Node.Name
		ended := c.resize(120, 40).press("f").confirmRepair()
		c.press("3").requeueLargestJob().awaitRepair(ended).sees(node + " needs a person").drained(node)
		expect.Equal(t, c.press("P").model.page().selection().node, node)
		c.sees("needs-person").press("enter").sees("escalate")
	})
}

func TestTheEndOfARepairShowsOnTheClusterThatIsOnScreen(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		other := newCockpit(c.t, setup{name: "east"}).model.actions
		other.repairing[faulty], c.model.actions.multiCluster = true, true
		c.send(repairEndedMsg{
			of: other, plan: cluster.Plan{Cluster: "east", Repairs: []cluster.PlannedRepair{{Node: faulty}}},
			statuses: []*cluster.RepairStatus{{Node: faulty, Stage: cluster.NeedsPerson, Detail: "the reset failed"}},
		})
		c.sees("east: " + faulty + " needs a person: the reset failed.")
		expect.Equal(t, len(other.repairing), 0)
	})
}
