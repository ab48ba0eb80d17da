package socket

import (
	"net/http"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
)

// Sightings are what an operator's cockpit has seen by itself, as it does while the server is away.
type Sightings struct {
	Findings []*cluster.FindingRecord `json:"findings"`
	Xids     map[string][]cluster.Xid `json:"xids"`
	Tests    []cluster.TestResult     `json:"tests,omitempty"`
}

// acceptSightings adds them to the history. It may be given the same ones again.
func (s *Server) acceptSightings(w http.ResponseWriter, r *http.Request, c caller) error {
	return oneAtATime(r.Context(), c.account.busy, func() error {
		var seen Sightings
		if err := readJSON(w, r, maxChangesBytes, &seen); err != nil {
			return err
		}
		a := s.Engine.Latest()
		batch := &store.Batch{At: a.Snapshot.Time, Xids: map[string][]cluster.Xid{}}
		for node, xids := range seen.Xids {
			batch.Xids[node] = slices.DeleteFunc(xids, func(x cluster.Xid) bool { return x.Origin == nil })
		}
		for _, record := range seen.Findings {
			if record != nil && len(record.Evidence) > 0 && !record.LastSeen.IsZero() {
				batch.Findings = append(batch.Findings, ended(record, a.FindingRecords()))
			}
		}
		// A result from the future would stay the latest, whatever later tests show.
		batch.Tests = slices.DeleteFunc(seen.Tests, func(r cluster.TestResult) bool { return r.At.After(batch.At.Add(time.Hour)) })
		if err := s.SaveHistory(r.Context(), batch); err != nil {
			return refusal{http.StatusInsufficientStorage, err.Error()}
		}
		return nil
	})
}

// ended gives an end to a record that the client left open, which would otherwise be joined to every later occurrence of its finding.
// If the server has seen the same fault soon afterwards, the end reaches into the server's record, so that the two are joined.
func ended(r *cluster.FindingRecord, own []*cluster.FindingRecord) *cluster.FindingRecord {
	if !r.Open() {
		return r
	}
	r.End = r.LastSeen
	for _, later := range own {
		if gap := later.DetectedAt.Sub(r.LastSeen); later.ID == r.ID && gap >= 0 && gap < cluster.ShortestGap {
			r.End = later.DetectedAt.Add(time.Nanosecond)
			break
		}
	}
	return r
}
