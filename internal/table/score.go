package table

import (
	"strings"

	"gpuctl/scoring"
)

func disclaimer[T any]() Column[T] {
	return Column[T]{Key: "disclaimer", Get: func(T) Value { return text(scoring.Disclaimer) }}
}

// Capitalised returns gpuctl's own words, such as a category's name, with a capital first.
func Capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// Categories returns the columns of a ClusterMAX category.
func Categories() []Column[*scoring.Category] {
	type row = *scoring.Category
	return []Column[row]{
		{Key: "category", Title: "CATEGORY", Get: func(c row) Value { return text(c.Name) }, Show: func(c row) string { return Capitalised(c.Name) }},
		{
			Key: "score", Title: "SCORE", Format: Whole, Get: func(c row) Value { return count(c.Score()).when(c.HasEvidence()) },
			Show: func(c row) string {
				if !c.HasEvidence() {
					return "no evidence"
				}
				return Whole(float64(c.Score()))
			},
		},
		{Key: "ceiling", Title: "UP TO", Format: Whole, Get: func(c row) Value { return count(c.Ceiling()).when(c.Applies()) }},
		{Key: "pass", Title: "PASS", Format: Whole, Get: func(c row) Value { return count(c.Pass) }},
		{Key: "fail", Title: "FAIL", Format: Whole, Get: func(c row) Value { return count(c.Fail) }},
		{Key: "unknown", Title: "UNKNOWN", Format: Whole, Get: func(c row) Value { return count(c.Unknown).in(Quiet) }},
		disclaimer[row](),
	}
}

// Result returns how a criterion came out, as a value.
func Result(r scoring.Result) Value {
	return verdict(r.String(), map[scoring.Result]Tone{scoring.ResultPass: Good, scoring.ResultFail: Broken, scoring.ResultUnknown: Quiet}[r])
}

// Criteria returns the columns of a ClusterMAX criterion.
func Criteria() []Column[*scoring.Criterion] {
	type row = *scoring.Criterion
	return []Column[row]{
		{Key: "id", Title: "CRITERION", Get: func(c row) Value { return text(c.ID) }},
		{Key: "category", Get: func(c row) Value { return text(c.Category) }},
		{
			Key: "result", Title: "RESULT", Get: func(c row) Value { return Result(c.Result) },
			Show: func(c row) string {
				switch {
				case c.Result == scoring.ResultNotApplicable:
					return "n/a"
				case c.Extra:
					return c.Result.String() + ", unscored"
				default:
					return c.Result.String()
				}
			},
		},
		{Key: "how", Title: "HOW", Spare: 1, Get: func(c row) Value { return text(c.How).in(Quiet) }},
		{Key: "expectation", Get: func(c row) Value { return text(c.Expectation) }},
		{Key: "evidence", Title: "EVIDENCE", Elastic: true, Get: func(c row) Value { return text(c.Evidence) }},
		{Key: "failing_nodes", Get: func(c row) Value {
			v := list(nil)
			for _, n := range c.Nodes {
				if n.Result == scoring.ResultFail {
					v.List = append(v.List, n.Node)
				}
			}
			return v
		}},
		{Key: "critical", Get: func(c row) Value { return flag(c.Critical) }},
		{Key: "scored", Get: func(c row) Value { return flag(!c.Extra && c.Result != scoring.ResultNotApplicable) }},
		disclaimer[row](),
	}
}

// CriterionNodes returns the columns of a node that keeps a criterion from passing.
func CriterionNodes() []Column[scoring.CriterionNode] {
	type row = scoring.CriterionNode
	return []Column[row]{
		{Title: "NODE", Get: func(n row) Value { return text(n.Node) }},
		{Title: "RESULT", Get: func(n row) Value { return Result(n.Result) }},
		{Title: "EVIDENCE", Elastic: true, Get: func(n row) Value { return text(n.Evidence) }},
	}
}
