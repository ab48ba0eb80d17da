package autopilot

import (
	"context"
	"errors"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

const (
	// requeueAfter gives a job the time to exit, or to save its work, by itself.
	requeueAfter = time.Minute
	// maxRequeues is how often one job may be requeued in a day. A job that kills GPUs must not go from node to node.
	maxRequeues = 2
)

// requeueStalled requeues the jobs that a dead GPU has stalled. The node must be out of service, or they might land on it again.
func (p *Autopilot) requeueStalled(ctx context.Context, a *scoring.Assessment, f *scoring.Finding) {
	out := f.Handled() || p.wouldHold[f.Node.Name]
	if !out || !f.Current() || f.Snooze != nil || a.Snapshot.Time.Sub(f.Since) < requeueAfter {
		return
	}
	for _, j := range f.StalledByDeadGPU(a.Snapshot.Time) {
		subject := "job " + j.ID
		_, backingOff := p.retryAt[subject]
		switch count, last := requeues(a.Snapshot, j.ID); {
		case backingOff || last.After(j.Start): // the queue has not been read since
		case j.Interactive || j.NoRequeue:
			p.sayOnce(a, "Autopilot cannot requeue a stalled job; its owner must restart it", "job", j.ID, "user", j.User)
		case count >= maxRequeues:
			p.sayOnce(a, "Autopilot has requeued a job too often today; a person must decide what to do", "job", j.ID)
		case !p.opts.Act:
			p.sayOnce(a, "Autopilot would requeue a job", "job", j.ID, "finding", f.ID)
		default:
			if err := p.requeue(ctx, j, f); err != nil {
				p.failed(a, cluster.Requeue, subject, err)
			} else {
				p.announce(subject, false, "Autopilot requeued job %s of %s, which was stalled on %s: %s.", j.ID, j.User, f.Node.Name, f.Summary)
			}
		}
	}
}

func (p *Autopilot) requeue(ctx context.Context, j *scoring.Job, f *scoring.Finding) error {
	plan, err := p.opts.Executor.Plan(ctx, cluster.Request{Action: cluster.Requeue, JobID: j.ID, Reason: f.Node.Name + ": " + f.Summary})
	if err != nil {
		return err
	}
	if plan.Job.Restarts != j.Restarts || !slices.Contains(plan.Job.Nodes, f.Node.Name) {
		return errors.New("it has been restarted since it stalled")
	}
	_, err = p.opts.Executor.Execute(ctx, plan)
	return err
}

// requeues returns how often the autopilot has requeued a job in the last day, and when it last did.
func requeues(s *cluster.Snapshot, id string) (count int, last time.Time) {
	for _, r := range ownRecords(s, s.Time.Add(-24*time.Hour)) {
		if r.Action == cluster.Requeue && r.Job == id && r.Effect != cluster.NotDone {
			count++
			if last.IsZero() {
				last = r.Time
			}
		}
	}
	return count, last
}
