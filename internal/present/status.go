package present

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Status returns the headline figures of an assessment.
func Status() []table.Column[*scoring.Assessment] {
	type row = *scoring.Assessment
	line := func(title string, get func(row) string) table.Column[row] {
		return table.Column[row]{Title: title, Get: func(a row) table.Value { return table.TextValue(get(a)) }}
	}
	field := func(key string, doc table.Doc, get func(row) table.Value) table.Column[row] {
		return table.Column[row]{Key: key, Doc: doc, Format: Whole, Get: get}
	}
	unallocated := func(key string, doc table.Doc, get func(scoring.GPUCounts) int) table.Column[row] {
		return field(key, doc, func(a row) table.Value {
			return table.IntValue(get(a.GPUs)).If(a.Snapshot.Site.Scheduler != "" && !a.GPUs.Unsized && !a.GPUs.UseUnknown)
		})
	}
	goodput := func(key string, doc table.Doc, get func(*scoring.Tally) float64) table.Column[row] {
		return field(key, doc, func(a row) table.Value {
			if WhyNoGoodput(a) != "" {
				return table.Value{}
			}
			return table.NumberValue(get(a.Goodput.Tallies[0]))
		})
	}
	queue := func(key string, doc table.Doc, get func(*scoring.Queue) table.Value) table.Column[row] {
		return field(key, doc, func(a row) table.Value {
			if a.Wait == nil {
				return table.Value{}
			}
			return get(a.Wait.Groups[0])
		})
	}
	return []table.Column[row]{
		line("Cluster", func(a row) string {
			if a.Snapshot.Mode == cluster.Demo {
				return strings.Join(Identity(a), ", ") + " (a simulation)"
			}
			return strings.Join(Identity(a), ", ")
		}),
		line("GPUs", gpusLine), line("MFU", mfuLine), line("Mean MFU", periodMFULine), line("Goodput", goodputLine), line("Queue wait", waitLine),
		line("ClusterMAX", func(a row) string { return ScoreStatus(a.Scorecard) }),
		line("Findings", findingsLine),

		field("nodes", table.Number.Doc("how many nodes there are"), func(a row) table.Value { return table.IntValue(len(a.Nodes)) }),
		field("gpus_total", table.Number.Doc("how many GPUs"), func(a row) table.Value {
			return table.IntValue(a.GPUs.Total).If(!a.GPUs.Unsized && (a.Snapshot.Site.Scheduler != "" || a.GPUs.Total > 0))
		}),
		field("gpus_allocated", table.Number.Doc("those that jobs hold"), func(a row) table.Value {
			return table.IntValue(a.GPUs.Allocated).If(a.Snapshot.Site.Scheduler != "" && !a.GPUs.UseUnknown)
		}),
		unallocated("gpus_free", table.Number.Doc("those unallocated on nodes that take an ordinary job now"),
			func(c scoring.GPUCounts) int { return c.Free }),
		unallocated("gpus_set_aside", table.Number.Doc("those unallocated on healthy nodes that are reserved, powered down or in no open partition"),
			func(c scoring.GPUCounts) int { return c.SetAside }),
		unallocated("gpus_out_of_service", table.Number.Doc("those unallocated on nodes that are drained, down, not responding or under maintenance"),
			func(c scoring.GPUCounts) int { return c.OutOfService }),
		field("gpus_read", table.Number.Doc("those with a current reading"),
			func(a row) table.Value { return table.IntValue(a.GPUs.Read) }),
		field("mfu_percent", table.Number.Doc("the estimated MFU of the GPUs in jobs now, whatever the period"),
			func(a row) table.Value { return figure(a.MFU.Percent) }),
		mfuStale(func(a row) scoring.Figure { return a.MFU.Percent }),
		field("mfu_coverage_percent", table.Number.Doc("the share of those GPUs that it rests on"),
			func(a row) table.Value { return table.IntValue(MFUCoverage(a)).If(a.MFU.Busy > 0) }),
		field("period_mfu_percent", table.Number.Doc("the estimated MFU of the jobs that ran in the period"),
			func(a row) table.Value { return figure(a.PeriodMFU().Percent) }),
		field("period_mfu_coverage_percent", table.Number.Doc("the share of their GPU time that it rests on"), func(a row) table.Value {
			return table.IntValue(int(a.PeriodMFU().CoveragePercent)).If(a.PeriodMFU().Percent.Known)
		}),
		goodput("runtime_goodput_percent", table.Number.Doc("productive GPU-hours, of those allocated in the period"), (*scoring.Tally).RuntimePercent),
		goodput("floor_percent", table.Number.Doc("the same, if an interrupted attempt kept nothing"), (*scoring.Tally).FloorPercent),
		queue("p50_seconds", table.Number.Doc("the median queue wait, once it has been reached"),
			func(q *scoring.Queue) table.Value { return exactQuantile(q.P50) }),
		queue("p90_seconds", table.Number.Doc("the wait that nine jobs in ten stay within, likewise"),
			func(q *scoring.Queue) table.Value { return exactQuantile(q.P90) }),
		queue("oldest_seconds", table.Number.Doc("the longest wait so far of an eligible job"),
			func(q *scoring.Queue) table.Value { return table.SecondsValue(q.Oldest).If(q.Pending > q.Blocked) }),
		queue("pending_jobs", table.Number.Doc("jobs that wait now, with held ones and each task of an array"),
			func(q *scoring.Queue) table.Value { return table.IntValue(q.Pending) }),
		field("drain_findings", table.Number.Doc("findings whose verdict is drain, and that are not snoozed"),
			func(a row) table.Value { return table.IntValue(countVerdicts(a, scoring.HealthDrain)) }),
		field("watch_findings", table.Number.Doc("the same for watch"),
			func(a row) table.Value { return table.IntValue(countVerdicts(a, scoring.HealthWatch)) }),
		field("critical_findings", table.Number.Doc("findings whose severity is critical, and that are not snoozed"),
			func(a row) table.Value { return table.IntValue(countCritical(a)) }),
		field("clustermax_score", table.Number.Doc("the overall score, from 0 to 100"),
			func(a row) table.Value { return table.IntValue(a.Scorecard.Score).If(a.Scorecard.Judged > 0) }),
		{
			Key: "clustermax_label", Doc: table.Text.Doc(`its label, such as "Not enough evidence"`),
			Get: func(a row) table.Value { return table.TextValue(a.Scorecard.Label) },
		},
		disclaimer[row](),
	}
}

