package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

// settle is how long the keys must be quiet after D, and the selection still
// before it. It is longer than a keyboard's delay before a held key repeats.
const settle = time.Second

// reflex is less than anyone needs to read a sheet. An Enter that comes sooner was not meant for it.
const reflex = 250 * time.Millisecond

// An actor turns keys into changes to nodes, one at a time, and says what came of them.
type actor struct {
	plan     func(cluster.Request) (cluster.Plan, error)
	execute  func(cluster.Plan) ([]cluster.Result, error)
	executor Executor
	scene    *scene
	wall     func() time.Time

	amongOthers bool // there are other clusters, so an outcome names its own

	sheet    *sheet
	notice   notice
	busy     bool
	undoable bool              // the last change that was tried is a drain that worked
	drained  map[string]string // the reasons that this cockpit has set, by node

	notANode string // why the finding under the cursor, as of the last key, cannot be drained; empty for any other row
	lastKey  string
	hurried  bool      // the keys have not been quiet since the last D
	quietAt  time.Time // when they will have been
	stillAt  time.Time // when the selection will have held still
}

type notice struct {
	tone table.Tone
	text string
}

// An answer is the executor's reply, as the step that Update is to take with it.
type answer func() tea.Cmd

func newActor(ctx context.Context, e Executor, s *scene, wall func() time.Time) *actor {
	return &actor{
		plan:     func(req cluster.Request) (cluster.Plan, error) { return e.Plan(ctx, req) },
		execute:  func(plan cluster.Plan) ([]cluster.Result, error) { return e.Execute(ctx, plan) },
		executor: e, scene: s, wall: wall, drained: map[string]string{},
	}
}

func (a *actor) say(tone table.Tone, text string) { a.notice = notice{tone, text} }

func (a *actor) dismiss() {
	if !a.busy {
		a.notice = notice{}
	}
}

// selectionShifted notes that new data, not the user, has put another node under the cursor.
func (a *actor) selectionShifted() { a.stillAt = a.wall().Add(settle) }

// swallows sees every key, and reports whether it is a held D repeating. Until
// the keys have been quiet another D asks first, so that neither a held key nor
// a paste that the terminal does not announce drains a second node.
func (a *actor) swallows(key string, drainsNow bool) bool {
	now, repeated := a.wall(), key == a.lastKey
	a.lastKey = key
	if a.hurried = now.Before(a.quietAt); a.hurried || drainsNow && a.sheet == nil {
		a.quietAt = now.Add(settle)
	}
	return a.hurried && repeated && drainsNow
}

// worst returns the gravest finding that is a node's own, or nil.
func (a *actor) worst(node string) (worst *scoring.Finding) {
	for _, f := range a.scene.findingsOn(node) {
		if f.Node != nil && (worst == nil || f.Verdict > worst.Verdict) {
			worst = f
		}
	}
	return worst
}

// plainCase reports whether D would drain without asking.
func (a *actor) plainCase(nodes []string) bool {
	if len(nodes) != 1 || len(a.scene.marked) > 0 || a.scene.frozen {
		return false
	}
	f := a.worst(nodes[0])
	return f != nil && f.Verdict == scoring.HealthDrain && f.Current() && f.Snooze == nil && untouched(f.Node.Standing)
}

func untouched(s cluster.Standing) bool { return s.InService() && s.Reason == "" }

func (a *actor) drainNow(nodes []string) tea.Cmd {
	if !a.plainCase(nodes) || a.hurried || a.wall().Before(a.stillAt) {
		return a.drain(nodes)
	}
	// The screen may be half a minute old, so the node as just read decides.
	return a.attempt(a.request(cluster.Drain, nodes), func(plan cluster.Plan) bool { return untouched(plan.Changes[0].Before) })
}

// request suggests a reason: one that somebody set on a node that is to be rebooted, or else its finding's.
func (a *actor) request(action cluster.Action, nodes []string) cluster.Request {
	req := cluster.Request{Action: action, Nodes: nodes, Diagnoses: table.Diagnoses(a.scene.Assessment)}
	if len(nodes) != 1 {
		return req
	}
	if n := a.scene.Node(nodes[0]); action == cluster.Reboot && n != nil && n.Reason != "" {
		req.Reason = n.Reason
	} else if f := a.worst(nodes[0]); f != nil {
		req.Reason = table.DrainReason(f)
	}
	return req
}

func (a *actor) drain(nodes []string) tea.Cmd  { return a.takeOut(a.request(cluster.Drain, nodes)) }
func (a *actor) reboot(nodes []string) tea.Cmd { return a.takeOut(a.request(cluster.Reboot, nodes)) }

func (a *actor) takeOut(req cluster.Request) tea.Cmd {
	if !a.aimed(req) {
		return nil
	}
	s, change := newNodeSheet(a, req)
	return a.openThenPlan(s, req, func(plan cluster.Plan) { change.setPlan(s, plan) })
}

