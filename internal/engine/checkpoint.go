package engine

import (
	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A Checkpoint is all that an engine has learnt. An engine with the same settings that restores it goes on as if it
// had applied every earlier update. It is plain data, which package plain can encode, and it must not be modified.
type Checkpoint struct {
	Snapshot *cluster.Snapshot
	Scoring  *scoring.Checkpoint // nil before the first scoring

	History *cluster.PackedHistory
	Sampled Sampling

	// The details that viewers had asked for.
	Records  map[string]*cluster.JobDetail
	Policies map[cluster.JobKey]*cluster.Policy
}

// Checkpoint saves the engine's state. The result shares the snapshot's memory, so it costs little but the history.
func (e *Engine) Checkpoint() *Checkpoint {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.baseCheckpoint()
	c.History, c.Sampled = e.history.Pack(), e.sampled
	c.Records, c.Policies = e.details.records, e.details.policies
	return c
}

// baseCheckpoint saves the snapshot and the scoring state. The caller holds e.mu.
func (e *Engine) baseCheckpoint() *Checkpoint {
	c := &Checkpoint{Snapshot: e.snapshot}
	if e.assessment != nil {
		c.Scoring = new(e.state.Checkpoint())
	}
	return c
}

// Restore replaces the engine's state with a checkpoint's. Viewers see it at the next publication.
func (e *Engine) Restore(c *Checkpoint) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.snapshot, e.sampled = c.Snapshot, c.Sampled
	e.details = details{records: c.Records, policies: c.Policies}
	e.history.Unpack(c.History)
	e.assessment, e.state = nil, scoring.State{}
	if c.Scoring != nil {
		e.assessment, e.state = scoring.Restore(*c.Scoring, e.snapshot, e.opts.Settings)
	}
}
