package tui

import (
	"sync/atomic"
	"time"

	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A viewState is the state that all pages draw from: the assessment on screen, and the user's choices.
type viewState struct {
	*derivedCache
	active atomic.Pointer[activeDerivations] // the only field that other goroutines read

	palette    *draw.Palette
	cluster    Cluster
	marked     nodeMarks
	markedJobs []string                    // the ids of at most two jobs, in the order of marking
	timeRange  time.Duration               // the period that charts and sparklines cover
	keys       map[string]string           // each binding's first key, by the binding's name
	mapOptions struct{ colour, group int } // indexes of the colouring and the grouping, modulo their number

	lastLook lastLook
	user     func() string // returns the name that the journal has for the user

	readOnly    bool
	frozen      bool   // the screen keeps one assessment, and ignores newer ones
	jobsToggled bool   // the user has switched between their own jobs and everyone's
	stepJobID   string // the job in which the user has agreed to a step
}

func (s *viewState) now() time.Time                  { return s.Snapshot.Time }
func (s *viewState) assessment() *scoring.Assessment { return s.Assessment }
func (s *viewState) clusterName() string             { return s.Snapshot.Site.Name }
