package present

import (
	"fmt"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Lemons returns the columns of a node with a record of faults.
func Lemons() []table.Column[*scoring.Lemon] {
	type row = *scoring.Lemon
	return []table.Column[row]{
		{
			Key: "node", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(l row) table.Value { return table.TextValue(l.Name) },
		},
		{
			Key: "score", Doc: table.Number.Doc("the number of its faults, weighted by age: a fault's weight halves every 14 days"),
			Title: "SCORE", Format: func(v float64) string { return fixed(v, 2) },
			Get: func(l row) table.Value { return table.PreciseValue(l.Score) },
		},
		{
			Key: "faults", Doc: table.Number.Doc("the number of its faults on record"),
			Title: "FAULTS", Format: Whole,
			Get: func(l row) table.Value { return table.IntValue(l.Faults) },
		},
		{
			Key: "downtime_seconds", Doc: table.Number.Doc("how long they have kept it out of service"),
			Title: "DOWNTIME", HideOrder: 1, Format: formatSeconds,
			Get: func(l row) table.Value { return table.SecondsValue(l.Downtime) },
		},
		{
			Key: "latest_time", Doc: table.Time.Doc("when the last one began"),
			Get: func(l row) table.Value { return table.TimeValue(l.Latest) },
		},
		{
			Key: "in_service", Doc: table.Bool.Doc("whether it accepts jobs now"),
			Get: func(l row) table.Value { return table.BoolValue(l.InService()).If(l.Scheduled) },
		},
		{Title: "STATE", HideOrder: 2, Get: func(l row) table.Value { return NodeState(l.Node) }},
		{
			Key: "reasons", Doc: table.List.Doc("its five latest faults in words, newest first, and then a count of the others"),
			Title: "REASONS", Flexible: true,
			Get:  func(l row) table.Value { return table.ListValue(l.Reasons) },
			Show: latestReasons,
		},
	}
}

func latestReasons(l *scoring.Lemon) string {
	const shown = 2
	switch l.Faults {
	case 1:
		return l.Reasons[0]
	case shown:
		return l.Reasons[0] + "; " + l.Reasons[1]
	default:
		return fmt.Sprintf("%s; %s; and %s more", l.Reasons[0], l.Reasons[1], textfmt.Thousands(l.Faults-shown))
	}
}

// LemonsPeriod returns the period that the record of faults covers.
func LemonsPeriod(a *scoring.Assessment) Period {
	now, spans := a.Snapshot.Time, a.OutageCoverage()
	if len(spans) == 0 {
		return Period{From: now, To: now, Limitation: "there is no record of past outages"}
	}
	p := Period{From: spans[0].From, To: now}
	if past := a.Snapshot.Past; past != nil { // The first run stores what accounting has from before it.
		for i := range past.Outages {
			if o := &past.Outages[i]; o.End.Before(p.From) {
				p.From = o.Start
			}
		}
	}
	p.CoveredFrom = p.From
	gaps := now.Sub(p.From)
	for _, s := range spans {
		gaps -= s.To.Sub(s.From)
	}
	if gaps >= time.Minute {
		p.Limitation = "faults may be missing for " + textfmt.Duration(gaps) + " of that time"
	}
	return p
}

// LemonsBasis says, in sentences, what period the record of faults covers and what it lacks.
func LemonsBasis(a *scoring.Assessment) string {
	p := LemonsPeriod(a)
	if p.CoveredFrom.IsZero() {
		return "There is no complete record of past outages, so faults may be missing. It needs Slurm's accounting, or gpuctl's history."
	}
	basis := fmt.Sprintf("The list counts the faults of the last %s, since %s.",
		textfmt.Duration(p.To.Sub(p.From)), p.From.In(p.To.Location()).Format(time.DateOnly))
	if p.Limitation != "" {
		basis += " " + Capitalised(p.Limitation) + "."
	}
	if a.Snapshot.Past == nil {
		basis += " Findings that have ended are missing, because gpuctl has no saved history."
	}
	return basis
}
