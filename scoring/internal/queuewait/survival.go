package queuewait

import (
	"cmp"
	"slices"
	"time"
)

// A wait is how long some jobs waited. If they have not started, or never did,
// it is censored: the true wait is at least that.
type wait struct {
	length   time.Duration
	jobs     int
	censored bool
	slice    uint8 // of the window, in which it began
}

// A Quantile is a percentile of the wait.
type Quantile struct {
	Wait  time.Duration
	Known bool
	// Above is set when too many jobs are still waiting for the percentile to
	// have been reached. It then lies somewhere above Wait.
	Above bool
}

// quantile is the Kaplan–Meier estimate, which counts the jobs that are still
// waiting. Leaving them out would make a jammed queue look fast.
func quantile(sorted []wait, q float64) Quantile {
	if len(sorted) == 0 {
		return Quantile{}
	}
	const rounding = 1e-9
	waiting := 0
	for _, w := range sorted {
		waiting += w.jobs
	}
	survival := 1.0
	for _, w := range sorted {
		if !w.censored {
			if survival *= 1 - float64(w.jobs)/float64(waiting); survival <= 1-q+rounding {
				return Quantile{Wait: w.length, Known: true}
			}
		}
		waiting -= w.jobs
	}
	return Quantile{Wait: sorted[len(sorted)-1].length, Known: true, Above: true}
}

// sortWaits puts starts before censored waits of the same length, which were still at risk.
func sortWaits(waits []wait) {
	slices.SortFunc(waits, func(a, b wait) int {
		if c := cmp.Compare(a.length, b.length); c != 0 || a.censored == b.censored {
			return c
		}
		if a.censored {
			return 1
		}
		return -1
	})
}
