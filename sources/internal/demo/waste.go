package demo

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
)

// waste counts the GPU-hours that the simulation has wasted since the scenario began.
// Only a debrief reads it. No source reports it.
type waste struct {
	gpuHours              float64
	needlessDrainGPUHours float64 // the part of gpuHours during which healthy nodes were drained
}

func (s *Sim) countWaste(step time.Duration) {
	if !s.now.After(s.start) {
		return
	}
	for _, j := range s.running {
		useful := j.speed
		willFailAgain := j.hasReservation && j.finalState == cluster.Failed
		if j.tensor == 0 || willFailAgain || !j.stuckAt.IsZero() || j.Restarts > 0 && s.now.Sub(j.Start) < j.startupTime {
			useful = 0
		}
		s.waste.gpuHours += (1 - useful) * float64(j.GPUs) * step.Hours()
	}
	reserving := slices.ContainsFunc(s.pending, func(j *job) bool { return j.scripted })
	for _, n := range s.nodes {
		if n.used > 0 {
			continue
		}
		idle := gpusPerNode * step.Hours()
		if n.state.Drain && (n.forgotten || n.state.ReasonBy == operator) || n.state.InService() && (reserving || n.reserved) {
			s.waste.gpuHours += idle
		}
		if n.drainedNeedlessly() {
			s.waste.needlessDrainGPUHours += idle
		}
	}
}

// countUnsavedWork counts the work that a job loses when it is stopped: all that it did since its last checkpoint.
func (s *Sim) countUnsavedWork(j *job) {
	if j.tensor > 0 && !s.now.Before(s.start) {
		unsaved := cmp.Or(j.stuckAt, s.now).Sub(j.Start) % saveEvery
		s.waste.gpuHours += unsaved.Hours() * j.speed * float64(j.GPUs)
	}
}