// openThenPlan opens a sheet before there is a plan, so that what is typed meanwhile is not taken for keys.
func (a *actor) openThenPlan(s *sheet, req cluster.Request, planned func(cluster.Plan)) tea.Cmd {
	if a.sheet = s; a.hurried || req.Action == cluster.Reboot {
		s.armedAt = a.wall().Add(reflex)
	}
	return a.ask(req, func(plan cluster.Plan, err error) tea.Cmd {
		switch {
		case a.sheet != s: // it has been closed
		case err != nil:
			a.sheet = nil
			a.fail(err)
		default:
			if planned(plan); plan.Warnings != nil {
				s.armedAt = a.wall().Add(reflex)
			}
		}
		return nil
	})
}

// undrain asks first unless it lifts this cockpit's own drain of a node that reads healthy.
// A reason's author proves nothing: health checkers and sudo both write as root.
func (a *actor) undrain(nodes []string) tea.Cmd {
	plain := len(nodes) == 1 && len(a.scene.marked) == 0 && a.wall().After(a.stillAt)
	return a.attempt(cluster.Request{Action: cluster.Undrain, Nodes: nodes}, func(plan cluster.Plan) bool {
		c := plan.Changes[0]
		reason, ours := a.drained[c.Node]
		n := a.scene.Node(c.Node)
		return plain && ours && reason == c.Before.Reason && !c.Before.Down && n != nil && n.Health == scoring.HealthOK
	})
}

// undo asks first if another change has been tried since the drain, for the user may mean that one.
func (a *actor) undo() tea.Cmd {
	return a.attempt(cluster.Request{Action: cluster.Undo}, func(cluster.Plan) bool { return a.undoable })
}

// aimed reports whether a request has its nodes, and says how to choose one if not.
func (a *actor) aimed(req cluster.Request) bool {
	if len(req.Nodes) == 0 && req.Action != cluster.Undo {
		a.say(table.Quiet, a.howToAim())
		return false
	}
	return true
}

// pointAt notes the finding under the cursor, which may be nil.
func (a *actor) pointAt(f *scoring.Finding) {
	if a.notANode = ""; f != nil && f.Shared != "" {
		a.notANode = fmt.Sprintf("This finding is about %s, not a node, so it drains none of its %s. Enter lists them.", f.Shared, cluster.Count(len(f.Members), "node"))
	}
}

func (a *actor) howToAim() string {
	if a.notANode != "" {
		return a.notANode
	}
	if at := slices.IndexFunc(a.scene.Findings, func(f *scoring.Finding) bool { return f.Node != nil && !f.Handled() }); at >= 0 {
		return "That key acts on a node. Select one, or a node's finding, such as that of " + a.scene.Findings[at].Node.Name + " on the Overview."
	}
	return "That key acts on a node. Select a node, a GPU, a port or a node's finding."
}

// attempt plans a request, and carries it out if the plan is plain. Otherwise it asks first.
func (a *actor) attempt(req cluster.Request, plain func(cluster.Plan) bool) tea.Cmd {
	if a.busy || !a.aimed(req) {
		return nil
	}
	a.busy = true
	a.say(table.Quiet, "Asking the scheduler…")
	return a.ask(req, func(plan cluster.Plan, err error) tea.Cmd {
		a.busy, a.notice = false, notice{}
		switch {
		case err != nil:
			a.fail(err)
		case len(plan.Changes) == 0 || plan.Warnings == nil && plain(plan):
			return a.carryOut(plan)
		default:
			if req.Action == cluster.Undo {
				req.Nodes = plan.Names()
			}
			s, change := newNodeSheet(a, req)
			change.setPlan(s, plan)
			a.sheet, s.armedAt = s, a.wall().Add(reflex)
		}
		return nil
	})
}

func (a *actor) ask(req cluster.Request, then func(cluster.Plan, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		plan, err := a.plan(req)
		return answer(func() tea.Cmd { return then(plan, err) })
	}
}

func (a *actor) pressOnSheet(key tea.KeyPressMsg) tea.Cmd {
	switch key.String() {
	case "esc":
		a.sheet = nil
	case "enter":
		if a.busy || a.wall().Before(a.sheet.armedAt) {
			break
		}
		if cmd, done := a.sheet.confirm(a.sheet); done {
			a.sheet = nil
			return cmd
		}
	default:
		a.sheet.typeIn(key)
	}
	return nil
}

func (a *actor) carryOut(plan cluster.Plan) tea.Cmd {
	a.busy = true
	a.say(table.Quiet, "Running "+strings.Join(plan.Commands, "; "))
	return func() tea.Msg {
		results, err := a.execute(plan)
		return answer(func() tea.Cmd {
			a.report(plan, results, err)
			return nil
		})
	}
}

func (a *actor) fail(err error) { a.say(table.Broken, err.Error()) }
