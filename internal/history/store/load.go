package store

import (
	"context"
	"time"

	"gpuctl/cluster"
)

// A Query says how much of the history to load.
type Query struct {
	Now    time.Time
	Window time.Duration // the period of the jobs and the figures

	// Cockpit asks for a week of findings and figures, whatever the window is.
	Cockpit bool
	// AllJobs asks for the MFU and the GPU model of every job in the window. Their failures and idle times are always loaded.
	AllJobs bool
	// Job is the id of a job, or of an array, that is loaded in full however old it is.
	Job string
	// User, if set, limits the result to that user's jobs. It then has nothing else.
	User string
}

// week is how far back Xids and counters count, and how far back the cockpit's charts reach.
const week = cluster.XidWindow

// Load reads the part of the history that a query asks for.
func (s *Store) Load(ctx context.Context, q Query) (*cluster.Past, error) {
	past := new(cluster.Past)
	from, atLeastWeek := q.Now.Add(-q.Window), q.Now.Add(-max(q.Window, week))
	err := s.transact(ctx, reads, func(t *txn) {
		past.Jobs = t.loadJobs(q, from)
		if q.User != "" {
			return
		}
		if q.Cockpit {
			from = atLeastWeek
		}
		past.Findings, past.Outages = t.loadFindings(from), t.loadOutages()
		past.Figures, past.Watched = t.loadFigures(from), t.loadWatched()
		past.Xids, past.Baselines, past.GPUs = t.loadXids(atLeastWeek), t.loadBaselines(q.Now.Add(-week)), t.loadMovedGPUs(atLeastWeek)
		past.Tests, past.Scores = t.loadTests(), t.loadScores(q.Now.Add(-max(q.Window, scoresLoaded)))
	})
	if err != nil {
		return nil, err
	}
	return past, nil
}
