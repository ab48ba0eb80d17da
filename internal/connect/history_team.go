package connect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
	"gpuctl/internal/server/socket"
)

// team returns the session with a server whose history can be read, or nil.
func (h *historySource) team() *session {
	if h.server == nil {
		return nil
	}
	if s := h.server.session.Load(); s != nil && s.HasHistory && s.Compatible() && !s.opts.journalOnly {
		return s
	}
	return nil
}

// loadFromServer is for an operator who needs more than the server's stream has. The server does the saving.
func (h *historySource) loadFromServer(ctx context.Context, team *session, req cluster.PollRequest) (past *cluster.Past) {
	if h.past == nil && req.Now.Sub(h.loadedAt) < reloadEvery {
		return nil
	}
	past, h.failure = team.History(ctx, h.query(req))
	h.pauseAfterFailure(req.Now)
	if past != nil {
		h.past, h.loadedAt = nil, req.Now
	}
	return past
}

// addOwnJobs adds what the server knows of an ordinary user's jobs. It has watched them for longer than the user has.
func (h *historySource) addOwnJobs(ctx context.Context, past *cluster.Past, q store.Query) error {
	team := h.team()
	if team == nil {
		return nil
	}
	shared, err := team.History(ctx, q)
	if err != nil {
		return err
	}
	for key, summary := range shared.Jobs {
		if own := past.Jobs[key]; own != nil {
			summary.Failure = cmp.Or(own.Failure, summary.Failure) // the user can read logs that the server cannot
			if own.MFUOver > summary.MFUOver {
				summary.MFUPercent, summary.MFUBasis, summary.MFUOver = own.MFUPercent, own.MFUBasis, own.MFUOver
			}
		}
		past.Jobs[key] = summary
	}
	return nil
}

// shareSightings gives the server the Xids and the findings that called for a drain from this user's own history of the last week.
// That has only what the user saw while not attached. It also sends the latest results of the user's tests.
// A failure is not reported, since the next session tries again.
func (h *historySource) shareSightings(ctx context.Context, team *session) {
	s := h.latest().Snapshot
	file := h.open(s)
	if file == nil {
		return
	}
	own, err := file.Load(ctx, store.Query{Now: s.Time})
	if err != nil {
		return
	}
	seen := socket.Sightings{Xids: own.Xids, Findings: slices.DeleteFunc(own.Findings, func(r *cluster.FindingRecord) bool {
		return r.DrainAt.IsZero() || s.Time.Sub(r.LastSeen) > cluster.XidWindow
	})}
	if len(seen.Xids)+len(seen.Findings) > 0 {
		_ = team.Report(ctx, seen)
	}
	_ = reportTests(ctx, team, slices.Concat(slices.Collect(maps.Values(own.Tests))...))
}
