package present

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Summary is a scorecard's result, as `gpuctl score -o json` saves it. Later releases must be able to read all of these fields.
// A pointer is nil if there is no evidence.
type Summary struct {
	Cluster string    `json:"cluster" doc:"the cluster's name"`
	Time    time.Time `json:"time" doc:"when it was scored"`
	Mode    string    `json:"mode" doc:"live, demo or replay"`

	Label         string   `json:"label" doc:"such as Silver-like, or Not enough evidence"`
	Score         *float64 `json:"score" doc:"the overall score, from 0 to 100"`
	Ceiling       *float64 `json:"ceiling" doc:"the score if every unknown passed too"`
	MeasuredScore *float64 `json:"measured_score" doc:"the score without attestations"`

	WindowSeconds  float64  `json:"window_seconds" doc:"the period that goodput and queue wait cover"`
	MFUPercent     *float64 `json:"mfu_percent" doc:"the cluster's MFU at the time"`
	GoodputPercent *float64 `json:"runtime_goodput_percent" doc:"productive GPU-hours, of those allocated"`
	P50Seconds     *float64 `json:"p50_seconds" doc:"the median queue wait"`
	P90Seconds     *float64 `json:"p90_seconds" doc:"the wait that nine jobs in ten stay within"`

	Categories map[string]*float64 `json:"categories" doc:"each category's score"`
	Criteria   map[string]string   `json:"criteria" doc:"each criterion's result"`
	Disclaimer string              `json:"disclaimer" doc:"that the score is unofficial"`

	EvidenceProblems []string `json:"evidence_problems,omitempty" doc:"a line for each result file that could not be used; left out if there is none"`
}

func numberOrNil(v table.Value) *float64 {
	if v.Kind != table.Number {
		return nil
	}
	return new(math.Round(v.Number*1000) / 1000)
}

func valueOfPointer(p *float64) table.Value {
	return table.NumberValue(*cmp.Or(p, new(0.0))).If(p != nil)
}

// Summarise returns an assessment's summary.
func Summarise(a *scoring.Assessment) *Summary {
	card, figures := a.Scorecard, map[string]*float64{}
	for _, c := range table.Keyed(Status()) {
		figures[c.Key] = numberOrNil(c.Get(a))
	}
	s := &Summary{
		Cluster: a.Snapshot.Site.Name, Time: a.Snapshot.Time.UTC().Truncate(time.Second), Mode: string(a.Snapshot.Mode), Label: card.Label,
		Score: figures["clustermax_score"], Ceiling: numberOrNil(table.IntValue(card.Ceiling)),
		MeasuredScore: numberOrNil(table.IntValue(card.MeasuredScore).If(card.Judged > 0)),
		WindowSeconds: a.Settings.Window.Seconds(), MFUPercent: figures["mfu_percent"], GoodputPercent: figures["runtime_goodput_percent"],
		P50Seconds: figures["p50_seconds"], P90Seconds: figures["p90_seconds"],
		Categories: map[string]*float64{}, Criteria: map[string]string{}, Disclaimer: scoring.Disclaimer,
		EvidenceProblems: a.Settings.Benchmarks.Problems(),
	}
	for _, c := range card.Categories {
		s.Categories[c.Name] = numberOrNil(table.IntValue(c.Score()).If(c.HasEvidence()))
	}
	for _, c := range card.Rows {
		s.Criteria[c.ID] = c.Result.String()
	}
	return s
}

// Part returns the summary as a part of the JSON envelope.
func (s *Summary) Part(key string) Part { return Part{key, s} }

// Title names the result by its cluster and its date.
func (s *Summary) Title() string {
	if s.Mode == string(cluster.Demo) {
		return s.Cluster + " (simulated) " + s.Time.Format(time.DateOnly)
	}
	return s.Cluster + " " + s.Time.Format(time.DateOnly)
}

// ParseSummary parses the output of `gpuctl score -o json`. It accepts UTF-8, and UTF-16, in which PowerShell saves output.
func ParseSummary(saved []byte) (*Summary, error) {
	var envelope struct {
		Schema  int
		Summary *Summary
	}
	saved, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), saved)
	if err == nil {
		err = json.Unmarshal(saved, &envelope)
	}
	switch {
	case envelope.Schema > Schema:
		return nil, fmt.Errorf("it has schema %d, which a later gpuctl wrote; upgrade this one", envelope.Schema)
	case err != nil:
		return nil, fmt.Errorf("it is not the JSON that `gpuctl score -o json` writes: %w", err)
	case envelope.Summary == nil || len(envelope.Summary.Categories) == 0:
		return nil, errors.New("it has no summary of a score; save one with `gpuctl score -o json`")
	default:
		return envelope.Summary, nil
	}
}

