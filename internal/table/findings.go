package table

import (
	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// Findings returns the columns of a finding.
func Findings() []Column[*scoring.Finding] {
	type row = *scoring.Finding
	return []Column[row]{
		{Key: "id", Get: func(f row) Value { return text(f.ID) }},
		{Key: "rule", Get: func(f row) Value { return text(f.Rule) }},
		{Key: "verdict", Title: "VERDICT", Get: func(f row) Value { return health(f.Verdict) }},
		{Key: "nodes", Title: "WHERE", Get: func(f row) Value { return list(f.Nodes()) }, Show: row.Subject},
		{Key: "jobs", Get: func(f row) Value { return jobIDs(f.Jobs) }},
		{Key: "summary", Title: "WHAT", Elastic: true, Get: func(f row) Value {
			v := text(f.Summary)
			v.Stale = f.Stale
			return v
		}},
		{Title: "STATE", Spare: 1, Get: func(f row) Value {
			if !f.Handled() {
				return text("")
			}
			return NodeState(f.Node)
		}},
		{Key: "gpus_at_stake", Format: Whole, Get: func(f row) Value { return count(f.GPUsAtStake) }},
		{Key: "cost", Title: "COST", Elastic: true, Get: func(f row) Value { return text(f.Cost) }},
		{Key: "evidence", Get: func(f row) Value {
			v := list(nil)
			for _, e := range f.Evidence {
				v.List = append(v.List, e.Text+" ("+e.Origin.Source+")")
			}
			return v
		}},
		{Key: "advice", Get: func(f row) Value { return text(f.Advice) }},
		{Key: "first_seen_time", Get: func(f row) Value { return moment(f.Since) }},
		{Key: "stale", Get: func(f row) Value { return flag(f.Stale) }},
	}
}

// DrainReason returns the reason that a drain on this finding gives the scheduler.
func DrainReason(f *scoring.Finding) string { return cluster.ReasonPrefix + f.Summary }
