package action

import (
	"context"
	"crypto/rand"

	"gpuctl/cluster"
)

// newID returns the id of a workflow or of a run of tests. It is short, because it goes into the node's reason.
func newID() string { return rand.Text()[:6] }

// testTask returns the task that tests a node over SSH.
func (e *Executor) testTask(id, node string, level cluster.TestLevel) cluster.Task {
	plan := cluster.TestPlan{Level: level, Site: e.opts.SiteTests}
	return cluster.Task{ID: id, Kind: cluster.TestTask, Node: node, Limit: plan.Limit(), Tests: plan}
}

func (e *Executor) startTask(ctx context.Context, t cluster.Task) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return e.opts.Tasks.Start(ctx, t)
}

func (e *Executor) taskStatus(ctx context.Context, t cluster.Task) (cluster.TaskStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*stepTimeout) // the output may have a bug report
	defer cancel()
	return e.opts.Tasks.Status(ctx, t)
}

// stopTask ends a task, even if ctx has ended.
func (e *Executor) stopTask(ctx context.Context, t cluster.Task) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	return e.opts.Tasks.Stop(ctx, t)
}

func (e *Executor) inspect(ctx context.Context, node string) (cluster.Inspection, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return e.opts.Tasks.Inspect(ctx, node)
}
