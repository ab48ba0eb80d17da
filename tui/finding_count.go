package tui

import (
	"strings"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// A findingCount counts the findings that need attention, as `status --check` does.
type findingCount struct {
	critical, warning int
	draining          int // findings on nodes that are out of service, whose jobs still run there
	nothingRead       bool
	unreadNodes       int // counted only if there are no findings
}

var findingsCounted = &derived[findingCount]{wholeAssessment, func(d *derivedCache) findingCount { return countFindings(d.Assessment) }}

func countFindings(a *scoring.Assessment) findingCount {
	c := findingCount{nothingRead: a.GPUs.Read == 0}
	for _, f := range a.Findings {
		switch {
		case !f.Open():
			if isProblem(f) {
				c.draining++
			}
		case f.Severity == scoring.SeverityCritical:
			c.critical++
		default:
			c.warning++
		}
	}
	if c.critical+c.warning == 0 {
		c.unreadNodes = len(a.UnknownNodes())
	}
	return c
}

// A countPart is one part of a count, in two lengths.
type countPart struct {
	tone        table.Tone
	long, short string
}

func (c findingCount) parts() (parts []countPart) {
	if c.critical > 0 {
		parts = append(parts, countPart{table.Broken, textfmt.Thousands(c.critical) + " critical", textfmt.Thousands(c.critical)})
	}
	if c.warning > 0 {
		parts = append(parts, countPart{table.Warning, textfmt.Count(c.warning, "warning"), textfmt.Thousands(c.warning)})
	}
	switch {
	case parts != nil:
		return parts
	case c.nothingRead:
		return []countPart{{table.Quiet, "findings unknown", "unknown"}}
	case c.unreadNodes > 0:
		return []countPart{{table.Quiet, textfmt.Count(c.unreadNodes, "node") + " not read", textfmt.Thousands(c.unreadNodes) + " unread"}}
	case c.draining > 0:
		return []countPart{{table.Quiet, textfmt.Count(c.draining, "finding") + " being handled", textfmt.Thousands(c.draining) + " handled"}}
	default:
		return []countPart{{table.Good, "nothing needs attention", "0"}}
	}
}

func (c findingCount) String() string {
	return strings.Join(names(c.parts(), func(p countPart) string { return p.long }), ", ")
}

// spans returns the count for the header, in words and in short.
func (c findingCount) spans(p *draw.Palette) (long, short []draw.Span) {
	for _, part := range c.parts() {
		style, badge := p.Tone(part.tone), p.Badge(part.tone).Text
		long = append(long, style.Of("  "+badge+part.long))
		short = append(short, style.Of(" "+badge+part.short))
	}
	return long, short
}
