package action_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A commandFunc is a [sources.CommandRunner] that runs no tasks.
type commandFunc struct {
	sources.TaskRunner
	run func(node string) (cluster.CommandRun, error)
}

func (c commandFunc) RunCommand(_ context.Context, node, _ string, _ time.Duration, _ int) (cluster.CommandRun, error) {
	return c.run(node)
}

// execOn runs a command through an executor that shares the fixture's scheduler and journal.
func (r *fixture) execOn(ctx context.Context, nodes []string, run func(node string) (cluster.CommandRun, error)) ([]cluster.Result, error) {
	r.t.Helper()
	e := action.New(action.Options{
		Drainer: r.fakeScheduler, Tasks: commandFunc{run: run}, Journal: r.journal, User: r.user, Now: clustertest.Noon, Observe: func(cluster.Update) {},
		Assessment: func() *scoring.Assessment { return &scoring.Assessment{Snapshot: new(cluster.Snapshot)} },
	})
	plan, err := e.Plan(ctx, cluster.Request{Action: cluster.Exec, Nodes: nodes, Command: "cat /etc/secret"})
	expect.OK(r.t, err)
	return e.Execute(ctx, plan)
}

func TestExecRunsOnceAndJournalsNoOutput(t *testing.T) {
	r := newFixture(t, false)
	var runs atomic.Int32
	results, err := r.execOn(t.Context(), []string{"n1", "n2", "n3", "n4", "n5", "n1"}, func(node string) (cluster.CommandRun, error) {
		runs.Add(1)
		switch node {
		case "n1":
			return cluster.CommandRun{Outcome: cluster.RunSucceeded, Output: "hunter2"}, nil
		case "n2":
			return cluster.CommandRun{Outcome: cluster.RunFailed, ExitCode: 2, Output: "hunter2"}, nil
		case "n3":
			return cluster.CommandRun{Outcome: cluster.RunTimedOut, Output: "hunter2"}, nil
		case "n4":
			return cluster.CommandRun{}, cluster.Marked(cluster.ErrNoAccess, "refused")
		default:
			return cluster.CommandRun{}, cluster.Marked(cluster.ErrUnanswered, "connection lost")
		}
	})
	expect.Fails(t, err, "n[2-5]")
	expect.Equal(t, runs.Load(), 5)
	expect.Equal(t, results[0].Run.Output, "hunter2")

	records, _, err := r.journal.Read()
	expect.OK(t, err)
	var lines []string
	for _, record := range records {
		expect.Equal(t, record.Reason, "cat /etc/secret")
		lines = append(lines, fmt.Sprint(record.Node, " ", record.Effect, ": ", record.Detail))
	}
	expect.Equal(t, lines, []string{
		"n[1-5] unknown: n1: exit status 0; n2: exit status 2; n3: timed-out; n4: unreachable; n5: unknown",
	})
	file, err := os.ReadFile(r.journal.Path)
	expect.OK(t, err)
	expect.Equal(t, strings.Contains(string(file), "hunter2"), false)
}

func TestAnExecOnManyNodesAddsLittleToTheJournal(t *testing.T) {
	r := newFixture(t, false)
	var nodes []string
	for i := range 2000 {
		nodes = append(nodes, fmt.Sprint("m", i))
		r.machines = append(r.machines, clustertest.Machine(nodes[i]))
	}
	_, err := r.execOn(t.Context(), nodes, func(string) (cluster.CommandRun, error) {
		return cluster.CommandRun{Outcome: cluster.RunSucceeded}, nil
	})
	expect.OK(t, err)
	file, err := os.ReadFile(r.journal.Path)
	expect.OK(t, err)
	expect.Contains(t, string(file), `"result":"done"`, "m[0-1999]: exit status 0")
	if len(file) > 1000 {
		t.Errorf("the journal has %d bytes", len(file))
	}
}

func TestAStoppedExecStartsOnNoMoreNodes(t *testing.T) {
	r := newFixture(t, false)
	var nodes []string
	for i := range 100 {
		nodes = append(nodes, fmt.Sprint("m", i))
		r.machines = append(r.machines, clustertest.Machine(nodes[i]))
	}
	ctx, stop := context.WithCancel(t.Context())
	results, _ := r.execOn(ctx, nodes, func(string) (cluster.CommandRun, error) {
		stop()
		return cluster.CommandRun{}, errors.New("cancelled")
	})
	counts := map[cluster.RunOutcome]int{}
	for _, result := range results {
		counts[result.Run.Outcome]++
	}
	expect.Equal(t, counts[cluster.RunUnknown]+counts[cluster.RunNotStarted], 100)
	if started := counts[cluster.RunUnknown]; started < 1 || started > 32 {
		t.Errorf("the command started on %d nodes", started)
	}
}
