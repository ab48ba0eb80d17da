package report

import (
	"io"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Score is a scorecard as a document.
type Score struct {
	*scoring.Assessment
	Other      *present.Summary     // a saved result to compare with, or nil
	Categories []*scoring.Category  // the categories to list
	Criteria   []*scoring.Criterion // the criteria to list, or nil to list none
}

// The text report lists at most this many fixes and earlier scores. The Markdown and HTML reports list them all.
const (
	maxFixes      = 10
	maxPastScores = 7
)

// notes returns the sentences that follow the headline.
func (s Score) notes() []string {
	notes := []string{present.ScoreTier(s.Scorecard), present.ScoreBasis(s.Scorecard), present.ScoreTrend(s.PastScores())}
	return table.Keep(notes, func(note string) bool { return note != "" })
}

func (s Score) title() string {
	if s.Snapshot.Mode == cluster.Demo {
		return s.Snapshot.Site.Name + " (a simulation)"
	}
	return s.Snapshot.Site.Name
}

// figures returns the headline figures, each as a label and a text.
func (s Score) figures() (figures [][2]string) {
	for _, c := range table.Without(table.Titled(present.Status()), "ClusterMAX", "Findings") {
		_, text := c.Cell(s.Assessment)
		figures = append(figures, [2]string{c.Title, text})
	}
	return figures
}

// unread lists the sources and the result files that could not be read.
func (s Score) unread() []string {
	lines := s.Settings.Benchmarks.Problems()
	for _, source := range s.Snapshot.Sources {
		if source.Error != "" {
			lines = append(lines, source.Name+": "+source.Error)
		}
	}
	return lines
}

// CriteriaColumns returns the columns of the table of criteria.
func (s Score) CriteriaColumns() []table.Column[*scoring.Criterion] {
	if s.Other != nil {
		return present.WithOther(present.Criteria(), s.Other)
	}
	return present.Criteria()
}

// WriteText writes the scorecard for a terminal.
func (s Score) WriteText(w io.Writer) error {
	var d document
	d.line("%s: %s %s", textfmt.Printable(s.title()), present.ScoreHeadline(s.Scorecard), present.ScoreCoverage(s.Scorecard))
	for _, note := range s.notes() {
		d.line("%s", note)
	}
	d.line("%s\n", scoring.Disclaimer)
	if s.Criteria != nil {
		_ = table.WriteText(&d, s.CriteriaColumns(), s.Criteria)
	} else {
		bar := table.Column[*scoring.Category]{
			Title: "━ pass, = attested, x fail",
			Get:   func(c *scoring.Category) table.Value { return table.OptionalText(textBar(c)) },
		}
		_ = table.WriteText(&d, append(present.Categories(), bar), s.Categories)
		fixes := present.FixesOf(s.Scorecard)
		textTable(&d, present.FixesTitle, present.Fixes(), fixes[:min(len(fixes), maxFixes)])
		if len(fixes) > maxFixes {
			d.line("These are the first %d of %d. For the full report, add -o markdown or -o html.", maxFixes, len(fixes))
		}
		textTable(&d, present.MissingEvidenceTitle, present.MissingEvidence(), present.MissingEvidenceOf(s.Scorecard))
		past := s.PastScores()
		textTable(&d, present.PastScoresTitle, present.PastScores(), past[:min(len(past), maxPastScores)])
	}
	if s.Other != nil {
		textTable(&d, "Comparison", present.Differences(s.Other), present.Compare(s.Assessment, s.Other))
	}
	_, err := d.WriteTo(w)
	return err
}

// A segment is one part of a category's bar.
type segment struct {
	Kind  string // pass, attested, fail or unknown
	Count int
}

func segments(c *scoring.Category) []segment {
	return []segment{{"pass", c.Pass - c.Attested}, {"attested", c.Attested}, {"fail", c.Fail}, {"unknown", c.Unknown}}
}

// textBar draws a category's bar with one character for each criterion.
func textBar(c *scoring.Category) string {
	var b strings.Builder
	for i, s := range segments(c) {
		b.WriteString(strings.Repeat([]string{"━", "=", "x", "·"}[i], s.Count))
	}
	return b.String()
}

// WriteMarkdown writes the scorecard in Markdown.
func (s Score) WriteMarkdown(w io.Writer) error {
	var d document
	md := table.Markdown
	d.line("# ClusterMAX self-assessment: %s, %s\n\n> %s\n\n**%s** %s", md(s.title()), s.Snapshot.Time.Format(timeFormat),
		scoring.Disclaimer, present.ScoreHeadline(s.Scorecard), present.ScoreCoverage(s.Scorecard))
	for _, note := range s.notes() {
		d.line("%s", note)
	}
	d.line("")
	for _, f := range s.figures() {
		d.line("- **%s:** %s", f[0], md(f[1]))
	}
	for _, line := range s.unread() {
		d.line("- **Not read:** %s", md(line))
	}
	d.line("\n## Categories\n")
	markdownTable(&d, present.Categories(), s.Categories, "Nothing matches the filter.")
	d.line("\n## %s\n", present.FixesTitle)
	markdownTable(&d, present.Fixes(), present.FixesOf(s.Scorecard), "No check needs a fix.")
	d.line("\n## %s\n", present.MissingEvidenceTitle)
	markdownTable(&d, present.MissingEvidence(), present.MissingEvidenceOf(s.Scorecard), "Every check has evidence.")
	if past := s.PastScores(); len(past) > 0 {
		d.line("\n## %s\n", present.PastScoresTitle)
		markdownTable(&d, present.PastScores(), past, "")
	}
	if s.Other != nil {
		d.line("\n## Comparison\n")
		markdownTable(&d, present.Differences(s.Other), present.Compare(s.Assessment, s.Other), "")
	}
	if s.Criteria != nil {
		d.line("\n## Checks\n")
		markdownTable(&d, s.CriteriaColumns(), s.Criteria, "Nothing matches the filter.")
	}
	_, err := d.WriteTo(w)
	return err
}

// Recipes returns the commands that would produce each benchmark's result.
func Recipes() string {
	var d document
	d.line("# Run these one at a time, and then: gpuctl score --evidence evidence\n# %s", scoring.Disclaimer)
	for _, c := range scoring.Catalogue() {
		if recipe := c.Recipe(); recipe != "" {
			d.line("\n### %s: %s\n%s", c.ID, c.Expectation, strings.TrimSpace(recipe))
		}
	}
	return d.String()
}
