package mfu

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/logclock"
)

// OfJob is a job's MFU, computed from its log or its description.
type OfJob struct {
	Estimate
	WithFound
	Err   error // why there is no estimate
	Stale bool  // the job is running, and its log has fallen behind
	Still bool  // its tensor cores are idle, which also makes the estimate stale

	GPUModel  string
	SteppedAt time.Time // when it logged its last step; zero if that is not known
}

// amdPartition matches a scheduler's type for part of an AMD GPU, such as MI300X-cpx_nps4.
var amdPartition = regexp.MustCompile(`[dtqc]px_nps\d`)

// JobMFU estimates a job's MFU. given, which may be empty, overrides the description in the job's comment. log is a result of
// [logclock.WrittenBy], and may be nil.
func JobMFU(j *cluster.Job, log *cluster.JobLog, gpuModel string, given Description, now time.Time) OfJob {
	log = cmp.Or(log, &cluster.JobLog{})
	// AMD's exporter names the whole GPU, whose peak does not apply to a partition.
	if amdPartition.MatchString(j.GPUType) {
		gpuModel = j.GPUType
	}
	commented, commentErr := ParseComment(log.Comment)
	of := OfJob{GPUModel: gpuModel, WithFound: AddFound(j.GPUs, log, given.Over(commented))}
	of.Estimate, of.Err = of.EstimateMFU(gpuModel, j.GPUs)
	if commentErr != nil {
		if of.Err != nil {
			of.Err = commentErr
		}
		of.warn("%v", commentErr)
	}
	if len(log.Steps) == 0 || log.Steps[len(log.Steps)-1].Gaps < log.Gaps {
		return of
	}
	of.SteppedAt = log.SteppedAt
	of.Stale = j.End.IsZero() &&
		(!log.Origin.Fresh(now) || of.SteppedAt.Before(j.Start.Add(-time.Second)) || log.Origin.At.Sub(of.SteppedAt) > MaxStepGap(log.Steps))
	return of
}

// MaxStepGap is how long a log may go without a step before its rate no longer describes the job.
func MaxStepGap(steps []cluster.Step) time.Duration {
	const least, unknown = 2 * time.Minute, 10 * time.Minute
	last, pace := len(steps)-1, logclock.MedianStepTime(steps)
	if last < 1 || pace == 0 || steps[last].Number <= steps[last-1].Number {
		return unknown
	}
	return max(least, logclock.Seconds(3*pace.Seconds()*float64(steps[last].Number-steps[last-1].Number)))
}

// Prefer sets a job's MFU from its log or its model, in preference to its counters. It keeps the counters if the estimate is
// stale, or if the job leaves some of its GPUs unused. An estimate is also stale while the tensor cores are idle, however
// recent the log's last step is.
func Prefer(j *fleet.Job, of *OfJob) {
	const idlePercent, busyPercent = 1, 10
	counters := j.CountersMFU
	of.Still = j.End.IsZero() && counters.Known && !counters.Stale && counters.Value < idlePercent && of.Percent > busyPercent
	of.Stale = of.Stale || of.Still
	if of.Basis != "" && (!counters.Known || !of.Stale && j.Unused() == 0) {
		j.MFUPercent = fleet.Figure{Value: of.Percent, Known: true, Stale: of.Stale}
		j.MFUBasis, j.MFUGPUs = of.Basis, j.GPUs
	}
}

// Disagreement explains a large gap between a job's estimate and its counters. It returns "" if there is none. Counters are
// within ten points on four jobs of five (Pedersen et al.), and recomputation can make them read a third too high.
func Disagreement(j *fleet.Job, of OfJob) string {
	const points = 10
	counters := j.CountersMFU
	switch bothFresh := of.Err == nil && !of.Stale && counters.Known && !counters.Stale; {
	case of.Err == nil && j.Unused() > 0:
		return fmt.Sprintf("the %s gives %.1f%%, but that leaves out the %d of its %d GPUs that the job does not use", of.Basis, of.Percent, j.Unused(), j.GPUs)
	case bothFresh && of.Percent > counters.Value+points:
		return fmt.Sprintf("the %s gives %.1f%%, but the GPUs' counters only ~%.1f%%: its FLOPs may be overcounted, as is common with experts, "+
			"or it may train in a precision with a higher peak", of.Basis, of.Percent, counters.Value)
	case bothFresh && counters.Value > of.Percent*4/3+points:
		return fmt.Sprintf("the %s gives %.1f%%, but the GPUs' counters ~%.1f%%, which is more than recomputation explains: "+
			"its FLOPs may be undercounted, or much of its work may be padding", of.Basis, of.Percent, counters.Value)
	default:
		return ""
	}
}
