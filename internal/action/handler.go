package action

import (
	"context"
	"slices"

	"gpuctl/cluster"
	"gpuctl/sources"
)

// A handler implements one action. The executor calls its methods in the order below.
type handler interface {
	spec() Spec
	// offered reports whether the scheduler supports the action.
	offered(sources.Drainer) bool
	// plan reads the cluster, and fills in what would change. It changes nothing.
	// The executor then resets p.Reason to the request's, so only preview can add to the reason.
	plan(ctx context.Context, e *Executor, p *cluster.Plan) error
	// preview fills in the commands and the warnings. It does no I/O, and runs again whenever the reason changes.
	preview(e *Executor, p *cluster.Plan)
	// recheck reads the cluster again. It fails if the cluster has changed since the user saw the plan.
	recheck(ctx context.Context, e *Executor, p cluster.Plan) error
	// apply acts once. It returns the step that verifies the outcome by reading the cluster back.
	apply(ctx context.Context, e *Executor, p cluster.Plan) verifier
	// describe returns a sentence that says what was done.
	describe(p cluster.Plan, done []cluster.Result) string
}

// A verifier reads the cluster, and returns a result for each node, workload or job that the plan was meant to change.
type verifier func(context.Context) []cluster.Result

func handlers() []handler {
	return []handler{drain{}, undrain{}, undo{}, reboot{}, requeue{}, cancelJob{}, tell{}, evict{}, repair{}, roll{}, execCommand{}}
}

// handlerOf returns nil for an unknown action.
func handlerOf(a cluster.Action) handler {
	all := handlers()
	if at := slices.IndexFunc(all, func(h handler) bool { return h.spec().Action == a }); at >= 0 {
		return all[at]
	}
	return nil
}

// An Operand is the kind of object that an action works on.
type Operand uint8

// The operands.
const (
	OnNodes Operand = iota
	OnJob
	OnNothing
)

// A Spec is what the cockpit and the commands need to know to offer an action.
type Spec struct {
	Action cluster.Action
	On     Operand

	TakesOutOfService bool // the action takes nodes out of service, so it needs a reason
	TakesMessage      bool // the action takes optional text, as the request's Reason
	TakesCommand      bool // the action needs a shell command, as the request's Command
	BypassesScheduler bool // the action works on the nodes directly; it may take long, and cancelling its context stops it
	ReadsNodes        bool // the plan depends on the nodes' findings, so a command must read the nodes first
	Irreversible      bool // the dialog must ignore an Enter that was typed before it opened

	Question string // the dialog's title, with %s for the nodes or the job
	Verb     string // the label of the Enter key in the dialog
	Summary  string // the command's help text
	Example  string // the example in the command's help; may be empty
	Force    string // what --force allows

	Reverse     cluster.Action // the action that reverses this one, if there is one
	ReverseHint string         // says what Reverse does; it follows "Press KEY to"
}

// SpecOf returns the Spec of an action, or false if there is no such action.
func SpecOf(a cluster.Action) (Spec, bool) {
	if h := handlerOf(a); h != nil {
		return h.spec(), true
	}
	return Spec{}, false
}

// Describe returns a sentence that says what a plan did. done holds the results that succeeded, and must not be empty.
func Describe(p cluster.Plan, done []cluster.Result) string {
	return handlerOf(p.Action).describe(p, done)
}

func note(p *cluster.Plan, label, text string) {
	p.Notes = append(p.Notes, cluster.Note{Label: label, Text: text})
}

func warn(p *cluster.Plan, text string) {
	p.Notes = append(p.Notes, cluster.Note{Label: "Warning", Text: text, Warns: true})
}
