package tui

import (
	"time"

	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A scene is what every page draws from.
type scene struct {
	*scoring.Assessment
	palette  *draw.Palette
	cluster  Cluster
	marked   map[string]bool             // by node
	span     time.Duration               // of plots and sparklines
	keys     map[string]string           // how each binding's key is written, by name
	mapLook  struct{ colour, group int } // how often each has been changed
	readOnly bool
	frozen   bool   // it keeps to one assessment, while newer ones come
	flipped  bool   // the user has turned from their own jobs to everyone's, or back
	entered  string // the job that the user has agreed to a step in
}

func (s *scene) now() time.Time             { return s.Snapshot.Time }
func (s *scene) known() *scoring.Assessment { return s.Assessment }
func (s *scene) site() string               { return s.Snapshot.Site.Name }

// perAssessment returns a function that does some work once for each assessment, however often the page is drawn.
func perAssessment[T any](s *scene, work func() T) func() T {
	var of *scoring.Assessment
	var result T
	return func() T {
		if of != s.Assessment {
			of, result = s.Assessment, work()
		}
		return result
	}
}
