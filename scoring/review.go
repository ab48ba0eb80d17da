package scoring

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/queuewait"
	"gpuctl/scoring/internal/reliability"
)

// A Review says how a cluster did in a past period. docs/operate/reports.md defines each figure.
type Review struct {
	Period cluster.Span
	Gaps   []cluster.Span // the parts of the period in which gpuctl read no GPU, oldest first

	AvailabilityPercent      ReviewFigure
	FaultAvailabilityPercent ReviewFigure // the same, if planned work counts as in service
	DetectSeconds            ReviewFigure // a median, like RepairSeconds
	RepairSeconds            ReviewFigure
	MFUPercent               ReviewFigure
	GoodputPercent           ReviewFigure
	WaitP50Seconds           ReviewFigure
	WaitP90Seconds           ReviewFigure
}

// A ReviewFigure is one figure of a [Review], with what it is based on.
type ReviewFigure struct {
	Value           float64
	Known           bool
	Above           bool    // the true value is greater than Value, because jobs are still waiting
	CoveragePercent float64 // the share of the period that its records cover; for MFU, the share of the allocated GPU time
	Count           int     // the number of findings, outages or started jobs behind a median or a percentile
}

// Review returns the figures of a period, which should be within the window.
func (a *Assessment) Review(period cluster.Span) *Review {
	r := &Review{Period: period}
	watched := a.watchedSpans()
	r.Gaps = reliability.Gaps(watched, period)
	if a.Snapshot.Past != nil { // Without the history, every fault would seem to have gone unseen until this run.
		r.DetectSeconds = medianSeconds(reliability.Detections(a.FindingRecords(), period), percentOf(period, reliability.Overlap(watched, period)))
	}

	service := reliability.Measure(a.fleet, a.FindingRecords(), period)
	coverage := percentOf(period, service.Covered)
	r.RepairSeconds = medianSeconds(service.Repairs, coverage)
	if service.GPUHours > 0 && !a.GPUs.Unsized {
		available := func(lost float64) ReviewFigure {
			return ReviewFigure{Value: 100 * max(0, 1-lost/service.GPUHours), Known: true, CoveragePercent: coverage}
		}
		r.AvailabilityPercent = available(service.PlannedGPUHours + service.UnplannedGPUHours)
		r.FaultAvailabilityPercent = available(service.UnplannedGPUHours)
	}

	r.MFUPercent = a.reviewMFU(period, watched)
	r.GoodputPercent = a.reviewGoodput(period)
	r.WaitP50Seconds, r.WaitP90Seconds = a.reviewWait(period)
	return r
}

// watchedSpans returns the periods in which this run or an earlier one read the GPUs.
func (a *Assessment) watchedSpans() []cluster.Span {
	var spans []cluster.Span
	if a.GPUs.Read > 0 {
		spans = append(spans, cluster.Span{From: a.Snapshot.Time.Add(-a.Watched), To: a.Snapshot.Time})
	}
	if a.Snapshot.Past != nil {
		spans = append(spans, a.Snapshot.Past.Watched...)
	}
	return reliability.Join(spans)
}

// accountedPercent returns the share of a period that accounting has the jobs of.
func (a *Assessment) accountedPercent(period cluster.Span) float64 {
	if a.Goodput == nil {
		return 0
	}
	accounted := reliability.Join([]cluster.Span{{From: a.Goodput.From, To: a.Goodput.To}, {From: a.Snapshot.Time, To: a.Snapshot.Time}})
	return percentOf(period, reliability.Overlap(accounted, period))
}

func (a *Assessment) reviewGoodput(period cluster.Span) ReviewFigure {
	f := ReviewFigure{CoveragePercent: a.accountedPercent(period)}
	if f.CoveragePercent == 0 {
		return f
	}
	from := slices.MaxFunc([]time.Time{period.From, a.Goodput.From}, time.Time.Compare)
	to := slices.MinFunc([]time.Time{period.To, a.Goodput.To}, time.Time.Compare)
	var total Tally
	for attempt := range a.Goodput.Scan() {
		total.Add(new(attempt.Tally(from, to)))
	}
	if total.Allocated() > 0 {
		f.Value, f.Known = total.RuntimePercent(), true
	}
	return f
}

// reviewWait measures the wait of the jobs that became eligible in a period, even if they started after it.
func (a *Assessment) reviewWait(period cluster.Span) (p50, p90 ReviewFigure) {
	s, coverage := a.Snapshot, a.accountedPercent(period)
	if coverage == 0 || s.Queue == nil {
		return p50, p90
	}
	eligible := func(jobs []*cluster.Job) []*cluster.Job {
		return slices.DeleteFunc(slices.Clone(jobs), func(j *cluster.Job) bool { return j.Eligible.After(period.To) })
	}
	from := slices.MaxFunc([]time.Time{period.From, s.Accounting.From}, time.Time.Compare)
	all := queuewait.Assess(eligible(s.Queue.Jobs), eligible(visibleAttempts(s)), from, s.Queue.Origin.At, 0).Groups[0]
	figure := func(q Quantile) ReviewFigure {
		return ReviewFigure{Value: q.Wait.Seconds(), Known: q.Known, Above: q.Above, CoveragePercent: coverage, Count: all.Started}
	}
	return figure(all.P50), figure(all.P90)
}

func medianSeconds(times []time.Duration, coveragePercent float64) ReviewFigure {
	f := ReviewFigure{Count: len(times), CoveragePercent: coveragePercent}
	if f.Count > 0 {
		slices.Sort(times)
		f.Value, f.Known = (times[(f.Count-1)/2]+times[f.Count/2]).Seconds()/2, true
	}
	return f
}

func percentOf(period cluster.Span, part time.Duration) float64 {
	if part <= 0 {
		return 0
	}
	return 100 * (float64(part) / float64(period.To.Sub(period.From)))
}
