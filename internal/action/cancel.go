package action

import (
	"context"
	"errors"
	"fmt"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// completing is the state of a job whose processes Slurm is ending.
const completing cluster.JobState = "completing"

type cancelJob struct{}

func (cancelJob) spec() Spec {
	return Spec{
		Action: cluster.Cancel, On: OnJob, Irreversible: true, Question: "Cancel job %s?", Verb: "cancel the job",
		Summary: "Cancel a job, such as one that holds idle GPUs",
		Force:   "has no effect on cancel",
	}
}

func (cancelJob) offered(d sources.Drainer) bool {
	_, ok := d.(sources.Canceller)
	return ok
}

func (e *Executor) canceller() sources.Canceller { return e.opts.Drainer.(sources.Canceller) }

func (e *Executor) readToCancel(ctx context.Context, id string) (*cluster.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return e.canceller().ReadToCancel(ctx, id)
}

func (e *Executor) readCancellable(ctx context.Context, id string) (*cluster.Job, error) {
	j, err := e.readToCancel(ctx, id)
	if err == nil && hasEnded(j) {
		return nil, fmt.Errorf("job %s is already %s", j.ID, j.State)
	}
	return j, err
}

func hasEnded(j *cluster.Job) bool { return j.State.Final() || j.State == completing }

func (cancelJob) plan(ctx context.Context, e *Executor, p *cluster.Plan) (err error) {
	p.Job, err = e.readCancellable(ctx, p.JobID)
	if err != nil {
		return err
	}
	assessment := e.opts.Assessment()
	j := assessment.Snapshot.Site.OnOurClock(p.Job)
	p.Confirmation = cluster.Confirmation{Text: j.ID, Description: "the job's id"}
	note(p, "Job", describeJob(j))
	if j.State == cluster.Pending {
		note(p, "Work lost", "none, because the job is pending. It loses its place in the queue.")
		return nil
	}
	switch idle, stall := IdleFinding(assessment, j.ID), stalledBy(assessment, j); {
	case stall != nil:
		note(p, "Stalled by", stall.Subject()+", "+stall.Summary)
	case idle == nil:
		warn(p, "gpuctl has not seen this job idle or stalled, so it may be doing useful work")
	case idle.GPUsAtStake < j.GPUs:
		warn(p, "only "+idle.Summary+", so the others may be doing useful work")
	default:
		note(p, "Idle", idle.Summary)
	}
	note(p, "Work lost", e.workLost(ctx, j)+" The job will not start again.")
	return nil
}

// IdleFinding returns the finding that a job's GPUs are idle, or nil if there is none that rests on current readings.
func IdleFinding(a *scoring.Assessment, jobID string) *scoring.Finding {
	for _, f := range a.Findings {
		if f.IdleGPUs() && f.Current() && f.Jobs[0].ID == jobID {
			return f
		}
	}
	return nil
}

func (cancelJob) preview(e *Executor, p *cluster.Plan) {
	p.Commands = []string{e.canceller().CancelCommand(p.Job)}
}

func (cancelJob) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	now, err := e.readCancellable(ctx, p.JobID)
	if err != nil {
		return err
	}
	return checkSameAttempt(p.Job, now)
}

func (cancelJob) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	sendErr := send(ctx, func(ctx context.Context) error { return e.canceller().Cancel(ctx, p.Job) })
	refused := sendErr != nil && !errors.Is(sendErr, cluster.ErrUnanswered)
	return verifyJob(p.Job.ID, sendErr, func(ctx context.Context) (*cluster.Job, cluster.Effect, error) {
		switch after, err := e.readToCancel(ctx, p.Job.ID); {
		case errors.Is(err, cluster.ErrNoJob): // Slurm keeps no record of an array's task that never started
			return &cluster.Job{ID: p.Job.ID}, doneIf(!refused), nil
		case err != nil:
			return nil, cluster.Unconfirmed, err
		case !hasEnded(after): // a federation passes the request on, and that takes a moment
			return after, cluster.Unconfirmed, nil
		default:
			return after, doneIf(!refused && (after.State == cluster.Cancelled || after.State == completing)), nil
		}
	})
}

func (cancelJob) describe(p cluster.Plan, _ []cluster.Result) string {
	return "Job " + p.Job.ID + " is cancelled."
}
