package present

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Findings returns the columns of a finding.
func Findings() []table.Column[*scoring.Finding] {
	type row = *scoring.Finding
	snoozed := func(key string, doc table.Doc, get func(*cluster.JournalRecord) table.Value) table.Column[row] {
		return table.Column[row]{
			Key: key, Doc: doc,
			Get: func(f row) table.Value {
				if f.Snooze == nil {
					return table.Value{}
				}
				return get(f.Snooze)
			},
		}
	}
	return []table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("the same for as long as it stands"),
			Get: func(f row) table.Value { return table.TextValue(f.ID) },
		},
		{
			Key: "rule", Doc: table.Text.Doc("the rule that raised it"),
			Get: func(f row) table.Value { return table.TextValue(f.Rule) },
		},
		{
			Key: "severity", Doc: table.Text.Doc("how urgent it is: `critical` or `warning`"),
			Get: func(f row) table.Value { return table.TextValue(f.Severity.String()) },
		},
		{
			Key: "verdict", Doc: table.Text.Doc("`watch` or `drain`"),
			Title: "VERDICT",
			Get:   func(f row) table.Value { return health(f.Verdict).WithTone(FindingTone(f)) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("the nodes at fault, or that show a shared fault"),
			Title: "WHERE",
			Get:   func(f row) table.Value { return table.ListValue(f.Nodes()) },
			Show:  row.Subject,
		},
		{
			Key: "jobs", Doc: table.List.Doc("the jobs that it touches, largest first"),
			Get: func(f row) table.Value { return jobIDs(f.Jobs) },
		},
		{
			Key: "summary", Doc: table.Text.Doc("what is wrong"),
			Title: "WHAT", Flexible: true, MinWidth: 36,
			Get: func(f row) table.Value {
				v := table.TextValue(f.Summary)
				v.Stale = f.Stale
				return v
			},
		},
		{
			Title: "STATE", HideOrder: 1,
			Get: func(f row) table.Value {
				switch {
				case f.Snooze != nil:
					return table.TextValue("snoozed").WithTone(table.Quiet)
				case f.Handled():
					return NodeState(f.Node)
				case f.Easing:
					return table.TextValue("easing").WithTone(table.Quiet)
				case f.Severity == scoring.SeverityCritical && f.Verdict == scoring.HealthWatch: // the verdict alone would not show that it is critical
					return table.TextValue(f.Severity.String()).WithTone(table.Broken)
				default:
					return table.TextValue("")
				}
			},
		},
		OwnerColumn(func(f row) *cluster.JournalRecord { return f.Owner }),
		{
			Key: "gpus_at_stake", Doc: table.Number.Doc("how many GPUs it puts at stake"),
			Format: Whole,
			Get:    func(f row) table.Value { return table.IntValue(f.GPUsAtStake) },
		},
		{
			Key: "cost", Doc: table.Text.Doc("what it costs, in words"),
			Title: "COST", Flexible: true,
			Get: func(f row) table.Value { return table.TextValue(f.Cost) },
		},
		{
			Key: "evidence", Doc: table.List.Doc("what was seen, each with its source"),
			Get: func(f row) table.Value {
				v := table.ListValue(nil)
				for _, e := range f.Evidence {
					v.List = append(v.List, e.Text+" ("+e.Origin.Source+")")
				}
				return v
			},
		},
		{
			Key: "advice", Doc: table.Text.Doc("what to do"),
			Get: func(f row) table.Value { return table.TextValue(f.Advice) },
		},
		{
			Key: "first_seen_time", Doc: table.Time.Doc("when it began, or else when gpuctl first saw it"),
			Get: func(f row) table.Value { return table.TimeValue(f.Since) },
		},
		{
			Key: "stale", Doc: table.Bool.Doc("whether its evidence has not been confirmed lately"),
			Get: func(f row) table.Value { return table.BoolValue(f.Stale) },
		},
		{
			Key: "easing", Doc: table.Bool.Doc("whether it does not hold just now, and will go if that lasts"),
			Get: func(f row) table.Value { return table.BoolValue(f.Easing) },
		},
		{
			Key: "subject", Doc: table.Text.Doc("the node, job, switch or file system, in words"),
			Get: func(f row) table.Value { return table.TextValue(f.Subject()) },
		},
		snoozed("snoozed_until_time", table.Time.Doc("when its snooze ends"),
			func(r *cluster.JournalRecord) table.Value { return table.TimeValue(r.Until) }),
		snoozed("snoozed_by", table.Text.Doc("who snoozed it"),
			func(r *cluster.JournalRecord) table.Value { return table.TextValue(r.User) }),
		snoozed("snooze_note", table.Text.Doc("why"), func(r *cluster.JournalRecord) table.Value { return table.TextValue(r.Reason) }),
	}
}

