package present

import (
	"cmp"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// progressColumns returns the columns that say how far a job has trained.
func progressColumns() []table.Column[*scoring.Job] {
	type row = *scoring.Job
	get := func(of func(*scoring.Progress) scoring.Figure) func(row) table.Value {
		return func(j row) table.Value {
			if j.Progress == nil {
				return table.Value{}
			}
			return figure(of(j.Progress))
		}
	}
	return []table.Column[row]{
		{
			Key: "step", Doc: table.Number.Doc("the last training step in its log"),
			Title: "STEP", HideOrder: 2, Sparse: true, Format: Whole,
			Get:  get(func(p *scoring.Progress) scoring.Figure { return p.Step }),
			Show: func(j row) string { return stepText(j.Progress, "/") },
		},
		{
			Key: "total_steps", Doc: table.Number.Doc("the step at which its training ends"),
			Format: Whole,
			Get:    get(func(p *scoring.Progress) scoring.Figure { return p.TotalSteps }),
		},
		{
			Key: "tokens_per_second", Doc: table.Number.Doc("the tokens that the whole job trains on in a second, over its latest steps"),
			Title: "TOK/S", HideOrder: 3, Sparse: true, Format: Whole,
			Get: get(func(p *scoring.Progress) scoring.Figure { return p.TokensPerSecond }),
		},
		{
			Key: "eta_seconds", Doc: table.Number.Doc("the estimated time until its last step, with saves and evaluation"),
			Title: "ETA", HideOrder: 1, Sparse: true, Format: estimatedTime,
			Get: get(func(p *scoring.Progress) scoring.Figure { return p.ETASeconds }),
		},
	}
}

func estimatedTime(seconds float64) string { return "~" + formatSeconds(seconds) }

// stepText returns the step, and the total after a separator if that is known. It returns "" if the step is unknown.
func stepText(p *scoring.Progress, separator string) string {
	switch {
	case p == nil || !p.Step.Known:
		return ""
	case p.TotalSteps.Known:
		return Whole(p.Step.Value) + separator + Whole(p.TotalSteps.Value)
	default:
		return Whole(p.Step.Value)
	}
}

// addProgress adds how far a job has trained, and when it will finish.
func (f *fields) addProgress(j *scoring.Job, now time.Time) {
	p := cmp.Or(j.Progress, new(scoring.Progress))
	var parts []string
	if p.Step.Known {
		step := "step " + stepText(p, " of ")
		if p.TotalSteps.Known {
			step += " (" + wholePercent(float64(int(100*p.Step.Value/p.TotalSteps.Value))) + ")" // rounded down, so that 100% means finished
		}
		parts = append(parts, step)
	}
	if p.TokensPerSecond.Known {
		parts = append(parts, Whole(p.TokensPerSecond.Value)+" tokens/s")
	}
	f.add("Progress", strings.Join(parts, ", "))
	if !p.ETASeconds.Known {
		return
	}
	eta, tone := time.Duration(p.ETASeconds.Value)*time.Second, table.Plain
	text := "in " + estimatedTime(p.ETASeconds.Value)
	if late := eta - j.TimeLeft(now); j.TimeLimit > 0 && late > 0 {
		text, tone = text+", which is "+textfmt.Duration(late)+" past its time limit", table.Warning
	} else if eta < 300*24*time.Hour { // the date has no year
		text += ", at " + Clock(now.Add(eta), max(eta, time.Hour))
	}
	if !p.Timestamped {
		text += "; its log has no timestamps, so this may not include time for evaluation"
	}
	f.addWithTone(tone, "Finishes", text)
}
