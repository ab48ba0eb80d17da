package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

// The exit codes of a monitoring plugin.
const (
	CheckOK = iota
	CheckWarning
	CheckCritical
	CheckUnknown
)

// Check returns a monitoring plugin's output and exit code. A fault that somebody
// has dealt with, by a snooze or by taking its node out, raises no alarm.
func Check(a *scoring.Assessment) (output string, code int) {
	const listed = 20
	var open []string
	counts := map[scoring.Health]int{}
	for _, verdict := range []scoring.Health{scoring.HealthDrain, scoring.HealthWatch} {
		for _, f := range table.Outstanding(a, verdict) {
			counts[verdict]++
			open = append(open, fmt.Sprintf("%s: %s: %s; %s", verdict, f.Subject(), f.Summary, f.Cost))
		}
	}
	var unread []string
	for _, n := range a.Nodes {
		if table.Unread(n) {
			unread = append(unread, n.Name)
		}
	}
	var trouble []string
	if unread != nil {
		trouble = append(trouble, "not read: "+cluster.FoldHosts(unread))
	}
	for _, s := range a.Snapshot.Sources {
		if s.State == cluster.SourceFailed || s.State == cluster.SourceStale {
			trouble = append(trouble, s.Name+": "+s.Error)
		}
	}

	lines := slices.Concat(open[:min(len(open), listed)], trouble)
	switch {
	case counts[scoring.HealthDrain] > 0:
		code = CheckCritical
	case counts[scoring.HealthWatch] > 0:
		code = CheckWarning
	case trouble != nil:
		code = CheckUnknown
	case a.GPUs.Read == 0:
		code, lines = CheckUnknown, []string{"no GPU could be read"}
	default:
		notes := []string{"nothing needs attention in " + cluster.Count(a.GPUs.Read, "GPU")}
		if at := slices.IndexFunc(a.Findings, func(f *scoring.Finding) bool { return f.Snooze != nil }); at >= 0 {
			notes = append(notes, cluster.Count(len(a.Findings)-at, "finding")+" snoozed")
		}
		lines = []string{strings.Join(append(notes, table.BlindSpots(a)...), "; ")}
	}
	for i := range lines {
		lines[i] = checkLine(lines[i])
	}
	if a.Snapshot.Mode == cluster.Demo {
		lines[0] += " (a simulation)"
	}
	total, out := strconv.Itoa(a.GPUs.Total), strconv.Itoa(a.GPUs.OutOfService)
	if scheduler := a.Snapshot.Source(cluster.Scheduling); scheduler != nil && scheduler.State != cluster.SourceAbsent && a.Snapshot.Inventory == nil || a.GPUs.Unsized {
		total, out = "", "U" // as plugins write what they could not determine
	} else if a.GPUs.UseUnknown {
		out = "U"
	}
	lines[0] = fmt.Sprintf("%s | drain=%d watch=%d gpus_read=%d;;;0;%s gpus_out_of_service=%s",
		CheckHeadline(code, lines[0]), counts[scoring.HealthDrain], counts[scoring.HealthWatch], a.GPUs.Read, total, out)
	return strings.Join(lines, "\n"), code
}

// CheckHeadline returns the first line of a monitoring plugin's output.
func CheckHeadline(code int, text string) string {
	return "GPUCTL " + [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[code] + " - " + checkLine(text)
}

// checkLine keeps text from starting the performance data, as a pipe would.
func checkLine(text string) string { return strings.ReplaceAll(cluster.Printable(text), "|", "¦") }
