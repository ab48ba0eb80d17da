package demo

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
)

// debriefHorizon is how far past the end of an exercise its debrief simulates.
const debriefHorizon = 2 * time.Hour

// An exercise is one run of a scenario.
type exercise struct {
	*scenario
	fault *fault
	job   *job
	nodes []*node
	now   time.Time // when it was last checked

	// These hold the state at the start of the exercise.
	began, attemptStart time.Time
	actions             int
	waste               waste

	shown cluster.Exercise
}

// A userAction is something that a user did to the cluster.
// It refers to nodes and jobs by name, not by pointer, so that it can be repeated in another run.
type userAction struct {
	at time.Time
	do func(*Sim)
}

// perform runs an action now, and remembers it for the debrief.
func (s *Sim) perform(do func(*Sim)) {
	s.actions = append(s.actions, userAction{s.now, do})
	do(s)
}

// startExercise shows a new exercise to the learner, replacing the current one.
func (s *Sim) startExercise(e *exercise) {
	e.began = s.now
	e.actions = len(s.actions)
	e.waste = s.waste
	if s.now.Before(s.start) {
		e.began = s.start
	}
	if e.job != nil {
		e.attemptStart = e.job.Start
	}
	e.shown = cluster.Exercise{Serial: 1, Name: e.name, Title: e.title, Brief: e.expand(e.brief)}
	for _, hint := range e.hints {
		e.shown.Hints = append(e.shown.Hints, e.expand(hint))
	}
	if s.exercise != nil {
		e.shown.Serial += s.exercise.shown.Serial
	}
	s.exercise = e
}

// expand replaces the $ variables in one of the lesson's texts.
func (e *exercise) expand(text string) string {
	var replacements, names []string
	if j := e.job; j != nil {
		replacements = append(replacements, "$job", j.ID, "$user", j.User, "$gpus", strconv.Itoa(j.GPUs))
	}
	for _, n := range e.nodes {
		names = append(names, n.name)
	}
	if names != nil {
		replacements = append(replacements, "$nodes", hostlist.Fold(names), "$leaf", e.nodes[0].leaf)
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

func (s *Sim) checkExercise() {
	e := s.exercise
	if e == nil || e.resolved == nil || !s.now.After(s.start) {
		return
	}
	e.now = s.now
	if e.resolved(e) {
		s.conclude(true)
	}
}

// conclude computes the debrief. fixed says whether the incident is over.
func (s *Sim) conclude(fixed bool) {
	e := s.exercise
	if s.forDebrief || e == nil {
		return
	}
	// A fix replaces a debrief that the learner asked for. An exercise with nothing to fix gets a new one on each request.
	if last := e.shown.Debrief; last != nil && (last.Fixed || !fixed && e.resolved != nil) {
		return
	}
	with, without := s.simulateAgain(s.actions), s.simulateAgain(s.actions[:e.actions])
	d := &cluster.Debrief{
		Fixed: fixed, Acted: len(s.actions) > e.actions, Took: s.now.Sub(e.began), Lesson: e.expand(e.takeaway), Horizon: debriefHorizon,
		LostGPUHours: with.gpuHours - e.waste.gpuHours, UntreatedGPUHours: without.gpuHours - e.waste.gpuHours,
		HealthyGPUHours: with.needlessDrainGPUHours - without.needlessDrainGPUHours,
	}
	for _, n := range s.nodes {
		if n.drainedNeedlessly() {
			d.HealthyDrained = append(d.HealthyDrained, n.name)
		}
	}
	e.shown.Debrief = d
}

// simulateAgain runs a new simulation with only these actions, up to the debrief's horizon.
func (s *Sim) simulateAgain(actions []userAction) waste {
	rerun := build(s.scenario, len(s.nodes), s.seed, s.start)
	rerun.forDebrief = true
	for _, d := range actions {
		rerun.advance(d.at)
		d.do(rerun)
	}
	rerun.advance(s.now.Add(debriefHorizon))
	return rerun.waste
}

func (n *node) drainedNeedlessly() bool {
	own := func(f *fault) bool { return f.job == nil && f.scope < wholeJob }
	return n.state.Drain && n.state.ReasonBy == operator && !n.fixed && !slices.ContainsFunc(n.faults, own)
}