// A Difference is one figure, as it is in each of two results.
type Difference struct {
	Key, Name   string
	This, Other table.Value
	Format      func(float64) string
}

// Compare compares an assessment with a saved result.
func Compare(a *scoring.Assessment, other *Summary) []Difference {
	this := Summarise(a)
	figure := func(key, name string, format func(float64) string, get func(*Summary) *float64) Difference {
		return Difference{key, name, valueOfPointer(get(this)), valueOfPointer(get(other)), format}
	}
	all := []Difference{
		{Key: "label", Name: "Label", This: table.TextValue(this.Label), Other: table.OptionalText(other.Label)},
		figure("score", "Overall score", Whole, func(s *Summary) *float64 { return s.Score }),
		figure("ceiling", "Best possible", Whole, func(s *Summary) *float64 { return s.Ceiling }),
		figure("measured_score", "Without attestations", Whole, func(s *Summary) *float64 { return s.MeasuredScore }),
	}
	for _, c := range a.Scorecard.Categories {
		all = append(all, figure(c.Name, Capitalised(c.Name), Whole, func(s *Summary) *float64 { return s.Categories[c.Name] }))
	}
	return append(all,
		figure("mfu_percent", "MFU at the time", Estimate, func(s *Summary) *float64 { return s.MFUPercent }),
		figure("runtime_goodput_percent", "Goodput", Estimate, func(s *Summary) *float64 { return s.GoodputPercent }),
		figure("p50_seconds", "Queue wait, p50", formatSeconds, func(s *Summary) *float64 { return s.P50Seconds }),
		figure("p90_seconds", "Queue wait, p90", formatSeconds, func(s *Summary) *float64 { return s.P90Seconds }),
		figure("window_seconds", "Period of goodput and waits", formatSeconds, func(s *Summary) *float64 { return &s.WindowSeconds }))
}

// Differences returns the columns of a comparison with another result.
func Differences(other *Summary) []table.Column[Difference] {
	type row = Difference
	write := func(d row, v table.Value) string {
		if v.Kind == table.Number {
			return d.Format(v.Number)
		}
		return v.Text
	}
	change := func(d row) table.Value {
		return table.NumberValue(d.This.Number - d.Other.Number).If(d.This.Kind == table.Number && d.Other.Kind == table.Number)
	}
	return []table.Column[row]{
		{
			Key: "figure", Doc: table.Text.Doc("the figure, named as in `summary`, or a category"),
			Title: "FIGURE",
			Get:   func(d row) table.Value { return table.TextValue(d.Key) },
			Show:  func(d row) string { return d.Name },
		},
		{
			Key: "this", Doc: table.Text.Doc("its value now"),
			Title: "THIS", Format: Whole,
			Get:  func(d row) table.Value { return d.This },
			Show: func(d row) string { return write(d, d.This) },
		},
		{
			Key: "other", Doc: table.Text.Doc("its value in the saved result"),
			Title: textfmt.Printable(other.Title()), Format: Whole,
			Get:  func(d row) table.Value { return d.Other },
			Show: func(d row) string { return write(d, d.Other) },
		},
		{
			Key: "change", Doc: table.Number.Doc("this value minus the other"),
			Title: "CHANGE", Format: Whole,
			Get: change,
			Show: func(d row) string {
				switch v := change(d); {
				case v.Kind != table.Number || v.Number == 0:
					return " "
				case v.Number > 0:
					return "+" + strings.Trim(d.Format(v.Number), "~%")
				default:
					return "-" + strings.Trim(d.Format(-v.Number), "~%")
				}
			},
		},
		disclaimer[row](),
	}
}

// WithOther adds a column with each criterion's result in a saved summary, after the column of its current result.
func WithOther(columns []table.Column[*scoring.Criterion], other *Summary) []table.Column[*scoring.Criterion] {
	at := slices.IndexFunc(columns, func(c table.Column[*scoring.Criterion]) bool { return c.Key == "result" })
	return slices.Insert(slices.Clone(columns), at+1, table.Column[*scoring.Criterion]{
		Key: "other_result", Doc: table.Text.Doc("with `--compare`, the result in the saved file"),
		Title: "OTHER",
		Get:   func(c *scoring.Criterion) table.Value { return table.OptionalText(other.Criteria[c.ID]) },
	})
}
