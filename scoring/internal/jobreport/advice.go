package jobreport

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/logclock"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/progress"
)

// Advice is one suggested action, with the evidence for it.
type Advice struct{ Evidence, Do string }

// An advisor adds advice to a report. A rule says nothing if it lacks the data.
type advisor struct {
	*Report
	now time.Time
	ran time.Duration // the duration of the job's latest attempt
}

// minRunTime is how long a job must have run for its averages to be meaningful.
const minRunTime = 10 * time.Minute

func (r *Report) advise(now time.Time) {
	a := advisor{Report: r, now: now}
	if !r.Start.IsZero() {
		a.ran = cmp.Or(r.End, now).Sub(r.Start)
	}
	for _, f := range r.Findings {
		if f.Rule == findings.JobHung { // its own advice points to this report
			a.add("If it is stuck, requeue it. gpuctl found no faulty node.", "the job %s", f.Summary)
			continue
		}
		a.add(f.Advice, "problem with %s: %s", f.Subject(), f.Summary)
	}
	if unused := r.Unused(); unused > 0 {
		a.add("Start a process for each GPU, as torchrun does, or ask for fewer.", "it uses only %d of its %d GPUs", r.GPUs-unused, r.GPUs)
	}
	a.onSteps()
	if len(r.Findings) == 0 && r.Unused() == 0 && a.ran >= minRunTime { // a finding would already explain a low MFU
		a.onMFU()
	}
	if r.Goodput != nil {
		a.onLosses()
		a.onInterval()
	}
	a.onHost()
}

func (a advisor) add(do, evidence string, args ...any) {
	a.Advice = append(a.Advice, Advice{fmt.Sprintf(evidence, args...), do})
}

func (a advisor) onSteps() {
	if a.Log == nil || len(a.Log.Steps) == 0 {
		return
	}
	current := logclock.LastStart(a.Log.Steps)
	reported := slices.ContainsFunc(a.Findings, func(f *findings.Finding) bool { return f.Rule == findings.JobLoss })
	if runs := progress.NaNRuns(current); len(runs) > 0 && runs[len(runs)-1].Open() && !reported {
		a.add("If it does not recover, restart from an earlier checkpoint, with a lower learning rate or other data.", "%s",
			runs[len(runs)-1].Describe(current))
	}
	if silent := a.silence(); silent > 0 && !slices.ContainsFunc(a.Findings, findings.MayStall) { // such a finding already says what to do
		a.add("If it is not saving or evaluating, it is stuck. Read the end of its log.", "its log has had no step for %s", textfmt.Duration(silent))
	}
	const minSteps, slower = 40, 1.2
	early := logclock.MedianStepTime(current[:min(len(current), minSteps/2)])
	if len(current) >= minSteps && early > 0 && a.Past.Pace.Seconds() > slower*early.Seconds() {
		do := "If you did not increase the batch size, look for a slow GPU, a port with errors, or a busy file system."
		if slices.ContainsFunc(a.Findings, func(f *findings.Finding) bool { return f.Node != nil || f.Shared != "" }) {
			do = "The problem above may be the cause."
		}
		a.add(do, "a step now takes %.3g s, but it took %.3g s at first", a.Past.Pace.Seconds(), early.Seconds())
	}
}

// silence returns how long a running job has logged no step, if goodput counts that as a hang. Otherwise it returns 0.
func (a advisor) silence() time.Duration {
	for _, attempt := range a.Run {
		if attempt.Key == a.Key && a.State == cluster.Running {
			return attempt.Silence.To.Sub(attempt.Silence.From)
		}
	}
	return 0
}

// onMFU explains a low MFU. It distinguishes GPUs that wait from GPUs that are busy with something other than matrix products.
func (a advisor) onMFU() {
	const lowMFU, lowUtil, lowMemory = 25, 70, 40
	util := a.UtilPercent
	if a.Past.UtilPercent.Known {
		util = a.Past.UtilPercent
	}
	if !a.MFUPercent.Known || a.MFUPercent.Stale || a.MFUPercent.Value >= lowMFU || a.Interactive {
		return
	}
	// The job is between steps, as during a checkpoint, so the counters say nothing about its training.
	if a.MFU.Err == nil && a.MFU.Stale {
		return
	}
	low := fmt.Sprintf("MFU is only %.0f%% according to its %s", a.MFUPercent.Value, a.MFUBasis)
	const usual = "Large models reach 35 to 50%. "
	switch {
	case !util.Known:
		a.add(usual+"Profile a few steps. The GPUs may be waiting for data or for each other, or running small kernels.", "%s", low)
	case util.Value < lowUtil:
		a.add(usual+"The GPUs wait for the CPU. Use more data loader workers, prefetch, and avoid reading values back to the CPU at each step.",
			"%s, and its GPUs are only %.0f%% busy", low, util.Value)
	default:
		causes := "fp32 arithmetic, small or unfused kernels,"
		if a.Log != nil && a.Log.Precision != "" {
			causes = "small or unfused kernels,"
		}
		a.add(usual+"The GPUs are busy with something other than large matrix products. "+
			"Profile a few steps, and look for "+causes+" or communication that blocks computing.",
			"%s, though its GPUs are %.0f%% busy", low, util.Value)
	}
	var fullest float64
	for _, g := range a.Devices {
		if used, total := g.Current(cluster.MemoryUsedBytes), g.Readings.Of(cluster.MemoryTotalBytes); used.Known() && total.Set() {
			fullest = max(fullest, 100*used.Value/total.Value)
		}
	}
	if fullest > 0 && fullest < lowMemory {
		a.add("A larger batch for each GPU would fit, or you could use fewer GPUs.", "its fullest GPU uses %.0f%% of its memory", fullest)
	}
}

