package store

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// saveFindings joins each record with the stored ones of the same occurrence.
func (t *txn) saveFindings(records []*cluster.FindingRecord) {
	for _, r := range records {
		var same []int64
		var row int64
		var text []byte
		own := r
		t.each(`SELECT rowid, record FROM findings WHERE finding = ? AND (ended = 0 OR ended >= ?)`, []any{r.ID, millis(r.DetectedAt)}, func() {
			if stored := t.decodeFinding(text); stored.Overlaps(own) {
				r, same = r.Joined(stored), append(same, row)
			}
		}, &row, &text)
		for _, row := range same {
			t.exec(`DELETE FROM findings WHERE rowid = ?`, row)
		}
		t.exec(`INSERT INTO findings VALUES (?, ?, ?, ?, ?)`, r.ID, millis(r.LastSeen), millis(r.End), !r.DrainAt.IsZero(), t.encode(r))
	}
}

func (t *txn) loadFindings(from time.Time) (records []*cluster.FindingRecord) {
	const query = `SELECT record FROM findings WHERE ended = 0 OR ended >= ?1
		UNION ALL SELECT record FROM findings WHERE drains AND ended > 0 AND ended < ?1`
	var text []byte
	t.each(query, []any{millis(from)}, func() { records = append(records, t.decodeFinding(text)) }, &text)
	slices.SortStableFunc(records, func(a, b *cluster.FindingRecord) int { return a.DetectedAt.Compare(b.DetectedAt) })
	return records
}

func (t *txn) decodeFinding(text []byte) *cluster.FindingRecord {
	r := new(cluster.FindingRecord)
	t.decode(text, r)
	for _, at := range []*time.Time{&r.DescribedAt, &r.Start, &r.DetectedAt, &r.DrainAt, &r.LastSeen, &r.End} {
		if !at.IsZero() {
			*at = at.Local()
		}
	}
	return r
}
