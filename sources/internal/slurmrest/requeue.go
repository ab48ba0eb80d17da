package slurmrest

import (
	"context"
	"errors"

	"gpuctl/cluster"
	"gpuctl/sources/internal/slurm"
)

// ReadJob implements the Requeuer contract. It fails if the API version cannot requeue jobs.
func (c *Client) ReadJob(ctx context.Context, id string) (*cluster.Job, error) {
	v, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.can(cluster.Requeue); err != nil {
		return nil, err
	}
	jobs, err := c.relatedJobs(ctx, id)
	if err != nil {
		return nil, err
	}
	return slurm.ToRequeue(jobs, id)
}

// relatedJobs returns the jobs of an id's parent.
func (c *Client) relatedJobs(ctx context.Context, id string) ([]*cluster.Job, error) {
	parent, err := slurm.ParentID(id)
	if err != nil {
		return nil, err
	}
	held, err := c.held(ctx, parent)
	if err != nil {
		return nil, err
	}
	return jobsOf(held)
}

// requeue uses the path for several jobs. The path for one job is a GET, which a proxy may repeat.
func (c *Client) requeue(j *cluster.Job) request {
	return max(c.known(), firstRequeue).at(controller, post("jobs/requeue", map[string][]string{"jobs": {j.ID}}))
}

// RequeueCommand implements the Requeuer contract.
func (c *Client) RequeueCommand(j *cluster.Job) string { return c.describe(c.requeue(j)) }

// Requeue implements the Requeuer contract.
func (c *Client) Requeue(ctx context.Context, j *cluster.Job) error {
	if _, err := c.readyToChange(ctx); err != nil {
		return err
	}
	switch err := c.do(ctx, c.requeue(j), new(reply)); {
	case errors.Is(err, errDenied):
		return slurm.ErrMayNotRequeue
	case err != nil:
		return err
	}
	slurm.AwaitRequeue(ctx, j, c.ReadJob)
	return nil
}
