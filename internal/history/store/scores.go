package store

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// scoresLoaded is how far back the score's trend reaches, unless a report's period is longer.
const scoresLoaded = 90 * 24 * time.Hour

// completeScore returns an assessment's scorecard, or nil until its probes have finished.
// A command that runs no probes also loads no attestations, so its scorecard is never saved.
func completeScore(a *scoring.Assessment) *cluster.ScoreRecord {
	if probes := a.Snapshot.ProbeResults; probes == nil || probes.Asked < probes.Of || a.Scorecard.Judged == 0 {
		return nil
	}
	return new(a.Scorecard.Record(a.Snapshot.Time))
}

// saveScore keeps one scorecard for each day: the one with the most evidence, and of those the latest.
func (t *txn) saveScore(r *cluster.ScoreRecord) {
	const upsert = `INSERT INTO scores VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET at = excluded.at, checked = excluded.checked, record = excluded.record WHERE (excluded.checked, excluded.at) > (checked, at)`
	if r != nil {
		t.exec(upsert, millis(r.At.Truncate(24*time.Hour)), millis(r.At), r.Checked(), t.encode(r))
	}
}

func (t *txn) loadScores(from time.Time) (records []cluster.ScoreRecord) {
	var text []byte
	t.each(`SELECT record FROM scores WHERE at >= ? ORDER BY day`, []any{millis(from)}, func() {
		var r cluster.ScoreRecord
		t.decode(text, &r)
		records = append(records, r)
	}, &text)
	return records
}
