package store

import (
	"context"
	"time"

	"gpuctl/cluster"
)

// A Batch holds what has changed since the last save.
type Batch struct {
	At time.Time

	Findings  []*cluster.FindingRecord // oldest first
	Outages   []cluster.OutageRecord
	Xids      map[string][]cluster.Xid       // by node
	Baselines map[string][]*cluster.Baseline // by node
	GPUs      []cluster.GPUPlacement         // where GPUs are now
	Jobs      []JobChange
	Minutes   []Minute
	Watched   []cluster.Span
	Tests     []cluster.TestResult
	Score     *cluster.ScoreRecord // may be nil
}

// Save merges a batch into the file, in whole or not at all.
func (s *Store) Save(ctx context.Context, b *Batch) error {
	return s.transact(ctx, writes, func(t *txn) {
		t.saveFindings(b.Findings)
		t.saveOutages(b.Outages)
		t.saveXids(b.Xids)
		t.saveBaselines(b.Baselines)
		t.saveGPUs(b.GPUs)
		t.saveJobs(b.Jobs)
		t.saveMinutes(b.Minutes)
		t.saveWatched(b.Watched)
		t.saveTests(b.Tests)
		t.saveScore(b.Score)
		t.prune(b.At, s.keep)
	})
}

// prune deletes, once an hour, what ended longer ago than keep. SQLite uses the space again.
func (t *txn) prune(now time.Time, keep time.Duration) {
	if now.Sub(t.metaTime("pruned")).Abs() < time.Hour {
		return
	}
	t.setMetaTime("pruned", now)
	t.exec(`DELETE FROM figures WHERE seconds = 60 AND started < ?`, millis(now.Add(-cluster.MinutesKept)))
	for _, statement := range []string{
		`DELETE FROM findings WHERE ended < ?1 AND last_seen < ?1`,
		`DELETE FROM outages WHERE ended < ?`,
		`DELETE FROM xids WHERE at < ?`,
		`DELETE FROM baselines WHERE at < ?`,
		`DELETE FROM gpus WHERE gone > 0 AND gone < ?`,
		`DELETE FROM jobs WHERE seen < ?`,
		`DELETE FROM job_pauses WHERE ended < ?`,
		`DELETE FROM figures WHERE seconds = 3600 AND started < ?`,
		`DELETE FROM watched WHERE ended < ?`,
		`DELETE FROM tests WHERE at < ?`,
		`DELETE FROM scores WHERE at < ?`,
	} {
		t.exec(statement, millis(now.Add(-keep)))
	}
}