// FindingTone returns the tone of a finding's severity. A snoozed finding is quiet.
func FindingTone(f *scoring.Finding) table.Tone {
	switch {
	case f.Snooze != nil:
		return table.Quiet
	case f.Severity == scoring.SeverityCritical:
		return table.Broken
	default:
		return table.Warning
	}
}

// SnoozeNote says who snoozed a finding, until when and why. The finding must be snoozed.
func SnoozeNote(f *scoring.Finding, now time.Time) string {
	return "by " + f.Snooze.User + ", for " + textfmt.Duration(f.Snooze.Until.Sub(now)) + " more: " + f.Snooze.Reason
}

// NoFindings describes an empty list of findings, with the number of GPUs that were checked.
func NoFindings(a *scoring.Assessment) string {
	switch c := a.GPUs; {
	case c.Read == 0:
		return "unknown: no GPU has a current reading"
	case c.Unsized:
		return "none in the " + textfmt.Count(c.Read, "GPU") + " with a current reading"
	case c.Read < c.Total:
		return fmt.Sprintf("none in the %s of %s that have a current reading", textfmt.Thousands(c.Read), textfmt.Count(c.Total, "GPU"))
	default:
		return "none in " + textfmt.Count(c.Total, "GPU")
	}
}

// WhyNoFindings says why an empty list of findings is not evidence of health.
// It returns "" if there are findings, or if a GPU was read.
func WhyNoFindings(a *scoring.Assessment) string {
	if len(a.Findings) > 0 || a.GPUs.Read > 0 {
		return ""
	}
	return NoFindings(a)
}

// FindingsCaveat says which GPUs and faults a list of findings does not cover.
func FindingsCaveat(a *scoring.Assessment, watched bool) string {
	var parts []string
	switch c := a.GPUs; {
	case len(a.Findings) == 0:
		parts = append(parts, "findings: "+NoFindings(a))
	case c.Read < c.Total:
		parts = append(parts, fmt.Sprintf("%s of %s have a current reading", textfmt.Thousands(c.Read), textfmt.Count(c.Total, "GPU")))
	}
	parts = append(parts, UnmonitoredSignals(a)...)
	if note := NotJudged(a); note != "" && watched {
		parts = append(parts, note+", which need a longer --watch")
	} else if note != "" {
		parts = append(parts, note+", which need the cockpit or --watch")
	}
	return strings.Join(parts, "; ")
}

// countVerdicts counts the findings with a verdict that are not snoozed.
func countVerdicts(a *scoring.Assessment, verdict scoring.Health) (n int) {
	for _, f := range a.Findings {
		if f.Verdict == verdict && f.Snooze == nil {
			n++
		}
	}
	return n
}

// countCritical counts the critical findings that still need attention.
func countCritical(a *scoring.Assessment) int { return len(Outstanding(a, scoring.SeverityCritical)) }

// Outstanding returns the findings of a severity that still need attention.
func Outstanding(a *scoring.Assessment, severity scoring.Severity) []*scoring.Finding {
	return slices.DeleteFunc(slices.Clone(a.Findings), func(f *scoring.Finding) bool { return f.Severity != severity || !f.Open() })
}
