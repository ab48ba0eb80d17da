package present

import (
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// These are the titles of the two lists of work that a scorecard gives.
const (
	FixesTitle           = "What to fix, highest risk first"
	MissingEvidenceTitle = "Missing evidence"
)

// FixesOf returns a scorecard's fixes, with the highest operational risk first.
func FixesOf(card *scoring.Scorecard) []*scoring.Gain {
	return table.Keep(card.Gains(), func(g *scoring.Gain) bool { return g.Missing == "" })
}

// MissingEvidenceOf returns the kinds of evidence that a scorecard lacks.
func MissingEvidenceOf(card *scoring.Scorecard) []*scoring.Gain {
	return table.Keep(card.Gains(), func(g *scoring.Gain) bool { return g.Missing != "" })
}

var risks = map[string]struct {
	text string
	tone table.Tone
}{
	"outage":      {"jobs can fail", table.Broken},
	"security":    {"security", table.Broken},
	"data-loss":   {"data loss", table.Warning},
	"recovery":    {"slow recovery", table.Warning},
	"performance": {"slow jobs", table.Warning},
	"usability":   {"usability", table.Quiet},
	"business":    {"business", table.Quiet},
	"hardware":    {"hardware", table.Quiet},
}

// RiskText says what the failure of a criterion puts at risk.
func RiskText(c *scoring.Criterion) string { return risks[c.Risk].text }

// Fixes returns the columns of a failed criterion in the list of fixes.
func Fixes() []table.Column[*scoring.Gain] {
	type row = *scoring.Gain
	return []table.Column[row]{
		{
			Key: "risk", Title: "RISK",
			Get:  func(g row) table.Value { return table.BadgeValue(g.Rows[0].Risk, risks[g.Rows[0].Risk].tone) },
			Show: func(g row) string { return RiskText(g.Rows[0]) },
		},
		{
			Key: "id", Title: "CHECK",
			Get: func(g row) table.Value { return markCritical(g, g.Rows[0].ID) },
		},
		gainPoints(),
		{
			Key: "advice", Title: "FIX", Flexible: true, MinWidth: 40,
			Get: func(g row) table.Value {
				if c := g.Rows[0]; c.How == "attest" && c.Blamed == nil {
					return table.TextValue("Make this true: " + c.Expectation + ".")
				}
				return table.TextValue(g.Rows[0].Remedy())
			},
		},
	}
}

// MissingEvidence returns the columns of a kind of missing evidence.
func MissingEvidence() []table.Column[*scoring.Gain] {
	type row = *scoring.Gain
	return []table.Column[row]{
		{
			Key: "kind", Title: "KIND",
			Get: func(g row) table.Value { return markCritical(g, EvidenceKind(g.Missing)) },
		},
		{
			Key: "checks", Title: "CHECKS", Format: Whole,
			Get: func(g row) table.Value { return table.IntValue(len(g.Rows)) },
		},
		gainPoints(),
		{
			Key: "advice", Title: "HOW TO ADD IT", Flexible: true, MinWidth: 50,
			Get: func(g row) table.Value { return table.TextValue(EvidenceAdvice(g)) },
		},
	}
}

func markCritical(g *scoring.Gain, text string) table.Value {
	if g.Critical {
		return table.TextValue(text + " (blocks a tier)").WithTone(table.Warning)
	}
	return table.TextValue(text)
}

func gainPoints() table.Column[*scoring.Gain] {
	return table.Column[*scoring.Gain]{
		Key: "points", Title: "POINTS", HideOrder: 1,
		Format: func(v float64) string { return "+" + fixed(v, 1) },
		Get: func(g *scoring.Gain) table.Value {
			return table.NumberValue(g.Points).If(g.Points > 0).WithTone(table.Quiet)
		},
	}
}

// EvidenceAdvice says how to supply a kind of missing evidence.
func EvidenceAdvice(g *scoring.Gain) string {
	return map[string]string{
		"attest": "Run `gpuctl score --ask`, and answer its questions.",
		"active": "Run the benchmarks that `gpuctl score --recipes` prints, and pass their results with --evidence.",
		"probe":  "See each check's evidence. A probe may need access to the nodes, a permission, or a value in the attestation file.",
		"live":   "See each check's evidence. It names the metric, target or history that is missing.",
	}[g.Missing]
}
