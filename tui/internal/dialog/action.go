package dialog

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/action"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// Execute means that the user has confirmed the plan.
type Execute struct{ Plan cluster.Plan }

// Force means that the user wants to override a refusal. The request needs a new plan, which the user must confirm too.
type Force struct{ Request cluster.Request }

func (Execute) isDecision() {}
func (Force) isDecision()   {}

const forceWord = "force"

// An Action is the dialog of an action such as a drain. It shows the plan, and asks for the reason and the confirmation.
type Action struct {
	*Dialog
	spec   action.Spec
	req    cluster.Request
	plan   *cluster.Plan // nil until the scheduler has answered
	reword func(plan cluster.Plan, reason string) cluster.Plan

	reason, command, confirmation *input.Field
}

// NewAction returns the dialog for a request. It cannot be confirmed before [Action.SetPlan] is called.
// reword must return the plan with another reason, without blocking.
func NewAction(req cluster.Request, reword func(plan cluster.Plan, reason string) cluster.Plan) *Action {
	spec, _ := action.SpecOf(req.Action)
	subject := textfmt.Count(len(req.Nodes), "node")
	if len(req.Nodes) <= 1 {
		subject = strings.Join(req.Nodes, "") + req.JobID
	}
	a := &Action{spec: spec, req: req, reword: reword, reason: input.New(req.Reason), command: input.New(req.Command), confirmation: input.New("")}
	a.Dialog = &Dialog{content: a, title: fmt.Sprintf(spec.Question, subject), verb: spec.Verb}
	if spec.TakesOutOfService || spec.TakesMessage {
		a.addField(a.reason)
	}
	if spec.TakesCommand {
		a.addField(a.command)
	}
	return a
}

// SetPlan shows the executor's plan for the request.
func (a *Action) SetPlan(plan cluster.Plan) {
	a.plan = &plan
	if plan.Confirmation.Text != "" || plan.Forceable {
		a.addField(a.confirmation)
	}
	switch {
	case plan.Empty() && plan.Forceable:
		a.verb = "continue"
	case plan.Empty():
		a.verb = "close"
	}
}

func (a *Action) confirm(d *Dialog) Decision {
	switch typed := a.confirmation.Value(); {
	case a.plan == nil:
	case a.plan.Forceable && typed == forceWord:
		forced := a.req
		forced.Forced = true
		return Force{forced}
	case a.plan.Forceable && typed != "":
		d.require(a.confirmation, "Type "+forceWord+", or leave it empty.")
	case a.plan.Empty():
		return Cancel{}
	case a.spec.TakesOutOfService && a.reason.Value() == "":
		d.require(a.reason, "A "+d.verb+" needs a reason.")
	case a.spec.TakesCommand && a.command.Value() == "":
		d.require(a.command, "Type the command to run.")
	case typed != a.plan.Confirmation.Text:
		d.require(a.confirmation, "Type "+a.plan.Confirmation.Text+" to go ahead.")
	default:
		plan := a.typedPlan()
		plan.Forced = plan.Forced || plan.Large != ""
		return Execute{plan}
	}
	return nil
}

// typedPlan returns the plan with the reason or the command that the user has typed.
func (a *Action) typedPlan() cluster.Plan {
	plan := *a.plan
	plan.Command = a.command.Value()
	return a.reword(plan, a.reason.Value())
}

// write puts the fields and the command first, so that a long list of notes cannot push them out of the window.
func (a *Action) write(t *draw.Text, d *Dialog) {
	if len(a.req.Nodes) > 0 {
		t.Field("Nodes", t.Bright.Of(hostlist.Fold(a.req.Nodes)))
	}
	if a.spec.TakesOutOfService {
		d.writeField(t, "Reason", a.reason)
	}
	if a.spec.TakesMessage {
		d.writeField(t, "Message", a.reason)
	}
	if a.spec.TakesCommand {
		d.writeField(t, "Run", a.command)
	}
	if a.plan == nil {
		t.Field("Command", t.Dim.Of("asking the scheduler…"))
		return
	}
	plan := a.typedPlan()
	if plan.Large != "" {
		writeWarning(t, plan.Large)
	}
	switch {
	case plan.Confirmation.Text != "":
		t.Field("Confirm", t.Dim.Of("Type "+plan.Confirmation.Description+": "+plan.Confirmation.Text))
		d.writeField(t, "", a.confirmation)
	case plan.Forceable:
		t.Field("Override", t.Dim.Of("Type "+forceWord+" to "+a.spec.Force+". Enter then shows the new plan, for you to confirm."))
		d.writeField(t, "", a.confirmation)
	}
	for _, warning := range plan.Warnings {
		writeWarning(t, warning)
	}
	writeCommands(t, plan.Commands)
	for _, note := range plan.Notes {
		if note.Warns {
			writeWarning(t, note.Text)
		} else {
			t.Field(note.Label, t.Text.Of(note.Text))
		}
	}
}

// writeCommands gives each command its own line, because a command may contain a semicolon.
func writeCommands(t *draw.Text, commands []string) {
	const most = 3
	if len(commands) == 0 {
		t.Field("Command", t.Text.Of("none"))
	}
	label := "Command"
	for _, command := range commands[:min(len(commands), most)] {
		t.Field(label, t.Text.Of(command))
		label = ""
	}
	if len(commands) > most {
		t.Field("", t.Dim.Of("and "+textfmt.Count(len(commands)-most, "more command")))
	}
}

func writeWarning(t *draw.Text, text string) {
	t.Field("Warning", t.Badge(table.Warning), t.Warning.Of(text))
}
