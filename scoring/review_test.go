package scoring_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func between(older, newer time.Duration) cluster.Span {
	return cluster.Span{From: ago(older), To: ago(newer)}
}

func expectFigure(t *testing.T, got, want scoring.ReviewFigure) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAPeriodThatNothingCoveredIsUnknown(t *testing.T) {
	period := between(2*day, day)
	got := assessOnce(withPast(4, &cluster.Past{Watched: []cluster.Span{between(day, 0)}})).Review(period)
	expect.Equal(t, got, &scoring.Review{Period: period, Gaps: []cluster.Span{period}})
}

func TestAvailabilityCoversOnlyTheTimeThatWasWatched(t *testing.T) {
	const hour = time.Hour
	lastSeenDown := crashed("n4", 16*hour, hour)
	lastSeenDown.Open = true
	r := assessOnce(withPast(4, &cluster.Past{
		Watched: []cluster.Span{between(40*hour, 15*hour), between(5*hour, 0)},
		Outages: []cluster.OutageRecord{crashed("n1", 22*hour, 3*hour), crashed("n2", 4*hour, hour), rebooted("n3", 3*hour, 2*hour), lastSeenDown},
	})).Review(between(20*hour, 0))
	expect.Equal(t, r.Gaps, []cluster.Span{between(15*hour, 5*hour)})
	// Of 40 node-hours that were watched, faults took 3 and the reboot took 2.
	expectFigure(t, r.AvailabilityPercent, scoring.ReviewFigure{Value: 87.5, Known: true, CoveragePercent: 50})
	expectFigure(t, r.FaultAvailabilityPercent, scoring.ReviewFigure{Value: 92.5, Known: true, CoveragePercent: 50})
	expectFigure(t, r.RepairSeconds, scoring.ReviewFigure{Value: 7200, Known: true, CoveragePercent: 50, Count: 2})
}

func TestTimeToDetectNeedsTheStartOfTheFault(t *testing.T) {
	late := func(node string, age, by time.Duration) *cluster.FindingRecord {
		r := lostGPU(node, age, time.Hour)
		r.Start = r.Start.Add(-by)
		return r
	}
	a := assessOnce(withPast(4, &cluster.Past{
		Watched:  []cluster.Span{between(2*day, 0)},
		Findings: []*cluster.FindingRecord{late("n1", 30*time.Hour, time.Hour), late("n2", 9*time.Hour, 20*time.Second), late("n3", 5*time.Hour, 0)},
	}))
	expectFigure(t, a.Review(between(day, 0)).DetectSeconds, scoring.ReviewFigure{Value: 20, Known: true, CoveragePercent: 100, Count: 1})
	expectFigure(t, a.Review(between(2*day, day)).DetectSeconds, scoring.ReviewFigure{Value: 3600, Known: true, CoveragePercent: 100, Count: 1})
}

func TestMFUFromTheHistoryIsWeightedByGPUTime(t *testing.T) {
	hourly := func(age time.Duration, mean, weight float64) cluster.Sample {
		return cluster.Sample{Start: ago(age), Length: time.Hour, Mean: mean, Weight: 3600 * weight}
	}
	minute := func(age time.Duration, mean, weight float64) cluster.Sample {
		return cluster.Sample{Start: ago(age), Length: time.Minute, Mean: mean, Weight: 3600 * weight}
	}
	a := assessOnce(withPast(4, &cluster.Past{
		Watched: []cluster.Span{between(day, 0)},
		Figures: map[string][]cluster.Sample{
			cluster.MFUSeries("", "").Figure: {
				hourly(5*time.Hour, 20, 16), hourly(4*time.Hour, 50, 16), hourly(2*time.Hour, 30, 16), hourly(time.Hour, 50, 24),
				minute(100*time.Minute, 50, 8), minute(80*time.Minute, 10, 8), minute(time.Minute, 99, 1),
			},
			cluster.AllocatedSeries.Figure: {hourly(2*time.Hour, 16, 1), hourly(time.Hour, 32, 1), minute(80*time.Minute, 16, 0.5)},
		},
	}))
	// The period has the half of an hour that was at 10%. MFU was known for 32 of the 40 GPU-hours that were allocated.
	expectFigure(t, a.Review(between(90*time.Minute, 0)).MFUPercent, scoring.ReviewFigure{Value: 40, Known: true, CoveragePercent: 80})
	// The minutes of an older hour are gone, so it counts in part.
	expect.Near(t, a.Review(between(270*time.Minute, 3*time.Hour)).MFUPercent.Value, 40)
}

