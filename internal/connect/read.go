package connect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// DefaultWindow returns the period that goodput and queue wait cover unless the user gives another.
func DefaultWindow() time.Duration { return scoring.DefaultSettings().Window }

// A Query says what a report reads.
type Query struct {
	Reads Roles // the sources to read in addition to the scheduler
	Needs Roles // The read fails unless one of these sources works. If it is empty, the caller judges the sources itself.

	Window            time.Duration // the period that goodput and queue wait cover
	Watch             time.Duration // how long to keep polling after the first read
	AccountingTimeout time.Duration // the least time to wait for accounting
	own               Roles         // See [Options].
	EndedJobs         bool          // The report lists ended jobs, so it reads accounting first, and then some of their logs.
}

// Read opens the cluster, reads it and closes it.
func (cn *Connector) Read(ctx context.Context, q Query) (*scoring.Assessment, error) {
	return cn.read(ctx, q, func(c *Connection) *scoring.Assessment {
		if q.EndedJobs {
			c.View.ListEndedJobs()
			c.View.Once(ctx, cluster.AccountingRole)
		}
		a := c.View.Once(ctx, q.Reads...)
		if q.Watch > 0 && c.Player == nil { // A replay is already at its end.
			a = c.View.Watch(ctx, q.Watch)
		}
		return a
	})
}

// read opens the cluster, calls poll, closes the cluster and checks the sources that the query needs.
func (cn *Connector) read(ctx context.Context, q Query, poll func(*Connection) *scoring.Assessment) (*scoring.Assessment, error) {
	opts := ForReport(q.Window)
	opts.Scorecard = slices.Contains(q.Reads, cluster.ProbeRole)
	opts.AccountingTimeout, opts.ownRoles = q.AccountingTimeout, q.own
	c, err := cn.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	a := poll(c)
	err = ctx.Err()
	c.Close()
	if err != nil || len(q.Needs) == 0 {
		return a, err
	}
	return a, cn.Console.checkSources(a.Snapshot, q.Needs)
}

// ReadNode reads one node. It also reads a few nodes with the same GPUs, because a node's ports are judged against theirs.
func (cn *Connector) ReadNode(ctx context.Context, name string, window time.Duration) (*scoring.Assessment, *scoring.Node, error) {
	a, err := cn.read(ctx, Query{Needs: SchedulerOrTelemetry, Window: window}, func(c *Connection) *scoring.Assessment {
		c.View.Focus(nodeAndPeers(c.View.Once(ctx), name))
		return c.View.Once(ctx, ForFindings...)
	})
	if err != nil {
		return nil, nil, err
	}
	node := a.Node(name)
	if node == nil {
		return nil, nil, fmt.Errorf("the cluster %s has no node %s; `gpuctl nodes` lists them", a.Snapshot.Site.Name, name)
	}
	return a, node, nil
}

// withPeers returns the nodes, and a few more like each of them.
func withPeers(a *scoring.Assessment, nodes []string) (all []string) {
	for _, name := range nodes {
		all = append(all, nodeAndPeers(a, name)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func nodeAndPeers(a *scoring.Assessment, name string) []string {
	const maxPeers = 11
	names, node := []string{name}, a.Node(name)
	if node == nil {
		return names
	}
	for _, other := range a.Nodes {
		sameGPUs := other.GPUType == node.GPUType && other.GPUsTotal == node.GPUsTotal
		if other != node && sameGPUs && other.InService() && len(names) <= maxPeers {
			names = append(names, other.Name)
		}
	}
	return names
}

// ReadTwice reads the nodes at least twice, because one reading cannot show that a counter is increasing.
// If watch is positive, it keeps polling for that long between the first reading and the last.
func (cn *Connector) ReadTwice(ctx context.Context, nodes []string, watch time.Duration) (*scoring.Assessment, error) {
	const pause = 5 * time.Second
	return cn.read(ctx, Query{Needs: SchedulerOrTelemetry, Window: DefaultWindow(), own: SchedulerOrTelemetry}, func(c *Connection) *scoring.Assessment {
		c.View.Focus(nodes)
		a := c.View.Once(ctx, cluster.TelemetryRole)
		switch {
		case c.Player != nil: // A replay is already at its end.
			return a
		case watch > 0:
			c.View.Watch(ctx, watch)
		case a.Snapshot.Mode == cluster.Live: // The demo needs no pause, because it starts with earlier readings.
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
		return c.View.Again(ctx, cluster.TelemetryRole)
	})
}
