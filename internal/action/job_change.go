package action

import (
	"context"
	"errors"
	"fmt"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// describeJob says whose a job is, and what it holds or waits for.
func describeJob(j *cluster.Job) string {
	where := "on " + hostlist.Fold(j.Nodes)
	if len(j.Nodes) == 0 {
		where = "requested"
	}
	return fmt.Sprintf("%s (%s), %s %s", j.Name, j.User, textfmt.Count(j.GPUs, "GPU"), where)
}

// checkSameAttempt returns an error if a job has started, or started again, since the plan was made.
func checkSameAttempt(planned, now *cluster.Job) error {
	switch {
	case now.Restarts != planned.Restarts:
		return fmt.Errorf("job %s has restarted since it was shown; check it and try again", planned.ID)
	case !now.Start.Equal(planned.Start):
		return fmt.Errorf("job %s has started since it was shown; check it and try again", planned.ID)
	default:
		return nil
	}
}

// A jobCheck reads a job after a change, and says what it shows: Done, NotDone, or Unconfirmed if the change may still be under way.
type jobCheck func(context.Context) (*cluster.Job, cluster.Effect, error)

func doneIf(done bool) cluster.Effect {
	if done {
		return cluster.Done
	}
	return cluster.NotDone
}

// verifyJob returns the verifier of a change to a job. sendErr is the error of the request.
func verifyJob(id string, sendErr error, check jobCheck) verifier {
	return func(ctx context.Context) []cluster.Result {
		after, shown, err := check(ctx)
		r := cluster.Result{Job: after, Effect: cluster.Unconfirmed}
		switch {
		case err != nil:
			r.Job, r.Detail = &cluster.Job{ID: id}, unverifiedDetail("job", err)
		case shown == cluster.Done:
			r.Effect = cluster.Done
		case errors.Is(sendErr, cluster.ErrUnanswered):
			r.Detail = unansweredDetail("job", sendErr)
		case sendErr != nil:
			r.Effect, r.Detail = cluster.NotDone, sendErr.Error()
		default:
			r.Effect, r.Detail = shown, "the scheduler accepted the command, but the job is "+string(after.State)
		}
		return []cluster.Result{r}
	}
}