// twoDaysOfJobs returns a cluster with one job yesterday and one today. Monitoring has an MFU of 40% for both.
func twoDaysOfJobs(past *cluster.Past) *scoring.Assessment {
	ran := func(id string, age, waited time.Duration, state cluster.JobState) *cluster.Job {
		j := clustertest.Job(id, "n1")
		j.Name, j.State, j.Start, j.End = id, state, ago(age), ago(age-2*time.Hour)
		j.Submit, j.Eligible = ago(age+waited), ago(age+waited)
		return j
	}
	w := newWorld()
	w.settings.Window, w.recordFrom = 2*day, ago(30*day)
	w.attempts = []*cluster.Job{ran("1", 30*time.Hour, time.Hour, cluster.NodeFail), ran("2", 10*time.Hour, time.Minute, cluster.Completed)}
	w.look(0)
	origin := clustertest.Origin("prometheus", ago(0))
	monitored := &cluster.Activity{Origin: origin, From: ago(2 * day), Period: time.Hour, Nodes: map[string][]cluster.Period{}}
	for range 48 {
		monitored.Nodes["n1"] = append(monitored.Nodes["n1"], cluster.Period{PeakUtilPercent: 100, UtilPercent: 100, TensorRatio: 0.4, ClockMHz: 1830})
	}
	w.snapshot = w.snapshot.Merge(cluster.Update{Activity: monitored})
	w.snapshot.Past = past
	return w.wait(0)
}

func TestEachPeriodHasItsOwnJobs(t *testing.T) {
	a := twoDaysOfJobs(nil)
	today, yesterday := a.Review(between(day, 0)), a.Review(between(2*day, day))
	expectFigure(t, today.WaitP50Seconds, scoring.ReviewFigure{Value: 60, Known: true, CoveragePercent: 100, Count: 1})
	expectFigure(t, yesterday.WaitP90Seconds, scoring.ReviewFigure{Value: 3600, Known: true, CoveragePercent: 100, Count: 1})
	expectFigure(t, today.GoodputPercent, scoring.ReviewFigure{Value: 100, Known: true, CoveragePercent: 100})
	// The failure is taken to lose half of the hour between checkpoints, of 2 hours.
	expectFigure(t, yesterday.GoodputPercent, scoring.ReviewFigure{Value: 75, Known: true, CoveragePercent: 100})
	expectFigure(t, yesterday.MFUPercent, scoring.ReviewFigure{Value: 40, Known: true, CoveragePercent: 100})
	expectFigure(t, today.DetectSeconds, scoring.ReviewFigure{})
}

func TestEachHourOfMFUComesFromTheSourceThatMeasuredMore(t *testing.T) {
	a := twoDaysOfJobs(&cluster.Past{Figures: map[string][]cluster.Sample{cluster.MFUSeries("", "").Figure: {
		{Start: ago(10 * time.Hour), Length: time.Hour, Mean: 20, Weight: 8 * 3600}, {Start: ago(9 * time.Hour), Length: time.Hour, Mean: 90, Weight: 8 * 60},
	}}})
	expectFigure(t, a.Review(between(day, 0)).MFUPercent, scoring.ReviewFigure{Value: 30, Known: true, CoveragePercent: 100})
}

// Each week's availability is compared with a count of the nodes that were down in each minute.
func TestAvailabilityOnARealTrace(t *testing.T) {
	trace := faultTrace(clustertest.ReadFaultTrace(t))
	for last := 7.0; last < 348; last += 7 {
		week := cluster.Span{From: clustertest.TraceDay(last - 7), To: clustertest.TraceDay(last)}
		var down, minutes float64
		for at := week.From.Add(30 * time.Second); at.Before(week.To); at = at.Add(time.Minute) {
			minutes++
			for i := range trace.Outages {
				if o := &trace.Outages[i]; at.Before(o.End) && o.Start.Before(at) {
					down++
				}
			}
		}
		got, want := trace.assess(week.To).Review(week).AvailabilityPercent.Value, 100-100*down/minutes/float64(len(trace.Nodes))
		if math.Abs(got-want) > 0.001 {
			t.Errorf("the availability up to day %v is %.4f%%; want %.4f%%", last, got, want)
		}
	}
	whole := trace.assess(clustertest.TraceDay(349)).Review(cluster.Span{From: clustertest.TraceDay(0), To: clustertest.TraceDay(349)})
	got := fmt.Sprintf("%.1f%% down, %.1f hours", 100-whole.AvailabilityPercent.Value, whole.RepairSeconds.Value/3600)
	expect.Equal(t, got, "2.3% down, 20.4 hours") // as the samples' manifest has them
}

func BenchmarkReview(b *testing.B) {
	for _, nodes := range []int{1000, 12500} {
		b.Run(fmt.Sprint(nodes, "nodes"), func(b *testing.B) {
			a := assessOnce(withPast(nodes, yearOfFaults(nodes)))
			for b.Loop() {
				a.Review(between(7*day, 0))
			}
		})
	}
}
