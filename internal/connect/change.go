package connect

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/action"
	"gpuctl/internal/present/report"
)

// An Executor plans changes to a cluster and makes them. [action.Executor] documents the methods.
type Executor interface {
	Offers(cluster.Action) bool
	Plan(context.Context, cluster.Request) (cluster.Plan, error)
	Reword(plan cluster.Plan, reason string) cluster.Plan
	Execute(context.Context, cluster.Plan) ([]cluster.Result, error)
	Finish(context.Context, cluster.Plan, func(*cluster.RepairStatus)) ([]*cluster.RepairStatus, error)
	Snooze(cluster.SnoozeRequest) error
}

// Executor returns the executor through which every change to this cluster goes.
func (c *Connection) Executor() Executor {
	if c.Player != nil {
		return replayExecutor{}
	}
	return c.repairs
}

func (c *Connection) newExecutor(opts Options) *action.Executor {
	o := action.Options{
		Drainer: c.Sources.Drainer, Tasks: c.Sources.Tasks, Journal: c.journal, ReadOnly: c.Config.ReadOnly, SudoUser: os.Getenv("SUDO_USER"),
		Assessment: c.View.Latest, Now: c.engine.Now, Sleep: c.View.Sleep, Messenger: c.messenger(), Observe: c.observeChange,
		ReadHealth: c.healthReader(opts), SaveTests: c.saveTests, SiteTests: c.Config.SiteTests(), Ticket: report.Ticket,
	}
	if opts.serves {
		o.User = cluster.Autopilot
	} else if opts.longRunning { // a command reads the log in OpenForChange
		o.AwaitLog = c.engine.AwaitLog
	}
	if c.Sources.Mode == cluster.Live {
		o.OutputDir = filepath.Join(filepath.Dir(c.journal.Path), "repairs")
	}
	return action.New(o)
}

// WorkflowFolder returns the folder on this machine that has a workflow's files, or "" if it has none.
func (c *Connection) WorkflowFolder(r *cluster.RepairStatus) string {
	folder := c.executor.Folder(r)
	if _, err := os.Stat(folder); err != nil {
		return ""
	}
	return folder
}

// OpenForChange opens the cluster, and reads what the plan for a request depends on:
// the health of the nodes, or the findings and the log of the job. The caller must close the connection.
func (cn *Connector) OpenForChange(ctx context.Context, req cluster.Request) (*Connection, error) {
	spec, _ := action.SpecOf(req.Action)
	opts := ForReport(DefaultWindow())
	opts.changesNodes = spec.ReadsNodes || req.Action == cluster.Roll // a roll reads each node when its turn comes
	opts.ownRoles = SchedulerOrTelemetry                              // a change rests on readings that are taken now
	// The site's references for tests are in the scorecard's files.
	opts.Scorecard = req.Action == cluster.Repair || req.Action == cluster.Roll
	c, err := cn.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	job := c.View.Once(ctx).Snapshot.Job(req.JobID)
	switch {
	case spec.ReadsNodes:
		c.View.Focus(withPeers(c.View.Latest(), req.Nodes))
		c.View.Once(ctx, cluster.TelemetryRole)
	case req.Action == cluster.Exec: // Reading one node makes the sources load the host names and addresses of all nodes.
		c.View.Focus(req.Nodes[:1])
		c.View.Once(ctx, cluster.TelemetryRole)
	case job != nil && len(job.Nodes) > 0:
		c.View.Open(job.ID)
		c.View.Focus(job.Nodes)
		c.View.Once(ctx, cluster.TelemetryRole, cluster.DetailRole)
	}
	return c, nil
}

// Snooze snoozes a finding, or ends its snooze if req.For is zero. It reports whether the cluster shows that finding now.
func (cn *Connector) Snooze(ctx context.Context, req cluster.SnoozeRequest) (found bool, err error) {
	c, err := cn.Open(ctx, ForReport(DefaultWindow()))
	if err != nil {
		return false, err
	}
	defer c.Close()
	a := c.View.Once(ctx, ForFindings...)
	if err := cn.Console.checkSources(a.Snapshot, SchedulerOrTelemetry); err != nil {
		return false, err
	}
	current := action.NewSnoozeRequest(a, req.Finding)
	req.Verdict, req.Extent = current.Verdict, current.Extent
	return req.Verdict != "", c.executor.Snooze(req)
}

// finishChange waits for a change that was in progress when the cockpit closed, and prints its outcome.
func (c *Connection) finishChange() {
	outcome := c.executor.Wait(func() { c.console.Notef("waiting for the current change to finish") })
	if outcome == nil {
		return
	}
	var done []string
	for _, r := range outcome.Results {
		switch {
		case r.Effect != cluster.Done && r.Effect != cluster.Unchanged:
		case r.Job != nil:
			done = append(done, r.Job.ID)
		default:
			done = append(done, r.Node)
		}
	}
	plan := outcome.Plan
	if done != nil && plan.Action != cluster.Repair { // a repair has only begun
		c.console.Notef("on %s, the %s of %s is done", plan.Cluster, plan.Action, hostlist.Fold(slices.Compact(done)))
	}
	if outcome.Err != nil {
		c.console.Notef("on %s, the %s reported an error: %v", plan.Cluster, plan.Action, outcome.Err)
	}
}
