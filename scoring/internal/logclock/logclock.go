// Package logclock finds out when a log's steps happened. Their stamps have no
// zone, and a job in a container need not keep its cluster's.
package logclock

import (
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// slack allows for clocks that differ, and for a scheduler that rounds to seconds.
const slack = 30 * time.Second

// A Stretch is the time for which one attempt ran.
type Stretch struct{ From, To time.Time }

// Holds reports whether a moment falls within the stretch, give or take a little.
func (s Stretch) Holds(t time.Time) bool {
	return !t.Before(s.From.Add(-slack)) && !t.After(s.To.Add(slack))
}

// Zone returns what to take from a log's stamps to make them true. It is one under
// which the steps since the last start fall within one attempt, and before the log's
// last change: the cluster's zone, else UTC, else the only other there is.
func Zone(log *cluster.JobLog, attempts []Stretch) (zone time.Duration, ok bool) {
	if len(log.Steps) == 0 {
		return 0, false
	}
	last := log.Steps[len(log.Steps)-1]
	first := log.Steps[slices.IndexFunc(log.Steps, func(s cluster.Step) bool { return s.Start == last.Start && s.Gaps == last.Gaps })]
	if first.Stamp.IsZero() || last.Stamp.IsZero() {
		return 0, false
	}
	within := func(zone time.Duration, a Stretch) bool {
		from, to := first.Stamp.Add(-zone), last.Stamp.Add(-zone)
		return !to.After(log.ModifiedAt.Add(slack)) && a.Holds(from) && a.Holds(to)
	}
	for _, usual := range []time.Duration{log.Zone, 0} {
		if slices.ContainsFunc(attempts, func(a Stretch) bool { return within(usual, a) }) {
			return usual, true
		}
	}
	fitting := 0
	for other := -12 * time.Hour; other <= 14*time.Hour; other += 30 * time.Minute {
		if within(other, attempts[LastWriter(log, attempts)]) {
			zone, fitting = other, fitting+1
		}
	}
	return zone, fitting == 1
}

// LastWriter returns the latest of the attempts, which are in order, that began before the log's last step.
func LastWriter(log *cluster.JobLog, attempts []Stretch) int {
	writer := len(attempts) - 1
	for writer > 0 && attempts[writer].From.After(log.SteppedAt) {
		writer--
	}
	return writer
}

// StepSeconds returns the time that a step takes: as logged, or else from the stamps of the step before. It is 0 if unknown.
func StepSeconds(steps []cluster.Step, i int) float64 {
	s := &steps[i]
	if s.Seconds > 0 || i == 0 {
		return s.Seconds
	}
	before := &steps[i-1]
	if before.Start != s.Start || before.Gaps != s.Gaps || before.Number >= s.Number || before.Stamp.IsZero() || s.Stamp.IsZero() {
		return 0
	}
	return max(0, s.Stamp.Sub(before.Stamp).Seconds()/float64(s.Number-before.Number))
}

// Pace returns the median time of the latest steps, warm-ups apart; 0 if unknown.
func Pace(steps []cluster.Step) time.Duration {
	const recent = 20
	var seconds []float64
	for i := len(steps) - 1; i >= 0 && len(seconds) < recent; i-- {
		if s := StepSeconds(steps, i); s > 0 && !steps[i].Warmup {
			seconds = append(seconds, s)
		}
	}
	if seconds == nil {
		return 0
	}
	slices.Sort(seconds)
	return Seconds(seconds[len(seconds)/2])
}

// Seconds converts a logged number, which may be absurd, to a duration of at most a year.
func Seconds(v float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(max(-year, min(v, year)) * float64(time.Second))
}
