package present

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
)

// SourceTone returns the tone of a source's state.
func SourceTone(state cluster.SourceState) table.Tone {
	switch state {
	case cluster.SourceOK:
		return table.Good
	case cluster.SourcePartial, cluster.SourceStale:
		return table.Warning
	case cluster.SourceFailed:
		return table.Broken
	default:
		return table.Quiet
	}
}

// Sources returns the columns of a source. now is used to compute the age of its data.
func Sources(now func() time.Time) []table.Column[cluster.SourceStatus] {
	type row = cluster.SourceStatus
	return []table.Column[row]{
		{
			Key: "name", Doc: table.Text.Doc("the source; in `fleet`, after its cluster and a slash"),
			Title: "SOURCE",
			Get:   func(s row) table.Value { return table.TextValue(s.Name) },
		},
		{
			Key: "state", Doc: table.Text.Doc("`ok`, `partial`, `stale` (it worked earlier), `failed`, `idle` (not asked), `absent` or `loading`"),
			Title: "STATE",
			Get:   func(s row) table.Value { return table.BadgeValue(string(s.State), SourceTone(s.State)) },
		},
		{
			Key: "age_seconds", Doc: table.Number.Doc("how long ago it last worked"),
			Title: "AGE", Format: formatSeconds,
			Get: func(s row) table.Value { return table.SecondsValue(max(0, now().Sub(s.LastOK))).If(!s.LastOK.IsZero()) },
		},
		{
			Title: "READ TIME", HideOrder: 1,
			Format: func(v float64) string { return Whole(v*1000) + " ms" },
			Get: func(s row) table.Value {
				return table.NumberValue(s.Took.Seconds()).If(s.Took > 0 && s.State != cluster.SourceIdle)
			},
		},
		{Title: "WHAT IT READS", Flexible: true, Get: func(s row) table.Value { return table.TextValue(s.Reads) }},
		{
			Key: "error", Doc: table.Text.Doc("what is wrong with it"),
			Get: func(s row) table.Value { return table.OptionalText(s.Error) },
		},
	}
}
