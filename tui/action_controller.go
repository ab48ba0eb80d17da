package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/action"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/dialog"
)

// settleTime guards the key D, which drains without asking. D asks first if the selection has changed by itself within this time,
// or if keys have not paused for this long since the last D. It is longer than a keyboard's delay before a held key repeats.
const settleTime = time.Second

// An actionController turns keys into actions on the cluster. It runs one action at a time, and shows the result.
type actionController struct {
	plan       func(cluster.Request) (cluster.Plan, error)
	execute    func(cluster.Plan) ([]cluster.Result, error)
	finish     func(cluster.Plan) ([]*cluster.RepairStatus, error)
	newContext func() (context.Context, context.CancelFunc) // for an action that the user can stop
	openPage   func(*page)
	executor   Executor
	claimer    Claimer // nil if the executor is not one
	state      *viewState
	wallClock  func() time.Time

	multiCluster bool // there are other clusters, so a result names its cluster

	dialog   *dialog.Dialog // nil unless one is open
	notice   notice
	busy     bool // an action is being planned or run
	undoable bool // the last action that was tried was a drain, and it worked

	stopCommand context.CancelFunc // nil unless a command is running on nodes

	repairing              map[string]bool // the nodes whose repairs are running in the background
	repairNotices          []notice        // how such repairs have ended
	repairNoticesStayUntil time.Time

	notNodeMessage     string // why the selected finding has no node to drain; empty for any other selection
	lastKey            string
	inKeyBurst         bool      // keys have not paused for settleTime since the last D
	burstEndsAt        time.Time // when the burst ends, unless another key arrives
	selectionSettlesAt time.Time // settleTime after the selection last changed by itself
}

// A notice is the message above the footer.
type notice struct {
	tone table.Tone
	text string
}

// A resultMsg ends a call that ran outside the UI's goroutine. Update calls it to apply the result.
type resultMsg func() tea.Cmd

func newActionController(ctx context.Context, opts Options, s *viewState, wallClock func() time.Time) *actionController {
	e := opts.Executor
	claimer, _ := e.(Claimer)
	return &actionController{
		plan:    func(req cluster.Request) (cluster.Plan, error) { return e.Plan(ctx, req) },
		execute: func(plan cluster.Plan) ([]cluster.Result, error) { return e.Execute(ctx, plan) },
		finish: func(plan cluster.Plan) ([]*cluster.RepairStatus, error) {
			return e.Finish(ctx, plan, func(*cluster.RepairStatus) {}) // the journal shows the progress
		},
		newContext:   func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) },
		repairing:    map[string]bool{},
		executor:     e,
		claimer:      claimer,
		state:        s,
		wallClock:    wallClock,
		multiCluster: opts.Fleet != nil,
	}
}

func (a *actionController) notify(tone table.Tone, text string) { a.notice = notice{tone, text} }

func (a *actionController) fail(err error) { a.notify(table.Broken, err.Error()) }

func (a *actionController) clearNotice() {
	if !a.busy {
		a.notice = notice{}
	}
	if a.wallClock().After(a.repairNoticesStayUntil) {
		a.repairNotices = nil
	}
}

// selectionChanged records that new data, and not the user, has put another node under the cursor.
func (a *actionController) selectionChanged() { a.selectionSettlesAt = a.wallClock().Add(settleTime) }

// trackKey must be called for every key. It reports whether the key is the repeat of a held D, which must be ignored.
// Until the keys pause, any other D asks first. So a held key, or a paste that the terminal does not mark as one, cannot drain a second node.
func (a *actionController) trackKey(key string, isDrainNow bool) (ignore bool) {
	now := a.wallClock()
	repeated := key == a.lastKey
	a.lastKey = key
	a.inKeyBurst = now.Before(a.burstEndsAt)
	if a.inKeyBurst || isDrainNow && a.dialog == nil {
		a.burstEndsAt = now.Add(settleTime)
	}
	return a.inKeyBurst && repeated && isDrainNow
}

// canDrainWithoutAsking reports whether the nodes are one selected node that is clearly faulty, on a screen that is not frozen.
func (a *actionController) canDrainWithoutAsking(nodes []string) bool {
	return a.isSingleSelection(nodes) && !a.state.frozen && action.ClearlyFaulty(a.state.Assessment, nodes[0])
}

// isSingleSelection reports whether the nodes are only the one under the cursor.
func (a *actionController) isSingleSelection(nodes []string) bool {
	return len(nodes) == 1 && a.state.marked.len() == 0
}

