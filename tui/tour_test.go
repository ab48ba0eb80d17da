package tui

import (
	"strings"
	"testing"
	"time"
)

func TestTheTourMovesOnAsTheLearnerActs(t *testing.T) {
	for _, scenario := range []string{"xid", "healthy"} { // in the healthy scenario the tour injects its own fault
		workshop(t, scenario, true, func(c *cockpit) {
			c.sees("Tour 1 of").press("j").sees("Tour 1 of").press("2").sees("Tour 2 of").press("j").sees("Tour 3 of")
			c.press("/").write("temp>65").sees("Tour 3 of").press("enter").sees("Tour 4 of").press("esc").sees("Tour 5 of")
			c.press("3 enter").sees("Tour 6 of").press("1").wait(5 * time.Second).wait(30 * time.Second).press("enter").sees("Tour 7 of")
			c.pause().press("D").sees("Tour 8 of").requeueLargestJob().sees("Tour 9 of", "GPU-hours saved")
			c.press("6").sees("Tour 10 of").press("?").sees("On your own", "q quits").press("T").sees("Debrief: xid")
		})
	}
}

func TestEachStepOfTheTourIsShort(t *testing.T) {
	workshop(t, "healthy", true, func(c *cockpit) {
		for c.sees("Tour 1 of"); strings.Contains(c.screen(), "Tour "); c.press("T") {
			if panel := c.model.tutorialPanel(); len(panel) > 3 {
				t.Errorf("the panel is too tall:\n%s", c.screen())
			}
		}
	})
}

func TestTheToursFilterFindsNodesBeforeAndAfterTheFault(t *testing.T) {
	workshop(t, "xid", true, func(c *cockpit) {
		c.press("2 j").sees("type temp>65").press("/").write("temp>65").press("enter").sees("allocated")
		c.wait(5 * time.Second).wait(time.Minute).sees("allocated")
	})
}

func TestTheTourCanBeSkippedAndLeft(t *testing.T) {
	workshop(t, "hang", false, func(c *cockpit) {
		c.press("3 T").sees("Tour 1 of", "[Overview]").press("T").sees("Tour 2 of").press("H").sees("Busy, but no progress: hint 1 of 3")
	})
}
