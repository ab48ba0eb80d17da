package queuewait

import "time"

// A Bin counts the waits from From up to, but short of, Below.
type Bin struct {
	From, Below time.Duration // Below is 0 for the last bin, which has no end
	Started     int
	Waiting     int // by their wait so far, so they may yet move up
}

func newHistogram() []Bin {
	edges := []time.Duration{0, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour, 0}
	bins := make([]Bin, len(edges)-1)
	for i := range bins {
		bins[i] = Bin{From: edges[i], Below: edges[i+1]}
	}
	return bins
}

func binOf(bins []Bin, length time.Duration) *Bin {
	for len(bins) > 1 && length >= bins[0].Below {
		bins = bins[1:]
	}
	return &bins[0]
}

// trendSlices makes a slice an hour of the usual window.
const trendSlices = 24

// A Point is the median wait of the jobs that became eligible in one slice of the window.
type Point struct {
	From time.Time
	P50  Quantile
}

func (r *Report) sliceLength() time.Duration { return max(1, r.To.Sub(r.From)/trendSlices) }

// sliceOf puts a time after the window, which accounting may hold, in the last slice.
func (r *Report) sliceOf(t time.Time) uint8 {
	return uint8(min(t.Sub(r.From)/r.sliceLength(), trendSlices-1))
}

func (r *Report) trend(sorted []wait) []Point {
	var medians [trendSlices]estimate
	for _, w := range sorted {
		medians[w.slice].waiting += w.jobs
	}
	for _, w := range sorted {
		medians[w.slice].add(w, 0.5)
	}
	points := make([]Point, trendSlices)
	for i, from := 0, r.From; i < trendSlices; i, from = i+1, from.Add(r.sliceLength()) {
		points[i] = Point{From: from, P50: medians[i].Quantile}
	}
	return points
}

// Attainment counts jobs against the target wait. It is zero without a target.
// A job that was cancelled within the target says nothing of it, and is in no count.
type Attainment struct {
	Met       int // started within it
	Missed    int // waited longer, whether or not they have started since
	Undecided int // still wait, and are still within it
}

func (a *Attainment) add(w wait, pending bool, target time.Duration) {
	switch {
	case target == 0:
	case w.length > target:
		a.Missed += w.jobs
	case pending:
		a.Undecided += w.jobs
	case !w.censored:
		a.Met += w.jobs
	}
}

// MetPercent returns the share of the decided jobs that met the target, if any are decided.
func (a Attainment) MetPercent() (percent float64, known bool) {
	if a.Met+a.Missed == 0 {
		return 0, false
	}
	return 100 * float64(a.Met) / float64(a.Met+a.Missed), true
}
