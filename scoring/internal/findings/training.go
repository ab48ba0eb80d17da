package findings

import (
	"cmp"
	"fmt"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/logclock"
	"gpuctl/scoring/internal/progress"
)

// judgeTraining applies the rules that read a job's log. A job whose loss has diverged gets no finding about its time limit.
func (a *assessor) judgeTraining() {
	for _, j := range a.Placed {
		if j.Progress == nil || j.GPUs == 0 {
			continue
		}
		if f := cmp.Or(nanLoss(j.Progress), a.lossJump(j.Progress), a.timeLimit(j)); f != nil {
			f.Verdict, f.Jobs, f.part, f.effect, f.intermittent = fleet.Watch, []*fleet.Job{j}, jobPart, risksJobs, true
			a.report(f)
		}
	}
}

// HarmsJobs reports whether the fault stalls or slows the jobs that are running, or puts them at risk.
func (f *Finding) HarmsJobs() bool { return f.effect > affectsNewJobs }

func nanLoss(p *fleet.Progress) *Finding {
	run, lasting := progress.LastingNaN(p.Steps)
	if !lasting {
		return nil
	}
	evidence := "every loss in its log since then is NaN or infinite"
	if run.Before >= 0 {
		evidence += fmt.Sprintf("; the last finite one was %.4g", p.Steps[run.Before].Loss)
	}
	return &Finding{
		Rule: JobLoss, Since: p.Steps[run.First].Time, Summary: run.Describe(p.Steps), Evidence: []Evidence{{evidence, p.Origin}},
		fix: "The model is no longer learning. Stop the job, and restart it from an earlier checkpoint with a lower learning rate or different data.",
	}
}

func (a *assessor) lossJump(p *fleet.Progress) *Finding {
	jump, lasting := progress.LastingJump(p.Steps, a.LossJumpPercent)
	if !lasting {
		return nil
	}
	summary := fmt.Sprintf("the loss jumped from %.3g to %.3g", jump.From, jump.To)
	if jump.At.Number > 0 {
		summary += " at step " + textfmt.Thousands(int(jump.At.Number))
	}
	return &Finding{
		Rule: JobLoss, Since: jump.At.Time, Summary: summary,
		Evidence: []Evidence{{"the loss in its log has not come back down; the two values are the medians before the jump and now", p.Origin}},
		fix:      "If you did not change the data or the objective, restart the job from an earlier checkpoint with a lower learning rate or different data.",
	}
}

// timeLimit finds a job that will lose all its work at its time limit.
func (a *assessor) timeLimit(j *fleet.Job) *Finding {
	p := j.Progress
	if j.TimeLimit == 0 || j.Outdated || !p.LeastSeconds.Known {
		return nil
	}
	left := max(0, j.TimeLeft(a.Now))
	if p.LeastSeconds.Value <= left.Seconds()*(1+a.TimeLimitMarginPercent/100) {
		return nil
	}
	log := a.Snapshot.Logs[j.Key.ID]
	// A save may be in a part of the log that was not read. A job that names a folder for checkpoints gets time to write its first one.
	if log.Gaps > 0 || log.Found.Checkpoint || progress.ShowsCheckpoint(&log.TrainingLog) || log.OutputDir != "" && left > j.TimeLimit/2 {
		return nil
	}
	needs := time.Duration(p.ETASeconds.Value) * time.Second
	return &Finding{
		Rule:    JobTimeLimit,
		Summary: fmt.Sprintf("will time out: %s left, needs %s, no checkpoint seen", textfmt.Duration(left), textfmt.Duration(needs)),
		Reason:  "will not finish within its time limit",
		Evidence: []Evidence{{
			fmt.Sprintf("it is at step %s of %s, a step takes %.3g s, and its log has no line about saving or loading a checkpoint",
				textfmt.Thousands(int(p.Step.Value)), textfmt.Thousands(int(p.TotalSteps.Value)), logclock.MedianStepTime(p.Steps).Seconds()),
			p.Origin,
		}},
		fix: "Ask an operator to raise the time limit, or resubmit the job with checkpoints or a longer limit. " +
			"Its work will be lost at the limit, unless it saves checkpoints without logging them.",
	}
}
