package table

import (
	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// ExplanationColumns returns the JSON of an explanation.
func ExplanationColumns() []Column[*scoring.Explanation] {
	type row = *scoring.Explanation
	share := func(key string, get func(*cluster.FairShare) Value) Column[row] {
		return Column[row]{Key: key, Get: func(e row) Value {
			if s := policyOf(e).Share; s != nil {
				return get(s)
			}
			return Value{}
		}}
	}
	percent := func(r cluster.Reading) Value { return number(100 * r.Value).when(r.Known()) }
	priority := func(e row) cluster.Priority {
		if p := policyOf(e).Priority; p != nil {
			return *p
		}
		return cluster.Priority{}
	}
	return []Column[row]{
		{Key: "reason", Get: func(e row) Value { return Known(e.Job.Reason) }},
		{Key: "why", Get: func(e row) Value { return text(e.Why) }},
		{Key: "clears_by_itself", Get: func(e row) Value {
			return flag(e.Outlook == scoring.OutlookClears).when(e.Outlook != scoring.OutlookUncertain)
		}},
		{Key: "until", Get: func(e row) Value { return text(e.Until) }},
		{Key: "advice", Get: func(e row) Value { return text(e.Advice) }},
		Nested("limits", limitColumns(), func(e row) []scoring.LimitHit { return e.Limits }),
		Nested("dependencies", []Column[cluster.Dependency]{
			{Key: "job", Get: func(d cluster.Dependency) Value { return Known(d.Job) }},
			{Key: "needs", Get: func(d cluster.Dependency) Value { return text(d.Needs) }},
			{Key: "failed", Get: func(d cluster.Dependency) Value { return flag(d.Failed) }},
		}, func(e row) []cluster.Dependency { return policyOf(e).Dependencies }),
		{Key: "any_dependency", Get: func(e row) Value { return flag(policyOf(e).AnyDependency).when(len(policyOf(e).Dependencies) > 0) }},
		Nested("places", []Column[scoring.Place]{
			{Key: "partition", Get: func(p scoring.Place) Value { return text(p.Partition) }},
			{Key: "place", Get: func(p scoring.Place) Value { return count(p.Rank) }},
			{Key: "eligible_jobs", Get: func(p scoring.Place) Value { return count(p.Of) }},
			{Key: "ahead_gpus", Get: func(p scoring.Place) Value { return count(p.GPUsAhead) }},
		}, func(e row) []scoring.Place { return e.Places() }),
		{Key: "priority", Get: func(e row) Value { return number(float64(priority(e).Total)).when(policyOf(e).Priority != nil) }},
		Nested("priority_factors", []Column[cluster.Factor]{
			{Key: "name", Get: func(f cluster.Factor) Value { return text(f.Name) }},
			{Key: "points", Get: func(f cluster.Factor) Value { return number(float64(f.Points)) }},
		}, func(e row) []cluster.Factor { return priority(e).Factors }),
		share("fair_share", func(s *cluster.FairShare) Value { return number(s.Factor) }),
		share("user_share_percent", func(s *cluster.FairShare) Value { return percent(s.User.Share) }),
		share("user_use_percent", func(s *cluster.FairShare) Value { return percent(s.User.Use) }),
		share("account_share_percent", func(s *cluster.FairShare) Value { return percent(s.Account.Share) }),
		share("account_use_percent", func(s *cluster.FairShare) Value { return percent(s.Account.Use) }),
		{Key: "forecast_start_time", Get: func(e row) Value { return moment(e.Forecast) }},
		{Key: "policy_time", Get: func(e row) Value {
			if e.Policy == nil {
				return Value{}
			}
			return moment(e.Policy.Origin.At)
		}},
		Nested("unread", []Column[cluster.Gap]{
			{Key: "part", Get: func(g cluster.Gap) Value { return text(g.Part) }},
			{Key: "why", Get: func(g cluster.Gap) Value { return text(g.Why) }},
		}, func(e row) []cluster.Gap { return policyOf(e).Unread }),
	}
}

// limitColumns name the unit in a field of its own, since it differs from limit to limit.
func limitColumns() []Column[scoring.LimitHit] {
	type row = scoring.LimitHit
	amount := func(r cluster.Reading) Value { return number(r.Value).when(r.Known()) }
	return []Column[row]{
		{Key: "name", Get: func(h row) Value { return text(h.Name) }},
		{Key: "holder", Get: func(h row) Value { return text(h.Holder) }},
		{Key: "resource", Get: func(h row) Value { return text(string(h.Resource)) }},
		{Key: "unit", Get: func(h row) Value { return text(limitUnit(h)) }},
		{Key: "limit", Get: func(h row) Value { return number(h.Value) }},
		{Key: "minimum", Get: func(h row) Value { return flag(h.Floor) }},
		{Key: "used", Get: func(h row) Value { return amount(h.Used) }},
		{Key: "requested", Get: func(h row) Value { return amount(h.Asks) }},
		{Key: "reached", Get: func(h row) Value { return flag(h.Reached) }},
		{Key: "summary", Get: func(h row) Value { return text(h.String()) }},
	}
}

func limitUnit(h scoring.LimitHit) string {
	switch timed := h.Measure != cluster.AtOnce; {
	case h.Resource == cluster.ResourceMemory && timed:
		return "byte_minutes"
	case h.Resource == cluster.ResourceMemory:
		return "bytes"
	case h.Resource == cluster.ResourceTime, timed:
		return "minutes"
	default:
		return "count"
	}
}
