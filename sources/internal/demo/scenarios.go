package demo

import (
	"slices"
	"time"
)

// A scenario is a story: something goes wrong, and a learner is to put it right.
type scenario struct {
	name string
	lesson

	// It begins this long before the learner arrives, since some faults take a while to show.
	lead time.Duration
	// The fault is of this kind, and falls on the largest job that is well. Only such a scenario can be injected.
	kind     string
	severity float64
	// stage, if set, takes the fault's place when the scenario is the demo's own.
	stage func(*Sim, *scenario)
	over  func(*exercise) bool
}

func scenarios() []scenario {
	return []scenario{
		{name: "xid", lesson: xidLesson, kind: "fallen-off", lead: -20 * time.Second, stage: (*Sim).dropGPU, over: isolated},
		{name: "healthy", lesson: healthyLesson, stage: func(s *Sim, c *scenario) { s.open(&exercise{scenario: c}) }},
		{name: "straggler", lesson: stragglerLesson, kind: "overheating", severity: 0.6, lead: 12 * time.Minute, over: isolated},
		{name: "link-flap", lesson: linkFlapLesson, kind: "link-flap", severity: 0.95, lead: 10 * time.Minute, over: isolated},
		{name: "leaf-flap", lesson: leafFlapLesson, kind: "leaf-flap", severity: 0.95, lead: 10 * time.Minute, over: mended},
		{name: "hang", lesson: hangLesson, kind: "hang", lead: 9 * time.Minute, over: restarted},
		{name: "idle-hog", lesson: idleHogLesson, kind: "idle-hog", lead: 5 * time.Hour, stage: (*Sim).hog, over: released},
		{name: "storage-stall", lesson: storageLesson, kind: "storage-stall", lead: 4 * time.Minute, over: mended},
		{name: "queue-jam", lesson: queueJamLesson, lead: 4 * time.Hour, stage: (*Sim).jam, over: started},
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

// cue has something happen at a time, after whatever else is due by then.
func (s *Sim) cue(at time.Time, do func()) {
	s.script = append(s.script, cue{at, do})
	slices.SortStableFunc(s.script, func(a, b cue) int { return a.at.Compare(b.at) })
}

// writeScript casts the jobs and faults that the scenario is about.
func (s *Sim) writeScript() {
	at := func(offset time.Duration, do func()) { s.cue(s.start.Add(offset), do) }
	at(-warmUp, func() {
		s.flagship = s.submit(workload{user: "ana", account: "foundation", name: "llama-70b-pretrain", tensor: 0.50}, len(s.nodes)/4*gpusPerNode)
		s.flagship.feature(14 * 24 * time.Hour)
	})
	at(-9*time.Hour, func() { s.failNode(s.flagship.held[0].node) })
	c := s.scenario
	if c.name != "healthy" && len(s.nodes) >= 16 {
		at(-5*time.Hour, func() { s.nodes[len(s.nodes)-3].drain("replace DIMM B3", "root", s.now) })
	}
	if c.name == "xid" {
		if len(s.nodes) >= 16 {
			at(-2*time.Hour-20*time.Minute, func() { s.notebook(len(s.nodes) / 32) })
		}
		at(0, func() { s.open(&exercise{scenario: &scenario{name: c.name, lesson: calmLesson}}) })
	}
	at(-c.lead, func() {
		if c.stage != nil {
			c.stage(s, c)
		} else {
			s.strike(c)
		}
	})
}
