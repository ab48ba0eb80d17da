package tutorial

import (
	"fmt"
	"slices"

	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A tour teaches the cockpit one step at a time. It moves on when the learner has done what a step asks.
type tour struct {
	steps   []tourStep
	current int
}

type tourStep struct {
	title, text string
	begin       func(*Tutorial)              // may be nil
	done        func(*Tutorial, Screen) bool // nil for the last step, which only the tour's key ends
	showsResult bool                         // the step shows the GPU-hours that the fix saved
}

func newTour() *tour {
	onPage := func(p Page) func(*Tutorial, Screen) bool {
		return func(_ *Tutorial, s Screen) bool { return s.Page == p }
	}
	return &tour{steps: []tourStep{
		{
			title: "This cluster is simulated",
			text:  "The Overview lists problems first. Each digit opens a view. Press {2} for Nodes.",
			done:  onPage(NodesPage),
		},
		{
			title: "Moving",
			text:  "Each row is a node. To move the cursor down, press one of these keys: {down}",
			done:  func(_ *Tutorial, s Screen) bool { return s.CursorMoved },
		},
		{
			title: "Filtering",
			text:  "To see the warmest nodes, press {filter}, type temp>65 and press enter.",
			done:  func(_ *Tutorial, s Screen) bool { return s.Filtered && !s.TypingFilter },
		},
		{
			title: "Going back",
			text:  "Press {back} to clear the filter and see all nodes. It also closes a page.",
			done:  func(_ *Tutorial, s Screen) bool { return !s.Filtered },
		},
		{
			title: "Jobs",
			text:  "Press {3} for Jobs, and {open} to open the first job.",
			done:  func(_ *Tutorial, s Screen) bool { return s.Job != "" },
		},
		{
			title: "A fault",
			text: "A job's page shows its progress and its MFU, the share of peak speed it uses. " +
				"Press {1}. When a GPU fails, select its finding and press {open}.",
			begin: (*Tutorial).injectLostGPU,
			done:  func(_ *Tutorial, s Screen) bool { return lostGPU(s) != nil && s.Node == lostGPU(s).Node.Name },
		},
		{
			title: "Draining",
			text:  "This is the evidence. Press {drain-now} to drain the node, so no new job starts on it.",
			done:  func(_ *Tutorial, s Screen) bool { return lostGPU(s) != nil && lostGPU(s).Handled() },
		},
		{
			title: "Requeueing",
			text:  "The job is still stuck. To restart it, press {requeue}, type its id and press enter.",
			done:  func(t *Tutorial, _ Screen) bool { return t.solved() },
		},
		{
			title:       "The cost",
			text:        "Press {6} for Goodput, which shows where the cluster's GPU-hours go.",
			done:        onPage(GoodputPage),
			showsResult: true,
		},
		{
			title: "Help",
			text:  "Goodput is the share of GPU time that made progress. Press {help} to see all keys.",
			done:  onPage(HelpPage),
		},
		{
			title: "On your own",
			text: "Try {findings} for all findings, {map} for the fleet map and {chart} for a chart. " +
				"Type {palette}inject to break something else. {tour} ends the tour, and {quit} quits.",
		},
	}}
}

// injectLostGPU starts the exercise with a lost GPU, unless that exercise is already running.
func (t *Tutorial) injectLostGPU() {
	const scenario = "xid"
	t.cockpit.ResetOverview()
	if e := t.exercise; e == nil || e.Name != scenario || e.Debrief != nil {
		_ = t.workshop.Inject(scenario) // it cannot fail, since every workshop has this scenario
	}
}

// lostGPU returns the newest finding about a lost GPU, or nil.
func lostGPU(s Screen) *scoring.Finding {
	lost := slices.DeleteFunc(slices.Clone(s.Findings), func(f *scoring.Finding) bool { return !f.IsGPULost() })
	if len(lost) == 0 {
		return nil
	}
	return slices.MaxFunc(lost, func(a, b *scoring.Finding) int { return a.Since.Compare(b.Since) })
}

// AdvanceTour begins the tour, skips its current step, or ends it after the last step. If the tour is hidden, it only shows it again.
func (t *Tutorial) AdvanceTour() {
	switch {
	case t.tour == nil:
		t.tour = newTour()
		t.cockpit.ShowOverview()
	case t.hidden:
	case t.tour.current == len(t.tour.steps)-1:
		t.tour = nil
	default:
		t.nextTourStep()
	}
	t.hidden = false
}

func (t *tour) step() *tourStep { return &t.steps[t.current] }

func (t *Tutorial) followTour(s Screen) {
	if done := t.tour.step().done; done != nil && done(t, s) {
		t.nextTourStep()
	}
}

func (t *Tutorial) nextTourStep() {
	t.tour.current++
	if begin := t.tour.step().begin; begin != nil {
		begin(t)
	}
}

// writeTour writes the current step, and returns the panel's title and key hints.
func (t *Tutorial) writeTour(text *draw.Text) (title, keys string) {
	step := t.tour.step()
	if step.showsResult && t.solved() {
		writeResult(text, t.exercise.Debrief, t.hintsUsed)
	}
	text.Wrap(t.withKeys(text.Palette, text.Text, step.text)...)
	keys = "{tour} skip"
	if step.done == nil {
		keys = "{tour} end"
	}
	return fmt.Sprintf("Tour %d of %d: %s", t.tour.current+1, len(t.tour.steps), step.title), keys
}
