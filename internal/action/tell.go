package action

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources"
)

// maxMessageRunes limits the sender's own words, so that the routes cut nothing off.
const maxMessageRunes = 400

// A Messenger sends a message to a job's owner.
type Messenger interface {
	// Routes says where a message goes, for a person to read. It fails if there is no route. It does no I/O.
	Routes() (string, error)
	// Send sends a message once. Its error matches [cluster.ErrPartial] if only some routes got it.
	Send(ctx context.Context, j *cluster.Job, text string) error
}

type tell struct{}

func (tell) spec() Spec {
	return Spec{
		Action: cluster.Tell, On: OnJob, TakesMessage: true, Irreversible: true, Question: "Tell the owner of job %s?", Verb: "send",
		Summary: "Ask a job's owner whether it still needs its GPUs",
		Example: `  gpuctl tell 4711 --message "I will cancel it at 15:00."`,
		Force:   "has no effect on tell",
	}
}

func (tell) offered(d sources.Drainer) bool { return d != nil }

func (e *Executor) jobToTell(id string) (*cluster.Job, error) {
	s := e.opts.Assessment().Snapshot
	switch j := s.Job(id); {
	case j == nil || hasEnded(j):
		return nil, fmt.Errorf("the queue shows no job %s; `gpuctl jobs` lists them", id)
	case j.User == "":
		return nil, fmt.Errorf("the scheduler does not say who owns job %s", id)
	default:
		return j, nil
	}
}

func (tell) plan(_ context.Context, e *Executor, p *cluster.Plan) error {
	if e.opts.Messenger == nil {
		return errors.New("gpuctl cannot send messages from here")
	}
	if _, err := e.opts.Messenger.Routes(); err != nil {
		return err
	}
	j, err := e.jobToTell(p.JobID)
	if err != nil {
		return err
	}
	p.Job = j
	note(p, "Job", describeJob(j))
	p.Message = fmt.Sprintf("%s, does your job %s (%s) still need its %s?", j.User, j.ID, j.Name, textfmt.Count(j.GPUs, "GPU"))
	if idle := IdleFinding(e.opts.Assessment(), j.ID); idle != nil {
		p.Message += fmt.Sprintf(" gpuctl has seen %s: %s.", idle.Summary, idle.Evidence[0].Text)
		return nil
	}
	if len(j.Nodes) > 0 {
		p.Message += " It runs on " + hostlist.Fold(j.Nodes) + "."
	}
	warn(p, "gpuctl has not seen its GPUs idle, so the message does not say that they are")
	return nil
}

func (e *Executor) messageText(p *cluster.Plan) string {
	if words := strings.TrimSpace(p.Reason); words != "" {
		return p.Message + " From " + e.User() + ": " + words
	}
	return p.Message + " From " + e.User() + "."
}

func (tell) preview(e *Executor, p *cluster.Plan) {
	routes, _ := e.opts.Messenger.Routes() // plan has checked them
	p.Commands = []string{"send to " + routes + ": " + e.messageText(p)}
}

func (tell) recheck(_ context.Context, e *Executor, p cluster.Plan) error {
	if utf8.RuneCountInString(p.Reason) > maxMessageRunes {
		return fmt.Errorf("a message may have at most %d characters", maxMessageRunes)
	}
	_, err := e.jobToTell(p.Job.ID)
	return err
}

func (tell) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	r := cluster.Result{Job: p.Job, Effect: cluster.Done}
	switch err := e.opts.Messenger.Send(ctx, p.Job, e.messageText(&p)); {
	case err == nil:
	case errors.Is(err, cluster.ErrPartial):
		r.Detail = err.Error()
	case interrupted(err):
		r.Effect, r.Detail = cluster.Unconfirmed, "the message may not have arrived: "+err.Error()
	default:
		r.Effect, r.Detail = cluster.NotDone, err.Error()
	}
	return func(context.Context) []cluster.Result { return []cluster.Result{r} }
}

func (tell) describe(p cluster.Plan, done []cluster.Result) string {
	text := "The message about job " + p.Job.ID + " was sent to " + p.Job.User + "."
	if detail := done[0].Detail; detail != "" {
		text += " But " + detail + "."
	}
	return text
}
