// Package activity reports what a job's GPUs did over time: their recent MFU, when they were idle or stalled, and how much energy they used.
// It reports nothing for times that were not measured.
package activity

import (
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
)

const (
	idlePercent = 5
	busyPercent = 90
	// A job is stalled if it has used its tensor cores and then stops using them.
	usedTensor, noTensor = 0.02, 0.005
)

// minLength is the minimum length of an interval. A shorter pause is part of training, and a checkpoint looks like a stall.
var minLength = map[goodput.Class]time.Duration{goodput.Idle: 5 * time.Minute, goodput.Stalled: 10 * time.Minute}

// A tracker turns the samples of one attempt into idle and stalled intervals.
type tracker struct {
	intervals []goodput.Span // the last one may still be growing, and may be too short to count
	open      bool
	tensor    bool // the job has used its tensor cores
	saving    bool
	mfu       movingMean
}

// A sample holds the readings of a job's GPUs for one period. An unknown value is NaN.
type sample struct {
	from, to               time.Time
	peakUtil, util, tensor float64
}

// class classifies the sample. tensor says whether the job has used its tensor cores so far.
func (s sample) class(tensor bool) goodput.Class {
	switch {
	case s.peakUtil < idlePercent:
		return goodput.Idle
	case tensor && !math.IsNaN(s.peakUtil) && s.util >= busyPercent && s.tensor < noTensor:
		return goodput.Stalled
	default:
		return goodput.Productive
	}
}

// withSample returns a tracker that includes s. It does not modify t.
func (t tracker) withSample(s sample) tracker {
	t.tensor = t.tensor || s.tensor >= usedTensor
	class := s.class(t.tensor)
	last := len(t.intervals) - 1
	if t.open && t.intervals[last].Class == class {
		t.intervals = slices.Clone(t.intervals)
		t.intervals[last].To = s.to
		return t
	}
	t.intervals, t.open = t.longEnough(), class != goodput.Productive
	if t.open {
		t.intervals = append(slices.Clip(t.intervals), goodput.Span{From: s.from, To: s.to, Class: class})
	}
	return t
}

func (t tracker) longEnough() []goodput.Span {
	if last := len(t.intervals) - 1; t.open && t.intervals[last].To.Sub(t.intervals[last].From) < minLength[t.intervals[last].Class] {
		return t.intervals[:last]
	}
	return t.intervals
}

// Observations holds what gpuctl has observed of each node, and of each attempt while it ran. It is immutable, and the zero value is empty.
type Observations struct {
	byAttempt map[cluster.JobKey]tracker
	nodes     []nodeMean // in the order of the fleet's nodes
}

// With adds the fleet's readings, and forgets the attempts whose last interval is older than keep.
func (w Observations) With(f *fleet.Fleet, keep time.Duration) Observations {
	next := make(map[cluster.JobKey]tracker, len(w.byAttempt))
	for key, t := range w.byAttempt {
		if last := len(t.intervals) - 1; last >= 0 && f.Now.Sub(t.intervals[last].To) < keep {
			next[key] = t
		}
	}
	for _, j := range f.Placed {
		if t, tracked := w.byAttempt[j.Key]; len(j.Devices) > 0 || tracked || f.Snapshot.Logs[j.Key.ID] != nil {
			t.saving = t.isSaving(f, j)
			t.mfu = t.mfu.with(j.CountersMFU, countersReadAt(f.Now, j.On...), t.saving) // a save does not lower the mean
			next[j.Key] = t.withSample(sampleOf(j, f.Now))
		}
	}
	return Observations{byAttempt: next, nodes: nodeMeans(w.nodes, f, next)}
}

// sampleOf returns a job's current sample. It needs a reading from each of the job's GPUs, except lost ones.
// The sample has the time of the oldest reading.
func sampleOf(j *fleet.Job, now time.Time) sample {
	unknown := sample{peakUtil: math.NaN(), util: math.NaN(), tensor: math.NaN()}
	s, read := sample{from: now}, 0.0
	for _, g := range j.Devices {
		util, tensor := g.Current(cluster.UtilPercent), g.Current(cluster.TensorRatio)
		switch {
		case g.Readings.Of(cluster.Lost).Set() || g.Missing():
			continue
		case !util.Fresh(now):
			return unknown
		case !tensor.Fresh(now):
			s.tensor = math.NaN()
		}
		if util.Origin.At.Before(s.from) {
			s.from = util.Origin.At
		}
		s.peakUtil = max(s.peakUtil, util.Value)
		s.util += util.Value
		s.tensor += tensor.Value
		read++
	}
	if read == 0 || len(j.Devices) < j.GPUs {
		return unknown
	}
	s.to, s.util, s.tensor = s.from, s.util/read, s.tensor/read
	return s
}

// Intervals returns when an attempt's GPUs were idle or stalled, from gpuctl's own samples, now and in earlier runs, and from the monitoring history.
// The intervals may overlap.
func (w Observations) Intervals(f *fleet.Fleet, j *cluster.Job) []goodput.Span {
	spans := slices.Concat(w.Observed(j.Key), intervalsFromHistory(f, j))
	if stored := f.Snapshot.Past.Job(j.Key); stored != nil {
		for _, s := range stored.Idle {
			spans = append(spans, goodput.Span{From: s.From, To: s.To, Class: goodput.Idle})
		}
		for _, s := range stored.Stalled {
			spans = append(spans, goodput.Span{From: s.From, To: s.To, Class: goodput.Stalled})
		}
	}
	return spans
}

// Observed returns the idle and stalled intervals of an attempt that this run has seen.
func (w Observations) Observed(attempt cluster.JobKey) []goodput.Span {
	return w.byAttempt[attempt].longEnough()
}
