package present

import (
	"math"
	"strings"

	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Usages returns the columns of usage. If a part of a total is missing, the total is unknown, so that it is never too low.
func Usages(assessment func() *scoring.Assessment, currency func() string) []table.Column[*scoring.Usage] {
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
	return []table.Column[row]{
		{
			Key: "scope", Doc: table.Text.Doc("`cluster`, or what `--by` names"),
			Title: "SCOPE",
			Get:   func(u row) table.Value { return table.TextValue(u.By) },
		},
		{
			Key: "name", Doc: table.Text.Doc("its name"),
			Title: "NAME",
			Get:   func(u row) table.Value { return table.OptionalText(name(u, assessment().Snapshot.Site.Name)) },
			Show:  func(u row) string { return name(u, allJobs(assessment())) },
		},
		{
			Key: "jobs", Doc: table.Number.Doc("how many jobs"),
			Title: "JOBS", Format: Whole,
			Get: func(u row) table.Value { return table.IntValue(u.Jobs) },
		},
		{
			Key: "allocated_gpu_hours", Doc: table.Number.Doc("what they held, with every attempt, clipped to the period"),
			Title: "GPU-HOURS", Format: Hours,
			Get: func(u row) table.Value { return table.NumberValue(u.Hours.Allocated()) },
		},
		{
			Key: "wasted_gpu_hours", Doc: table.Number.Doc("all of that which was not productive"),
			Title: "WASTED", Format: estimatedHours,
			Get: func(u row) table.Value { return table.NumberValue(u.Hours.Wasted()) },
		},
		{
			Key: "idle_gpu_hours", Doc: table.Number.Doc("the part in which the GPUs did nothing"),
			Title: "IDLE", Format: Hours,
			Get: func(u row) table.Value {
				return table.NumberValue(u.Hours.Hours[scoring.ClassIdle]).If(u.MeteredHours > 0 || u.Hours.Hours[scoring.ClassIdle] > 0)
			},
		},
		{
			Key:   "energy_kwh",
			Doc:   table.Number.Doc("what the GPUs drew; unknown unless 95% of the hours are metered, and the rest count at the mean of those"),
			Title: "KWH", Format: Hours,
			Get: func(u row) table.Value { return table.NumberValue(u.KWh / metered(u)).If(metered(u) >= nearlyAll) },
		},
		{
			Key: "energy_metered_kwh", Doc: table.Number.Doc("what they drew in the hours that are"),
			Get: func(u row) table.Value { return table.NumberValue(u.KWh).If(u.MeteredHours > 0) },
		},
		{
			Key: "energy_coverage_percent", Doc: table.Number.Doc("the share of the hours that are metered"),
			Title: "HOURS WITH POWER DATA", Format: wholePercent,
			Get: func(u row) table.Value { return table.NumberValue(100 * metered(u)) },
		},
		{
			Key: "energy_ceiling_kwh", Doc: table.Number.Doc("what they would draw at their usual power limit"),
			Title: "KWH AT FULL POWER", Format: Hours,
			Get: func(u row) table.Value { return table.NumberValue(u.CeilingKWh).If(!math.IsNaN(u.CeilingKWh)) },
		},
		{
			Key: "node_energy_kwh", Doc: table.Number.Doc("what whole nodes drew, where Slurm gathers energy"),
			Get: func(u row) table.Value { return table.NumberValue(u.NodeKWh).If(u.NodeKWh > 0) },
		},
		{
			Key: "cost", Doc: table.Number.Doc("at `usage.prices`; unknown if any of the hours has no price"),
			Title: "COST", Format: money,
			Get: func(u row) table.Value { return table.NumberValue(u.Cost).If(u.UnpricedHours == 0) },
		},
		{
			Key: "wasted_cost", Doc: table.Number.Doc("the cost of the wasted hours"),
			Title: "WASTED COST", Format: money,
			Get: func(u row) table.Value { return table.NumberValue(u.WastedCost).If(u.UnpricedHours == 0) },
		},
		{
			Key: "currency", Doc: table.Text.Doc("the config's `usage.currency`"),
			Get: func(u row) table.Value { return table.OptionalText(currency()).If(u.UnpricedHours == 0) },
		},
		ownJobsOnly[row](assessment),
		{
			Key: "unpriced_gpu_hours", Doc: table.Number.Doc("the hours that have no price"),
			Get: func(u row) table.Value { return table.NumberValue(u.UnpricedHours) },
		},
	}
}