// Identity returns the cluster's name, its number of nodes, and its number and model of GPUs.
func Identity(a *scoring.Assessment) []string {
	parts := []string{a.Snapshot.Site.Name}
	if len(a.Nodes) == 0 {
		return parts
	}
	if a.GPUs.Unsized {
		return append(parts, textfmt.Count(len(a.Nodes), "node"))
	}
	gpus, model := textfmt.Count(a.GPUs.Total, "GPU"), ""
	for _, n := range a.Nodes {
		if len(n.GPUs) > 0 && model != "" && n.GPUs[0].Model != model {
			return append(parts, textfmt.Count(len(a.Nodes), "node"), gpus)
		} else if len(n.GPUs) > 0 {
			model = n.GPUs[0].Model
		}
	}
	if model != "" && 2*a.GPUs.Read > a.GPUs.Total {
		gpus = textfmt.Thousands(a.GPUs.Total) + " " + shortModel(model)
	}
	return append(parts, textfmt.Count(len(a.Nodes), "node"), gpus)
}

// MFUCoverage returns the percentage of busy GPUs that the cluster's MFU is based on, rounded down.
func MFUCoverage(a *scoring.Assessment) int { return 100 * a.MFU.Covered / max(1, a.MFU.Busy) }

// MFUBasis says what the cluster's MFU covers, or why there is none.
func MFUBasis(a *scoring.Assessment) string {
	switch {
	case a.MFU.Percent.Known:
		return fmt.Sprintf("known for %d%% of busy GPUs", MFUCoverage(a))
	case a.GPUs.Read == 0:
		return "no GPU has been read"
	case a.MFU.Busy == 0:
		return "no GPU is in a job"
	default:
		return "no tensor activity read"
	}
}

