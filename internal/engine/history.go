package engine

import (
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// Trend returns n values of a figure over the span up to now, with NaN for gaps.
func (e *Engine) Trend(key cluster.SeriesKey, span time.Duration, n int) []float64 {
	return e.history.Recent(key, e.Latest().Snapshot.Time, span, n)
}

// record adds the fresh figures to the history, broadest first, since on a
// large cluster the budget runs out before the last.
func record(h *cluster.History, a *scoring.Assessment) {
	add := func(key cluster.SeriesKey, f scoring.Figure) {
		if f.Known && !f.Stale {
			h.Add(key, a.Snapshot.Time, f.Value)
		}
	}
	add(cluster.MFUSeries("", ""), a.MFU.Percent)
	for _, j := range a.Jobs {
		add(cluster.MFUSeries("", j.Key.ID), j.MFUPercent)
	}
	for _, n := range a.Nodes {
		add(cluster.MFUSeries(n.Name, ""), n.MFUPercent)
	}
	for _, n := range a.Nodes {
		for _, g := range n.Devices {
			add(cluster.MFUSeries(n.Name, g.UUID), g.MFUPercent)
		}
	}
}
