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
	plan    func(cluster.Request) (cluster.Plan, error)
	execute func(cluster.Plan) ([]cluster.Result, error)
	reword  func(cluster.Plan, string) cluster.Plan
	scene   *scene
	wall    func() time.Time

	sheet    *sheet
	notice   notice
	busy     bool
	undoable bool

	lastKey string
	hurried bool      // the keys have not been quiet since the last D
	quietAt time.Time // when they will have been
	stillAt time.Time // when the selection will have held still
}

type notice struct {
	tone table.Tone
	text string
}

// An answer is the executor's reply, as the step that Update is to take with it.
type answer func() tea.Cmd

func newActor(ctx context.Context, e Executor, s *scene, wall func() time.Time) *actor {
	return &actor{
		plan:    func(req cluster.Request) (cluster.Plan, error) { return e.Plan(ctx, req) },
		execute: func(plan cluster.Plan) ([]cluster.Result, error) { return e.Execute(ctx, plan) },
		reword:  e.Reword, scene: s, wall: wall,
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
func (a *actor) swallows(key string) bool {
	now, repeated := a.wall(), key == a.lastKey
	a.lastKey = key
	if a.hurried = now.Before(a.quietAt); a.hurried || key == "D" && a.sheet == nil {
		a.quietAt = now.Add(settle)
	}
	return a.hurried && repeated && key == "D"
}

// worst returns a node's gravest finding, or nil.
func (a *actor) worst(node string) (worst *scoring.Finding) {
	for _, f := range a.scene.findingsOn(node) {
		if worst == nil || f.Verdict > worst.Verdict {
			worst = f
		}
	}
	return worst
}

// plainCase reports whether D would drain without asking.
func (a *actor) plainCase(nodes []string) bool {
	if len(nodes) != 1 || len(a.scene.marked) > 0 {
		return false
	}
	f := a.worst(nodes[0])
	return f != nil && f.Verdict == scoring.HealthDrain && !f.Stale && untouched(f.Node.Standing)
}

func untouched(s cluster.Standing) bool { return s.InService() && s.Reason == "" }

func (a *actor) drainNow(nodes []string) tea.Cmd {
	if !a.plainCase(nodes) || a.hurried || a.wall().Before(a.stillAt) {
		return a.drain(nodes)
	}
	// The screen may be half a minute old, so the node as just read decides.
	return a.attempt(a.drainRequest(nodes), func(plan cluster.Plan) bool { return untouched(plan.Changes[0].Before) })
}

func (a *actor) drainRequest(nodes []string) cluster.Request {
	req := cluster.Request{Action: cluster.Drain, Nodes: nodes}
	if len(nodes) == 1 {
		if f := a.worst(nodes[0]); f != nil {
			req.Reason = table.DrainReason(f)
		}
	}
	return req
}

// drain opens the sheet before there is a plan, so that what is typed meanwhile is not taken for keys.
func (a *actor) drain(nodes []string) tea.Cmd {
	req := a.drainRequest(nodes)
	if !a.aimed(req) {
		return nil
	}
	s := newSheet(a, req)
	if a.sheet = s; a.hurried {
		s.armedAt = a.wall().Add(reflex)
	}
	return a.ask(req, func(plan cluster.Plan, err error) tea.Cmd {
		switch {
		case a.sheet != s: // it has been closed
		case err != nil:
			a.sheet = nil
			a.fail(err)
		default:
			s.setPlan(plan)
		}
		return nil
	})
}

func (a *actor) undrain(nodes []string) tea.Cmd {
	plain := len(nodes) == 1 && len(a.scene.marked) == 0 && a.wall().After(a.stillAt)
	return a.attempt(cluster.Request{Action: cluster.Undrain, Nodes: nodes}, func(plan cluster.Plan) bool {
		c := plan.Changes[0]
		ours := c.Before.ReasonBy == a.scene.Snapshot.Site.User || strings.HasPrefix(c.Before.Reason, cluster.ReasonPrefix)
		return plain && ours && a.worst(c.Node) == nil
	})
}

func (a *actor) undo() tea.Cmd {
	return a.attempt(cluster.Request{Action: cluster.Undo}, func(cluster.Plan) bool { return true })
}

// aimed reports whether a request has its nodes, and says how to choose one if not.
func (a *actor) aimed(req cluster.Request) bool {
	if len(req.Nodes) == 0 && req.Action != cluster.Undo {
		a.say(table.Quiet, "That key acts on a node. Select a node, a GPU, a port or a node's finding.")
		return false
	}
	return true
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
		case len(plan.Changes) == 0 || plain(plan):
			return a.carryOut(plan)
		default:
			a.sheet = newSheet(a, req)
			a.sheet.setPlan(plan)
			a.sheet.armedAt = a.wall().Add(reflex)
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
		if plan, ok := a.sheet.confirm(); ok {
			a.sheet = nil
			return a.carryOut(plan)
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

func (a *actor) report(plan cluster.Plan, results []cluster.Result, err error) {
	a.busy = false
	var done []cluster.Result
	for _, r := range results {
		if r.Effect == cluster.Done || r.Effect == cluster.Unchanged {
			delete(a.scene.marked, r.Node)
		}
		if r.Effect == cluster.Done {
			done = append(done, r)
		}
	}
	switch {
	case done != nil:
		a.undoable = plan.Action == cluster.Drain
		if a.say(table.Good, a.describe(plan, done)); err != nil {
			a.say(table.Broken, a.notice.text+" But "+err.Error())
		}
	case err != nil:
		a.fail(err)
	default:
		a.say(table.Quiet, fmt.Sprintf("%s: nothing to do; %s.", cluster.FoldHosts(plan.Nodes), results[0].Detail))
	}
}

func (a *actor) describe(plan cluster.Plan, done []cluster.Result) string {
	var nodes []string
	for _, r := range done {
		nodes = append(nodes, r.Node)
	}
	subject, after := cluster.FoldHosts(nodes)+" is ", done[0].After
	if len(nodes) > 1 {
		subject = cluster.FoldHosts(nodes) + " are "
	}
	switch {
	case plan.Action == cluster.Drain:
		state := "drained"
		if slices.ContainsFunc(done, func(r cluster.Result) bool { return r.After.Busy }) {
			state = "draining"
		}
		return subject + state + " (" + plan.Reason + "). u undoes it." + a.stillStalled(nodes)
	case slices.ContainsFunc(done, func(r cluster.Result) bool { return !r.After.InService() }):
		return subject + "as before the drain: out of service (" + after.Reason + ")."
	default:
		return subject + "back in service."
	}
}

func (a *actor) stillStalled(nodes []string) string {
	for _, f := range a.scene.Findings {
		if f.Stalls() && slices.Contains(nodes, f.Node.Name) {
			return fmt.Sprintf(" A drain does not free job %s: it stays stalled until it is requeued or cancelled.", f.Jobs[0].ID)
		}
	}
	return ""
}
