// Package progress works out from a job's log how far it has trained, when it will finish, and whether its loss has diverged.
package progress

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/logclock"
	"gpuctl/scoring/internal/mfu"
)

// Assess sets the progress of each running job whose log has been read.
func Assess(f *fleet.Fleet) {
	for _, j := range f.Placed {
		if log := f.Snapshot.Logs[j.Key.ID]; log != nil && j.State == cluster.Running {
			j.Progress = Of(j.Job, log, mfu.Description{}, f.Now)
		}
	}
}

// DropRatesIfStalled removes a stalled job's rate and time to finish. A fault shows minutes before the log is old enough to do that.
func DropRatesIfStalled(j *fleet.Job) {
	if j.Progress == nil || j.Recent.Activity != fleet.Stalled {
		return
	}
	p := *j.Progress
	p.TokensPerSecond, p.ETASeconds, p.LeastSeconds = fleet.Figure{}, fleet.Figure{}, fleet.Figure{}
	j.Progress = &p
}

// Of returns the progress of one attempt, which may have ended. It returns nil if the log, which may be nil, has no step of that attempt.
func Of(j *cluster.Job, log *cluster.JobLog, given mfu.Description, now time.Time) *fleet.Progress {
	if log == nil || j.Start.IsZero() {
		return nil
	}
	log = logclock.WrittenBy(log, []logclock.Interval{{From: j.Start, To: cmp.Or(j.End, now)}})
	if !endsWithStepOf(j, log) {
		return nil
	}
	steps := logclock.LastStart(log.Steps)
	last := steps[len(steps)-1]
	p := &fleet.Progress{Steps: steps, Origin: log.Origin, Timestamped: !last.Time.IsZero()}
	if cmp.Or(j.End, now).Sub(log.Origin.At) > log.Origin.TTL { // the job has run on since its log was read
		return p
	}
	p.Step, p.TotalSteps = positive(float64(last.Number)), positive(float64(log.TotalSteps))
	if last.Number > log.TotalSteps { // the total counts something else, such as one epoch
		p.TotalSteps = fleet.Figure{}
	}
	rates := mfu.JobMFU(j, log, "", given, now)
	if rates.Stale {
		return p
	}
	p.TokensPerSecond = positive(mfu.TokensPerSecond(j.GPUs, rates.Log, rates.Description))
	if j.State != cluster.Running || !p.Step.Known || !p.TotalSteps.Known {
		return p
	}
	left := func(pace float64) fleet.Figure {
		const century = 100 * 365 * 24 * 3600
		seconds := pace*float64(log.TotalSteps-last.Number) - max(0, now.Sub(log.SteppedAt).Seconds())
		return fleet.Figure{Value: max(0, seconds), Known: true}.If(pace > 0 && seconds < century)
	}
	expected, least := paces(steps, log.Marks, log.SteppedAt.Sub(j.Start))
	p.ETASeconds, p.LeastSeconds = left(expected), left(least)
	return p
}

func positive(v float64) fleet.Figure { return fleet.Figure{Value: v, Known: true}.If(v > 0) }

// endsWithStepOf reports whether the log's last step has been read, and belongs to the attempt.
// A log that is appended to ends with an earlier attempt's steps while the next attempt starts up.
func endsWithStepOf(j *cluster.Job, log *cluster.JobLog) bool {
	if len(log.Steps) == 0 {
		return false
	}
	last := log.Steps[len(log.Steps)-1]
	if last.Gaps < log.Gaps || log.SteppedAt.Before(j.Start.Add(-time.Second)) && !log.Named {
		return false
	}
	return j.State != cluster.Running || !slices.ContainsFunc(log.Marks, func(m cluster.Mark) bool {
		return m.Start > last.Start || m.Start == last.Start && m.Kind == cluster.Stopped
	})
}
