package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/plot"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Comparison sets two jobs side by side.
type Comparison struct {
	Rows   []JobDifference
	Notes  []string     // why figures are missing
	Charts []plot.Chart // in pairs that have the same axes
}

// A JobDifference is one figure of two jobs, as text. A value that is not known is empty.
type JobDifference struct {
	Figure string
	Values [2]string
	Change string // from the first job to the second
}

// JobDifferences returns the columns of a comparison of the jobs with the given ids.
func JobDifferences(first, second string) []table.Column[JobDifference] {
	type row = JobDifference
	return []table.Column[row]{
		{Title: "FIGURE", Get: func(d row) table.Value { return table.TextValue(d.Figure).WithTone(table.Quiet) }},
		{Title: textfmt.Printable(first), Flexible: true, Get: func(d row) table.Value { return table.OptionalText(d.Values[0]) }},
		{Title: textfmt.Printable(second), Flexible: true, Get: func(d row) table.Value { return table.OptionalText(d.Values[1]) }},
		{Title: "2ND VS 1ST", Get: func(d row) table.Value { return table.TextValue(d.Change) }},
	}
}

// CompareJobs compares the reports of two jobs. The result is empty if either is nil.
func CompareJobs(now time.Time, first, second *scoring.Dossier) Comparison {
	if first == nil || second == nil {
		return Comparison{}
	}
	type job = *scoring.Dossier
	c := comparer{jobs: [2]job{first, second}}
	progress := func(d job) *scoring.Progress { return cmp.Or(d.Progress, new(scoring.Progress)) }
	c.text("Name", func(d job) string { return d.Name })
	c.text("State", func(d job) string { return string(d.State) })
	c.number("GPUs", Whole, func(d job) scoring.Figure { return positive(float64(d.GPUs)) })
	c.text("GPU model", func(d job) string { return shortModel(d.MFU.GPUModel) })
	c.text("Nodes", func(d job) string { return hostlist.Fold(d.Nodes) })
	c.number("Run time", formatSeconds, func(d job) scoring.Figure {
		return positive(cmp.Or(d.End, now).Sub(d.Start).Seconds()).If(!d.Start.IsZero())
	})
	c.text("Step", func(d job) string { return stepText(d.Progress, " of ") })
	c.number("Time to finish", estimatedTime, func(d job) scoring.Figure { return progress(d).ETASeconds })
	c.number("Step time", significant(" s"), func(d job) scoring.Figure { return positive(d.Past.Pace.Seconds()) })
	c.number("Tokens/s", Whole, func(d job) scoring.Figure { return progress(d).TokensPerSecond })
	c.number("Tokens/s per GPU", Whole, func(d job) scoring.Figure { return positive(progress(d).TokensPerSecond.Value / d.HeldGPUs()) })
	c.addMFU()
	c.addLoss()
	c.number("GPU-hours", Hours, func(d job) scoring.Figure { return positive(cmp.Or(d.Goodput, new(scoring.Tally)).Allocated()) })
	c.addNotes()
	c.addCharts()
	return c.Comparison
}

func positive(v float64) scoring.Figure {
	return scoring.Figure{Value: v, Known: true}.If(v > 0 && !math.IsInf(v, 0))
}

// A comparer builds a comparison.
type comparer struct {
	Comparison
	jobs [2]*scoring.Dossier
}

// add leaves out a figure that neither job has.
func (c *comparer) add(d JobDifference) {
	if d.Values != [2]string{} {
		c.Rows = append(c.Rows, d)
	}
}

func (c *comparer) text(figure string, of func(*scoring.Dossier) string) {
	c.add(JobDifference{Figure: figure, Values: [2]string{of(c.jobs[0]), of(c.jobs[1])}})
}

