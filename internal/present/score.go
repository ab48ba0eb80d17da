package present

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

func disclaimer[T any]() table.Column[T] {
	return table.Column[T]{
		Key: "disclaimer", Doc: table.Text.Doc("that the score is unofficial"),
		Get: func(T) table.Value { return table.TextValue(scoring.Disclaimer) },
	}
}

// Categories returns the columns of a ClusterMAX category.
func Categories() []table.Column[*scoring.Category] {
	type row = *scoring.Category
	return []table.Column[row]{
		{
			Key: "category", Doc: table.Text.Doc("the category"),
			Title: "CATEGORY",
			Get:   func(c row) table.Value { return table.TextValue(c.Name) },
			Show:  func(c row) string { return Capitalised(c.Name) },
		},
		{
			Key: "pass", Doc: table.Number.Doc("how many of its checks pass"),
			Title: "PASS", Format: Whole,
			Get:  func(c row) table.Value { return table.IntValue(c.Pass) },
			Show: PassText,
		},
		{
			Key: "fail", Doc: table.Number.Doc("how many fail"),
			Title: "FAIL", HideOrder: 1, Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(c.Fail) },
		},
		{
			Key: "unknown", Doc: table.Number.Doc("how many have no evidence"),
			Title: "UNKNOWN", Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(c.Unknown).WithTone(table.Quiet) },
		},
		{
			Key: "coverage_percent", Doc: table.Number.Doc("the share of its checks that pass or fail"),
			Title: "COVERAGE", Format: wholePercent,
			Get: func(c row) table.Value { return table.IntValue(c.Coverage()).If(c.Applies()) },
		},
		{
			Key: "score", Doc: table.Number.Doc("the share of all its checks that pass, from 0 to 100; an unknown is not a pass"),
			Title: "SCORE", Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(c.Score()).If(c.HasEvidence()) },
		},
		{
			Key: "ceiling", Doc: table.Number.Doc("the score if every unknown check passed"),
			Get: func(c row) table.Value { return table.IntValue(c.Ceiling()).If(c.Applies()) },
		},
		{
			Key: "attested", Doc: table.Number.Doc("how many of the passes depend on a person's statement"),
			Title: "ATTESTED", HideOrder: 2, Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(c.Attested).WithTone(table.Quiet) },
		},
		{
			Key: "headline", Doc: table.Bool.Doc("whether it is one of the five that are most often quoted"),
			Get: func(c row) table.Value { return table.BoolValue(c.Headline) },
		},
		disclaimer[row](),
	}
}

// PassText says how many of a category's checks pass, of those that were made, or why none was made.
func PassText(c *scoring.Category) string {
	switch {
	case !c.Applies():
		return "n/a"
	case !c.HasEvidence():
		return "no evidence"
	default:
		return fmt.Sprintf("%d of %d", c.Pass, c.Pass+c.Fail)
	}
}

// ResultText formats a criterion's result. It says if that is attested, waived or not scored, and if its version floors are old.
func ResultText(c *scoring.Criterion) string {
	text := c.Result.String()
	switch {
	case c.Result == scoring.ResultNotApplicable && c.Attested:
		return "n/a, attested"
	case c.Result == scoring.ResultNotApplicable:
		return "n/a"
	case c.Waiver != nil:
		text += ", waived"
	case c.Attested && c.Result != scoring.ResultUnknown:
		text += ", attested"
	}
	if c.Extra {
		text += ", unscored"
	}
	if c.OldFloors > 0 {
		text += fmt.Sprintf(" (version list %dd old)", wholeDays(c.OldFloors))
	}
	return text
}

func wholeDays(d time.Duration) int { return int(d / (24 * time.Hour)) }

// FloorsNote explains the age of the version floors that a criterion depends on. It returns "" unless they are old.
func FloorsNote(c *scoring.Criterion) string {
	if c.OldFloors == 0 {
		return ""
	}
	return fmt.Sprintf("The list of minimum versions (the floors) is %d days old, so it may lack newer security fixes. "+
		"Upgrade gpuctl, or set score.floors to a newer list.", wholeDays(c.OldFloors))
}

// EvidenceKind names the kind of evidence that decides a criterion. how is a value of [scoring.CatalogueRow.How].
func EvidenceKind(how string) string {
	return map[string]string{"live": "telemetry", "probe": "probe", "active": "benchmark", "attest": "attestation"}[how]
}

// Result returns a criterion's result as a value with a badge.
func Result(r scoring.Result) table.Value {
	tones := map[scoring.Result]table.Tone{scoring.ResultPass: table.Good, scoring.ResultFail: table.Broken, scoring.ResultUnknown: table.Quiet}
	return table.BadgeValue(r.String(), tones[r])
}

