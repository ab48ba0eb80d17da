package slurmrest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"gpuctl/cluster"
	"gpuctl/sources/internal/slurm"
)

// ReadToCancel implements the Canceller contract. It refuses a task of an array: the path of a request names a job by its number,
// and the number of an array's last task stands for the whole array.
func (c *Client) ReadToCancel(ctx context.Context, id string) (*cluster.Job, error) {
	jobs, err := c.relatedJobs(ctx, id)
	if err != nil {
		return nil, err
	}
	j, err := slurm.ToCancel(jobs, id)
	if len(jobs) > 0 && jobs[0].InArray {
		return nil, fmt.Errorf("job %s belongs to an array, which gpuctl does not cancel through slurmrestd; run `scancel %[1]s` on a login node", id)
	}
	return j, err
}

func (c *Client) cancel(j *cluster.Job) request {
	return cmp.Or(c.known(), newest).at(controller, request{path: "job/" + url.PathEscape(j.ID), deletes: true})
}

// CancelCommand implements the Canceller contract.
func (c *Client) CancelCommand(j *cluster.Job) string { return c.describe(c.cancel(j)) }

// Cancel implements the Canceller contract.
func (c *Client) Cancel(ctx context.Context, j *cluster.Job) error {
	if _, err := c.readyToChange(ctx); err != nil {
		return err
	}
	err := c.do(ctx, c.cancel(j), new(reply))
	if errors.Is(err, errDenied) {
		return slurm.ErrMayNotCancel
	}
	return err
}
