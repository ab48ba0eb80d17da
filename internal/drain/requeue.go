package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

func (e *Executor) planRequeue(ctx context.Context, req cluster.Request) (cluster.Plan, error) {
	requeuer, ok := e.opts.Drainer.(sources.Requeuer)
	if !ok {
		return cluster.Plan{}, errors.New("this cluster's scheduler cannot requeue jobs")
	}
	j, err := readJob(ctx, requeuer, req.JobID)
	switch {
	case err != nil:
		return cluster.Plan{}, err
	case j.State != cluster.Running: // Slurm would run a job that has just completed all over again
		return cluster.Plan{}, fmt.Errorf("job %s is %s, and only one that is running is requeued", j.ID, j.State)
	case j.Interactive:
		return cluster.Plan{}, fmt.Errorf("job %s is interactive, so there is no script to run again; its owner, %s, must start it anew", j.ID, j.User)
	case j.NoRequeue:
		return cluster.Plan{}, fmt.Errorf("job %s may not be requeued (--no-requeue, or JobRequeue=0); ask its owner, %s, to submit it again", j.ID, j.User)
	}
	return cluster.Plan{Request: req, Cluster: e.opts.Site().Name, Job: j, Commands: []string{requeuer.RequeueCommand(j)}}, nil
}

func readJob(ctx context.Context, r sources.Requeuer, id string) (*cluster.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return r.ReadJob(ctx, id)
}

func (e *Executor) requeue(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	switch now, err := e.planRequeue(ctx, plan.Request); {
	case err != nil:
		return nil, fmt.Errorf("nothing was changed: %w", err)
	case now.Job.Restarts != plan.Job.Restarts || !now.Job.Start.Equal(plan.Job.Start):
		return nil, fmt.Errorf("nothing was changed: job %s has been restarted since; look again", plan.Job.ID)
	}
	requeuer := e.opts.Drainer.(sources.Requeuer) // planRequeue has checked it
	results, err := e.journalled(ctx, plan, func(ctx context.Context) error { return requeuer.Requeue(ctx, plan.Job) },
		func(ctx context.Context, applyErr error) []cluster.Result {
			return untilSure(ctx, func(ctx context.Context) []cluster.Result {
				return []cluster.Result{readBackJob(ctx, requeuer, plan.Job, applyErr)}
			})
		})
	if results != nil && results[0].Effect != cluster.Done {
		err = errors.Join(fmt.Errorf("job %s: %s", plan.Job.ID, results[0].Detail), err)
	}
	return results, err
}

func readBackJob(ctx context.Context, r sources.Requeuer, before *cluster.Job, applyErr error) cluster.Result {
	switch after, err := readJob(ctx, r, before.ID); {
	case err != nil:
		return cluster.Result{Job: &cluster.Job{ID: before.ID}, Effect: cluster.Unconfirmed, Detail: unread("job", err)}
	case after.Restarts != before.Restarts:
		return cluster.Result{Job: after, Effect: cluster.Done}
	case errors.Is(applyErr, cluster.ErrUnanswered):
		return cluster.Result{Job: after, Effect: cluster.Unconfirmed, Detail: notYet("job", applyErr)}
	default:
		why := cmp.Or(applyErr, fmt.Errorf("the scheduler accepted the command, but the job is %s", after.State))
		return cluster.Result{Job: after, Effect: cluster.NotDone, Detail: why.Error()}
	}
}
