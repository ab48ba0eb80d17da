package cluster

import (
	"slices"
	"time"
)

// IncreaseWindow is how long a device remembers the increases of its error counters.
const IncreaseWindow = 24 * time.Hour

// FlapWindow is the period over which the drops of a link are counted.
const FlapWindow = 12 * time.Hour

// Counters holds the recent increases of a device's error counters. Rules judge a counter by those,
// because its total may include errors that are years old.
type Counters struct {
	WatchedSince time.Time  // Increases is complete from this time on
	Increases    []Increase // oldest first
	Resumed      bool       // they have been joined to a [Baseline]
}

// An Increase says that an error counter rose at some time between From and To.
type Increase struct {
	Metric   uint8 // a [GPUMetric] or a [PortMetric]
	From, To time.Time
	By       float64
}

// observe records what two successive readings of a counter show. A lower value means that the counter was reset, and is ignored.
func (c *Counters) observe(metric uint8, was, is Reading) {
	switch {
	case !is.Known():
	case !sameSource(was, is):
		c.WatchedSince = is.Origin.At // two sources' totals cannot be compared, because they were read at different times
	case is.Value > was.Value:
		increase := Increase{Metric: metric, From: was.Origin.At, To: is.Origin.At, By: is.Value - was.Value}
		c.Increases = coalesce(append(slices.Clone(c.Increases), increase), is.Origin.At)
	}
}

// coalesce joins increases that are close in time, and joins older ones more coarsely.
// This limits the list's length for a device that has errors all day.
func coalesce(increases []Increase, now time.Time) []Increase {
	kept, latest := increases[:0], map[uint8]int{}
	for _, r := range increases {
		age := now.Sub(r.To)
		if i, ok := latest[r.Metric]; ok && r.To.Sub(kept[i].From) <= max(time.Minute, age/10) {
			kept[i].To = r.To
			kept[i].By += r.By
		} else if age <= IncreaseWindow {
			latest[r.Metric] = len(kept)
			kept = append(kept, r)
		}
	}
	return kept
}

// growth returns bounds on how much a counter rose in the window that ends at its reading r.
// Until the counter has been watched for the whole window, all of its total may have come within the window.
func (c *Counters) growth(metric uint8, r Reading, window time.Duration) (atLeast, atMost float64) {
	if !r.Known() || len(c.Increases) == 0 && r.Value == 0 {
		return 0, 0
	}
	from := r.Origin.At.Add(-window)
	for _, increase := range c.Increases {
		if increase.Metric != metric || !increase.To.After(from) {
			continue
		}
		atMost += increase.By
		if !increase.From.Before(from) {
			atLeast += increase.By
		}
	}
	if c.WatchedSince.After(from) {
		atMost = max(atMost, r.Value)
	}
	return atLeast, atMost
}

// perSecond returns a counter's rate. The rate is unknown across a reset or a change of source.
func perSecond(was, is Reading) Reading {
	if !sameSource(was, is) || is.Value < was.Value {
		return Reading{}
	}
	elapsed := is.Origin.At.Sub(was.Origin.At).Seconds()
	if elapsed <= 0 {
		return Reading{}
	}
	return is.Origin.Read((is.Value - was.Value) / elapsed)
}

// sameSource reports whether two readings are both known and come from one source.
func sameSource(a, b Reading) bool {
	return a.Known() && b.Known() && a.Origin.Source == b.Origin.Source
}
