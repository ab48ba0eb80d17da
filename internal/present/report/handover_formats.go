package report

import (
	_ "embed"
	"io"
	"strings"

	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

//go:embed handover.html
var handoverPage string

// WriteHTML writes the handover as one page that loads nothing and runs no script.
func (h *Handover) WriteHTML(w io.Writer) error {
	return writeHTML(w, handoverPage, nil, map[string]any{"Title": h.title(), "Sections": h.sections()})
}

// WriteMarkdown writes the handover in Markdown.
func (h *Handover) WriteMarkdown(w io.Writer) error {
	var d document
	md := table.Markdown
	d.line("# %s", md(h.title()))
	for _, s := range h.sections() {
		if s.Title != "" {
			d.line("\n## %s", md(s.Title))
		}
		if s.Intro != "" {
			d.line("\n%s", md(s.Intro))
		}
		if len(s.Items) > 0 {
			d.line("")
		}
		for _, entry := range s.Items {
			d.line("- **%s:** %s", md(entry.Label), md(entry.Text))
			for _, detail := range entry.Details {
				d.line("  - %s", md(detail))
			}
		}
		d.markdownGrid(s.Table)
		for _, note := range s.Notes {
			d.line("\n%s", md(note))
		}
	}
	_, err := d.WriteTo(w)
	return err
}

func (d *document) markdownGrid(g grid) {
	if len(g.Rows) == 0 {
		return
	}
	d.line("\n| %s |\n|%s", strings.Join(g.Titles, " | "), strings.Repeat(" --- |", len(g.Titles)))
	for _, row := range g.Rows {
		cells := make([]string, len(row))
		for i, text := range row {
			cells[i] = table.Markdown(text)
		}
		d.line("| %s |", strings.Join(cells, " | "))
	}
}

// WriteJSON writes the handover as the one item of a report. Unlike the other formats, it shortens no list.
func (h *Handover) WriteJSON(w io.Writer) error {
	return present.WriteJSON(w, h.assessment.Snapshot, HandoverColumns(h), []*Handover{h})
}

// HandoverColumns returns the fields of a handover.
func HandoverColumns(of *Handover) []table.Column[*Handover] {
	type row = *Handover
	return []table.Column[row]{
		table.Nested("periods", "the period of `--since`, and then the one before it", present.Reviews(),
			func(h row) []*scoring.Review { return []*scoring.Review{h.current, h.previous} }),
		{
			Key: "caveats", Doc: table.List.Doc("what the figures leave out, in sentences"),
			Get: func(h row) table.Value { return table.ListValue(h.caveats()) },
		},
		table.Nested("findings", "the open findings", present.Findings(nil), func(h row) []*scoring.Finding { return h.assessment.Findings }),
		table.Nested("out_of_service", "the nodes that are out of service now", present.Absences(),
			func(h row) []*scoring.Absence { return h.assessment.OutOfService() }),
		table.Nested("earlier_findings", "the period's findings that have ended or could not be read again, oldest first",
			table.Pick(present.FindingRecords(), "id", "rule", "critical", "subject", "nodes", "jobs", "summary", "cost", "evidence",
				"start_time", "detected_time", "last_seen_time", "end_time"), row.pastRecords),
		table.Nested("events", "the period's Xids, outages and changes, oldest first", present.Events(of.now), func(h row) []scoring.Event {
			events, _ := h.events()
			return events
		}),
	}
}
