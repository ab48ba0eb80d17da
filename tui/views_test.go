package tui

import (
	"fmt"
	"image/color"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

// screens gives the keys that lead to each page.
var screens = []struct{ name, keys string }{
	{"overview", "1"},
	{"findings", "W"},
	{"nodes", "2"},
	{"jobs", "3"},
	{"queue", "4"},
	{"fabric", "5"},
	{"goodput", "6"},
	{"clustermax", "7"},
	{"events", "8"},
	{"sources", "9"},
	{"lemons", "0"},
	{"node", "1 enter"},
	{"gpu", "1 enter j k enter"},
	{"job", "3 enter"},
	{"job further down", "l l"},
	{"ports", "5 enter"},
	{"port", "enter"},
	{"attempts", "6 enter"},
	{"category", "7 j j j enter"},
	{"criterion", "enter"},
	{"map", "1 m"},
	{"map by job and rack", "v v v v v v V V"},
	{"map with a job lit", "v V V 3 m"},
	{"chart", "c"},
	{"chart of the cluster", "4 g : c h a r t enter t t"},
	{"explain", "t t 1 e"},
	{"palette", "1 : 8 7 0"},
	{"help", "esc 1 ?"},
	{"reboot", "1 R"},
	{"requeue", "esc Q"},
	{"snooze", "esc z"},
	{"claim", "esc o"},
	{"note", "esc w"},
	{"sheet", "esc d"},
}

func TestGoldenScreens(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 45}, {300, 80}} {
		var all strings.Builder
		story(t, setup{fullHistory: true, withJobLog: true}, func(c *cockpit) {
			c.resize(size[0], size[1])
			for _, s := range screens {
				fmt.Fprintf(&all, "== %s\n%s\n", s.name, c.press(s.keys).screen())
			}
		})
		golden.File(t, fmt.Sprintf("testdata/screens-%dx%d.txt", size[0], size[1]), all.String())
	}
}

func (c *cockpit) fillsExactly(width, height int) {
	c.t.Helper()
	lines := strings.Split(c.screen(), "\n")
	for _, line := range lines {
		short := ansi.StringWidth(line) < width && c.model.actions.dialog == nil
		if len(lines) != height || short || ansi.StringWidth(line) > width || strings.ContainsFunc(line, textfmt.ActsOnTerminal) {
			c.t.Fatalf("%q does not fit a screen of %d×%d:\n%s", line, width, height, c.screen())
		}
	}
}

func TestAnyKeysAtAnySizeFillTheScreen(t *testing.T) {
	keys := strings.Fields("1 2 3 4 5 6 7 8 9 0 o w L tab j j j k g G h l enter enter enter enter esc esc / s S t ? " +
		"space space C A d D u U R Q z x m m v V c c e p : !")
	for _, s := range []setup{{withJobLog: true}, {noData: true}} {
		story(t, s, func(c *cockpit) {
			if !s.noData {
				j := clustertest.Job("1", faulty)
				j.Name, j.User, j.Reason = clustertest.Hostile, "漢字", clustertest.Hostile
				queue := *c.viewer.Latest().Snapshot.Queue
				queue.Jobs = append([]*cluster.Job{j}, queue.Jobs...)
				states := map[string]cluster.NodeState{"gpu0001": {State: "idle", Drain: true, Reason: clustertest.Hostile}}
				c.observe(cluster.Update{Queue: &queue, NodeStates: states})
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				width, height := minWindowWidth+random.IntN(150), minWindowHeight+random.IntN(50)
				c.resize(width, height)
				for range 15 {
					c.press(keys[random.IntN(len(keys))]).fillsExactly(width, height)
				}
			}
			c.resize(40, 5).sees("too small")
		})
	}
}

func TestTheFirstFrameWaitsForNoSource(t *testing.T) {
	story(t, setup{noData: true}, func(c *cockpit) {
		c.sees("SIMULATION", "Reading telemetry…", "Reading scheduler…").press("6").sees("reading accounting…")
	})
}

func TestAFailedSourceSaysWhyAndItsDataStays(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		status := c.viewer.Latest().Snapshot.Sources[0]
		status.State, status.Error = cluster.SourceStale, "slurmctld does not answer"
		c.observe(cluster.Update{Status: &status}).sees("▲ scheduler: slurmctld does not answer", "llama-70b-pretrain")
		c.press("9").sees("▲ stale", "slurmctld does not answer")
	})
}

func TestEscComesBackToTheSameRowAndFilter(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("2 /").write("gpu[0020-0022]").press("enter j enter").sees("Nodes › gpu0021")
		c.press("esc").sees("> gpu0021", "3 of 64").press("esc").sees("> gpu0021", "gpu0023")
	})
}

func TestAWrongFilterIsExplained(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("2 /").write("heat>80").press("enter").sees(`no column "heat"`, "temp")
	})
}

