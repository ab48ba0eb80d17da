package tui

import (
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestEveryViewCountsTheFindingsAt80Columns(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.resize(80, 24)
		for range views {
			lines := strings.Split(c.press("tab").screen(), "\n")
			expect.Contains(t, lines[0], "✖ 1 critical")
			expect.Contains(t, lines[1], "["+c.model.page().title+"]", " more")
		}
		expect.Contains(t, c.model.View().WindowTitle, "gpuctl demo (simulation): 1 critical")
	})
}

func TestTheCountIsNotZeroWhileNothingHasBeenRead(t *testing.T) {
	story(t, setup{noData: true}, func(c *cockpit) {
		c.sees("findings unknown")
		expect.Contains(t, c.model.View().WindowTitle, "findings unknown")
	})
}

// A watchedCluster has three nodes, and a tracker that sees each assessment.
type watchedCluster struct {
	now      time.Time
	state    scoring.State
	snapshot *cluster.Snapshot
	latest   *scoring.Assessment
	tracker  *criticalTracker
}

func newWatchedCluster() *watchedCluster {
	w := &watchedCluster{now: clustertest.Noon(), snapshot: new(cluster.Snapshot)}
	machines := []cluster.Machine{clustertest.Machine("n1"), clustertest.Machine("n2"), clustertest.Machine("n3")}
	w.assess(cluster.Update{Inventory: &cluster.Inventory{Origin: clustertest.Origin("slurm", w.now), Machines: machines}})
	w.tracker = newCriticalTracker(w.latest, w.now)
	return w
}

func (w *watchedCluster) assess(u cluster.Update) {
	u.At = w.now
	w.snapshot = w.snapshot.Merge(u)
	w.latest, w.state = scoring.Assess(w.state, w.snapshot, scoring.DefaultSettings())
}

// read reads a node a little later, and returns the ids of the findings that ring the bell.
func (w *watchedCluster) read(node string, lost bool, xids ...cluster.Xid) []string {
	w.now = w.now.Add(10 * time.Second)
	o := clustertest.Origin("nodes", w.now)
	report := clustertest.GPUs(node, o)
	report.GPUs[0].Readings[cluster.Lost] = o.Flag(lost)
	for i := range xids {
		xids[i].Origin = o
	}
	w.assess(cluster.Update{Reports: []cluster.Report{report, {Node: node, Subsystem: cluster.KernelSubsystem, Origin: o, Xids: xids}}})
	return names(w.tracker.update(w.latest), func(f *scoring.Finding) string { return f.ID })
}

func TestTheCountSaysThatSomeNodesAreNotRead(t *testing.T) {
	w := newWatchedCluster()
	w.read("n1", false)
	expect.Equal(t, countFindings(w.latest).String(), "2 nodes not read")
	w.read("n2", false)
	w.read("n3", false)
	expect.Equal(t, countFindings(w.latest).String(), "nothing needs attention")
}

func TestAFaultRingsOnceForEachOccurrence(t *testing.T) {
	w := newWatchedCluster()
	var rang []int
	for _, lost := range []bool{false, true, true, false, true} {
		rang = append(rang, len(w.read("n1", lost)))
	}
	expect.Equal(t, rang, []int{0, 1, 0, 0, 1})
}

func TestTheFirstSweepRingsOnlyForAFaultThatIsKnownToBeNew(t *testing.T) {
	w := newWatchedCluster()
	opened := w.now
	expect.Equal(t, w.read("n1", true), []string{})
	expect.Equal(t, w.read("n2", false, cluster.Xid{At: opened.Add(-time.Minute), Code: 48}), []string{})
	expect.Equal(t, len(w.read("n3", false, cluster.Xid{At: opened.Add(time.Second), Code: 48})), 1)
	expect.Equal(t, countFindings(w.latest).critical, 3)
}

func TestANodeThatFirstAnswersLongAfterTheStartRings(t *testing.T) {
	w := newWatchedCluster()
	w.now = w.now.Add(time.Hour)
	expect.Equal(t, w.read("n1", true), []string{"gpu-lost/n1"})
}

