package slurm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/shell"
)

var oneJob = regexp.MustCompile(`^(\d{1,10})([_+]\d{1,10})?$`)

// ReadJob implements the Requeuer contract.
func (c *Client) ReadJob(ctx context.Context, id string) (*cluster.Job, error) {
	m := oneJob.FindStringSubmatch(id)
	if m == nil {
		return nil, fmt.Errorf("%q is not the id of one job, such as 123 or 123_7", id)
	}
	delimiter := newDelimiter()
	show := showQueue(delimiter)
	show.line += " -t all -j " + m[1]
	results, err := c.run(ctx, show)
	if err != nil {
		return nil, err
	}
	out, err := output(results, show)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	jobs, err := parseQueue(out, delimiter)
	switch at := slices.IndexFunc(jobs, func(j *cluster.Job) bool { return j.ID == id }); {
	case at >= 0 && strings.Contains(id, "+"):
		return nil, fmt.Errorf("job %s is part of a heterogeneous job, which Slurm requeues as a whole; do that with `scontrol requeue %s`", id, m[1])
	case at >= 0:
		return jobs[at], nil
	case err != nil:
		return nil, err
	case len(jobs) > 0:
		return nil, fmt.Errorf("there is no job %s; name one such as %s", id, jobs[len(jobs)-1].ID)
	default:
		return nil, fmt.Errorf("the queue shows no job %s; `gpuctl jobs` lists them", id)
	}
}

// RequeueCommand implements the Requeuer contract. It names a task as 123_7, since
// the plain number of an array's last task stands for the whole array.
func (c *Client) RequeueCommand(j *cluster.Job) string {
	return shell.Join(append(c.scontrol(), "requeue", j.ID)...)
}

// Requeue implements the Requeuer contract.
func (c *Client) Requeue(ctx context.Context, j *cluster.Job) error {
	cmd := command{"requeue", c.RequeueCommand(j)}
	results, err := c.run(ctx, cmd)
	switch {
	case err != nil:
		return err
	case strings.Contains(results.Get(cmd.name).Stderr, "Access/permission denied"):
		return errors.New("you lack the right to requeue it: Slurm allows its owner, operators and administrators")
	default:
		return updateError(results, cmd)
	}
}
