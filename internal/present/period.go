package present

import (
	"cmp"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Period is the time range of a report, and the part of it that the accounting records cover.
type Period struct {
	From, To    time.Time
	CoveredFrom time.Time // zero without accounting
	Limitation  string    // what the records lack even after CoveredFrom
}

// PeriodOf returns the period between from and to, within an assessment's window. A zero time stands for that end of the window.
func PeriodOf(a *scoring.Assessment, from, to time.Time) Period {
	if a.Goodput == nil {
		return Period{From: a.Snapshot.Time.Add(-a.Settings.Window), To: a.Snapshot.Time}
	}
	p := Period{
		From: cmp.Or(from, a.Goodput.To.Add(-a.Settings.Window)), To: a.Goodput.To,
		CoveredFrom: a.Goodput.From, Limitation: a.Snapshot.Accounting.Limitation,
	}
	if !to.IsZero() && to.Before(p.To) {
		p.To = to
	}
	switch {
	case p.CoveredFrom.Before(p.From):
		p.CoveredFrom = p.From
	case p.CoveredFrom.After(p.To):
		p.CoveredFrom = p.To
	}
	return p
}

// Window returns the period of an assessment's whole window.
func Window(a *scoring.Assessment) Period { return PeriodOf(a, time.Time{}, time.Time{}) }

// Shortfall says which part of the period the records lack, as a clause for a longer sentence. It returns "" if they are complete.
func (p Period) Shortfall() string {
	const slack = time.Minute // allows for the time between reading the records and writing the report
	if p.Limitation != "" || p.CoveredFrom.Sub(p.From) < slack {
		return p.Limitation
	}
	return "the records cover only " + textfmt.Duration(p.To.Sub(p.CoveredFrom)) + " of the " + textfmt.Duration(p.To.Sub(p.From)) + " asked for"
}

// Periods returns the columns of a period.
func Periods() []table.Column[Period] {
	return []table.Column[Period]{
		{
			Key: "from_time", Doc: table.Time.Doc("when the period that was asked for begins"),
			Get: func(p Period) table.Value { return table.TimeValue(p.From) },
		},
		{
			Key: "to_time", Doc: table.Time.Doc("when it ends"),
			Get: func(p Period) table.Value { return table.TimeValue(p.To) },
		},
		{
			Key: "covered_from_time", Doc: table.Time.Doc("when the part that the records cover begins"),
			Get: func(p Period) table.Value { return table.TimeValue(p.CoveredFrom) },
		},
		{
			Key: "complete", Doc: table.Bool.Doc("whether the records cover all of it"),
			Get: func(p Period) table.Value { return table.BoolValue(!p.CoveredFrom.IsZero() && p.Shortfall() == "") },
		},
		{
			Key: "shortfall", Doc: table.Text.Doc("what the records lack"),
			Get: func(p Period) table.Value { return table.OptionalText(p.Shortfall()) },
		},
	}
}

// Part returns the period as a part of the JSON envelope.
func (p Period) Part() Part { return Part{"period", table.ObjectOf(Periods(), p)} }
