package action_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A fakeScheduler has twenty nodes, n1 to n20. A test can make it fail in several ways.
type fakeScheduler struct {
	mu       *sync.Mutex // guards machines in Read and Apply, because two schedulers may share them
	machines []cluster.Machine
	applied  int
	refuses  string // a node that it will not change
	applyErr error
	readErr  error // returned by Read after the first Apply

	beforeRead, beforeApply func()
	afterApply              func(context.Context) error
}

func (f *fakeScheduler) node(name string) *cluster.Machine {
	return &f.machines[slices.IndexFunc(f.machines, func(m cluster.Machine) bool { return m.Name == name })]
}

func (f *fakeScheduler) Read(context.Context, []string) ([]cluster.Machine, error) {
	if f.beforeRead != nil {
		f.beforeRead()
	}
	if f.applied > 0 && f.readErr != nil {
		return nil, f.readErr
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.machines), nil
}

func (f *fakeScheduler) Commands(changes []cluster.Change) []string {
	return []string{fmt.Sprint("change ", len(changes))}
}

func (f *fakeScheduler) Apply(ctx context.Context, changes []cluster.Change) error {
	if f.beforeApply != nil {
		f.beforeApply()
	}
	f.applied++
	f.mu.Lock()
	for _, c := range changes {
		switch m := f.node(c.Node); {
		case c.Node == f.refuses:
		case c.Action == cluster.Drain:
			m.Drain, m.Reason = true, c.Reason
		case c.Action == cluster.Reboot:
			m.Drain, m.Reboot, m.Reason = true, true, c.Reason
		case c.Action == cluster.Undrain:
			m.NodeState = clustertest.Machine(c.Node).NodeState
		default:
			m.Drain, m.Reason = c.Target.Drain, c.Target.Reason
		}
	}
	f.mu.Unlock()
	if f.afterApply != nil {
		return f.afterApply(ctx)
	}
	return f.applyErr
}

func (f *fakeScheduler) May(context.Context, cluster.Action) error { return nil }

type fixture struct {
	*fakeScheduler
	*action.Executor
	journal *action.Journal
	t       *testing.T

	user    string
	now     time.Time
	lost    string // a node that has lost a GPU
	unread  string // a node that cannot be read
	denied  bool   // Prometheus reports that the lost GPU works
	noLog   string // a node whose kernel log cannot be read
	results []cluster.Result
}

func newFixture(t *testing.T, readOnly bool) *fixture {
	t.Helper()
	r := &fixture{fakeScheduler: &fakeScheduler{mu: new(sync.Mutex)}, t: t, user: "ana", now: clustertest.Noon()}
	for i := range 20 {
		r.machines = append(r.machines, clustertest.Machine(fmt.Sprint("n", i+1)))
	}
	r.start(filepath.Join(t.TempDir(), "state", "journal.jsonl"), readOnly)
	return r
}

// start creates a new executor, as after a restart. It knows only what the journal says.
func (r *fixture) start(journal string, readOnly bool) {
	r.journal = &action.Journal{Path: journal}
	r.Executor = action.New(action.Options{
		Drainer: r.fakeScheduler, Journal: r.journal, ReadOnly: readOnly, Assessment: r.assess,
		Now: func() time.Time { return r.now }, Observe: func(cluster.Update) {},
	})
}

func (r *fixture) assess() *scoring.Assessment {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := clustertest.Origin("nodes", r.now)
	u := cluster.Update{
		At: r.now, Site: &cluster.Site{Name: "atlas", User: r.user}, Inventory: &cluster.Inventory{Origin: o, Machines: r.machines},
		Status: &cluster.SourceStatus{Name: "nodes", Role: cluster.TelemetryRole, State: cluster.SourceOK},
	}
	records, _, _ := r.journal.Read() // some tests make the journal unreadable
	u.Journal = &cluster.Journal{Records: records}
	for _, m := range r.machines {
		report := clustertest.GPUs(m.Name, o)
		if m.Name == r.lost {
			report.GPUs[5].Readings[cluster.Lost] = o.Read(1)
		}
		if m.Name == r.lost && r.denied {
			later := clustertest.Origin("prometheus", r.now.Add(time.Second))
			later.Monitored = true
			u.Reports = append(u.Reports, clustertest.GPUs(m.Name, later))
		}
		if m.Name == r.noLog {
			u.Reports = append(u.Reports, cluster.Report{Node: m.Name, Subsystem: cluster.KernelSubsystem, Origin: o, Problem: "not permitted"})
		}
		if m.Name != r.unread {
			u.Reports = append(u.Reports, report)
		}
	}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), scoring.DefaultSettings())
	return a
}

func (r *fixture) do(name cluster.Action, reason string, nodes ...string) error {
	return r.run(cluster.Request{Action: name, Nodes: nodes, Reason: reason})
}

func (r *fixture) force(name cluster.Action, reason string, nodes ...string) error {
	return r.run(cluster.Request{Action: name, Nodes: nodes, Reason: reason, Forced: true})
}

func (r *fixture) run(req cluster.Request) error {
	plan, err := r.Plan(r.t.Context(), req)
	if err == nil {
		r.results, err = r.Execute(r.t.Context(), plan)
	}
	return err
}

