package tui

import (
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
)

func TestTheOverviewShowsImpactAgeAndOwnerAtEveryWidth(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("o enter").wait(time.Minute)
		for width := 80; width <= 200; width++ {
			problems, _, _ := strings.Cut(c.resize(width, 24).screen(), "Next:")
			expect.Contains(t, problems, "✖ critical", faulty, "fell off the bus (Xid 79)", "stalls 128 GPUs", " 1m", " you ")
		}
	})
}

func TestTheOverviewListsProblemsThenNodesThatAreOutThenFigures(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		rest := c.resize(80, 24).screen()
		for _, part := range []string{"Problems", faulty, "Out of service", underRepair, "MFU", "Goodput", "Queue wait", "ClusterMAX"} {
			_, after, found := strings.Cut(rest, part)
			if !found {
				t.Fatalf("%q is missing or out of order:\n%s", part, c.screen())
			}
			rest = after
		}
	})
}

func TestTheCursorSkipsATableThatHasNoRoom(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.resize(80, 24).screen()
		expect.Equal(t, c.press("j j j j j j j j").model.page().selection().job == nil, true)
		c.resize(160, 45).screen()
		c.press("j").sees("> 87001")
	})
}

func TestAFindingLeavesTheOverviewOnceItsNodeIsOutAndEmpty(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.loseGPU(underRepair).sees("press W for 1 more")
		c.press("W /").write(underRepair).press("enter").sees("drained", "Id gpu-lost/"+underRepair)
	})
}

func TestTheHeaderIsNotGreenWhileADrainingNodeStillSlowsAJob(t *testing.T) {
	workshop(t, "straggler", false, func(c *cockpit) {
		c.press("d enter").wait(30*time.Second).sees("1 finding being handled", "slows 128 GPUs")
	})
}

func TestOneKeyMarksAllNodesThatAFilterMatches(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("2 *").sees("64 marked").press("*")
		expect.Equal(t, c.model.state.marked.len(), 0)

		c.press("/").write("gpu[0020-0022]").press("enter space *").sees("3 marked")
		expect.Equal(t, c.model.targets(), []string{"gpu0020", "gpu0021", "gpu0022"})
		c.press("esc esc m /").write("gpu[0030-0032]").press("enter *")
		expect.Equal(t, c.model.targets(), []string{"gpu0030", "gpu0031", "gpu0032"})
		c.press("9 *").sees("There are no nodes to mark here", "3 marked")
	})
}

func TestNodesShowTheDriverAndABarForEachGPU(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.resize(160, 45).selectNode(faulty).sees("✖ faulty", "DRIVER", c.model.state.Node(faulty).GPUs[0].Driver, "UTIL OF EACH GPU")
		_, row, _ := strings.Cut(c.screen(), "> "+faulty)
		row, _, _ = strings.Cut(row, "\n")
		expect.Equal(t, strings.Count(row, " ━"), 7) // the eighth GPU is lost
		c.press("esc /").write("health=drain").press("enter").sees("1 of 64")
	})
}
