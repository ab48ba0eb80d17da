package socket

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
)

// ownJobsWindow limits an ordinary user's query, which would otherwise keep the file from everyone else for seconds. A job that is named has no limit.
const ownJobsWindow = 31 * 24 * time.Hour

func (s *Server) history(w http.ResponseWriter, r *http.Request, c caller) error {
	var q store.Query
	if err := json.Unmarshal([]byte(r.URL.Query().Get("query")), &q); err != nil {
		return refusal{http.StatusBadRequest, "the query cannot be read: " + err.Error()}
	}
	q.Now, q.User = s.Engine.Now(), ""
	if !s.isOperator(c) {
		q.User, q.Window = c.name, min(q.Window, ownJobsWindow)
	}
	var data []byte
	err := oneAtATime(r.Context(), c.account.busy, func() error {
		ctx, cancel := context.WithTimeout(r.Context(), stuckAfter)
		defer cancel()
		past, err := s.History(ctx, q)
		data = encode(Message{Update: &cluster.Update{Past: past}})
		return err
	})
	if err != nil {
		return refusal{http.StatusServiceUnavailable, err.Error()}
	}
	return send(w, data)
}
