package demo

import (
	"math"
	"time"
)

// A phase describes how a job ran until some time. A job's log is written only when someone opens it,
// and the phases let that log slow down at the time that the job did.
type phase struct {
	until         time.Time
	tensor, speed float64
	stuckAt       time.Time
}

// phase returns how the job runs now.
func (j *job) phase(until time.Time) phase { return phase{until, j.tensor, j.speed, j.stuckAt} }

func (j *job) phaseAt(at time.Time) phase {
	for _, p := range j.pastPhases {
		if at.Before(p.until) {
			return p
		}
	}
	return j.phase(at)
}

// load is the demand that a job puts on each of its GPUs and nodes.
type load struct {
	util, tensor, memory float64
	cpu, iowait          float64 // percent
	reads, writes        float64 // bytes a second
}

func (l load) watts() float64 { return 72 + 0.55*l.util + 1150*l.tensor }

// clock returns the clock in MHz that a GPU reaches under its power cap.
func (l load) clock() float64 {
	return boostMHz - 2.6*max(0, min(powerLimit, l.watts())-0.85*powerLimit)
}

func (s *Sim) load(j *job, at time.Time) load {
	if j == nil {
		return load{cpu: 0.5}
	}
	age, p := at.Sub(j.Start), j.phaseAt(at)
	spinning := load{util: 100, memory: 0.55 + 0.8*p.tensor, cpu: 8} // a GPU that waits for its peers in a collective
	switch {
	case p.tensor == 0:
		return load{memory: 0.02, cpu: 1}
	case !p.stuckAt.IsZero() && !at.Before(p.stuckAt), j.waitsForInput:
		return spinning
	case age < j.startupTime:
		return load{util: 100, memory: 0.3, cpu: 95}
	case !j.neverSaves && age%saveEvery < j.saveTime:
		spinning.writes, spinning.iowait = 4e8, 3
		return spinning
	}
	// All of a job's GPUs share this noise, because they step together.
	stepNoise := s.noise(j.GPUs, int(age/(10*time.Second)))
	l := spinning
	l.tensor = p.speed * p.tensor * (1 + 0.04*math.Sin(age.Minutes()/1.7) + 0.03*stepNoise)
	l.util = min(100, 62+100*l.tensor/p.speed)
	l.cpu, l.iowait, l.reads = 30+100*p.tensor, 1, 2e8*l.tensor
	if f := j.starvedBy; f != nil { // its GPUs work in bursts
		share := min(1, max(0, f.between(0.4, 0.08)*(1+0.9*stepNoise)))
		starved := l // the copy keeps l from escaping to the heap in the usual case
		starved.util, starved.tensor = 100*share, l.tensor*share
		f.starves(f, &starved)
		return starved
	}
	return l
}
