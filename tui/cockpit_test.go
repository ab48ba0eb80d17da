package tui

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"go.uber.org/goleak"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/action"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	goleak.VerifyTestMain(m)
}

// A cockpit runs the model on the real engine and executor, with the demo as its source.
// It runs the commands of each key to completion, so a test never has to wait.
type cockpit struct {
	t       testing.TB
	model   *model
	engine  *engine.Engine
	viewer  *engine.Subscription
	drainer sources.Drainer
	last    tea.Msg // the last message that a command returned
}

type setup struct {
	name               string // replaces the demo cluster's name
	wrapDrainer        func(sources.Drainer) sources.Drainer
	nodes, backlog     int
	readOnly           bool
	noData             bool // no source has answered yet
	withJobLog         bool // the log of the job that the fault stalls has been read
	awaitsLogs         bool // an action runs the engine until it has read the log of its job
	fullHistory        bool // otherwise only enough history for the findings is loaded, which is much faster
	withWorkshop, tour bool // the workshop is on, and begins with the tour
}

// In the demo of 64 nodes: the node with the fault, and a node that an operator has drained.
const (
	faulty      = "gpu0012"
	underRepair = "gpu0062"
)

func newCockpit(t testing.TB, s setup) *cockpit {
	t.Helper()
	now := time.Now()
	history := 20 * time.Minute
	if s.fullHistory {
		history = 24 * time.Hour
	}
	set, err := sources.OpenDemo(sources.DemoConfig{
		Scenario: "xid", Nodes: max(64, s.nodes), Backlog: s.backlog, Seed: 1,
		Start: now.Add(-time.Minute), Now: now, History: history,
	})
	expect.OK(t, err)
	if past := set.Past; !s.fullHistory {
		set.Past = func(yield func(cluster.Update) bool) {
			for u := range past {
				if ago := now.Sub(u.At); (ago%(4*time.Minute) == 0 || ago < 15*time.Second) && !yield(u) {
					return
				}
			}
		}
	}
	return openCockpit(t, set, s)
}

func openCockpit(t testing.TB, set *sources.Set, s setup) *cockpit {
	t.Helper()
	if s.wrapDrainer != nil {
		set.Drainer = s.wrapDrainer(set.Drainer)
	}
	journal := &action.Journal{InMemory: true}
	e := engine.New(set, engine.Options{Name: s.name, Settings: scoring.DefaultSettings(), Journal: journal.ReadIfChanged})
	viewer := e.Subscribe()
	if !s.noData {
		viewer.Once(t.Context(), cluster.AccountingRole, cluster.TelemetryRole, cluster.HistoryRole, cluster.ProbeRole)
	}
	if s.withJobLog {
		viewer.Open("87001")
		viewer.Once(t.Context(), cluster.DetailRole)
	}
	var awaitLog func(context.Context, string) *scoring.Assessment
	if s.awaitsLogs {
		awaitLog = func(ctx context.Context, job string) *scoring.Assessment {
			ctx, stop := context.WithCancel(ctx)
			var running sync.WaitGroup
			running.Go(func() { e.Run(ctx) })
			defer running.Wait()
			defer stop()
			return e.AwaitLog(ctx, job)
		}
	}
	executor := action.New(action.Options{
		Drainer: set.Drainer, Journal: journal, ReadOnly: s.readOnly, Now: e.Now, Observe: e.Observe, Assessment: viewer.Latest,
		Tasks: set.Tasks, Sleep: viewer.Sleep, ReadHealth: func(context.Context, []string) {}, SaveTests: func([]cluster.TestResult) {},
		Messenger: callingMessenger{set.Workshop}, AwaitLog: awaitLog,
	})
	opts := Options{Seat: Seat{Cluster: viewer, Executor: executor, ReadOnly: s.readOnly}, Look: Look{Theme: "auto"}, Tour: s.tour}
	if s.withWorkshop {
		opts.Workshop = set.Workshop
	}
	m, err := newModel(t.Context(), opts, time.Now)
	expect.OK(t, err)
	c := &cockpit{t: t, model: m, engine: e, viewer: viewer, drainer: set.Drainer}
	return c.resize(120, 40)
}

