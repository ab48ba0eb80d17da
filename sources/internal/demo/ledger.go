package demo

import (
	"cmp"
	"slices"
	"time"
)

// A ledger counts the GPU-hours that the simulation knows to have been wasted
// since the scenario began. Only a debrief reads it: no source reports it.
type ledger struct {
	lost     float64
	needless float64 // the part for which healthy nodes stood drained
}

func (s *Sim) account(step time.Duration) {
	if !s.now.After(s.start) {
		return
	}
	for _, j := range s.running {
		useful := j.pace
		if j.tensor == 0 || !j.stuckAt.IsZero() || j.Restarts > 0 && s.now.Sub(j.Start) < j.startup {
			useful = 0
		}
		s.ledger.lost += (1 - useful) * float64(j.GPUs) * step.Hours()
	}
	saving := slices.ContainsFunc(s.pending, func(j *job) bool { return j.featured })
	for _, n := range s.nodes {
		if n.used > 0 {
			continue
		}
		idle := gpusPerNode * step.Hours()
		if n.standing.Drain && (n.forgotten || n.standing.ReasonBy == operator) || n.standing.InService() && saving {
			s.ledger.lost += idle
		}
		if n.drainedInVain() {
			s.ledger.needless += idle
		}
	}
}

// writeOff counts the work since the last checkpoint of a job that is about to be stopped.
func (s *Sim) writeOff(j *job) {
	if j.tensor > 0 && !s.now.Before(s.start) {
		unsaved := cmp.Or(j.stuckAt, s.now).Sub(j.Start) % saveEvery
		s.ledger.lost += unsaved.Hours() * j.pace * float64(j.GPUs)
	}
}
