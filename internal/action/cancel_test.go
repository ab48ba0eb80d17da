package action

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A oneJobQueue is a scheduler with one job, and a messenger.
type oneJobQueue struct {
	sources.Drainer
	job        cluster.Job
	afterwards cluster.JobState // the job's state after Cancel; empty if it is then not listed
	err        error            // of Cancel and Send
	requests   []string
}

func (q *oneJobQueue) ReadToCancel(context.Context, string) (*cluster.Job, error) {
	if q.job.State == "" {
		return nil, cluster.ErrNoJob
	}
	return new(q.job), nil
}

func (q *oneJobQueue) CancelCommand(j *cluster.Job) string { return "scancel " + j.ID }

func (q *oneJobQueue) Cancel(_ context.Context, j *cluster.Job) error {
	q.job.State, q.requests = q.afterwards, append(q.requests, j.ID)
	return q.err
}

func (q *oneJobQueue) Routes() (string, error) { return "the webhook", nil }

func (q *oneJobQueue) Send(_ context.Context, _ *cluster.Job, text string) error {
	q.requests = append(q.requests, text)
	return q.err
}

func (q *oneJobQueue) plan(t *testing.T, req cluster.Request) (*Executor, cluster.Plan) {
	t.Helper()
	q.job = cluster.Job{ID: "7", Name: "train", User: "alice", GPUs: 8, State: cmp.Or(q.job.State, cluster.Running)}
	queue := &cluster.Queue{Origin: clustertest.Origin("slurm", clustertest.Noon()), Jobs: []*cluster.Job{new(q.job)}}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(cluster.Update{Queue: queue}), scoring.DefaultSettings())
	e := New(Options{
		Drainer: q, Messenger: q, Journal: &Journal{Path: filepath.Join(t.TempDir(), "journal")},
		Assessment: func() *scoring.Assessment { return a }, Now: time.Now, Observe: func(cluster.Update) {},
	})
	req.JobID = q.job.ID
	p, err := e.Plan(t.Context(), req)
	expect.OK(t, err)
	expect.Equal(t, p.SafeWithoutPrompt, false)
	return e, p
}

func TestACancelIsDoneOnlyIfTheQueueShowsIt(t *testing.T) {
	refused, lost := errors.New("refused"), cluster.Marked(cluster.ErrUnanswered, "timed out")
	for name, c := range map[string]struct {
		queue oneJobQueue
		want  cluster.Effect
	}{
		"cancelled":                       {oneJobQueue{afterwards: cluster.Cancelled}, cluster.Done},
		"its processes are ending":        {oneJobQueue{afterwards: completing}, cluster.Done},
		"no longer listed":                {oneJobQueue{}, cluster.Done},
		"cancelled, but the reply lost":   {oneJobQueue{afterwards: cluster.Cancelled, err: lost}, cluster.Done},
		"accepted, and still running":     {oneJobQueue{afterwards: cluster.Running}, cluster.Unconfirmed},
		"no reply, and still running":     {oneJobQueue{afterwards: cluster.Running, err: lost}, cluster.Unconfirmed},
		"refused":                         {oneJobQueue{afterwards: cluster.Running, err: refused}, cluster.NotDone},
		"refused, and ending by itself":   {oneJobQueue{afterwards: completing, err: refused}, cluster.NotDone},
		"it completed before the request": {oneJobQueue{afterwards: cluster.Completed}, cluster.NotDone},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, p := c.queue.plan(t, cluster.Request{Action: cluster.Cancel})
				results, err := e.Execute(t.Context(), p)
				expect.Equal(t, results[0].Effect, c.want)
				expect.Equal(t, err == nil, c.want == cluster.Done)
				expect.Equal(t, c.queue.requests, []string{"7"})
			})
		})
	}
}

func TestAJobThatHasStartedSinceThePlanIsNotCancelled(t *testing.T) {
	q := &oneJobQueue{job: cluster.Job{State: cluster.Pending}}
	e, p := q.plan(t, cluster.Request{Action: cluster.Cancel})
	q.job.State, q.job.Start = cluster.Running, clustertest.Noon()
	_, err := e.Execute(t.Context(), p)
	expect.Fails(t, err, "has started since")
	expect.Equal(t, q.requests, nil)
}

func TestAMessageIsSentOnceAndClaimsNoIdlenessThatWasNotSeen(t *testing.T) {
	for sendErr, want := range map[error]cluster.Effect{
		nil: cluster.Done, cluster.ErrPartial: cluster.Done, context.DeadlineExceeded: cluster.Unconfirmed, errors.New("404"): cluster.NotDone,
	} {
		synctest.Test(t, func(t *testing.T) {
			q := &oneJobQueue{err: sendErr}
			e, p := q.plan(t, cluster.Request{Action: cluster.Tell, Reason: "Thanks."})
			results, _ := e.Execute(t.Context(), p)
			expect.Equal(t, results[0].Effect, want)
			expect.Equal(t, q.requests, []string{"alice, does your job 7 (train) still need its 8 GPUs? From " + e.User() + ": Thanks."})
		})
	}
}

func TestAMessageThatWouldBeCutIsNotSent(t *testing.T) {
	q := new(oneJobQueue)
	e, p := q.plan(t, cluster.Request{Action: cluster.Tell, Reason: strings.Repeat("x", maxMessageRunes+1)})
	_, err := e.Execute(t.Context(), p)
	expect.Fails(t, err, "at most 400")
	expect.Equal(t, q.requests, nil)
}
