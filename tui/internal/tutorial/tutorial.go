// Package tutorial guides a learner through the demo, in a panel under the page.
// The panel shows the tour of the cockpit, or an exercise with its hints and its debrief.
package tutorial

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A Workshop is the simulated cluster that sets the exercises. The interface of the same name in package tui describes the methods.
type Workshop interface {
	Exercise() *cluster.Exercise
	Inject(fault string) error
	Call(contact string) error
	Conclude()
}

// A Cockpit is what the tutorial needs from the cockpit that it teaches.
type Cockpit interface {
	// Screen describes what the learner sees now.
	Screen() Screen
	// KeyLabel returns the key of a binding, as the cockpit shows it.
	KeyLabel(binding string) string
	// ShowOverview goes to the Overview.
	ShowOverview()
	// ResetOverview puts the Overview's cursor back on the first finding.
	ResetOverview()
}

// A Screen is the state of the cockpit that the tutorial reacts to.
type Screen struct {
	Now      time.Time // on the cluster's clock
	Findings []*scoring.Finding

	Page      Page
	Node, Job string // what the page is about; may be empty

	CursorMoved  bool // the learner has moved the cursor on this page
	Filtered     bool // the table with the cursor has a filter
	TypingFilter bool
}

// A Page is one of the pages that the tour waits for.
type Page uint8

// The pages.
const (
	OtherPage Page = iota
	NodesPage
	GoodputPage
	HelpPage
)

// A Tutorial holds a learner's progress.
type Tutorial struct {
	workshop Workshop
	cockpit  Cockpit

	exercise  *cluster.Exercise // nil before the first
	hint      int               // the hint on screen, counted from 1; 0 shows the exercise's brief
	hintsUsed int
	hidden    bool
	tour      *tour // nil unless the tour is running

	seenSnoozes map[string]time.Time // by finding, the time of the last snooze that callOwners has handled
}

// New returns a tutorial. If withTour is true, it begins with the tour.
func New(w Workshop, c Cockpit, withTour bool) *Tutorial {
	t := &Tutorial{workshop: w, cockpit: c, seenSnoozes: map[string]time.Time{}}
	if withTour {
		t.tour = newTour()
	}
	return t
}

// Update follows the exercise and the learner. The cockpit must call it after every message.
// It reports whether a new exercise has replaced the previous one.
func (t *Tutorial) Update() (began bool) {
	previous := t.exercise
	t.exercise = t.workshop.Exercise()
	if previous != nil {
		began = t.exercise.Serial != previous.Serial
		if began {
			t.hint, t.hintsUsed = 0, 0
		}
		if d := t.exercise.Debrief; d != nil && d != previous.Debrief && d.Acted {
			t.hidden = false
		}
	}
	screen := t.cockpit.Screen()
	t.callOwners(screen.Findings)
	if t.tour != nil && t.exercise != nil {
		t.followTour(screen)
	}
	return began
}

// callOwners treats each new snooze as a call to whoever must fix the finding.
func (t *Tutorial) callOwners(findings []*scoring.Finding) {
	for _, f := range findings {
		if f.Snooze == nil || t.seenSnoozes[f.ID].Equal(f.Snooze.Time) {
			continue
		}
		t.seenSnoozes[f.ID] = f.Snooze.Time
		if owner := ownerOf(f); owner != "" {
			_ = t.workshop.Call(owner) // it cannot fail, since every owner is a contact
		}
	}
}

// ownerOf returns the contact who must fix a finding, or "" if an operator can fix it.
func ownerOf(f *scoring.Finding) string {
	switch {
	case f.IsNetworkFault():
		return "network"
	case f.IsStorageStall():
		return "storage"
	case f.IsIdleJob():
		return f.Jobs[0].User
	default:
		return ""
	}
}

// Hidden reports whether the learner has hidden the panel.
func (t *Tutorial) Hidden() bool { return t.hidden }

// Toggle hides or shows the panel.
func (t *Tutorial) Toggle() { t.hidden = !t.hidden }

// NextHint ends the tour, and shows the next hint. After the last hint it shows the brief again.
func (t *Tutorial) NextHint() {
	t.hidden = false
	t.tour = nil
	if t.exercise != nil && !t.solved() {
		t.hint = (t.hint + 1) % (len(t.exercise.Hints) + 1)
		t.hintsUsed = max(t.hintsUsed, t.hint)
	}
}

// Show shows the panel, so that the learner sees the reply to a command.
func (t *Tutorial) Show() { t.hidden = false }

// Debrief ends the exercise and the tour, and shows the result.
func (t *Tutorial) Debrief() {
	t.hidden = false
	t.hint = 0
	t.tour = nil
	t.workshop.Conclude()
}

func (t *Tutorial) solved() bool { return t.exercise.Debrief != nil && t.exercise.Debrief.Fixed }
