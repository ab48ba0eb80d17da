package tui

import (
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

func TestTheMapsCursorMovesAndOpensANode(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("m").sees(">✖ "+faulty).press("V V j l").sees("grouped by rack", "gpu0017 MFU by GPU")
		c.press("enter").sees("Map › gpu0017").press("esc k h").pause().press("D").drained(faulty)
	})
}

func TestEveryColouringGivesItsFigure(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("m")
		for _, want := range [][]string{
			{"by utilisation", "gpu0002 100%"},
			{"by power", " W "},
			{"by temperature", "°C"},
			{"by fabric errors", "gpu0002 0/h"},
			{"by health", faulty + " faulty"},
			{"by job", "gpu0002 87001"},
			{"by MFU", "gpu0001 ~", "gpu0002 stalled"},
		} {
			c.press("v").sees(want...)
		}
	})
}

func TestTheMapHighlightsAJobsNodes(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("3 m").sees("Fleet by MFU: job 87001")
		for _, n := range c.model.state.Nodes {
			runs := len(n.Jobs) > 0 && n.Jobs[0].ID == "87001"
			expect.Equal(t, strings.Contains(c.screen(), dimmedGlyph+" "+n.Name), !runs)
		}
	})
}

func TestAFilterNarrowsTheMap(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("m /").write("health=drain").press("enter").sees("1 of 64 nodes", faulty)
		c.press("/").write(" temp>200").press("enter").sees("Nothing matches").press("l j esc").sees("gpu0064")
	})
}

func TestAHugeMapScrollsAndShowsWhereItsFaultsAre(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		inventory := &cluster.Inventory{Origin: c.viewer.Latest().Snapshot.Inventory}
		for _, n := range c.viewer.Latest().Snapshot.Nodes {
			inventory.Machines = append(inventory.Machines, n.Machine)
		}
		more, err := hostlist.Expand("cpu[00001-12436]")
		expect.OK(t, err)
		for _, name := range more {
			inventory.Machines = append(inventory.Machines, cluster.Machine{Name: name})
		}
		c.observe(cluster.Update{Inventory: inventory})
		box := strings.Join(c.model.state.fleetBox(60, 12, false, nil), "\n")
		expect.Contains(t, box, "30 nodes per cell")
		expect.Equal(t, strings.Count(box, "✖"), 2) // the faulty node, and the legend

		c.resize(80, 24).press("2 m").sees("12,500 nodes", "cpu00001 >")
		expect.Equal(t, strings.Count(c.screen(), "✖ │"), 1) // on the scroll bar
		c.press("G l l").sees("gpu00").fillsExactly(80, 24)
		c.press("V V V").sees("grouped by switch", "others").fillsExactly(80, 24)
	})
}

func TestTheMapsLegendExplainsTheMark(t *testing.T) {
	story(t, setup{}, func(c *cockpit) { c.resize(80, 24).press("2 space m").sees("● marked") })
}

func TestTheMapFillsItsArea(t *testing.T) {
	for _, count := range []int{4, 64, 256, 12_500} {
		nodes := slices.Repeat([]*scoring.Node{{Node: &cluster.Node{Machine: cluster.Machine{Name: "gpu0001"}}}}, count)
		f := &fleetMap{nodes: nodes, groups: []present.NodeGroup{{Nodes: nodes}}}
		for _, area := range []struct{ width, rows int }{{75, 8}, {155, 28}} {
			layout := f.fit(area.width, area.rows)
			width, rows := layout.Label+layout.Runs[0].Count*layout.Cell, min(layout.Lines*layout.height, area.rows)
			if width > area.width || 4*width*rows < 3*area.width*area.rows {
				t.Errorf("%d nodes cover %d×%d of %d×%d", count, width, rows, area.width, area.rows)
			}
		}
	}
}
