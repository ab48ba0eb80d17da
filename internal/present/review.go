package present

import (
	"fmt"
	"math"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A ReviewMeasure describes one of the figures that a review has.
type ReviewMeasure struct {
	title, key string
	meaning    string
	counts     string // what the figure's Count counts; empty for a percentage
	estimated  bool
	of         func(*scoring.Review) scoring.ReviewFigure
}

// ReviewMeasures returns the figures of a review, in the order of a report.
func ReviewMeasures() []ReviewMeasure {
	type figure = scoring.ReviewFigure
	type review = *scoring.Review
	return []ReviewMeasure{
		{
			title: "Availability", key: "availability", meaning: "the share of GPU time on nodes that were in service",
			of: func(r review) figure { return r.AvailabilityPercent },
		},
		{
			title: "Availability, faults only", key: "fault_availability", meaning: "the availability if planned work counts as in service",
			of: func(r review) figure { return r.FaultAvailabilityPercent },
		},
		{
			title: "Time to detect, median", key: "detect", meaning: "the median time from the start of a fault until gpuctl saw it", counts: "finding",
			of: func(r review) figure { return r.DetectSeconds },
		},
		{
			title: "Time to repair, median", key: "repair", meaning: "the median length of the unplanned outages that ended", counts: "outage",
			of: func(r review) figure { return r.RepairSeconds },
		},
		{
			title: "MFU", key: "mfu", meaning: "the estimated mean MFU of the GPUs in jobs", estimated: true,
			of: func(r review) figure { return r.MFUPercent },
		},
		{
			title: "Goodput", key: "runtime_goodput", meaning: "productive GPU-hours as a share of allocated GPU-hours", estimated: true,
			of: func(r review) figure { return r.GoodputPercent },
		},
		{
			title: "Queue wait, median", key: "wait_p50", meaning: "the median queue wait, if enough jobs have started", counts: "started job",
			of: func(r review) figure { return r.WaitP50Seconds },
		},
		{
			title: "Queue wait, p90", key: "wait_p90", meaning: "the 90th percentile of the queue wait, if enough jobs have started", counts: "started job",
			of: func(r review) figure { return r.WaitP90Seconds },
		},
	}
}

func (m ReviewMeasure) isTime() bool { return m.counts != "" }

// rounded returns a figure as precisely as it is shown. Availability is rounded down, so that a short outage does not show as 100%.
func (m ReviewMeasure) rounded(f scoring.ReviewFigure) float64 {
	const floatError = 1e-9
	switch {
	case m.isTime():
		return math.Floor(f.Value)
	case m.estimated:
		return math.Round(10*f.Value) / 10
	default:
		return math.Floor(100*f.Value+floatError) / 100
	}
}

// text writes a figure with what it is based on, or says why it is unknown.
func (m ReviewMeasure) text(f scoring.ReviewFigure) string {
	var value string
	var notes []string
	switch {
	case !f.Known && f.CoveragePercent == 0:
		return "unknown"
	case !f.Known:
		value = "nothing to measure"
	case f.Above:
		value = ">" + formatSeconds(f.Value)
	case m.isTime():
		value = formatSeconds(f.Value)
	case m.estimated:
		value = Estimate(m.rounded(f))
	default:
		value = fixed(m.rounded(f), 2) + "%"
	}
	if f.Known && m.isTime() {
		notes = append(notes, textfmt.Count(f.Count, m.counts))
	}
	switch covered := int(math.Round(f.CoveragePercent)); {
	case covered == 0:
		notes = append(notes, "under 1% covered")
	case covered < 100:
		notes = append(notes, fmt.Sprintf("data for %d%%", covered))
	}
	if len(notes) == 0 {
		return value
	}
	return value + " (" + strings.Join(notes, "; ") + ")"
}

// change writes how a figure differs from that of the period before. It returns "" if they cannot be compared.
func (m ReviewMeasure) change(before, after scoring.ReviewFigure) string {
	const leastCoveragePercent = 50
	usable := func(f scoring.ReviewFigure) bool {
		return f.Known && !f.Above && f.CoveragePercent >= leastCoveragePercent
	}
	if !usable(before) || !usable(after) {
		return ""
	}
	rise := m.rounded(after) - m.rounded(before)
	if rise == 0 {
		return "none"
	}
	by := math.Abs(rise)
	size, unit := fixed(by, 2), " points"
	switch {
	case m.isTime():
		size, unit = formatSeconds(by), ""
	case m.estimated:
		size = fixed(by, 1)
	}
	direction, verdict := "down ", ", worse"
	if rise > 0 {
		direction = "up "
	}
	if m.isTime() && rise < 0 || !m.isTime() && rise > 0 {
		verdict = ", better"
	}
	return direction + size + unit + verdict
}

// ReviewComparison returns the columns that compare a period with the one before it, for people.
func ReviewComparison(current, previous *scoring.Review) []table.Column[ReviewMeasure] {
	type row = ReviewMeasure
	return []table.Column[row]{
		{Title: "FIGURE", Get: func(m row) table.Value { return table.TextValue(m.title) }},
		{Title: "THIS PERIOD", Get: func(m row) table.Value { return table.TextValue(m.text(m.of(current))) }},
		{Title: "PERIOD BEFORE", Get: func(m row) table.Value { return table.TextValue(m.text(m.of(previous))) }},
		{Title: "CHANGE", Get: func(m row) table.Value { return table.OptionalText(m.change(m.of(previous), m.of(current))) }},
	}
}

// Reviews returns the fields of a review, for programs.
func Reviews() []table.Column[*scoring.Review] {
	type row = *scoring.Review
	columns := []table.Column[row]{
		{Key: "from_time", Doc: table.Time.Doc("when the period begins"), Get: func(r row) table.Value { return table.TimeValue(r.Period.From) }},
		{Key: "to_time", Doc: table.Time.Doc("when it ends"), Get: func(r row) table.Value { return table.TimeValue(r.Period.To) }},
	}
	for _, m := range ReviewMeasures() {
		add := func(suffix, meaning string, get func(scoring.ReviewFigure) table.Value) {
			columns = append(columns, table.Column[row]{
				Key: m.key + suffix, Doc: table.Number.Doc(meaning),
				Get: func(r row) table.Value { return get(m.of(r)) },
			})
		}
		value := func(f scoring.ReviewFigure) table.Value { return table.NumberValue(f.Value).If(f.Known && !f.Above) }
		if m.isTime() {
			add("_seconds", m.meaning, value)
			add("_count", "the number of "+m.counts+"s that it is based on", func(f scoring.ReviewFigure) table.Value {
				return table.IntValue(f.Count).If(f.Known || f.CoveragePercent > 0)
			})
		} else {
			add("_percent", m.meaning, value)
		}
		add("_coverage_percent", "how much of the period it covers", func(f scoring.ReviewFigure) table.Value { return table.NumberValue(f.CoveragePercent) })
	}
	gaps := []table.Column[cluster.Span]{
		{Key: "from_time", Doc: table.Time.Doc("when the gap begins"), Get: func(s cluster.Span) table.Value { return table.TimeValue(s.From) }},
		{Key: "to_time", Doc: table.Time.Doc("when it ends"), Get: func(s cluster.Span) table.Value { return table.TimeValue(s.To) }},
	}
	return append(columns, table.Nested("gaps", "the times in which gpuctl read no GPU", gaps, func(r row) []cluster.Span { return r.Gaps }))
}