// story runs a test in simulated time, which advances only when the test sleeps.
func story(t *testing.T, s setup, steps func(*cockpit)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { steps(newCockpit(t, s)) })
}

func (c *cockpit) resize(width, height int) *cockpit {
	c.model.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return c
}

var namedKeys = map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "space": tea.KeySpace, "tab": tea.KeyTab, "backspace": tea.KeyBackspace}

func key(name string) tea.KeyPressMsg {
	if code, ok := namedKeys[name]; ok {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// press presses keys, which are separated by spaces. No time passes between them.
func (c *cockpit) press(keys string) *cockpit {
	for name := range strings.FieldsSeq(keys) {
		for cmd := c.send(key(name)); cmd != nil; cmd = c.send(c.last) {
			c.last = cmd()
		}
		c.model.View()
	}
	return c
}

func (c *cockpit) send(msg tea.Msg) tea.Cmd {
	shown, cmd := c.model.Update(msg)
	c.model = shown.(*model)
	return cmd
}

func (c *cockpit) write(text string) *cockpit {
	for _, r := range text {
		c.model.Update(key(string(r)))
	}
	return c
}

func (c *cockpit) pause() *cockpit {
	time.Sleep(2 * settleTime)
	return c
}

// observe applies an update from the cluster, and shows the result.
func (c *cockpit) observe(u cluster.Update) *cockpit {
	c.engine.Observe(u)
	c.model.Update(changedMsg{of: c.model})
	return c
}

// loseGPU makes a node's first GPU read as lost, and shows the result.
func (c *cockpit) loseGPU(node string) *cockpit {
	c.reportLostGPU(node)
	c.model.Update(changedMsg{of: c.model})
	return c
}

func (c *cockpit) reportLostGPU(node string) {
	var gpus []cluster.GPU
	for _, known := range c.viewer.Latest().Node(node).GPUs {
		g := cluster.GPU{Index: known.Index, UUID: known.UUID}
		for m := range cluster.NumGPUMetrics {
			g.Readings[m] = known.Readings.Of(m)
		}
		gpus = append(gpus, g)
	}
	origin := *gpus[0].Readings[cluster.TempCelsius].Origin
	origin.At = time.Now()
	gpus[0].Readings[cluster.Lost] = origin.Flag(true)
	c.engine.Observe(cluster.Update{Reports: []cluster.Report{{Node: node, Origin: &origin, GPUs: gpus}}})
}

func (c *cockpit) screen() string { return ansi.Strip(c.model.View().Content) }

// sees checks that each text is on the screen, even if it is wrapped over lines.
func (c *cockpit) sees(texts ...string) *cockpit {
	c.t.Helper()
	flowed := strings.Join(strings.Fields(strings.ReplaceAll(c.screen(), "│", " ")), " ")
	for _, text := range texts {
		if !strings.Contains(flowed, text) {
			c.t.Fatalf("%q is not on the screen:\n%s", text, c.screen())
		}
	}
	return c
}

// drained checks which nodes the scheduler has drained, apart from the one that the demo starts with.
func (c *cockpit) drained(want string) *cockpit {
	c.t.Helper()
	machines, err := c.drainer.Read(c.t.Context(), nil)
	expect.OK(c.t, err)
	var nodes []string
	for _, m := range machines {
		if m.Drain && m.Reason != "replace DIMM B3" {
			nodes = append(nodes, m.Name)
		}
	}
	expect.Equal(c.t, hostlist.Fold(nodes), want)
	return c
}

// selectNode puts the cursor on a node in the Nodes view.
func (c *cockpit) selectNode(node string) *cockpit {
	return c.press("2 esc /").write(node).press("enter")
}
