package action_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/test/expect"
)

// A testBench runs the tests of a fixture's nodes. A task ends when it is asked for its state the second time.
type testBench struct {
	*fixture
	gbps    func(server, client string) float64
	refuses string // a node that refuses logins
	between func() // runs in each pause

	tasksMu sync.Mutex
	asked   map[string]int // by task
	stopped []string
}

func newTestBench(t *testing.T) *testBench {
	t.Helper()
	b := &testBench{fixture: newFixture(t, false), asked: map[string]int{}, between: func() {}}
	b.Executor = action.New(action.Options{
		Drainer: b.fakeScheduler, Tasks: b, Journal: b.journal, Assessment: b.assess, SiteTests: []cluster.SiteTest{{Name: "site"}},
		Now: func() time.Time { return b.now }, Observe: func(cluster.Update) {},
		ReadHealth: func(context.Context, []string) {}, SaveTests: func([]cluster.TestResult) {},
		Sleep: func(_ context.Context, d time.Duration) bool {
			b.now = b.now.Add(d)
			b.between()
			return true
		},
	})
	return b
}

func (*testBench) Inspect(context.Context, string) (cluster.Inspection, error) {
	return cluster.Inspection{}, nil
}

func (*testBench) Commands(cluster.Task) []string { return []string{"test"} }

func (b *testBench) Start(_ context.Context, t cluster.Task) error {
	if t.Node == b.refuses {
		return errors.New("permission denied")
	}
	return nil
}

func (b *testBench) Stop(_ context.Context, t cluster.Task) error {
	b.tasksMu.Lock()
	defer b.tasksMu.Unlock()
	b.stopped = append(b.stopped, t.Node)
	return nil
}

func (b *testBench) Status(ctx context.Context, t cluster.Task) (cluster.TaskStatus, error) {
	b.tasksMu.Lock()
	defer b.tasksMu.Unlock()
	b.asked[t.ID+t.Node]++
	if err := b.Start(ctx, t); err != nil || b.asked[t.ID+t.Node] < 2 {
		return cluster.TaskStatus{State: cluster.TaskRunning}, err
	}
	out := cluster.CommandOutput{Name: "site"}
	if pair := t.Tests.Pair; pair != nil {
		const table = "rail mlx5_0 400\nRDMA_Write BW Test\nDevice : mlx5_0\n#bytes #iterations BW average[Gb/sec]\n1048576 5000 %g\n%s\n"
		out = cluster.CommandOutput{Name: cluster.PairTest, Stdout: fmt.Sprintf(table, b.gbps(pair.Server, pair.Client), strings.Repeat("-", 80))}
	}
	return cluster.TaskStatus{State: cluster.TaskEnded, Outputs: []cluster.CommandOutput{out}}, nil
}

// test returns a line for each result that is not a pass.
func (b *testBench) test(pairs bool, nodes string) (lines []string) {
	b.t.Helper()
	plan, err := b.PlanTests(b.t.Context(), cluster.Request{Nodes: strings.Fields(nodes), Pairs: pairs})
	expect.OK(b.t, err)
	results, err := b.RunTests(b.t.Context(), plan, func(int, int) {})
	expect.OK(b.t, err)
	expect.Equal(b.t, len(results), 2*len(plan.Nodes)) // the health test and one more
	for _, r := range results {
		if r.Verdict != cluster.TestPass {
			lines = append(lines, fmt.Sprintf("%s %s: %s", r.Node, r.Verdict, r.Detail))
		}
	}
	return lines
}

func expectStarts(t *testing.T, lines []string, starts ...string) {
	t.Helper()
	for i := range min(len(lines), len(starts)) {
		lines[i] = lines[i][:min(len(lines[i]), len(starts[i]))]
	}
	expect.Equal(t, lines, starts)
}

func TestPairsFindTheSlowNodes(t *testing.T) {
	for name, c := range map[string]struct {
		nodes string
		slow  string // a regular expression for "server>client"
		want  []string
	}{
		"none, with an odd count":    {"n1 n2 n3", "none", nil},
		"one":                        {"n1 n2 n3 n4 n5 n6", "n4", []string{"n4 fail"}},
		"the odd one":                {"n1 n2 n3", "n3", []string{"n3 fail"}},
		"more suspects than good":    {"n1 n2 n3 n4 n5 n6 n7", "n1|n3|n4", []string{"n1 fail", "n3 fail", "n4 fail"}},
		"slow only when it receives": {"n1 n2 n3 n4", "n3>", []string{"n3 fail"}},
		"no good node":               {"n1 n2 n3", "n1", []string{"n1 unknown: either it or n2", "n2 unknown: either it or n1", "n3 unknown: no other node"}},
		"the path between two":       {"n1 n2 n3 n4", "n1>n2", []string{"n1 unknown: it passed with n3 but not with n2", "n2 unknown: it passed with n4"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTestBench(t)
			b.gbps = func(server, client string) float64 {
				if regexp.MustCompile(c.slow).MatchString(server + ">" + client) {
					return 200
				}
				return 390
			}
			expectStarts(t, b.test(true, c.nodes), c.want...)
		})
	}
}

func TestAnUnreachableNodeDoesNotCostItsPartnerTheResult(t *testing.T) {
	b := newTestBench(t)
	b.refuses, b.gbps = "n1", func(string, string) float64 { return 390 }
	expectStarts(t, b.test(true, "n1 n2 n3 n4"), "n1 unknown: the tests could not be started or monitored: permission denied")
}

func TestNodesThatOthersUseAreNotTested(t *testing.T) {
	b := newTestBench(t)
	b.node("n1").Busy = true
	b.node("n2").Busy, b.node("n2").Drain = true, true
	b.node("n3").Drain, b.node("n3").Reason = true, "gpuctl repair ABCDEF by bo"
	b.node("n4").Down = true
	b.node("n6").Drain, b.node("n6").GPUsAllocated = true, 8
	expectStarts(t, b.test(false, "n1 n2 n3 n4 n5 n6"),
		"n1 unknown: a job is running", "n2 unknown: a job is still running",
		"n3 unknown: a repair by bo", "n4 unknown: it is down", "n6 unknown: a suspended job")
	expect.Equal(t, len(b.asked), 1)
}

func TestATestOverSSHStopsWhenTheNodeGetsAJob(t *testing.T) {
	b := newTestBench(t)
	b.node("n1").Drain = true
	b.between = func() { b.node("n1").Busy, b.node("n2").Busy = true, true } // n2 has the test's own job
	expectStarts(t, b.test(false, "n1 n2"), "n1 unknown: the tests were stopped")
	expect.Equal(t, b.stopped, []string{"n1"})
}

func TestATestDoesNotChangeWhoHoldsANode(t *testing.T) {
	b := newTestBench(t)
	expect.OK(t, b.do(cluster.Drain, "fan", "n1"))
	expectStarts(t, b.test(false, "n1"))
	expect.OK(t, b.do(cluster.Undo, ""))
	expect.Equal(t, b.out(), map[string]string{})
}