// Criteria returns the columns of a ClusterMAX criterion.
func Criteria() []table.Column[*scoring.Criterion] {
	type row = *scoring.Criterion
	return []table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("the criterion"),
			Title: "CHECK",
			Get:   func(c row) table.Value { return table.TextValue(c.ID) },
		},
		{
			Key: "category", Doc: table.Text.Doc("its category"),
			Get: func(c row) table.Value { return table.TextValue(c.Category) },
		},
		{
			Key: "result", Doc: table.Text.Doc("`pass`, `fail`, `unknown` or `not_applicable`"),
			Title: "RESULT",
			Get:   func(c row) table.Value { return Result(c.Result) },
			Show:  ResultText,
		},
		{
			Key: "how", Doc: table.Text.Doc("what decides it: `live` (telemetry), `probe`, `active` (a benchmark) or `attest` (a person)"),
			Title: "FROM", HideOrder: 1,
			Get:  func(c row) table.Value { return table.TextValue(c.How).WithTone(table.Quiet) },
			Show: func(c row) string { return EvidenceKind(c.How) },
		},
		{
			Key: "risk",
			Doc: table.Text.Doc("what a failure puts at risk, most serious first: " +
				"`outage`, `security`, `data-loss`, `recovery`, `performance`, `usability`, `business` or `hardware`"),
			Get: func(c row) table.Value { return table.TextValue(c.Risk) },
		},
		{
			Key: "expectation", Doc: table.Text.Doc("what it expects"),
			Get: func(c row) table.Value { return table.TextValue(c.Expectation) },
		},
		{
			Key: "evidence", Doc: table.Text.Doc("what was seen, or what is missing"),
			Title: "EVIDENCE", Flexible: true,
			Get: func(c row) table.Value { return table.TextValue(c.Evidence) },
		},
		{
			Key: "rule", Doc: table.Text.Doc("when it passes"),
			Get: func(c row) table.Value { return table.TextValue(c.Rule) },
		},
		{
			Key: "remedy", Doc: table.Text.Doc("what to do, if it fails or is unknown"),
			Get: func(c row) table.Value { return table.OptionalText(c.Remedy()).If(NeedsWork(c)) },
		},
		{
			Key: "failing_nodes", Doc: table.List.Doc("the nodes that fail it"),
			Get: func(c row) table.Value { return table.ListValue(FailingNodes(c)) },
		},
		{
			Key: "evidence_source", Doc: table.Text.Doc("where the evidence came from"),
			Get: func(c row) table.Value { return table.OptionalText(cmp.Or(c.Origin, new(cluster.Origin)).Source) },
		},
		{
			Key: "evidence_time", Doc: table.Time.Doc("when the evidence was collected"),
			Get: func(c row) table.Value { return table.TimeValue(cmp.Or(c.Origin, new(cluster.Origin)).At) },
		},
		{
			Key: "floors_age_seconds", Doc: table.Number.Doc("the age of the version floors that it depends on, if they are over 10 days old"),
			Get: func(c row) table.Value { return table.SecondsValue(c.OldFloors).If(c.OldFloors > 0) },
		},
		{
			Key: "attested", Doc: table.Bool.Doc("whether the result depends on a person's statement"),
			Get: func(c row) table.Value { return table.BoolValue(c.Attested) },
		},
		{
			Key: "waiver", Doc: table.Text.Doc("who has waived its failure, and why"),
			Get: func(c row) table.Value {
				if c.Waiver == nil {
					return table.Value{}
				}
				return table.TextValue(c.Waiver.String())
			},
		},
		{
			Key: "critical", Doc: table.Bool.Doc(`whether a fail makes the label "Critical gap"`),
			Get: func(c row) table.Value { return table.BoolValue(c.Critical) },
		},
		{
			Key: "scored", Doc: table.Bool.Doc("whether it counts towards the score"),
			Get: func(c row) table.Value { return table.BoolValue(!c.Extra && c.Result != scoring.ResultNotApplicable) },
		},
		disclaimer[row](),
	}
}

// ByResult returns criteria with the failures first.
func ByResult(rows []*scoring.Criterion) []*scoring.Criterion {
	order := []scoring.Result{scoring.ResultFail, scoring.ResultPass, scoring.ResultUnknown, scoring.ResultNotApplicable}
	return slices.SortedStableFunc(slices.Values(rows), func(a, b *scoring.Criterion) int {
		return slices.Index(order, a.Result) - slices.Index(order, b.Result)
	})
}

// NeedsWork reports whether a criterion needs work, because it fails or is unknown.
func NeedsWork(c *scoring.Criterion) bool {
	return c.Result == scoring.ResultFail || c.Result == scoring.ResultUnknown
}

// FailingNodes names the nodes that fail a criterion.
func FailingNodes(c *scoring.Criterion) (names []string) {
	for _, b := range c.Blamed {
		if b.Result == scoring.ResultFail {
			names = append(names, b.Nodes...)
		}
	}
	return slices.Compact(names)
}

// ProbeStatus gives the progress of the probes, or the age of their results. It returns "" if there are none.
func ProbeStatus(s *cluster.Snapshot) string {
	switch p := s.ProbeResults; {
	case p == nil:
		return ""
	case p.Asked < p.Of:
		return fmt.Sprintf("probing: %s of %s done", textfmt.Thousands(p.Asked), textfmt.Count(p.Of, "machine"))
	case p.Login == nil:
		return ""
	}
	oldest, newest := s.ProbedBetween()
	most, least := textfmt.Duration(max(0, s.Time.Sub(oldest))), textfmt.Duration(max(0, s.Time.Sub(newest)))
	if newest.Sub(oldest) > time.Minute && least != most {
		return "probed " + least + " to " + most + " ago"
	}
	return "probed " + most + " ago"
}

// CriterionNodes returns the columns of a node that keeps a criterion from passing.
func CriterionNodes() []table.Column[scoring.CriterionNode] {
	type row = scoring.CriterionNode
	return []table.Column[row]{
		{Title: "NODE", Get: func(n row) table.Value { return table.TextValue(n.Node) }},
		{Title: "RESULT", Get: func(n row) table.Value { return Result(n.Result) }},
		{Title: "EVIDENCE", Flexible: true, Get: func(n row) table.Value { return table.TextValue(n.Evidence) }},
	}
}
