package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
	"gpuctl/internal/server/socket"
)

// A Tester tests nodes. [action.Executor] documents the methods.
type Tester interface {
	PlanTests(context.Context, cluster.Request) (cluster.Plan, error)
	RunTests(ctx context.Context, p cluster.Plan, progress func(running, waiting int)) ([]cluster.TestResult, error)
}

// OpenForTests opens the cluster, and reads the nodes that are to be tested and a few of their peers. The caller must close the connection.
func (cn *Connector) OpenForTests(ctx context.Context, nodes []string) (*Connection, Tester, error) {
	opts := ForReport(DefaultWindow())
	opts.changesNodes, opts.ownRoles = true, SchedulerOrTelemetry
	opts.Scorecard = true // the site's references are in the scorecard's files
	c, err := cn.Open(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	if c.Player != nil {
		c.Close()
		return nil, nil, ErrReplay
	}
	c.View.Focus(withPeers(c.View.Once(ctx), nodes))
	c.View.Once(ctx, cluster.TelemetryRole)
	return c, c.executor, nil
}

// unsavedTests holds the results of tests until they are in the history. It is safe for concurrent use.
type unsavedTests struct {
	mu      sync.Mutex
	results []cluster.TestResult
}

// saveTests adds results to the history. It leaves out those that only say why no test ran, which the journal has.
func (c *Connection) saveTests(results []cluster.TestResult) {
	const timeout = 10 * time.Second
	h := c.history
	if h == nil {
		return
	}
	results = slices.DeleteFunc(slices.Clone(results), func(r cluster.TestResult) bool { return r.Test == cluster.AllTests })
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_ = h.saveTests(ctx, results) // the next poll, or closing the connection, tries again and reports the error
}

// saveTests saves results, and those that could not be saved before, in the user's own file and on the team's server.
func (h *historySource) saveTests(ctx context.Context, results []cluster.TestResult) error {
	h.tests.mu.Lock()
	defer h.tests.mu.Unlock()
	h.tests.results = append(h.tests.results, results...)
	if len(h.tests.results) == 0 {
		return nil
	}
	s := h.latest().Snapshot
	err := errNoHistoryYet
	if file := h.open(s); file != nil {
		err = file.Save(ctx, &store.Batch{At: s.Time, Tests: h.tests.results})
		h.outdated.Store(true)
	}
	if team := h.team(); team != nil && team.Operator {
		err = errors.Join(err, reportTests(ctx, team, h.tests.results))
	}
	if err != nil {
		return fmt.Errorf("save the results of tests: %w", err)
	}
	h.tests.results = nil
	return nil
}

// reportTests sends results to the server, in requests that are well within its limit on size.
func reportTests(ctx context.Context, team *session, results []cluster.TestResult) error {
	const perRequest = 1000
	for part := range slices.Chunk(results, perRequest) {
		if err := team.Report(ctx, socket.Sightings{Tests: part}); err != nil {
			return err
		}
	}
	return nil
}