// request returns a request for an action on nodes. It suggests a reason if the action needs one.
func (a *actionController) request(name cluster.Action, nodes []string) cluster.Request {
	req := cluster.Request{Action: name, Nodes: nodes}
	if spec, _ := action.SpecOf(name); spec.TakesOutOfService {
		req.Reason = action.SuggestReason(a.state.Assessment, name, nodes)
	}
	return req
}

func (a *actionController) drainNow(nodes []string) tea.Cmd {
	req := a.request(cluster.Drain, nodes)
	if !a.canDrainWithoutAsking(nodes) || a.inKeyBurst || a.wallClock().Before(a.selectionSettlesAt) {
		return a.openDialog(req)
	}
	return a.runOrAsk(req, true)
}

func (a *actionController) undrain(nodes []string) tea.Cmd {
	deliberate := a.isSingleSelection(nodes) && a.wallClock().After(a.selectionSettlesAt)
	return a.runOrAsk(a.request(cluster.Undrain, nodes), deliberate)
}

// undo asks first unless the drain was the last action tried in this cockpit, because the user may mean another action.
func (a *actionController) undo() tea.Cmd {
	return a.runOrAsk(cluster.Request{Action: cluster.Undo}, a.undoable)
}

// checkTarget reports whether a request has the nodes or the job that its action needs. If not, it tells the user what to select.
func (a *actionController) checkTarget(req cluster.Request) bool {
	switch spec, _ := action.SpecOf(req.Action); {
	case spec.On == action.OnNodes && len(req.Nodes) == 0:
		a.notify(table.Quiet, a.selectNodeHint())
	case spec.On == action.OnJob && req.JobID == "":
		a.notify(table.Quiet, "That key acts on a job. Select a running job, or a finding about one.")
	default:
		return true
	}
	return false
}

// setSelectedFinding records the finding under the cursor, which may be nil.
func (a *actionController) setSelectedFinding(f *scoring.Finding) {
	a.notNodeMessage = ""
	if f != nil && f.Shared != "" {
		a.notNodeMessage = fmt.Sprintf("This finding is about %s, not about one node. Press Enter to list its %s.",
			f.Shared, textfmt.Count(len(f.Members), "node"))
	}
}

func (a *actionController) selectNodeHint() string {
	if a.notNodeMessage != "" {
		return a.notNodeMessage
	}
	if at := slices.IndexFunc(a.state.Findings, func(f *scoring.Finding) bool { return f.Node != nil && !f.Handled() }); at >= 0 {
		return "That key acts on a node. Select one, or a node's finding, such as that of " + a.state.Findings[at].Node.Name + " on the Overview."
	}
	return "That key acts on a node. Select a node, a GPU, a port or a node's finding."
}

// runOrAsk plans a request. It runs the plan at once if the key press was surely deliberate and the plan is safe without a prompt.
// Otherwise it opens the dialog.
func (a *actionController) runOrAsk(req cluster.Request, deliberate bool) tea.Cmd {
	if a.busy || !a.checkTarget(req) {
		return nil
	}
	a.busy = true
	a.notify(table.Quiet, "Asking the scheduler…")
	return a.requestPlan(req, func(plan cluster.Plan, err error) tea.Cmd {
		a.busy = false
		a.clearNotice()
		switch {
		case err != nil:
			a.fail(err)
		case plan.Empty() && !plan.Forceable, deliberate && plan.SafeWithoutPrompt:
			return a.run(plan)
		default:
			a.showActionDialog(plan.Request).SetPlan(plan)
			a.delayEnter()
		}
		return nil
	})
}

// requestPlan asks the executor for a plan outside the UI's goroutine, and then calls done on the UI's goroutine.
func (a *actionController) requestPlan(req cluster.Request, done func(cluster.Plan, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		plan, err := a.plan(req)
		return resultMsg(func() tea.Cmd { return done(plan, err) })
	}
}

func (a *actionController) run(plan cluster.Plan) tea.Cmd {
	if plan.Action == cluster.Exec {
		return a.runCommand(plan)
	}
	a.busy = true
	a.notify(table.Quiet, "Running "+strings.Join(plan.Commands, "; "))
	return func() tea.Msg {
		results, err := a.execute(plan)
		return resultMsg(func() tea.Cmd {
			a.showResult(plan, results, err)
			if plan.Action == cluster.Repair {
				return a.finishRepair(plan, results, err)
			}
			return nil
		})
	}
}