// out returns the reason of each node that is out of service.
func (r *fixture) out() map[string]string {
	reasons := map[string]string{}
	for _, m := range r.machines {
		if !m.InService() {
			reasons[m.Name] = m.Reason
		}
	}
	return reasons
}

func (r *fixture) journalled() (lines []string) {
	records, warnings, err := r.journal.Read()
	expect.OK(r.t, err)
	for _, record := range records {
		lines = append(lines, fmt.Sprint(record.Action, " ", record.Node, " ", record.Effect))
	}
	return append(lines, warnings...)
}

func TestGuardsChangeNothing(t *testing.T) {
	r := newFixture(t, false)
	r.node("n9").PoweringUp, r.node("n9").Busy = true, true
	expect.Fails(t, r.do(cluster.Drain, "x", "n1", "ALL"), "no node ALL")
	expect.Fails(t, r.do(cluster.Drain, " ", "n1"), "needs a reason")
	expect.Fails(t, r.do(cluster.Drain, "x", "n9"), "powering up")
	expect.Fails(t, r.do(cluster.Drain, "x", "n1", "n2", "n3"), "--force")
	expect.Fails(t, r.do(cluster.Undo, ""), "no drain to undo")
	expect.Equal(t, []any{r.applied, len(r.journalled())}, []any{0, 0})
	expect.OK(t, r.do(cluster.Drain, "exactly a tenth", "n1", "n2", "n2"))
}

func TestReadOnlyRefusesEvenAReadyPlan(t *testing.T) {
	plan, err := newFixture(t, false).Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "x"})
	expect.OK(t, err)
	r := newFixture(t, true)
	_, err = r.Execute(t.Context(), plan)
	expect.Fails(t, err, "read-only")
	expect.Equal(t, r.applied, 0)
}

func TestAPlanIsRefusedIfTheNodeChanges(t *testing.T) {
	r := newFixture(t, false)
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "mine"})
	expect.OK(t, err)
	r.node("n1").Drain, r.node("n1").Reason = true, "theirs"
	_, err = r.Execute(t.Context(), plan)
	expect.Fails(t, err, "nothing was changed", "theirs")
	expect.Equal(t, r.node("n1").Reason, "theirs")
}

func TestUndoRestoresWhatNobodyHasChangedSince(t *testing.T) {
	r := newFixture(t, false)
	r.node("n1").Drain, r.node("n1").Reason = true, "earlier"
	expect.OK(t, r.do(cluster.Drain, "later", "n1", "n2"))
	r.node("n2").Reason = "someone else's"
	expect.Fails(t, r.do(cluster.Undo, ""), "n2", "not undone", "someone else's")
	expect.Equal(t, []any{r.node("n1").Drain, r.node("n1").Reason, r.node("n2").Drain}, []any{true, "earlier", true})
	expect.Equal(t, r.journalled(), []string{"drain n1 done", "drain n2 done", "undo n1 done"})
}

func TestResultsComeFromNodeStateNotTheCommand(t *testing.T) {
	r := newFixture(t, false)
	r.refuses, r.applyErr = "n2", errors.New("invalid node")
	expect.Fails(t, r.do(cluster.Drain, "x", "n1", "n2"), "n2: invalid node")
	expect.Equal(t, r.journalled(), []string{"drain n1 done", "drain n2 failed"})

	synctest.Test(t, func(t *testing.T) {
		r := newFixture(t, false)
		r.readErr = errors.New("the connection dropped")
		expect.Fails(t, r.do(cluster.Drain, "x", "n1"), "could not be read back", "dropped")
		expect.Equal(t, r.journalled(), []string{"drain n1 unknown"})
	})
}

func TestNothingIsDoneThatCannotBeJournalled(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, os.MkdirAll(r.journal.Path, 0o700))
	expect.Fails(t, r.do(cluster.Drain, "x", "n1"), "nothing was changed", r.journal.Path)
	expect.Equal(t, r.applied, 0)
}

func TestTheJournalIsPrivateAndKeepsReasonsWhole(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, clustertest.Hostile, "n1"))
	records, _, err := r.journal.Read()
	expect.OK(t, err)
	info, err := os.Stat(r.journal.Path)
	expect.OK(t, err)
	expect.Equal(t, []any{records[0].Reason, records[0].User, info.Mode()}, []any{clustertest.Hostile, "ana", os.FileMode(0o600)})
}

// Users keep their journals, so this file must stay readable without changes.
func TestAJournalOfFormat1CutShortByACrash(t *testing.T) {
	text, err := os.ReadFile("testdata/journal-1.jsonl")
	expect.OK(t, err)
	r := newFixture(t, false)
	expect.OK(t, os.MkdirAll(filepath.Dir(r.journal.Path), 0o700))
	expect.OK(t, os.WriteFile(r.journal.Path, append(text, `{"version":2}`+"\n"+`{"version":1,"id":"cut`...), 0o600))
	expect.OK(t, r.do(cluster.Drain, "x", "n1"))

	lines := r.journalled()
	expect.Equal(t, lines[:3], []string{"drain gpu0002 done", "undrain gpu0002 unknown", "drain n1 done"})
	expect.Contains(t, strings.Join(lines[3:], "\n"), "line 4 is from a newer gpuctl", "line 5 is damaged")
}
