package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Handover sums up a period for the next shift or for management, and compares it with the period before.
type Handover struct {
	assessment        *scoring.Assessment
	current, previous *scoring.Review
}

// NewHandover reviews the last period of a length, and the one before it. The assessment's window should cover both.
func NewHandover(a *scoring.Assessment, length time.Duration) *Handover {
	now := a.Snapshot.Time
	start := now.Add(-length)
	return &Handover{a, a.Review(cluster.Span{From: start, To: now}), a.Review(cluster.Span{From: start.Add(-length), To: start})}
}

// A section is a part of a handover, as plain text that each format escapes. A format writes the fields in this order.
type section struct {
	Title string
	Intro string
	Items []item
	Table grid
	Notes []string
}

// An item is one entry of a list.
type item struct {
	Label, Text string
	Details     []string
}

func (h *Handover) title() string { return "Handover: " + h.assessment.Snapshot.Site.Name }

func (h *Handover) now() time.Time { return h.assessment.Snapshot.Time }

// when writes a time in the zone of the report.
func (h *Handover) when(t time.Time) string { return t.In(h.now().Location()).Format("Jan 2 15:04") }

func (h *Handover) sections() []section {
	attention, snoozed := h.openFindings()
	all := []section{h.headline(), h.comparison(), attention, snoozed, h.outOfService(), h.pastFindings(), h.whatHappened()}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.Items)+len(s.Table.Rows)+len(s.Notes) == 0 })
}

func (h *Handover) headline() section {
	a := h.assessment
	s := section{Intro: "From " + h.current.Period.From.Format(timeFormat) + " to " + h.now().Format(timeFormat) + "."}
	for _, c := range table.Without(table.Titled(present.Status()), "Mean MFU", "Goodput", "Queue wait", "ClusterMAX") {
		_, text := c.Cell(a)
		s.Items = append(s.Items, item{Label: c.Title, Text: text})
	}
	if a.Wait != nil {
		q := a.Wait.Groups[0]
		pending := textfmt.Count(q.Pending, "job") + " pending"
		if q.Pending > q.Blocked {
			pending += ", the oldest for " + textfmt.Duration(q.Oldest)
		}
		s.Items = append(s.Items, item{Label: "Queue", Text: pending})
	}
	for _, source := range a.Snapshot.Sources {
		if source.Error != "" {
			s.Items = append(s.Items, item{Label: "Not read", Text: source.Name + ": " + source.Error})
		}
	}
	for _, signal := range present.UnmonitoredSignals(a) {
		s.Items = append(s.Items, item{Label: "Unknown", Text: signal})
	}
	return s
}

func (h *Handover) comparison() section {
	period := h.current.Period
	length := textfmt.Duration(period.To.Sub(period.From))
	return section{
		Title: "The last " + length + ", and the " + length + " before",
		Table: gridOf(present.ReviewComparison(h.current, h.previous), present.ReviewMeasures()),
		Notes: slices.Concat(h.caveats(), h.gapNotes()),
	}
}

// caveats says what the figures leave out, apart from the time that they do not cover.
func (h *Handover) caveats() (notes []string) {
	s := h.assessment.Snapshot
	if s.Past == nil {
		notes = append(notes, "gpuctl has no saved history, so the time to detect is unknown, and earlier findings may be missing.")
	}
	if s.Site.OwnJobsOnly {
		notes = append(notes, "MFU, goodput and queue wait cover only your own jobs.")
	}
	if s.Site.GPUsUnaccounted {
		notes = append(notes, "Goodput is unknown, because accounting does not record GPUs. Add gres/gpu to AccountingStorageTRES.")
	}
	if s.Accounting != nil && s.Accounting.Limitation != "" {
		notes = append(notes, "Goodput and queue wait are incomplete: "+s.Accounting.Limitation+".")
	}
	return notes
}

func (h *Handover) gapNotes() []string {
	gaps := slices.Clone(h.current.Gaps)
	if h.assessment.Snapshot.Past == nil || len(gaps) == 0 {
		return nil
	}
	slices.SortStableFunc(gaps, func(a, b cluster.Span) int { return cmp.Compare(b.To.Sub(b.From), a.To.Sub(a.From)) })
	var total time.Duration
	spans := make([]string, len(gaps))
	for i, gap := range gaps {
		total += gap.To.Sub(gap.From)
		spans[i] = h.when(gap.From) + " to " + h.when(gap.To)
	}
	return []string{"Gaps: gpuctl was not watching for " + textfmt.Duration(total) + " of this period (" + textfmt.FirstFew(spans) +
		"). Faults during a gap may be missing."}
}

func (h *Handover) openFindings() (attention, snoozed section) {
	attention.Title, snoozed.Title = "Needs attention", "Snoozed"
	for _, f := range h.assessment.Findings {
		if f.Snooze != nil {
			snoozed.Items = append(snoozed.Items, item{Label: f.Subject(), Text: f.Summary + ". Snoozed " + present.SnoozeNote(f, h.now())})
			continue
		}
		entry := item{
			Label: f.Subject() + ", " + urgency(f), Text: f.Summary + "; " + f.Cost + ".",
			Details: []string{"Evidence: " + f.Evidence[0].Text, "Next: " + strings.ReplaceAll(f.Advice, "`", `"`)}, // Markdown would escape a backtick
		}
		if f.Handled() {
			entry.Text += " The node is " + present.NodeState(f.Node).Text + "."
		}
		if present.FindingAge(f, h.now()) != "" {
			entry.Details = append(entry.Details, "Since: "+h.when(f.Since))
		}
		if f.Owner != nil {
			entry.Details = append(entry.Details, "Owner: "+present.SignedNote(f.Owner, h.now()))
		}
		attention.Items = append(attention.Items, entry)
	}
	if len(attention.Items) == 0 {
		attention.Notes = []string{present.Capitalised(present.NoFindings(h.assessment)) + "."}
	}
	return attention, snoozed
}

func (h *Handover) outOfService() section {
	s := section{Title: "Out of service", Table: gridOf(present.Absences(), h.assessment.OutOfService())}
	if at := slices.Index(s.Table.Titles, "WHO"); at >= 0 { // beside OWNER, the short heading would be unclear
		s.Table.Titles[at] = "TAKEN OUT BY"
	}
	switch {
	case len(s.Table.Rows) > 0:
	case h.assessment.Snapshot.Site.Scheduler == "" || len(h.assessment.Nodes) == 0:
		s.Notes = []string{"Unknown: the nodes could not be read from a scheduler."}
	default:
		s.Notes = []string{"All nodes are in service."}
	}
	return s
}

// urgency returns a finding's verdict, and its severity if that is critical.
func urgency(f *scoring.Finding) string {
	if f.Verdict == scoring.HealthDrain && !f.Handled() {
		return f.Severity.String() + ", needs a drain"
	}
	return f.Severity.String()
}
