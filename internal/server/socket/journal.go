package socket

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
)

// sendJournal sends all the entries as one list, and then a list whenever there are new ones.
func (s *Server) sendJournal(w http.ResponseWriter, r *http.Request, c caller) error {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for cursor, first := 0, true; s.isOperator(c); first = false {
		var entries []json.RawMessage
		entries, cursor = s.Journal.Export(s.Engine.Latest().Snapshot.Site.Name, cursor)
		if first || len(entries) > 0 {
			text, err := json.Marshal(entries)
			if err != nil {
				return err
			}
			if err := send(w, append(text, '\n')); err != nil {
				return err
			}
		}
		select {
		case <-check.C:
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

// maxChangesBytes limits one request. A client with more entries sends several.
const maxChangesBytes = 16 << 20

func (s *Server) acceptChanges(w http.ResponseWriter, r *http.Request, c caller) error {
	return oneAtATime(r.Context(), c.account.busy, func() error {
		var changes Changes
		if err := readJSON(w, r, maxChangesBytes, &changes); err != nil {
			return err
		}
		err := s.Journal.Accept(changes.Entries, s.Engine.Latest().Snapshot.Site.Name, c.name)
		s.Engine.Observe(cluster.Update{Journal: s.Journal.ReadIfChanged(), NodeStates: changes.NodeStates})
		switch {
		case errors.Is(err, action.ErrRefused):
			return refusal{http.StatusUnprocessableEntity, err.Error()}
		case err != nil:
			s.Log.WarnContext(r.Context(), "An operator's journal entries could not be stored", "user", c.name, "why", err)
			return refusal{http.StatusInsufficientStorage, err.Error()}
		}
		return nil
	})
}
