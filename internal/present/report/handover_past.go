package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A handover for people lists at most so many of each, and counts the rest.
const (
	maxPastFindings = 20
	maxEvidence     = 3
	maxEventRows    = 40
)

// pastRecords returns the findings of the period that are not shown now, oldest first. Each has ended, or could not be read again.
func (h *Handover) pastRecords() []*cluster.FindingRecord {
	shown := map[string]bool{}
	for _, f := range h.assessment.Findings {
		shown[f.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(h.assessment.FindingRecords()), func(r *cluster.FindingRecord) bool {
		return r.Open() && shown[r.ID] || cmp.Or(r.End, r.LastSeen).Before(h.current.Period.From)
	})
}

func (h *Handover) pastFindings() section {
	s, records := section{Title: "Earlier findings"}, h.pastRecords()
	if len(records) > maxPastFindings {
		slices.SortStableFunc(records, compareImpact)
		rest := records[maxPastFindings:]
		s.Intro = fmt.Sprintf("These are the %d most serious of %s.", maxPastFindings, textfmt.Count(len(records), "finding"))
		s.Notes = []string{"The others: " + countByKind(rest, func(r *cluster.FindingRecord) string { return r.Rule }) + ". The JSON report has them all."}
		records = records[:maxPastFindings]
		slices.SortStableFunc(records, func(a, b *cluster.FindingRecord) int { return a.Start.Compare(b.Start) })
	}
	for _, r := range records {
		entry := item{Label: r.Subject, Text: strings.TrimSuffix(r.Summary+"; "+r.Cost, "; ") + ". " + h.lifetime(r)}
		if r.Critical {
			entry.Label += ", critical"
		}
		for _, evidence := range r.Evidence[:min(len(r.Evidence), maxEvidence)] {
			entry.Details = append(entry.Details, "Evidence: "+evidence)
		}
		s.Items = append(s.Items, entry)
	}
	return s
}

func (h *Handover) lifetime(r *cluster.FindingRecord) string {
	if r.Open() {
		return fmt.Sprintf("From %s, and last seen %s. It may not be over.", h.when(r.Start), h.when(r.LastSeen))
	}
	if r.End.Sub(r.LastSeen) > cluster.ShortestGap {
		return fmt.Sprintf("It began at %s, was last seen at %s, and had ended by %s.", h.when(r.Start), h.when(r.LastSeen), h.when(r.End))
	}
	return fmt.Sprintf("From %s, for %s.", h.when(r.Start), textfmt.Duration(r.End.Sub(r.Start)))
}

// compareImpact puts critical findings first, and then those that had the most GPU time at stake.
func compareImpact(a, b *cluster.FindingRecord) int {
	if a.Critical != b.Critical {
		if a.Critical {
			return -1
		}
		return 1
	}
	atStake := func(r *cluster.FindingRecord) float64 {
		return float64(r.GPUsAtStake) * r.LastSeen.Sub(r.Start).Hours()
	}
	return cmp.Compare(atStake(b), atStake(a))
}

// events returns the events of the period, oldest first, without the findings and gaps that the report lists elsewhere.
// A job that fails through its own error needs nothing from the next shift, so such jobs are only counted.
func (h *Handover) events() (events []scoring.Event, failedJobs int) {
	for _, e := range slices.Backward(h.assessment.EventsSince(h.current.Period.From)) {
		harmless := e.Gravity == scoring.HealthUnknown
		switch {
		case harmless && e.Kind == scoring.EventJob:
			failedJobs++
		case harmless && e.Kind == scoring.EventXid, isFindingChange(e), e.Kind == scoring.EventGap:
		default:
			events = append(events, e)
		}
	}
	return events, failedJobs
}

func (h *Handover) whatHappened() section {
	s := section{Title: "What happened"}
	events, failedJobs := h.events()
	rows := foldEvents(events)
	if len(rows) > maxEventRows {
		s.Intro = fmt.Sprintf("There were %s: %s. The table shows those that affect the most nodes, and then the latest. gpuctl events lists them all.",
			textfmt.Count(len(events), "event"), countByKind(events, func(e scoring.Event) string { return e.Kind }))
		reach := func(e scoring.Event) int { // a job's nodes did not all fail
			if e.Kind == scoring.EventJob {
				return 1
			}
			return max(1, len(e.Nodes))
		}
		slices.SortStableFunc(rows, func(a, b scoring.Event) int { return cmp.Compare(reach(a), reach(b)) })
		rows = rows[len(rows)-maxEventRows:]
		slices.SortStableFunc(rows, func(a, b scoring.Event) int { return a.At.Compare(b.At) })
	}
	s.Table = gridOf(table.Without(present.Events(h.now), "SOURCE"), rows)
	if len(rows) == 0 {
		s.Notes = []string{"No Xid, outage or change is on record."}
	}
	if failedJobs > 0 {
		s.Notes = append(s.Notes, "Also, "+textfmt.Count(failedJobs, "GPU job")+" failed or ran out of memory; gpuctl events lists them.")
	}
	return s
}

// foldEvents makes one event of the same thing happening to several nodes at about the same time. The events must be oldest first.
func foldEvents(events []scoring.Event) (folded []scoring.Event) {
	const sameTime = 5 * time.Minute
	type likeness struct{ kind, summary, by string }
	latest := map[likeness]int{} // positions in folded
	for _, e := range events {
		if len(e.Nodes) != 1 || e.Subject != e.Nodes[0] || e.Undated {
			folded = append(folded, e)
			continue
		}
		key := likeness{e.Kind, e.Summary, e.By}
		if at, ok := latest[key]; ok && e.At.Sub(folded[at].At) <= sameTime {
			folded[at].Subject, folded[at].Nodes = "", append(folded[at].Nodes, e.Subject)
			continue
		}
		e.Nodes = slices.Clip(e.Nodes)
		latest[key], folded = len(folded), append(folded, e)
	}
	for i := range folded {
		if e := &folded[i]; e.Subject == "" {
			e.Nodes = slices.Compact(slices.Sorted(slices.Values(e.Nodes)))
			e.Subject = hostlist.Fold(e.Nodes)
		}
	}
	return folded
}

// countByKind counts the items of each kind, most frequent first, such as "3 xid, 1 drain".
func countByKind[T any](items []T, kindOf func(T) string) string {
	counts := map[string]int{}
	for _, it := range items {
		counts[kindOf(it)]++
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b)) })
	for i, kind := range kinds {
		kinds[i] = textfmt.Thousands(counts[kind]) + " " + kind
	}
	return strings.Join(kinds, ", ")
}
