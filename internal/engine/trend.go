package engine

import (
	"math"
	"time"

	"gpuctl/cluster"
)

// samplingSeries records when the engine sampled. It is 1 at each sampling, and 0 between two samplings that came at the usual interval.
// It has a gap where the engine stopped, such as while the machine slept.
var samplingSeries = cluster.SeriesKey{Figure: "sampling"}

// A Sampling is the last time that figures were added to history.
type Sampling struct {
	At       time.Time
	Interval time.Duration // since the sampling before; 0 for the first
}

// next records a sampling in history, and returns it.
func (last Sampling) next(h *cluster.History, at time.Time) Sampling {
	next := Sampling{At: at}
	if !last.At.IsZero() {
		next.Interval = at.Sub(last.At)
	}
	if next.Interval <= min(max(time.Minute, 2*last.Interval), 24*time.Hour) {
		for before := next.Interval - cluster.HistoryStep; before > 0; before -= cluster.HistoryStep {
			h.Add(samplingSeries, at.Add(-before), 0)
		}
	}
	h.Add(samplingSeries, at, 1)
	return next
}

// trend returns n values of a series, as [cluster.History.Recent] does. A value that lies between two regular samplings repeats the earlier one,
// if both found the figure. So a gap means that the figure was unknown, and not only that samples are sparser than the values.
func trend(h *cluster.History, key cluster.SeriesKey, upTo time.Time, span time.Duration, n int) []float64 {
	values, sampled := h.Recent(key, upTo, span, n), h.Recent(samplingSeries, upTo, span, n)
	for from := 0; from < n; from++ {
		to := from
		for to < n && sampled[to] == 0 {
			to++
		}
		if to < n && !math.IsNaN(values[to]) {
			held := values[to] // the earlier sampling may be before the span
			if from > 0 {
				held = values[from-1]
			}
			for i := from; i < to; i++ {
				values[i] = held
			}
		}
		from = to
	}
	return values
}
