package scoring

import (
	"cmp"
	"iter"
	"math"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/activity"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/mfu"
)

// A PeriodMFU is the cluster's MFU over a past period, from the counters that the site's monitoring has kept.
type PeriodMFU struct {
	Percent         Figure
	CoveragePercent float64       // the share of the period's allocated GPU time that Percent covers
	Span            time.Duration // the window, or the part of it that accounting covers
}

// PeriodMFU returns the MFU of the jobs that ran within the window. It covers only the jobs that held whole nodes.
func (a *Assessment) PeriodMFU() PeriodMFU { return a.periodMFU() }

func meanMFU(a *Assessment) PeriodMFU {
	s := a.Snapshot
	if s.Accounting == nil {
		return PeriodMFU{Span: a.Settings.Window}
	}
	period := PeriodMFU{Span: min(a.Settings.Window, s.Time.Sub(s.Accounting.From))}
	within := cluster.Span{From: s.Time.Add(-period.Span), To: s.Time}
	var mean fleet.Mean
	var covered float64
	for m := range monitoredMFU(a) {
		if hours := m.gpus * hoursWithin(m.Span, within); hours > 0 {
			mean.Add(Figure{Value: m.percent, Known: true}, hours*m.peakTFLOPS)
			covered += hours
		}
	}
	if covered > 0 {
		period.Percent, _ = mean.Result()
		period.CoveragePercent = 100 * min(1, covered/heldGPUHours(s, within))
	}
	return period
}

// A jobMFU is the MFU of one job over one period of the site's monitoring.
type jobMFU struct {
	cluster.Span
	percent, gpus, peakTFLOPS float64
}

// monitoredMFU yields the MFU of the jobs in accounting that held whole nodes.
func monitoredMFU(a *Assessment) iter.Seq[jobMFU] {
	return func(yield func(jobMFU) bool) {
		for _, j := range visibleAttempts(a.Snapshot) {
			if j.Start.IsZero() || j.GPUs == 0 {
				continue
			}
			peak, rated := mfu.PeakOf(a.models.Of(j))
			if !rated {
				continue
			}
			for _, p := range activity.ExclusivePeriods(a.fleet, j) {
				percent := 100 * float64(p.TensorRatio) * float64(p.ClockMHz) / peak.RatedMHz
				m := jobMFU{Span: cluster.Span{From: p.From, To: p.To}, percent: percent, gpus: j.HeldGPUs(), peakTFLOPS: peak.TFLOPS}
				if !math.IsNaN(percent) && !math.IsInf(percent, 0) && !yield(m) {
					return
				}
			}
		}
	}
}

// heldGPUHours returns the GPU time that the jobs in accounting held within a period.
func heldGPUHours(s *cluster.Snapshot, period cluster.Span) (held float64) {
	for _, j := range visibleAttempts(s) {
		if !j.Start.IsZero() && j.GPUs > 0 {
			held += j.HeldGPUs() * hoursWithin(cluster.Span{From: j.Start, To: cmp.Or(j.End, s.Time)}, period)
		}
	}
	return held
}

// hoursWithin returns how long two spans overlap.
func hoursWithin(a, b cluster.Span) float64 {
	return max(0, min(a.To.Sub(a.From), a.To.Sub(b.From), b.To.Sub(a.From), b.To.Sub(b.From)).Hours())
}