func (c *comparer) number(figure string, format func(float64) string, of func(*scoring.Dossier) scoring.Figure) {
	d, values := JobDifference{Figure: figure}, [2]scoring.Figure{of(c.jobs[0]), of(c.jobs[1])}
	for i, v := range values {
		if v.Known {
			d.Values[i] = format(v.Value)
		}
	}
	if positive(values[0].Value).Known && positive(values[1].Value).Known && d.Values[0] != d.Values[1] {
		d.Change = relativeChange(values[1].Value / values[0].Value)
	}
	c.add(d)
}

func relativeChange(ratio float64) string {
	if ratio >= 2 {
		return fmt.Sprintf("×%.1f", ratio)
	}
	return fmt.Sprintf("%+.1f%%", 100*(ratio-1))
}

// addMFU gives no change from an MFU by counters to one by a log, because those differ even for one job.
func (c *comparer) addMFU() {
	d := JobDifference{Figure: "MFU"}
	for i, j := range c.jobs {
		switch {
		case j.Recent.Activity != "":
			d.Values[i] = string(j.Recent.Activity)
		case j.MFUPercent.Known:
			d.Values[i] = table.MarkStale(JobMFU(j.Job), j.MFUPercent.Stale) + " from " + j.MFUBasis
		}
	}
	first, second := c.jobs[0], c.jobs[1]
	trains := func(j *scoring.Dossier) bool { return j.MFUPercent.Known && j.Recent.Activity == "" }
	if trains(first) && trains(second) && (first.MFUBasis == scoring.MFUBasisCounters) == (second.MFUBasis == scoring.MFUBasisCounters) {
		d.Change = fmt.Sprintf("%+.1f points", second.MFUPercent.Value-first.MFUPercent.Value)
	}
	c.add(d)
}

// addLoss adds the latest losses. If the jobs are at different steps, it also adds their losses at the last step that both logs have.
func (c *comparer) addLoss() {
	var byStep [2]map[int64]float64
	var latest [2]int64
	for i, j := range c.jobs {
		byStep[i] = map[int64]float64{}
		if j.Log == nil {
			continue
		}
		for _, s := range j.Log.Steps {
			if s.HasLoss {
				byStep[i][s.Number], latest[i] = s.Loss, s.Number
			}
		}
	}
	addAt := func(figure string, steps [2]int64) {
		c.number(figure, func(v float64) string { return fmt.Sprintf("%.4g", v) }, func(d *scoring.Dossier) scoring.Figure {
			i := slices.Index(c.jobs[:], d)
			loss, logged := byStep[i][steps[i]]
			return scoring.Figure{Value: loss, Known: logged}
		})
	}
	addAt("Last loss", latest)
	var shared int64
	for step := range byStep[0] {
		if _, both := byStep[1][step]; both {
			shared = max(shared, step)
		}
	}
	if shared > 0 && latest[0] != latest[1] {
		addAt("Loss at step "+textfmt.Thousands(int(shared)), [2]int64{shared, shared})
	}
}

func (c *comparer) addNotes() {
	for _, j := range c.jobs {
		var note string
		switch {
		case j.Start.IsZero():
			note = "it has not started"
		case j.Log == nil:
			note = "gpuctl has not read its log yet"
		case j.Log.Problem != "":
			note = LogTitle(j.Log)
		case len(j.Log.Steps) == 0:
			note = "its log has no training steps"
		default:
			continue
		}
		c.Notes = append(c.Notes, textfmt.Printable("Job "+j.ID+": "+note+"."))
	}
}

// addCharts adds the charts that both jobs have, with the loss first.
func (c *comparer) addCharts() {
	firsts, seconds := jobCharts(c.jobs[0], true), jobCharts(c.jobs[1], true)
	for _, first := range slices.Backward(firsts) {
		at := slices.IndexFunc(seconds, func(other plot.Chart) bool { return other.Title == first.Title })
		if at < 0 {
			continue
		}
		second := seconds[at]
		first.Beside, second.Beside = second.Points, first.Points
		first.Title += " of " + textfmt.Printable(c.jobs[0].ID)
		second.Title += " of " + textfmt.Printable(c.jobs[1].ID)
		c.Charts = append(c.Charts, first, second)
	}
}
