package jobreport

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/logclock"
	"gpuctl/scoring/internal/mfu"
)

// Saves describes how often a job saves checkpoints, and how often it should.
type Saves struct {
	Each     time.Duration // how long one checkpoint blocks training
	Measured bool          // Each was measured, not assumed
	Interval time.Duration // between its last two checkpoints; 0 if unknown

	MTTF     time.Duration // expected for a job of its size; 0 if the cluster has had no failure
	Failures int           // the number of failures that MTTF is based on
	Best     time.Duration // the interval that would lose the least time; 0 without an MTTF
}

func (r *Report) addRun(in Inputs, attempts []*cluster.Job) {
	mine := slices.DeleteFunc(attempts, func(a *cluster.Job) bool { return a.User != r.User || a.Name != r.Name && a.Key.ID != r.Key.ID })
	now := in.Fleet.Now
	if queue := in.Fleet.Snapshot.Queue; queue != nil && !queue.Origin.Fresh(now) { // do not count time beyond stale data
		now = queue.Origin.At
	}
	evidence := in.Evidence
	evidence.Inactive = func(j *cluster.Job) []goodput.Span {
		return slices.Concat(in.Evidence.Inactive(j), r.stalls(in.Fleet.Snapshot, j, now))
	}
	for _, a := range goodput.Judge(mine, now, in.Settings, evidence) {
		if a.Key.ID == r.Key.ID {
			r.Run = a.Run()
		}
	}

	var tally goodput.Tally
	var saves []time.Duration
	for _, a := range r.Run {
		tally.Add(new(a.Tally(time.Time{}, a.Ends())))
		saves = append(saves, a.Saves...)
		r.Saves.Interval = cmp.Or(a.SaveInterval, r.Saves.Interval)
	}
	if tally.Attempts > 0 {
		r.Goodput = &tally
	}
	r.Saves.Each = in.Settings.SaveTime
	if saves != nil {
		slices.Sort(saves)
		r.Saves.Each, r.Saves.Measured = saves[len(saves)/2], true
	}
	if in.Report != nil && len(in.Report.Sizes) > 0 && len(r.Run) > 0 {
		r.Saves.MTTF = in.Report.ExpectedMTTF(float64(len(r.Run[len(r.Run)-1].Nodes)))
		r.Saves.Failures = in.Report.Sizes[0].Failures
		r.Saves.Best = goodput.BestInterval(r.Saves.Each, r.Saves.MTTF)
	}
}

// stalls returns a span for each finding that has stalled the job, from the finding's start until now. A single reading has no
// history that would show the stall.
func (r *Report) stalls(s *cluster.Snapshot, j *cluster.Job, now time.Time) (spans []goodput.Span) {
	if j.Key != r.Key || r.State != cluster.Running {
		return nil
	}
	log := logclock.WrittenBy(s.Logs[j.Key.ID], []logclock.Interval{{From: j.Start, To: now}})
	for _, f := range r.Findings {
		if !f.Stalls() && (r.Recent.Activity != fleet.Stalled || !findings.MayStall(f)) {
			continue
		}
		from := cmp.Or(f.Since, now)
		// A finding's time may be only when it was noticed. A log that has stopped gives a better start for the hang, and a
		// log that still has steps rules the hang out.
		if log != nil && len(log.Steps) > 0 && (log.SteppedAt.After(from) || log.Origin.At.Sub(log.SteppedAt) > mfu.MaxStepGap(log.Steps)) {
			from = log.SteppedAt
		}
		spans = append(spans, goodput.Span{From: from, To: now, Class: goodput.Stalled})
	}
	return spans
}

// Timeline returns the run's GPU-hours in each of n equal parts of its lifetime. A part in which it waited has none.
func (r *Report) Timeline(n int) []goodput.Hours {
	if len(r.Run) == 0 {
		return nil
	}
	return goodput.Timeline(slices.Values(r.Run), r.Run[0].Start, r.Run[len(r.Run)-1].Ends(), n)
}
