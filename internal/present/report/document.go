// Package report writes the reports that consist of more than one table.
package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A document collects a report in memory, so its writes cannot fail.
type document struct{ bytes.Buffer }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

// timeFormat is how a report writes a time.
const timeFormat = "2006-01-02 15:04 MST"

func markdownTable[T any](d *document, columns []table.Column[T], rows []T, ifEmpty string) {
	if len(rows) == 0 {
		d.line("%s", ifEmpty)
	} else {
		_ = table.WriteMarkdown(d, columns, rows)
	}
}

func (d *document) field(label, value string) {
	if value != "" {
		d.line("%-12s%s", label, textfmt.Printable(value))
	}
}

func (d *document) heading(title string) { d.line("\n%s\n%s", title, strings.Repeat("-", len(title))) }

func textTable[T any](d *document, title string, columns []table.Column[T], rows []T) {
	if len(rows) > 0 {
		d.heading(title)
		_ = table.WriteText(d, columns, rows)
	}
}

// A page is a document whose paragraphs are wrapped.
type page struct {
	document
	width int
}

const labelWidth = 12

// wrapped breaks text into lines. It breaks only at spaces, so that a flag or a path can be copied in one piece.
func (d *page) wrapped(text string, indent int) string {
	var lines []string
	for word := range strings.SplitSeq(textfmt.Printable(text), " ") {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+word) < d.width-indent {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", indent))
}

func (d *page) paragraph(label, text string) {
	d.line("%-*s%s", labelWidth, label, d.wrapped(text, labelWidth))
}

func (d *page) fields(fields []present.Field) {
	for _, f := range fields {
		d.paragraph(f.Label, f.Text)
	}
}

// isFindingChange reports whether an event only says that a finding appeared or cleared.
// A report that lists the findings with their evidence leaves such events out.
func isFindingChange(e scoring.Event) bool {
	return e.Kind == scoring.EventFinding || e.Kind == scoring.EventCleared
}
