package action

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
	"gpuctl/sources"
)

type requeue struct{}

func (requeue) spec() Spec {
	return Spec{
		Action: cluster.Requeue, On: OnJob, Question: "Requeue job %s?", Verb: "requeue",
		Summary: "Stop a job, and put it back in the queue",
		Force:   "has no effect on requeue",
	}
}

func (requeue) offered(d sources.Drainer) bool {
	_, ok := d.(sources.Requeuer)
	return ok
}

func (e *Executor) requeuer() sources.Requeuer { return e.opts.Drainer.(sources.Requeuer) }

func (e *Executor) readJob(ctx context.Context, id string) (*cluster.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return e.requeuer().ReadJob(ctx, id)
}

func (e *Executor) readRequeuable(ctx context.Context, id string) (*cluster.Job, error) {
	switch j, err := e.readJob(ctx, id); {
	case err != nil:
		return nil, err
	case j.State != cluster.Running: // Slurm would rerun a job that has just completed
		return nil, fmt.Errorf("job %s is %s, and only a running job can be requeued", j.ID, j.State)
	case j.Interactive:
		return nil, fmt.Errorf("job %s is interactive, so there is no script to run again; its owner, %s, must start it again", j.ID, j.User)
	case j.NoRequeue:
		return nil, fmt.Errorf("job %s may not be requeued (--no-requeue, or JobRequeue=0); ask its owner, %s, to submit it again", j.ID, j.User)
	default:
		return j, nil
	}
}

func (requeue) plan(ctx context.Context, e *Executor, p *cluster.Plan) (err error) {
	p.Job, err = e.readRequeuable(ctx, p.JobID)
	if err != nil {
		return err
	}
	assessment := e.opts.Assessment()
	j := assessment.Snapshot.Site.OnOurClock(p.Job)
	p.Confirmation = cluster.Confirmation{Text: j.ID, Description: "the job's id"}
	note(p, "Job", describeJob(j))
	switch f := stalledBy(assessment, j); {
	case f == nil:
		warn(p, "gpuctl sees no fault that has stalled this job")
	case f.Node != nil && !f.Handled():
		warn(p, f.Node.Name+" still takes jobs, so this job may start there again; drain the node first")
	default:
		note(p, "Stalled by", f.Subject()+", "+f.Summary)
	}
	note(p, "Work lost", e.workLost(ctx, j)+" The job overwrites its output file, unless it uses --open-mode=append.")
	return nil
}

// stalledBy returns the finding that has stalled a job, or nil.
func stalledBy(a *scoring.Assessment, j *cluster.Job) *scoring.Finding {
	for _, f := range a.Findings {
		if f.Stalls() && slices.ContainsFunc(f.Jobs, func(other *scoring.Job) bool { return other.ID == j.ID }) {
			return f
		}
	}
	return nil
}

// workLost describes the work that a requeue loses. If the job's log shows no checkpoint, it gives the likely and the worst case.
func (e *Executor) workLost(ctx context.Context, j *cluster.Job) string {
	a := e.opts.Assessment()
	if e.opts.AwaitLog != nil {
		a = e.opts.AwaitLog(ctx, j.ID)
	}
	cost := func(d time.Duration) string {
		return fmt.Sprintf("%s (%s GPU-hours)", textfmt.Duration(d), textfmt.Thousands(int(d.Hours()*j.HeldGPUs()+0.5)))
	}
	d := a.Dossier(j.ID, "", scoring.JobDescription{})
	if d != nil && len(d.Run) > 0 && d.Run[len(d.Run)-1].KeptUntil.After(j.Start) {
		return cost(max(0, a.Snapshot.Time.Sub(d.Run[len(d.Run)-1].KeptUntil))) + ", since the last checkpoint in its log."
	}
	unseen := "No checkpoint was seen"
	if d == nil || d.Log == nil {
		unseen += ", because its log has not been read"
	}
	ran := max(0, a.Snapshot.Time.Sub(j.Start))
	if interval := a.Settings.CheckpointInterval; interval < ran {
		return fmt.Sprintf("up to %s, if the job saves a checkpoint every %s. %s. If it saves none, it loses %s.",
			cost(interval), textfmt.Duration(interval), unseen, cost(ran))
	}
	return "up to " + cost(ran) + ". " + unseen + "."
}

func (requeue) preview(e *Executor, p *cluster.Plan) {
	p.Commands = []string{e.requeuer().RequeueCommand(p.Job)}
}

func (requeue) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	now, err := e.readRequeuable(ctx, p.JobID)
	if err != nil {
		return err
	}
	return checkSameAttempt(p.Job, now)
}

func (requeue) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	sendErr := send(ctx, func(ctx context.Context) error { return e.requeuer().Requeue(ctx, p.Job) })
	return verifyJob(p.Job.ID, sendErr, func(ctx context.Context) (*cluster.Job, cluster.Effect, error) {
		after, err := e.readJob(ctx, p.Job.ID)
		return after, doneIf(err == nil && after.Restarts != p.Job.Restarts), err
	})
}

func (requeue) describe(p cluster.Plan, _ []cluster.Result) string {
	return "Job " + p.Job.ID + " is back in the queue. The scheduler usually waits two minutes before it starts the job again."
}
