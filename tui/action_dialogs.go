package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/action"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/dialog"
)

// minReadTime is less than anyone needs to read a dialog. An Enter that arrives sooner was not meant for the dialog.
const minReadTime = 250 * time.Millisecond

// openDialog opens an action's dialog, and requests its plan.
// The dialog opens before the plan arrives, so that text that is typed in the meantime does not run as keys.
func (a *actionController) openDialog(req cluster.Request) tea.Cmd {
	if !a.checkTarget(req) {
		return nil
	}
	d := a.showActionDialog(req)
	if spec, _ := action.SpecOf(req.Action); a.inKeyBurst || spec.Irreversible || req.Forced {
		a.delayEnter()
	}
	return a.requestPlan(req, func(plan cluster.Plan, err error) tea.Cmd {
		switch {
		case a.dialog != d.Dialog: // the user has closed it
		case err != nil:
			a.dialog = nil
			a.fail(err)
		default:
			d.SetPlan(plan)
			if plan.Warnings != nil {
				a.delayEnter()
			}
		}
		return nil
	})
}

func (a *actionController) showActionDialog(req cluster.Request) *dialog.Action {
	d := dialog.NewAction(req, func(plan cluster.Plan, reason string) cluster.Plan { return a.executor.Reword(plan, reason) })
	a.dialog = d.Dialog
	return d
}

// delayEnter makes the open dialog ignore Enter until the user has had time to read it.
func (a *actionController) delayEnter() { a.dialog.IgnoreEnterUntil(a.wallClock().Add(minReadTime)) }

func (a *actionController) openSnoozeDialog(f *scoring.Finding) {
	if f == nil {
		a.notify(table.Quiet, "That key acts on a finding. Select one on the Overview.")
		return
	}
	a.dialog = dialog.NewSnooze(f, a.state.now)
}

// pressInDialog passes a key to the open dialog, and carries out the user's decision if there is one.
func (a *actionController) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	if a.busy && key.String() == "enter" { // only one action runs at a time
		return nil
	}
	decision := a.dialog.Press(key, a.wallClock())
	if decision != nil {
		a.dialog = nil
	}
	switch decision := decision.(type) {
	case dialog.Execute:
		return a.run(decision.Plan)
	case dialog.Force:
		return a.openDialog(decision.Request)
	case dialog.Snooze:
		return a.snooze(decision.Request)
	case dialog.Claim:
		return a.claim(decision.Request)
	case dialog.Note:
		return a.addNote(decision)
	case dialog.StartStep:
		a.state.setStepJob(decision.JobID)
		a.notify(table.Quiet, "Starting the step. Its first reading takes a few seconds.")
	}
	return nil
}

func (a *actionController) snooze(req cluster.SnoozeRequest) tea.Cmd {
	done := req.Finding + " is snoozed for " + textfmt.Duration(req.For) + "."
	if req.For == 0 {
		done = req.Finding + " is no longer snoozed."
	}
	return a.writeJournal(func() (string, error) { return done, a.executor.Snooze(req) })
}

// writeJournal calls write outside the UI's goroutine, and then shows its error or its message.
func (a *actionController) writeJournal(write func() (string, error)) tea.Cmd {
	return func() tea.Msg {
		done, err := write()
		return resultMsg(func() tea.Cmd {
			if err != nil {
				a.fail(err)
			} else {
				a.notify(table.Good, done)
			}
			return nil
		})
	}
}
