// Package jobstep reads a job's nodes from inside the job, for a user who may not log in to those nodes.
// It starts one step, and only when the user has asked for it, because each step adds a row to accounting
// and changes the numbers of the job's own later steps.
package jobstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/sweep"
)

const (
	readInterval = 30 * time.Second
	// maxLifetime limits how long the step can go on after gpuctl has lost its network connection.
	maxLifetime = 7 * 24 * time.Hour
	// firstReadTimeout is how long a report waits for the step's first readings.
	firstReadTimeout = time.Minute
)

// A Runner starts a script on every node of a job.
type Runner func(ctx context.Context, j *cluster.Job, script string, stdout io.Writer) error

// A Source reads GPUs through a job step. It must be closed.
type Source struct {
	run          Runner
	collectors   func() []sweep.Collector
	consent      bool
	consentedJob string // the job for which consent was last used

	step *step // the latest step, which may have ended
}

// New returns a source that has not started a step. consent says whether the user allows a step in each of their jobs that they open.
func New(run Runner, collectors func() []sweep.Collector, consent bool) *Source {
	return &Source{run: run, collectors: collectors, consent: consent}
}

type step struct {
	job        *cluster.Job
	script     *shell.Script
	collectors map[string][]sweep.Collector // by node
	frames     *frames

	stop  context.CancelFunc
	ended chan struct{}
	err   error // set before ended is closed
}

// Close ends the step.
func (s *Source) Close() error {
	if s.step != nil {
		s.step.stop()
		<-s.step.ended
		s.step = nil
	}
	return nil
}

// Poll implements the Source contract. A step that has ended is not restarted until the user asks again.
func (s *Source) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	open := req.Snapshot.Job(req.Job)
	ownAndRunning := open != nil && open.User == req.Snapshot.Site.User && open.GPUs > 0 && open.State == cluster.Running
	// The step stays in a job that another viewer has open. Otherwise each poll would end one step and start another.
	heldByOther := s.step != nil && slices.ContainsFunc(req.OtherJobs, s.step.job.HasID)
	if s.consent && ownAndRunning && !heldByOther {
		s.consentedJob = open.ID
	}
	j := req.Snapshot.Job(cmp.Or(req.StepJob, s.consentedJob))
	if j == nil || j.State != cluster.Running || s.step != nil && s.step.job.Key != j.Key {
		_ = s.Close() // it cannot fail
	}
	switch {
	case j == nil || j.State != cluster.Running:
		return cluster.Update{}, nil
	case j.User != req.Snapshot.Site.User:
		return cluster.Update{}, fmt.Errorf("job %s belongs to %s, and gpuctl starts steps only in your own jobs", j.ID, j.User)
	case s.step == nil:
		s.step = s.start(ctx, j, req.Now)
	}
	if req.Complete {
		s.step.await(ctx)
	}
	return s.step.read(req.Now)
}

// loop reads its node until its input ends. Many nodes write at once, so it sends short lines that start with the node's name.
const loop = `exec 3<&0
while :; do
	timeout -k 1 60 sh -c %s </dev/null 2>/dev/null | gzip | base64 | awk -v n="$SLURMD_NODENAME" '{ print n, $0; fflush() } END { print n, "." }'
	sleep %s >/dev/null 2>&1
done 3<&- &
cat <&3 >/dev/null
kill $!
exit 0`

func (s *Source) start(ctx context.Context, j *cluster.Job, now time.Time) *step {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), maxLifetime)
	st := &step{
		job: j, script: shell.NewScript(), collectors: map[string][]sweep.Collector{}, frames: newFrames(j.Nodes),
		stop: stop, ended: make(chan struct{}),
	}
	for _, c := range s.collectors() {
		c.Ask(st.script, now)
	}
	for _, node := range j.Nodes {
		st.collectors[node] = s.collectors()
	}
	go func() {
		defer close(st.ended)
		st.err = s.run(ctx, j, fmt.Sprintf(loop, shell.Quote(st.script.String()), shell.Seconds(readInterval)), st.frames)
	}()
	return st
}

func (st *step) await(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstReadTimeout)
	defer cancel()
	select {
	case <-st.frames.allReported:
	case <-st.ended:
	case <-ctx.Done():
	}
}

func (st *step) read(now time.Time) (u cluster.Update, err error) {
	for node, out := range st.frames.take() {
		results, _ := st.script.Results(out, nil) // the collectors say what is missing
		for _, c := range st.collectors[node] {
			for _, r := range c.Read(results, cluster.Origin{At: now, TTL: 3 * readInterval}) {
				r.Node = node
				u.Reports = append(u.Reports, r)
			}
		}
	}
	select {
	case <-st.ended:
		return u, fmt.Errorf("the step in job %s has ended: %w", st.job.ID, cmp.Or(st.err, errors.New("the job is ending")))
	default:
		return u, nil
	}
}