func gpusLine(a *scoring.Assessment) string {
	c := a.GPUs
	current := textfmt.Thousands(c.Read) + " with a current reading"
	if a.Snapshot.Site.Scheduler == "" {
		return current
	}
	allocated := table.MarkStale(textfmt.Thousands(c.Allocated), a.Snapshot.Inventory != nil && !a.Snapshot.Inventory.Fresh(a.Snapshot.Time))
	if c.Unsized {
		return allocated + " in jobs (the total is hidden from you); " + current
	}
	if c.UseUnknown {
		return fmt.Sprintf("%s of %s in jobs that you can see; %s", allocated, textfmt.Thousands(c.Total), current)
	}
	free := textfmt.Thousands(c.Free) + " free"
	if c.SetAside > 0 {
		free += ", " + textfmt.Thousands(c.SetAside) + " set aside"
	}
	return fmt.Sprintf("%s in jobs, %s, %s out of service; %s", allocated, free, textfmt.Thousands(c.OutOfService), current)
}

func mfuLine(a *scoring.Assessment) string {
	if !a.MFU.Percent.Known {
		return table.Dash + " (" + MFUBasis(a) + ")"
	}
	return table.MarkStale(Estimate(a.MFU.Percent.Value), a.MFU.Percent.Stale) + " (now; " + MFUBasis(a) + ")"
}

func periodMFULine(a *scoring.Assessment) string {
	p := a.PeriodMFU()
	if !p.Percent.Known {
		return fmt.Sprintf("%s over %s (it needs accounting, and tensor activity in Prometheus)", table.Dash, textfmt.Duration(p.Span))
	}
	return fmt.Sprintf("%s over %s (known for %d%% of GPU-hours)", Estimate(p.Percent.Value), textfmt.Duration(p.Span), int(p.CoveragePercent))
}

func goodputLine(a *scoring.Assessment) string {
	if why := WhyNoGoodput(a); why != "" {
		return table.Dash + " (" + why + ")"
	}
	t := a.Goodput.Tallies[0]
	note := strings.TrimSuffix("worst case "+Percent(t.FloorPercent())+", "+JobsCaveat(a), ", ")
	if shortfall := Window(a).Shortfall(); shortfall != "" {
		note += "; " + shortfall
	}
	percent := table.MarkStale(Estimate(t.RuntimePercent()), !a.Snapshot.Accounting.Origin.Fresh(a.Snapshot.Time))
	return fmt.Sprintf("%s over %s (%s)", percent, textfmt.Duration(a.Goodput.To.Sub(a.Goodput.From)), note)
}

func waitLine(a *scoring.Assessment) string {
	if a.Wait == nil {
		return table.Dash
	}
	q, stale := a.Wait.Groups[0], !a.Snapshot.Queue.Origin.Fresh(a.Snapshot.Time)
	line := fmt.Sprintf("median %s, p90 %s; %s pending",
		table.MarkStale(Wait(q.P50), stale), table.MarkStale(Wait(q.P90), stale), textfmt.Count(q.Pending, "job"))
	if q.Pending > q.Blocked {
		line += ", the oldest for " + textfmt.Duration(q.Oldest)
	}
	if caveat := WaitCaveat(a); caveat != "" {
		line += " (" + caveat + ")"
	}
	return line
}

func findingsLine(a *scoring.Assessment) string {
	if len(a.Findings) == 0 {
		return NoFindings(a)
	}
	drain, watch := countVerdicts(a, scoring.HealthDrain), countVerdicts(a, scoring.HealthWatch)
	line := fmt.Sprintf("%d to drain", drain)
	if out := len(table.Keep(a.Findings, func(f *scoring.Finding) bool {
		return f.Verdict == scoring.HealthDrain && f.Snooze == nil && f.Handled()
	})); out > 0 {
		line += fmt.Sprintf(" (%d already out of service)", out)
	}
	line += fmt.Sprintf(", %d to watch", watch)
	if critical := countCritical(a); critical > 0 {
		line += fmt.Sprintf("; %d of these critical", critical)
	}
	if snoozed := len(a.Findings) - drain - watch; snoozed > 0 {
		line += fmt.Sprintf("; %d snoozed", snoozed)
	}
	return line
}

// WhyNoGPUs says why an assessment has no GPU to list, or "" if it has one.
func WhyNoGPUs(a *scoring.Assessment) string {
	if slices.ContainsFunc(a.Nodes, func(n *scoring.Node) bool { return len(n.Devices) > 0 }) {
		return ""
	}
	return "no GPU could be read"
}