func TestTheCursorFollowsItsItem(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("2 s s").sees("HEALTH↓", "> "+faulty).press("j j").sees("> gpu0002")
		c.loseGPU("gpu0040").loseGPU("gpu0041").sees("> gpu0002")
	})
}

func TestAJobsPageOutlivesTheJob(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("3 enter").observe(cluster.Update{Queue: &cluster.Queue{Origin: c.viewer.Latest().Snapshot.Queue.Origin}})
		c.sees("has left the queue", "llama-70b-pretrain")
	})
}

func TestTheThemeFollowsTheTerminal(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		expect.Equal(t, c.model.state.palette.Theme.Background, "#121212")
		c.model.Update(tea.BackgroundColorMsg{Color: color.White})
		expect.Equal(t, c.model.state.palette.Theme.Background, "#ffffff")
	})
}

func TestAnOrdinaryUserStartsOnTheirOwnJobs(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.observe(cluster.Update{Site: &cluster.Site{Name: "demo", Scheduler: "slurm", User: "kai"}}).sees("Your jobs", "fsdp-debug")
		expect.Equal(t, strings.Contains(c.screen(), "llama-70b-pretrain"), false)
		c.press("a").sees("llama-70b-pretrain")
	})
}

func TestNoKeyActsOnARowThatIsOffTheScreen(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.resize(80, 24).press("3 j enter d").sees("That key acts on a node")
		c.press("j j j d").sees("Drain gpu")
	})
}

func TestEveryViewSaysWhyItHasNothing(t *testing.T) {
	for state, says := range map[cluster.SourceState]string{cluster.SourceLoading: "reading", cluster.SourceFailed: "access denied"} {
		story(t, setup{noData: true}, func(c *cockpit) {
			for _, status := range c.viewer.Latest().Snapshot.Sources {
				status.State = state
				if state == cluster.SourceFailed {
					status.Error = "Access denied"
				}
				c.observe(cluster.Update{Status: &status})
			}
			for _, keys := range []string{"1", "2", "3", "4", "5", "6", "7", "8", "1 m", "c"} {
				_, page, _ := strings.Cut(strings.ToLower(c.press(keys).screen()), "\n")
				if !strings.Contains(page, says) {
					t.Errorf("after %q nothing says %q:\n%s", keys, says, page)
				}
			}
		})
	}
}

func TestAViewThatIsLeftKeepsItsCursor(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		chosen := c.press("3 j j j").model.page().selection().job.ID
		c.press("2 5 1 m 9").observe(cluster.Update{})
		expect.Equal(t, c.press("3").model.page().selection().job.ID, chosen)
	})
}

// replaceJobs changes every job, so that the next assessment shares none with the current one.
func (c *cockpit) replaceJobs() *cockpit {
	queue := *c.viewer.Latest().Snapshot.Queue
	queue.Jobs = slices.Clone(queue.Jobs)
	for i, j := range queue.Jobs {
		queue.Jobs[i] = new(*j)
		queue.Jobs[i].Priority++
	}
	return c.observe(cluster.Update{Queue: &queue})
}

// Every job, node and finding points to all the others. A page that keeps an old one would double the memory for a large fleet.
func TestNoPageKeepsAnEarlierAssessment(t *testing.T) {
	story(t, setup{withJobLog: true, withWorkshop: true}, func(c *cockpit) {
		more := []struct{ name, keys string }{
			{"a job, left for its map", "esc 3 enter m"},
			{"a job, left for its chart", "3 enter c"},
			{"a queue", "4 enter"},
			{"a gain", "7 enter"},
			{"the selected finding", "1 j k"},
		}
		for _, s := range append(screens, more...) {
			earlier := weak.Make(c.press(s.keys).viewer.Latest().Jobs[0])
			c.replaceJobs().screen()
			runtime.GC()
			if earlier.Value() != nil && c.model.actions.dialog == nil {
				t.Errorf("%s keeps an earlier assessment", s.name)
			}
		}
	})
}

func TestAnotherViewHasNoKeyAndIsReachedByTab(t *testing.T) {
	before := views
	t.Cleanup(func() { views = before })
	views = append(slices.Clip(before), view{open: func(s *viewState) *page {
		return &page{title: "Another", blocks: []block{s.text("Cluster", s.writeSite)}}
	}})
	story(t, setup{}, func(c *cockpit) { c.resize(160, 45).press("P tab").sees("P Repairs [Another]") })
}

func TestANodeMayHaveTheNameOfAView(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		inventory := &cluster.Inventory{Origin: c.viewer.Latest().Snapshot.Inventory, Machines: []cluster.Machine{clustertest.Machine("Nodes")}}
		c.observe(cluster.Update{Inventory: inventory}).selectNode("Nodes").press("enter").sees("Nodes › Nodes")
	})
}
