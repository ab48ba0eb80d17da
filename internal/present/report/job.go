package report

import (
	"io"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Job writes the report on one job, wrapped to the given width.
func Job(w io.Writer, a *scoring.Assessment, job *scoring.Dossier, width int) error {
	d := page{width: width}
	d.paragraph("Job", job.ID+" on "+a.Snapshot.Site.Name)
	d.fields(present.JobFields(a, job))
	if job.MFU.Err == nil && !job.MFU.Stale { // otherwise the MFU above is not the result of this calculation
		d.paragraph("Method", job.MFU.Working)
	}
	d.fields(present.RunFields(job))
	d.classes(job)
	d.fields(present.HardwareFields(job))

	d.stacks(job)
	if len(job.Advice) > 0 {
		d.heading("Advice")
	}
	for _, advice := range job.Advice {
		d.line("- %s", d.wrapped(present.Capitalised(advice.Evidence)+". "+advice.Do, 2))
	}
	const chartHeight = 9
	for _, chart := range present.JobCharts(job) {
		d.heading(strings.TrimSuffix(chart.Title+": "+chart.Note, ": "))
		for _, row := range chart.Draw(width, chartHeight) {
			d.line("%s", strings.TrimRight(row.Axis+row.Line, " "))
		}
	}
	d.gpuMap(job)
	if len(job.Run) > 0 {
		textTable(&d.document, "Attempts", table.Without(present.Attempts(), "NAME", "USER", "GPUS"), job.Run)
	}
	if log := job.Log; log != nil {
		const maxLines = 10
		d.heading("Log")
		for _, note := range present.FilesUsed(log) {
			d.line("%s", d.wrapped(present.Capitalised(note)+".", 0))
		}
		for _, end := range present.LogEnds(log, maxLines) {
			d.line("%s", d.wrapped(end.Title, 0))
			for _, line := range end.Lines {
				d.line("  %s", ansi.Truncate(textfmt.Printable(line), 2*width, "…"))
			}
		}
	}
	_, err := d.WriteTo(w)
	return err
}

func (d *page) stacks(job *scoring.Dossier) {
	const maxFrames = 12
	ranks := job.Ranks
	if ranks.Stacks != nil || ranks.StacksProblem != "" {
		d.heading("Stacks, the rarest first")
	}
	for _, stack := range ranks.Stacks {
		d.line("%s", d.wrapped(present.StackTitle(stack)+":", 0))
		for _, frame := range stack.Frames[:min(len(stack.Frames), maxFrames)] {
			d.line("  %s", textfmt.Printable(frame))
		}
		if more := len(stack.Frames) - maxFrames; more > 0 {
			d.line("  and %d more; -o json shows all frames", more)
		}
	}
	if ranks.StacksProblem != "" {
		d.line("%s", d.wrapped("Not read: "+ranks.StacksProblem, 0))
	}
}

func (d *page) classes(job *scoring.Dossier) {
	if job.Goodput == nil {
		return
	}
	barWidth := d.width - labelWidth
	d.paragraph("GPU-hours", present.ClassGlyphs(present.StackedBar(job.Goodput.Hours, barWidth)...))
	for c := range present.NoClass {
		if text := present.ClassText(job.Goodput, c); text != "" {
			d.paragraph("", present.ClassGlyphs(c)+" "+text)
		}
	}
	d.paragraph("Timeline", present.ClassGlyphs(present.TimelineClasses(job.Timeline(barWidth))...))
	from, to := present.RunEnds(job)
	d.line("%*s%s%*s", labelWidth, "", from, barWidth-len(from), to)
}

func (d *page) gpuMap(job *scoring.Dossier) {
	const maxNodes = 128
	nodes, legend := present.JobMap(job, maxNodes)
	if nodes == nil {
		return
	}
	d.heading(present.Capitalised(legend) + " (! has a fault or stands out)")
	var line []string
	for i, n := range nodes {
		line = append(line, textfmt.Printable(n.Name)+" "+mapGlyphs(n.Cells))
		text := strings.Join(line, "   ")
		widthWithNext := ansi.StringWidth(text)*(len(line)+1)/len(line) + 3
		if i == len(nodes)-1 || widthWithNext > d.width {
			d.line("%s", text)
			line = nil
		}
	}
}

func mapGlyphs(gpus []present.MapCell) string {
	levels, glyphs := []rune("▁▂▃▄▅▆▇"), make([]rune, len(gpus))
	for i, g := range gpus {
		switch {
		case g.Tone != table.Plain:
			glyphs[i] = '!'
		case math.IsNaN(g.Share):
			glyphs[i] = '·'
		default:
			glyphs[i] = levels[min(len(levels)-1, max(0, int(g.Share*float64(len(levels)))))]
		}
	}
	return string(glyphs)
}