func (a advisor) onLosses() {
	const notable = 5 // percent
	t := a.Goodput
	for class, loss := range []struct{ how, do string }{
		goodput.Startup: {"starting up", "Cache compiled kernels and data indices, and load checkpoints in parallel."},
		goodput.Saving:  {"saving checkpoints", "Save less often, or use asynchronous checkpoints."},
		goodput.Idle:    {"idle", "Move work that needs no GPU to a CPU job. End this job when you no longer need its GPUs."},
		goodput.Stalled: {"stalled", "Set a shorter timeout on collectives, so that a hang ends the attempt sooner."},
	} {
		measured := t.Hours[class] - t.Assumed[class]
		if percent := 100 * measured / t.Allocated(); loss.do != "" && percent >= notable && t.Allocated() >= float64(a.GPUs) {
			a.add(loss.do, "it spent %.0f%% of its GPU time %s", percent, loss.how)
		}
	}
	a.onLastInterruption()
	if t.Assumed[goodput.Lost] > 0 && a.Restarts > 0 && a.Log != nil && len(a.Log.Steps) > 0 && a.Log.Steps[len(a.Log.Steps)-1].Start == 0 && a.Log.Gaps == 0 {
		a.add("Submit with --open-mode=append, so that gpuctl can measure the work that an interruption loses.", "its log has only its last attempt")
	}
}

// onLastInterruption distinguishes work that an earlier checkpoint would have saved from a hang, in which no work was done.
func (a advisor) onLastInterruption() {
	const notable = 2 * time.Minute
	for _, attempt := range slices.Backward(a.Run) {
		if attempt.Cause == goodput.Uninterrupted || attempt.LastStep.IsZero() {
			continue
		}
		unsaved, silent := attempt.LastStep.Sub(attempt.KeptUntil), attempt.End.Sub(attempt.LastStep)
		switch warned := attempt.Cause == goodput.TimeLimit || attempt.Cause == goodput.Preemption; {
		case a.Log != nil && len(a.Log.Steps) > 0 && silent > mfu.MaxStepGap(a.Log.Steps) && attempt.Cause != goodput.Infrastructure:
			a.add("If it was not saving or evaluating, it had hung. Read its log, and set a timeout on collectives.",
				"it logged no step in the %s before it ended as %s", textfmt.Duration(silent), attempt.State)
		case warned && !attempt.KeptUntil.IsZero() && unsaved > notable:
			a.add("Save a checkpoint on a signal. Preemption sends SIGTERM, and sbatch --signal=USR1@300 sends USR1 before the time limit.",
				"it lost %s of steps to its %s", textfmt.Duration(unsaved), attempt.Cause)
		}
		return
	}
}

// onInterval suggests a better checkpoint interval. It needs a few failures, because one says little about their rate, and a
// worthwhile gain.
func (a advisor) onInterval() {
	const minSamples, minGain = 3, 1
	s := a.Saves
	if s.Failures < minSamples || s.Interval == 0 || s.Best == 0 || !s.Measured && s.Interval < s.Best {
		return
	}
	percentLost := func(interval time.Duration) float64 {
		return 100 * (s.Each.Seconds()/interval.Seconds() + interval.Seconds()/2/s.MTTF.Seconds())
	}
	if gain := percentLost(s.Interval) - percentLost(s.Best); gain >= minGain {
		a.add(fmt.Sprintf("With a checkpoint about every %s, it would need about %.0f%% less time.", textfmt.Duration(s.Best), min(gain, 100)),
			"it saves every %s, and a cluster fault ends a job of its size about every %s", textfmt.Duration(s.Interval), textfmt.Duration(s.MTTF))
	}
}

func (a advisor) onHost() {
	const full = 90 // percent
	switch h := a.Host; {
	case a.State == cluster.OutOfMemory:
		a.add("Ask for more with --mem, or use fewer loader workers.", "it ran out of the hosts' memory")
	case h.MemoryPercent.Value >= full:
		a.add("Ask for more with --mem, before the job runs out and is killed.", "it has used %.0f%% of the memory that it asked for", h.MemoryPercent.Value)
	}
	if h := a.Host; h.CPUPercent.Value >= full && a.ran >= minRunTime && h.CPUs > a.GPUs {
		a.add("If its GPUs wait for data, ask for more CPUs with --cpus-per-task.", "its %d CPUs are %.0f%% busy", h.CPUs, h.CPUPercent.Value)
	}
}
