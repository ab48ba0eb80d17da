package demo

import (
	"math"
	"time"
)

// A phase is how a job ran for a time. They are kept so that its log, which is
// written when it is opened, slows down where the job did and no earlier.
type phase struct {
	until        time.Time
	tensor, pace float64
	stuckAt      time.Time
}

// phase returns how the job runs now.
func (j *job) phase(until time.Time) phase { return phase{until, j.tensor, j.pace, j.stuckAt} }

func (j *job) phaseAt(at time.Time) phase {
	for _, p := range j.earlier {
		if at.Before(p.until) {
			return p
		}
	}
	return j.phase(at)
}

// load is what a job is asking of each of its GPUs and nodes.
type load struct {
	util, tensor, memory float64
	cpu, iowait          float64 // percent
	reads, writes        float64 // bytes a second
}

func (l load) watts() float64 { return 72 + 0.55*l.util + 1150*l.tensor }

// clock is what a GPU settles at under its power cap.
func (l load) clock() float64 {
	return boostMHz - 2.6*max(0, min(powerLimit, l.watts())-0.85*powerLimit)
}

func (s *Sim) load(j *job, at time.Time) load {
	if j == nil {
		return load{cpu: 0.5}
	}
	age, p := at.Sub(j.Start), j.phaseAt(at)
	spinning := load{util: 100, memory: 0.55 + 0.8*p.tensor, cpu: 8} // in a collective, waiting for the others
	switch {
	case p.tensor == 0:
		return load{memory: 0.02, cpu: 1}
	case !p.stuckAt.IsZero() && !at.Before(p.stuckAt), j.waits:
		return spinning
	case age < j.startup:
		return load{util: 100, memory: 0.3, cpu: 95}
	case !j.featured && age%saveEvery < j.save:
		spinning.writes, spinning.iowait = 4e8, 3
		return spinning
	}
	// A job's GPUs step together.
	beat := s.noise(j.GPUs, int(age/(10*time.Second)))
	l := spinning
	l.tensor = p.pace * p.tensor * (1 + 0.04*math.Sin(age.Minutes()/1.7) + 0.03*beat)
	l.util, l.cpu, l.iowait, l.reads = min(100, 62+100*l.tensor/p.pace), 30+100*p.tensor, 1, 2e8*l.tensor
	if f := j.hunger; f != nil { // its GPUs work in bursts
		share := min(1, max(0, f.between(0.4, 0.08)*(1+0.9*beat)))
		starved := l // or every load would be allocated
		starved.util, starved.tensor = 100*share, l.tensor*share
		f.starves(f, &starved)
		return starved
	}
	return l
}
