package slurm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// ErrMayNotRequeue is the error when Slurm does not allow the user to requeue a job.
var ErrMayNotRequeue = errors.New("you do not have permission to requeue it: Slurm allows its owner, operators and administrators")

var oneJob = regexp.MustCompile(`^(\d{1,10})([_+]\d{1,10})?$`)

// ParentID returns the number of the job, array or heterogeneous job that an id such as 123 or 123_7 belongs to.
func ParentID(id string) (string, error) {
	m := oneJob.FindStringSubmatch(id)
	if m == nil {
		return "", fmt.Errorf("%q is not the id of one job, such as 123 or 123_7", id)
	}
	return m[1], nil
}

// ReadJob implements the Requeuer contract.
func (c *Client) ReadJob(ctx context.Context, id string) (*cluster.Job, error) {
	jobs, err := c.relatedJobs(ctx, id)
	if err != nil {
		return nil, err
	}
	return ToRequeue(jobs, id)
}

// relatedJobs returns the jobs of an id's parent, or only the task that it names if that task is pending.
func (c *Client) relatedJobs(ctx context.Context, id string) ([]*cluster.Job, error) {
	parent, err := ParentID(id)
	if err != nil {
		return nil, err
	}
	jobs, err := c.jobsByID(ctx, []string{parent})
	if slices.ContainsFunc(jobs, func(j *cluster.Job) bool { return j.HasTask(id) }) {
		// squeue folds pending tasks into one row, but a requeued task has its own count of restarts.
		jobs, err = c.jobsByID(ctx, []string{id}, "--array")
	}
	if err != nil && !slices.ContainsFunc(jobs, func(j *cluster.Job) bool { return j.ID == id }) {
		return nil, err
	}
	return jobs, nil
}

// ToRequeue returns the job that an id names. jobs are all the jobs of its parent.
func ToRequeue(jobs []*cluster.Job, id string) (*cluster.Job, error) {
	parent, _, isPart := strings.Cut(id, "+")
	switch j, err := jobNamed(jobs, id); {
	case err == nil && isPart:
		return nil, fmt.Errorf("job %s is part of a heterogeneous job, which Slurm requeues as a whole; do that with `scontrol requeue %s`", id, parent)
	case err != nil && slices.ContainsFunc(jobs, func(j *cluster.Job) bool { return j.HasTask(id) }):
		return nil, fmt.Errorf("job %s is pending, and only a running job can be requeued", id)
	default:
		return j, err
	}
}

// jobNamed returns the job that has exactly that id. Its error matches [cluster.ErrNoJob].
func jobNamed(jobs []*cluster.Job, id string) (*cluster.Job, error) {
	switch at := slices.IndexFunc(jobs, func(j *cluster.Job) bool { return j.ID == id }); {
	case at >= 0:
		return jobs[at], nil
	case len(jobs) > 0:
		return nil, cluster.Marked(cluster.ErrNoJob, fmt.Sprintf("there is no job %s; name one such as %s", id, jobs[len(jobs)-1].ID))
	default:
		return nil, cluster.Marked(cluster.ErrNoJob, fmt.Sprintf("the queue shows no job %s; `gpuctl jobs` lists them", id))
	}
}

// RequeueCommand implements the Requeuer contract. It names a task as 123_7, since
// the plain number of an array's last task stands for the whole array.
func (c *Client) RequeueCommand(j *cluster.Job) string {
	return shell.Join(append(c.scontrol(), "requeue", j.ID)...)
}

// Requeue implements the Requeuer contract.
func (c *Client) Requeue(ctx context.Context, j *cluster.Job) error {
	if err := c.Find(ctx); err != nil { // the command depends on where Slurm is installed
		return err
	}
	if err := c.changeJob(ctx, command{"requeue", c.RequeueCommand(j)}, ErrMayNotRequeue); err != nil {
		return err
	}
	AwaitRequeue(ctx, j, c.ReadJob)
	return nil
}

// changeJob runs a command once. It returns denied if Slurm does not allow the user to change the job.
func (c *Client) changeJob(ctx context.Context, cmd command, denied error) error {
	results, err := c.runIn(ctx, c.found(), runOptions{}, cmd)
	switch {
	case err != nil:
		return unanswered(err)
	case strings.Contains(results.Get(cmd.name).Stderr, "Access/permission denied"):
		return denied
	default:
		return updateError(results, cmd)
	}
}

// AwaitRequeue waits some seconds for a federation to requeue a job. A job that ran on another
// cluster shows as cancelled until its origin cluster has queued it again.
func AwaitRequeue(ctx context.Context, j *cluster.Job, read func(context.Context, string) (*cluster.Job, error)) {
	const timeout = 20 * time.Second
	const localBits = 26                                                  // in a federation, the higher bits of an id give the job's origin cluster
	if id, _ := strconv.ParseUint(j.Key.ID, 10, 32); id>>localBits == 0 { // the id was validated when the job was read
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for ctx.Err() == nil {
		if now, err := read(ctx, j.ID); err == nil && now.Restarts != j.Restarts {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}
