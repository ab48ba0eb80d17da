package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A requeue is confirmed by typing the job's id, since it throws work away and cannot be undone.
type requeue struct {
	actor *actor
	job   *scoring.Job
	plan  *cluster.Plan // nil until the scheduler has answered
	id    *field

	loses, warning string
	stalledBy      *scoring.Finding // nil if nothing says that it is stalled
}

func (a *actor) requeue(j *scoring.Job) tea.Cmd {
	if j == nil {
		a.say(table.Quiet, "That key acts on a job. Select a running job, or a finding that stalls one.")
		return nil
	}
	r := &requeue{actor: a, job: j, id: newField(""), loses: table.WorkAtRisk(a.scene.Assessment, j.Job)}
	r.warning, r.stalledBy = table.RequeueWarning(a.scene.Assessment, j.Job), table.StalledBy(a.scene.Assessment, j.Job)
	s := &sheet{content: r, title: "Requeue job " + j.ID + "?", verb: "requeue"}
	s.add(r.id)
	return a.openThenPlan(s, cluster.Request{Action: cluster.Requeue, JobID: j.ID}, func(plan cluster.Plan) { r.plan = &plan })
}

func (r *requeue) confirm(s *sheet) (tea.Cmd, bool) {
	switch {
	case r.plan == nil:
		return nil, false
	case r.id.value() != r.job.ID:
		return s.insist(r.id, "Type "+r.job.ID+" to go ahead.")
	default:
		return r.actor.carryOut(*r.plan), true
	}
}

func (r *requeue) write(t *draw.Text, s *sheet) {
	j := r.job
	t.Field("Job", t.Bright.Of(j.Name), t.Text.Of(" of "+j.User+", "+cluster.Count(j.GPUs, "GPU")+" on "+cluster.FoldHosts(j.Nodes)))
	if r.warning != "" {
		warn(t, r.warning)
	} else {
		t.Field("Stalled by", t.Text.Of(r.stalledBy.Subject()+", "+r.stalledBy.Summary))
	}
	t.Field("Loses", t.Warning.Of(r.loses), t.Dim.Of(". Its output file is written over, unless it was opened to append."))
	if r.plan == nil {
		t.Field("Command", t.Dim.Of("asking the scheduler…"))
	} else {
		t.Field("Command", t.Text.Of(strings.Join(r.plan.Commands, "; ")))
	}
	t.Field("Confirm", t.Dim.Of("by typing its id, "+j.ID))
	s.input(t, "", r.id)
}