func TestAFindingThatBecomesCriticalRings(t *testing.T) {
	w := newWatchedCluster()
	w.assess(cluster.Update{NodeStates: map[string]cluster.NodeState{"n1": {State: "idle", Drain: true, Reason: "x"}}})
	expect.Equal(t, w.read("n1", true), []string{})
	w.assess(cluster.Update{NodeStates: map[string]cluster.NodeState{"n1": {State: "idle"}}})
	expect.Equal(t, w.read("n1", true), []string{"gpu-lost/n1"})
}

func TestASnoozedFindingDoesNotRing(t *testing.T) {
	w := newWatchedCluster()
	w.read("n1", false)
	snooze := cluster.JournalRecord{Time: w.now, Action: cluster.Snooze, Finding: "gpu-lost/n1", Until: w.now.Add(time.Hour)}
	w.assess(cluster.Update{Journal: &cluster.Journal{Records: []cluster.JournalRecord{snooze}}})
	expect.Equal(t, w.read("n1", true), []string{})
	expect.Equal(t, w.latest.Findings[0].Severity, scoring.SeverityCritical)
}

// rung returns what the cockpit sends to the terminal if a notification is due.
func (c *cockpit) rung() string {
	if cmd := c.model.ring(); cmd != nil {
		return cmd().(tea.RawMsg).Msg.(string)
	}
	return ""
}

// breakNode makes a node lose a GPU a moment later, and lets the cockpit that is on screen see that.
func (c *cockpit) breakNode(on *cockpit, node string) {
	on.pause().reportLostGPU(node)
	of := c.model
	if on != c {
		of = c.model.clusters.entries[slices.Index(testFleet{}.Names(), on.model.state.clusterName())].model
	}
	c.model.watchFindings(of)
}

func TestAStormRingsOnceInAWhileEvenWhenFrozen(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("p").breakNode(c, "gpu0030")
		expect.Contains(t, c.rung(), "\a\x1b]9;gpuctl: demo (simulation): gpu0030, ")
		expect.Contains(t, c.sees("New on demo").model.View().WindowTitle, "2 critical")

		c.breakNode(c, "gpu0040")
		c.breakNode(c, "gpu0050")
		expect.Equal(t, c.rung(), "")
		time.Sleep(minBellGap)
		expect.Contains(t, c.rung(), "2 new critical findings", "gpu0040")
		time.Sleep(minBellGap)
		expect.Equal(t, c.rung(), "")
	})
}

func TestAClusterThatIsNotOnScreenRings(t *testing.T) {
	inFleet(t, func(c, boreas *cockpit) {
		c.breakNode(boreas, "gpu0030")
		expect.Contains(t, c.rung(), "boreas (simulation): gpu0030")
		expect.Contains(t, c.sees("New on boreas").model.View().WindowTitle, "2 critical on boreas")
	})
}

func TestTheBellCanBeTurnedOff(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.model.opts.NoBell = true
		c.breakNode(c, "gpu0030")
		expect.Equal(t, c.rung(), "")
	})
}

func TestAReplayNeverRings(t *testing.T) {
	replaying(t, "", func(c *cockpit) {
		c.playFor(time.Minute).sees("fell off the bus")
		expect.Equal(t, c.model.notifier.quietUntil.IsZero(), true)
	})
}

func TestClusterTextCannotEndANotificationOrTheTitle(t *testing.T) {
	story(t, setup{name: clustertest.Hostile + "\u009c"}, func(c *cockpit) {
		expect.Equal(t, strings.ContainsFunc(c.model.View().WindowTitle, textfmt.ActsOnTerminal), false)
		for _, terminal := range []struct{ env, before, after string }{
			{"TERM=xterm", "\a\x1b]9;", "\a"},
			{"TERM=foot", "\a\x1b]777;notify;gpuctl;", "\a"},
			{"TMUX=on", "\a\x1bPtmux;\x1b\x1b]9;", "\a\x1b\\"},
		} {
			c.send(tea.EnvMsg{terminal.env})
			c.model.notifier.add(c.model.state.clusterName())
			text := strings.TrimSuffix(strings.TrimPrefix(c.rung(), terminal.before), terminal.after)
			expect.Contains(t, text, "touch pwned")
			expect.Equal(t, strings.ContainsFunc(text, textfmt.ActsOnTerminal), false)
			time.Sleep(minBellGap)
		}
	})
}
