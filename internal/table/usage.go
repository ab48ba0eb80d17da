package table

import (
	"math"
	"strings"

	"gpuctl/scoring"
)

// Usages returns the columns of usage. A total that lacks a part is unknown, not too low.
func Usages(known func() *scoring.Assessment, currency func() string) []Column[*scoring.Usage] {
	type row = *scoring.Usage
	const nearlyAll = 0.95
	metered := func(u row) float64 { return min(1, u.MeteredHours/u.Hours.Allocated()) }
	money := func(v float64) string { return strings.TrimSpace(fixed(v, 2) + " " + currency()) }
	name := func(u row, all string) string {
		if u.By == "cluster" {
			return all
		}
		return u.Name
	}
	return []Column[row]{
		{Key: "scope", Title: "SCOPE", Get: func(u row) Value { return text(u.By) }},
		{
			Key: "name", Title: "NAME", Get: func(u row) Value { return Known(name(u, known().Snapshot.Site.Name)) },
			Show: func(u row) string { return name(u, AllJobs(known())) },
		},
		{Key: "jobs", Title: "JOBS", Format: Whole, Get: func(u row) Value { return count(u.Jobs) }},
		{Key: "gpu_hours", Title: "GPU HOURS", Format: Hours, Get: func(u row) Value { return number(u.Hours.Allocated()) }},
		{Key: "wasted_gpu_hours", Title: "WASTED", Format: estimatedHours, Get: func(u row) Value { return number(u.Hours.Wasted()) }},
		{Key: "idle_gpu_hours", Title: "IDLE", Format: Hours, Get: func(u row) Value {
			return number(u.Hours.Hours[scoring.ClassIdle]).when(u.MeteredHours > 0 || u.Hours.Hours[scoring.ClassIdle] > 0)
		}},
		{Key: "energy_kwh", Title: "KWH", Format: Hours, Get: func(u row) Value { return number(u.KWh).when(metered(u) >= nearlyAll) }},
		{Key: "energy_metered_kwh", Get: func(u row) Value { return number(u.KWh).when(u.MeteredHours > 0) }},
		{Key: "energy_coverage_percent", Title: "METERED", Format: wholePercent, Get: func(u row) Value { return number(100 * metered(u)) }},
		{Key: "energy_ceiling_kwh", Title: "KWH AT MOST", Format: Hours, Get: func(u row) Value { return number(u.CeilingKWh).when(!math.IsNaN(u.CeilingKWh)) }},
		{Key: "node_energy_kwh", Get: func(u row) Value { return number(u.NodeKWh).when(u.NodeKWh > 0) }},
		{Key: "cost", Title: "COST", Format: money, Get: func(u row) Value { return number(u.Cost).when(u.UnpricedHours == 0) }},
		{Key: "wasted_cost", Title: "WASTED COST", Format: money, Get: func(u row) Value { return number(u.WastedCost).when(u.UnpricedHours == 0) }},
		{Key: "currency", Get: func(u row) Value { return Known(currency()).when(u.UnpricedHours == 0) }},
		ownJobsOnly[row](known),
		{Key: "unpriced_gpu_hours", Get: func(u row) Value { return number(u.UnpricedHours) }},
	}
}
