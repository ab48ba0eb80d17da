package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// The exit codes of a monitoring plugin.
const (
	CheckOK = iota
	CheckWarning
	CheckCritical
	CheckUnknown
)

// Check returns a monitoring plugin's output and exit code.
// A fault raises no alarm once somebody has snoozed it or taken its node out of service.
func Check(a *scoring.Assessment) (output string, code int) {
	const maxFindings = 20
	critical, warnings := present.Outstanding(a, scoring.SeverityCritical), present.Outstanding(a, scoring.SeverityWarning)
	open := slices.Concat(critical, warnings)
	unknown := unknownLines(a)
	var lines []string
	for _, f := range open[:min(len(open), maxFindings)] {
		lines = append(lines, findingLine(f))
	}
	lines = append(lines, unknown...)
	switch {
	case len(critical) > 0:
		code = CheckCritical
	case len(warnings) > 0:
		code = CheckWarning
	case len(unknown) > 0:
		code = CheckUnknown
	case a.GPUs.Read == 0:
		code = CheckUnknown
		lines = []string{"no GPU could be read"}
	default:
		lines = []string{okSummary(a)}
	}
	if note := present.NotJudged(a); note != "" && code == CheckOK {
		lines[0] += "; " + note
	} else if note != "" {
		lines = append(lines, note)
	}
	for i := range lines {
		lines[i] = escapeCheckText(lines[i])
	}
	if a.Snapshot.Mode == cluster.Demo {
		lines[0] += " (a simulation)"
	}
	lines[0] = fmt.Sprintf("%s | %s critical=%d warning=%d", CheckHeadline(code, lines[0]), performanceData(a, open), len(critical), len(warnings))
	return strings.Join(lines, "\n"), code
}

func findingLine(f *scoring.Finding) string {
	line := fmt.Sprintf("%s: %s; %s", f.Subject(), f.Summary, f.Cost)
	switch {
	case f.Verdict == scoring.HealthDrain:
		return "needs a drain: " + line
	case f.Severity == scoring.SeverityCritical:
		return line
	default:
		return "warning: " + line
	}
}

// unknownLines returns a line for each thing that should have been read but was not.
func unknownLines(a *scoring.Assessment) (lines []string) {
	if names := a.UnknownNodes(); names != nil {
		lines = append(lines, "not read: "+hostlist.Fold(names))
	}
	if names := a.SilentNodes(); names != nil {
		lines = append(lines, "not responding to the scheduler: "+hostlist.Fold(names))
	}
	for _, s := range a.Snapshot.Sources {
		noQueue := s.Role == cluster.SchedulerRole && s.State == cluster.SourcePartial && a.Snapshot.Site.Scheduler == "slurm" && a.Snapshot.Queue == nil
		if s.State == cluster.SourceFailed || s.State == cluster.SourceStale || noQueue {
			lines = append(lines, s.Name+": "+s.Error)
		}
	}
	for _, s := range present.FailedSignals(a) {
		lines = append(lines, fmt.Sprintf("%s not read on %s; run `gpuctl doctor`, or list %s in check.ignore", s.What, hostlist.Fold(s.Failed), s.Name))
	}
	return lines
}

func okSummary(a *scoring.Assessment) string {
	notes := []string{"nothing needs attention on " + textfmt.Count(a.GPUs.Read, "GPU")}
	if a.GPUs.OutOfService > 0 {
		notes = append(notes, textfmt.Count(a.GPUs.OutOfService, "GPU")+" out of service")
	}
	if at := slices.IndexFunc(a.Findings, func(f *scoring.Finding) bool { return f.Snooze != nil }); at >= 0 {
		notes = append(notes, textfmt.Count(len(a.Findings)-at, "finding")+" snoozed")
	}
	return strings.Join(append(notes, present.UnmonitoredSignals(a)...), "; ")
}

func performanceData(a *scoring.Assessment, open []*scoring.Finding) string {
	verdicts := map[scoring.Health]int{}
	for _, f := range open {
		verdicts[f.Verdict]++
	}
	total, out := strconv.Itoa(a.GPUs.Total), strconv.Itoa(a.GPUs.OutOfService)
	scheduler := a.Snapshot.Source(cluster.SchedulerRole)
	if scheduler != nil && scheduler.State != cluster.SourceAbsent && a.Snapshot.Inventory == nil || a.GPUs.Unsized {
		total, out = "", "U" // Monitoring plugins write U for a value that they could not determine.
	} else if a.GPUs.UseUnknown {
		out = "U"
	}
	return fmt.Sprintf("drain=%d watch=%d gpus_read=%d;;;0;%s gpus_out_of_service=%s",
		verdicts[scoring.HealthDrain], verdicts[scoring.HealthWatch], a.GPUs.Read, total, out)
}

// CheckHeadline returns the first line of a monitoring plugin's output.
func CheckHeadline(code int, text string) string {
	return "GPUCTL " + [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[code] + " - " + escapeCheckText(text)
}

// escapeCheckText makes text safe for the output. A pipe is replaced, because it would start the performance data.
func escapeCheckText(text string) string {
	return strings.ReplaceAll(textfmt.Printable(text), "|", "¦")
}
