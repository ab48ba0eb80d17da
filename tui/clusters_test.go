package tui

import (
	"errors"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/test/expect"
)

// A testFleet has three clusters. Atlas and boreas have the same fault on a node of the same name, and ceres is unreachable.
type testFleet struct{ boreas *cockpit }

func (testFleet) Names() []string { return []string{"atlas", "boreas", "ceres"} }

func (p testFleet) Open(name string, _ bool) (Seat, error) {
	if name != "boreas" {
		return Seat{}, errors.New("no route to host")
	}
	return Seat{Cluster: p.boreas.viewer, Executor: p.boreas.model.opts.Executor}, nil
}

// inFleet runs a story that starts on the list of clusters, after every login has ended.
func inFleet(t *testing.T, steps func(atlas, boreas *cockpit)) {
	t.Helper()
	story(t, setup{name: "atlas"}, func(c *cockpit) {
		boreas, opts := newCockpit(c.t, setup{name: "boreas"}), c.model.opts
		opts.Fleet = testFleet{boreas}
		var err error
		c.model, err = newModel(c.t.Context(), opts, time.Now)
		expect.OK(c.t, err)
		for _, open := range c.resize(120, 40).send(key("F"))().(tea.BatchMsg) {
			c.send(open())
		}
		steps(c, boreas)
	})
}

func TestTheClustersPageListsEveryCluster(t *testing.T) {
	inFleet(t, func(c, _ *cockpit) {
		c.resize(140, 40).sees("> atlas", "boreas", "✖ critical", "GOODPUT", "no route to host", "Queue wait")
		c.press("D").drained("").press(":").write("cluster boreal").press("enter").sees(`no cluster "boreal"; choose from atlas, boreas, ceres`)
	})
}

func TestAnActionStaysWithItsCluster(t *testing.T) {
	inFleet(t, func(c, boreas *cockpit) {
		c.press("esc").pause().press("D").sees("atlas: " + faulty + " is draining").drained(faulty)
		c.press("2 space F j enter").sees("This is boreas").press("u").sees("no drain to undo").drained(faulty)
		expect.Equal(t, c.model.state.marked.len(), 0)
		boreas.drained("")

		c.pause().press(":").write("cluster atlas").press("enter u").sees("atlas: " + faulty + " is back in service").drained("")
		c.pause().press(":").write("cluster bor").press("enter D").sees("Drain " + faulty + "?").press("esc").pause().press("D").sees("boreas: " + faulty)
		boreas.drained(faulty)
		c.drained("")
	})
}

func TestNoSwitchWhileAChangeIsUnderWay(t *testing.T) {
	inFleet(t, func(c, boreas *cockpit) {
		planning := c.press("esc").pause().send(key("D"))
		c.press("F j enter").sees("A change to atlas is under way")
		c.send(c.send(planning())())
		c.drained(faulty)
		boreas.drained("")
	})
}
