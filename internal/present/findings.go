package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Findings returns the columns of a finding. now gives a finding's age.
func Findings(now func() time.Time) []table.Column[*scoring.Finding] {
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
	owner := OwnerColumn(func(f row) *cluster.JournalRecord { return f.Owner })
	owner.Sparse = false
	owner.Show = func(f row) string {
		if f.Owner == nil {
			return "nobody"
		}
		return f.Owner.User
	}
	return []table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("its id, which stays the same while it lasts; `snooze` and `claim` take it"),
			Title: "ID",
			Get:   func(f row) table.Value { return table.TextValue(f.ID) },
		},
		{
			Key: "rule", Doc: table.Text.Doc("the rule that raised it"),
			Get: func(f row) table.Value { return table.TextValue(f.Rule) },
		},
		{
			Key: "severity", Doc: table.Text.Doc("how urgent it is: `critical` or `warning`"),
			Title: "SEVERITY",
			Get:   func(f row) table.Value { return table.BadgeValue(f.Severity.String(), FindingTone(f)) },
		},
		{
			Key: "verdict", Doc: table.Text.Doc("`watch` or `drain`"),
			Get: func(f row) table.Value { return verdict(f.Verdict) },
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
		{Title: "IMPACT", Get: func(f row) table.Value { return table.TextValue(Impact(f)) }},
		{Title: "JOBS", HideOrder: 2, Get: func(f row) table.Value { return jobIDs(f.Jobs) }, Show: func(f row) string { return firstOf(jobIDs(f.Jobs).List) }},
		{
			Title: "AGE", Format: formatSeconds,
			Get:  func(f row) table.Value { return table.SecondsValue(now().Sub(f.Since)) },
			Show: func(f row) string { return cmp.Or(FindingAge(f, now()), JustSeen) },
		},
		owner,
		{Title: "STATE", HideOrder: 1, Get: FindingState},
		{
			Key: "gpus_at_stake", Doc: table.Number.Doc("how many GPUs it puts at stake"),
			Format: Whole,
			Get:    func(f row) table.Value { return table.IntValue(f.GPUsAtStake) },
		},
		{
			Key: "cost", Doc: table.Text.Doc("what it costs, in words"),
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
			Key: "easing", Doc: table.Bool.Doc("whether it is clearing: the fault is absent now, and the finding ends if it stays absent"),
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

// Impact returns a finding's cost without the names of the jobs, such as "stalls 128 GPUs".
func Impact(f *scoring.Finding) string {
	impact, _, _ := strings.Cut(f.Cost, ": ")
	return impact
}

// JustSeen stands for the age of a finding that [FindingAge] does not give.
const JustSeen = "just seen"

// FindingAge says how long a finding has lasted.
// It returns "" in the first minute, because a fault that gpuctl has only just seen may be much older.
func FindingAge(f *scoring.Finding, now time.Time) string {
	if age := now.Sub(f.Since); age >= time.Minute {
		return textfmt.Duration(age)
	}
	return ""
}

// FindingState says how far a finding has been dealt with. Its text is empty if there is nothing to say.
func FindingState(f *scoring.Finding) table.Value {
	switch {
	case f.Snooze != nil:
		return table.TextValue("snoozed").WithTone(table.Quiet)
	case f.Handled():
		return NodeState(f.Node)
	case f.Easing:
		return table.TextValue("clearing").WithTone(table.Quiet)
	case f.Verdict == scoring.HealthDrain:
		return table.TextValue("needs a drain").WithTone(table.Broken)
	default:
		return table.TextValue("")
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
// If there are findings, the list is one that leaves them out.
func NoFindings(a *scoring.Assessment) string {
	none := "no problems found on "
	if len(a.Findings) > 0 {
		none = "no other problems found on "
	}
	switch c := a.GPUs; {
	case c.Read == 0:
		return "unknown: no GPU has a current reading"
	case c.Unsized:
		return none + "the " + textfmt.Count(c.Read, "GPU") + " with a current reading"
	case c.Read < c.Total:
		return none + fmt.Sprintf("the %s of %s that have a current reading", textfmt.Thousands(c.Read), textfmt.Count(c.Total, "GPU"))
	default:
		return none + textfmt.Count(c.Total, "GPU")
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
		parts = append(parts, NoFindings(a))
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
