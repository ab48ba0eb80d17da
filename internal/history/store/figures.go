package store

import (
	"time"

	"gpuctl/cluster"
)

// A Minute holds the fleet's figures during one minute. A weight is that of one second.
type Minute struct {
	Start   time.Time
	Figures map[string]Mean // by [cluster.SeriesKey.Figure]
}

// saveMinutes adds each minute to its hour. The first program to save a minute wins, so that no time counts twice.
// A minute stands for the time since the one before it, unless there is a gap between them.
func (t *txn) saveMinutes(minutes []Minute) {
	const addToHour = `INSERT INTO figures VALUES (3600, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
		mean = (mean * weight + excluded.mean * excluded.weight) / (weight + excluded.weight), weight = weight + excluded.weight`
	for _, m := range minutes {
		var previous time.Time
		t.one(`SELECT coalesce(max(started), 0) FROM figures WHERE seconds = 60 AND started < ?`, []any{millis(m.Start)}, scanTime{&previous})
		length := m.Start.Sub(previous)
		if length > cluster.ShortestGap {
			length = time.Minute
		}
		var covered bool // by a later minute, which another program has saved first
		t.one(`SELECT count(*) > 0 FROM figures WHERE seconds = 60 AND started > ? AND started < ?`,
			[]any{millis(m.Start), millis(m.Start.Add(cluster.ShortestGap))}, &covered)
		for figure, mean := range m.Figures {
			weight := mean.Weight * length.Seconds()
			if t.exec(`INSERT OR IGNORE INTO figures VALUES (60, ?, ?, ?, ?)`, millis(m.Start), figure, mean.Value, weight) > 0 && !covered {
				t.exec(addToHour, millis(m.Start.Truncate(time.Hour)), figure, mean.Value, weight)
			}
		}
	}
}

func (t *txn) loadFigures(from time.Time) map[string][]cluster.Sample {
	figures := map[string][]cluster.Sample{}
	for _, length := range []time.Duration{time.Hour, time.Minute} {
		var figure string
		s := cluster.Sample{Length: length}
		t.each(`SELECT figure, started, mean, weight FROM figures WHERE seconds = ? AND started > ? ORDER BY started`,
			[]any{int(length.Seconds()), millis(from.Add(-length))},
			func() { figures[figure] = append(figures[figure], s) }, &figure, scanTime{&s.Start}, &s.Mean, &s.Weight)
	}
	return figures
}

// saveWatched joins each span with the stored ones that have no gap between them and it.
func (t *txn) saveWatched(spans []cluster.Span) {
	const near = ` FROM watched WHERE ended >= ? AND started <= ?`
	for _, s := range spans {
		args := []any{millis(s.From.Add(-cluster.ShortestGap)), millis(s.To.Add(cluster.ShortestGap))}
		from, to := millis(s.From), millis(s.To)
		var started, ended int64
		t.each(`SELECT started, ended`+near, args, func() { from, to = min(from, started), max(to, ended) }, &started, &ended)
		t.exec(`DELETE`+near, args...)
		t.exec(`INSERT INTO watched VALUES (?, ?)`, to, from)
	}
}

func (t *txn) loadWatched() (spans []cluster.Span) {
	var s cluster.Span
	t.each(`SELECT started, ended FROM watched ORDER BY ended`, nil, func() { spans = append(spans, s) }, scanTime{&s.From}, scanTime{&s.To})
	return spans
}
