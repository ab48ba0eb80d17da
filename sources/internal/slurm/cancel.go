package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// ErrMayNotCancel is the error when Slurm does not allow the user to cancel a job.
var ErrMayNotCancel = errors.New("you do not have permission to cancel it: Slurm allows its owner, operators, administrators and its account's coordinators")

// ReadToCancel implements the Canceller contract.
func (c *Client) ReadToCancel(ctx context.Context, id string) (*cluster.Job, error) {
	jobs, err := c.relatedJobs(ctx, id)
	if err != nil {
		return nil, err
	}
	return ToCancel(jobs, id)
}

// ToCancel returns the job that an id names. jobs are all the jobs of its parent.
// It refuses an id for which Slurm would cancel several jobs, because the person who confirms has seen only one.
func ToCancel(jobs []*cluster.Job, id string) (*cluster.Job, error) {
	for _, j := range jobs {
		switch parent, _, isPart := strings.Cut(j.ID, "+"); {
		case isPart && (j.ID == id || parent == id):
			return nil, fmt.Errorf("job %s is a heterogeneous job, whose parts belong together; cancel them all with `scancel %[1]s`", parent)
		case strings.HasPrefix(j.ID, id+"_"):
			return nil, fmt.Errorf("job %s is an array; name one task, as %[1]s_N, or cancel them all with `scancel %[1]s`", id)
		}
	}
	return jobNamed(jobs, id)
}

// CancelCommand implements the Canceller contract.
func (c *Client) CancelCommand(j *cluster.Job) string {
	return shell.Join(append(c.privileged("scancel"), j.ID)...)
}

// Cancel implements the Canceller contract.
func (c *Client) Cancel(ctx context.Context, j *cluster.Job) error {
	if err := c.Find(ctx); err != nil { // the command depends on where Slurm is installed
		return err
	}
	return c.changeJob(ctx, command{"scancel", c.CancelCommand(j)}, ErrMayNotCancel)
}
