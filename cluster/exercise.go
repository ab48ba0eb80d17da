package cluster

import "time"

// An Exercise is an incident in the demo, as it is shown to a learner.
// In its texts, the name of a key binding in braces stands for that key.
type Exercise struct {
	Serial  int    // increases with each new exercise
	Name    string // the name of its scenario, which reveals the answer
	Title   string
	Brief   string
	Hints   []string // each one reveals more than the one before
	Changes []string // the changes with which the learner can resubmit a job that died; nil in other exercises
	Debrief *Debrief // nil until the exercise is over

	Message   string // the latest message from a simulated colleague
	MessageAt time.Time
}

// A Debrief measures the effect of the learner's actions. It compares two more runs of the simulation from the same seed:
// one with those actions, and one with none.
type Debrief struct {
	Fixed  bool // the incident is over; otherwise the learner asked to stop
	Acted  bool
	Took   time.Duration
	Lesson string

	Horizon                         time.Duration // how far past the end both runs go
	LostGPUHours, UntreatedGPUHours float64

	HealthyDrained  []string // nodes that are still drained although they have no fault
	HealthyGPUHours float64  // the part of LostGPUHours during which those nodes were empty
}
