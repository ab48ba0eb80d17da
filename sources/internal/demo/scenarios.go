package demo

import (
	"slices"
	"time"
)

// A scenario is an incident that a learner has to fix.
type scenario struct {
	name string
	lesson

	// leadTime is how long before the learner arrives the incident begins. Some faults take a while to show.
	leadTime time.Duration
	// kind names the fault, which goes into the largest healthy job. Only a scenario that has one can be injected.
	kind     string
	severity float64
	// setUp, if set, runs instead of that injection when the demo starts with this scenario.
	setUp    func(*Sim, *scenario)
	resolved func(*exercise) bool
}

func scenarios() []scenario {
	return []scenario{
		{name: "xid", lesson: xidLesson, kind: "fallen-off", leadTime: -20 * time.Second, setUp: (*Sim).setUpLostGPU, resolved: isolated},
		{name: "healthy", lesson: healthyLesson, setUp: func(s *Sim, c *scenario) { s.startExercise(&exercise{scenario: c}) }},
		{name: "straggler", lesson: stragglerLesson, kind: "overheating", severity: 0.6, leadTime: 12 * time.Minute, resolved: isolated},
		{name: "link-flap", lesson: linkFlapLesson, kind: "link-flap", severity: 0.95, leadTime: 10 * time.Minute, resolved: isolated},
		{name: "leaf-flap", lesson: leafFlapLesson, kind: "leaf-flap", severity: 0.95, leadTime: 10 * time.Minute, resolved: repaired},
		{name: "hang", lesson: hangLesson, kind: "hang", leadTime: 9 * time.Minute, resolved: restarted},
		{name: "idle-hog", lesson: idleHogLesson, kind: "idle-hog", leadTime: 5 * time.Hour, setUp: (*Sim).setUpIdleJob, resolved: released},
		{name: "storage-stall", lesson: storageLesson, kind: "storage-stall", leadTime: 4 * time.Minute, resolved: repaired},
		{name: "repair", lesson: repairLesson, kind: "double-bit", leadTime: 2 * time.Minute, resolved: returned},
		{name: "queue-jam", lesson: queueJamLesson, leadTime: 4 * time.Hour, setUp: (*Sim).setUpQueueJam, resolved: started},
		{name: deadJobScenario, lesson: deadJobLesson, leadTime: deadJobRunTime + 10*time.Minute, setUp: (*Sim).setUpDeadJob, resolved: survived},
	}
}

// Scenarios lists the names that New takes.
func Scenarios() (names []string) {
	for _, c := range scenarios() {
		names = append(names, c.name)
	}
	return names
}

func scenarioNamed(name string) *scenario {
	for _, c := range scenarios() {
		if c.name == name {
			return &c
		}
	}
	return nil
}

// scheduleEvent runs do at a time, after the other events that are due by then.
func (s *Sim) scheduleEvent(at time.Time, do func()) {
	s.events = append(s.events, event{at, do})
	slices.SortStableFunc(s.events, func(a, b event) int { return a.at.Compare(b.at) })
}

// scheduleScenario schedules the jobs and faults of the scenario.
func (s *Sim) scheduleScenario() {
	at := func(offset time.Duration, do func()) { s.scheduleEvent(s.start.Add(offset), do) }
	at(-warmUp, func() {
		pretraining := workload{user: "ana", account: "foundation", name: "llama-70b-pretrain", parameters: 70, tensor: 0.50}
		s.mainJob = s.submit(pretraining, len(s.nodes)/4*gpusPerNode)
		s.mainJob.makeScripted(14 * 24 * time.Hour)
	})
	at(-9*time.Hour, func() { s.failNode(s.mainJob.allocations[0].node) })
	c := s.scenario
	if c.name != "healthy" && len(s.nodes) >= 16 {
		at(-5*time.Hour, func() { s.nodes[len(s.nodes)-3].drain("replace DIMM B3", "root", s.now) })
	}
	if c.name == "xid" {
		if len(s.nodes) >= 16 {
			at(-2*time.Hour-20*time.Minute, func() { s.submitIdleJob(len(s.nodes) / 32) })
		}
		at(0, func() { s.startExercise(&exercise{scenario: &scenario{name: c.name, lesson: calmLesson}}) })
	}
	at(-c.leadTime, func() {
		switch {
		case s.exercise != nil && s.exercise.fault != nil: // an injected fault came first, and stays the exercise
		case c.setUp != nil:
			c.setUp(s, c)
		default:
			s.injectScenarioFault(c)
		}
	})
}
