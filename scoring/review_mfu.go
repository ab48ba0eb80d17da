package scoring

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/reliability"
)

// An hourMFU is what one source knows of the cluster's MFU in one hour.
type hourMFU struct {
	mean     fleet.Mean
	gpuHours float64
}

// reviewMFU returns the mean MFU of a period. Each hour comes from the history or from the site's monitoring, whichever measured more of it.
func (a *Assessment) reviewMFU(period cluster.Span, watched []cluster.Span) ReviewFigure {
	hours := a.monitoredHours(period)
	for _, sample := range a.storedHours(cluster.MFUSeries("", ""), period) {
		stored := &hourMFU{gpuHours: sample.Weight / time.Hour.Seconds()}
		stored.mean.Add(Figure{Value: sample.Mean, Known: true}, 1)
		if monitored := hours[sample.Start.Unix()]; monitored == nil || stored.gpuHours >= monitored.gpuHours {
			hours[sample.Start.Unix()] = stored
		}
	}
	var sum, measured float64
	for hour := period.From.Truncate(time.Hour); hour.Before(period.To); hour = hour.Add(time.Hour) {
		if h := hours[hour.Unix()]; h != nil {
			percent, _ := h.mean.Result()
			sum, measured = sum+percent.Value*h.gpuHours, measured+h.gpuHours
		}
	}
	if measured == 0 {
		return ReviewFigure{}
	}

	// The allocated GPU time is known for the part of the period that accounting covers, or that gpuctl watched.
	knownPercent, allocated := a.accountedPercent(period), heldGPUHours(a.Snapshot, period)
	if watchedPercent := percentOf(period, reliability.Overlap(watched, period)); watchedPercent > knownPercent {
		knownPercent, allocated = watchedPercent, 0
		for _, sample := range a.storedHours(cluster.AllocatedSeries, period) {
			allocated += sample.Mean * sample.Weight / time.Hour.Seconds()
		}
	}
	return ReviewFigure{Value: sum / measured, Known: true, CoveragePercent: knownPercent * (measured / max(measured, allocated))}
}

// monitoredHours returns what the site's monitoring has of a period, by the Unix time at which each hour starts.
func (a *Assessment) monitoredHours(period cluster.Span) map[int64]*hourMFU {
	hours := map[int64]*hourMFU{}
	for m := range monitoredMFU(a) {
		for _, part := range reliability.Clip([]cluster.Span{m.Span}, period) {
			for hour := part.From.Truncate(time.Hour); hour.Before(part.To); hour = hour.Add(time.Hour) {
				h := hours[hour.Unix()]
				if h == nil {
					h = new(hourMFU)
					hours[hour.Unix()] = h
				}
				gpuHours := m.gpus * hoursWithin(part, cluster.Span{From: hour, To: hour.Add(time.Hour)})
				h.mean.Add(Figure{Value: m.percent, Known: true}, gpuHours*m.peakTFLOPS)
				h.gpuHours += gpuHours
			}
		}
	}
	return hours
}

// storedHours returns the history's hourly samples of a period. An hour at the edge is made up from its minutes, while those are kept.
// After that it keeps the share of its weight that is within the period, if gpuctl watched any of that part.
func (a *Assessment) storedHours(series cluster.SeriesKey, period cluster.Span) (samples []cluster.Sample) {
	s := a.Snapshot
	if s.Past == nil {
		return nil
	}
	all := s.Past.Figures[series.Figure]
	for _, sample := range all {
		elapsed := min(sample.Length, s.Time.Sub(sample.Start)) // the present hour is not over
		hour := cluster.Span{From: sample.Start, To: sample.Start.Add(elapsed)}
		within := hoursWithin(hour, period)
		if sample.Length != time.Hour || within == 0 {
			continue
		}
		isEdge := hour.From.Before(period.From) || hour.To.After(period.To)
		watched := func(w cluster.Span) bool {
			return w.To.After(period.From) && !w.To.Before(hour.From) && w.From.Before(period.To) && w.From.Before(hour.To)
		}
		switch {
		case isEdge && s.Time.Sub(hour.From) < cluster.MinutesKept:
			sample = fromMinutes(all, hour.From, period)
		case isEdge && !slices.ContainsFunc(s.Past.Watched, watched):
			continue
		default:
			sample.Weight *= within / elapsed.Hours()
		}
		if sample.Weight > 0 {
			samples = append(samples, sample)
		}
	}
	return samples
}

// fromMinutes returns a sample for the part of an hour that is within a period. A minute counts where its middle is.
func fromMinutes(samples []cluster.Sample, hour time.Time, period cluster.Span) cluster.Sample {
	sum := cluster.Sample{Start: hour, Length: time.Hour}
	for _, m := range samples {
		middle := m.Start.Add(m.Length / 2)
		if m.Length == time.Minute && m.Start.Truncate(time.Hour).Equal(hour) && middle.After(period.From) && !middle.After(period.To) && m.Weight > 0 {
			sum.Weight += m.Weight
			sum.Mean += (m.Mean - sum.Mean) * m.Weight / sum.Weight
		}
	}
	return sum
}
