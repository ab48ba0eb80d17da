package socket

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/engine"
)

var errTooSlow = errors.New("the client has fallen behind")

func (s *Server) stream(w http.ResponseWriter, r *http.Request, c caller) error {
	if !s.isOperator(c) {
		return s.streamOwnJobs(w, r, c)
	}
	view := s.Engine.Subscribe()
	defer view.Close()
	c.setFocuser(view.Focus)

	var updates chan func() []byte
	defer func() { s.Updates.leave(updates) }()
	err := s.sendLarge(w, r, func() Message {
		return Message{Checkpoint: sharedCheckpoint(s.Engine.Share(func() { updates = s.Updates.join() }))}
	})
	if err == nil && r.URL.Query().Has("charts") {
		err = s.sendLarge(w, r, func() Message { return Message{Charts: s.Engine.Charts()} })
	}
	if err != nil {
		return err
	}
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for s.isOperator(c) && !s.isStuck() {
		select {
		case encoded, ok := <-updates:
			if !ok {
				return errTooSlow
			}
			if err := send(w, encoded()); err != nil {
				return err
			}
		case <-check.C:
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

// sendLarge makes and encodes one large message at a time, so that many clients that attach at once do not multiply the memory.
func (s *Server) sendLarge(w http.ResponseWriter, r *http.Request, message func() Message) error {
	var data []byte
	err := oneAtATime(r.Context(), s.encoding, func() error {
		data = encode(message())
		return nil
	})
	if err != nil {
		return err
	}
	return send(w, data)
}

// sharedCheckpoint leaves out what a viewer reads with their own rights, and the journal, which is copied entry by entry.
func sharedCheckpoint(c *engine.Checkpoint) *engine.Checkpoint {
	s := *c.Snapshot
	s.Logs, s.Endings, s.ProbeResults, s.Journal = nil, nil, nil, nil
	s.Sources = slices.DeleteFunc(slices.Clone(s.Sources), func(source cluster.SourceStatus) bool { return !isShared(source) })
	return &engine.Checkpoint{Snapshot: &s, Scoring: c.Scoring}
}

func (c *accountConn) setFocuser(focus func([]string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.focus = focus
}

// maxFocus is more nodes than a screen lists.
const maxFocus = 256

func (s *Server) focus(w http.ResponseWriter, r *http.Request, c caller) error {
	var nodes []string
	if err := readJSON(w, r, 1<<20, &nodes); err != nil {
		return err
	}
	snapshot := s.Engine.Latest().Snapshot
	nodes = slices.DeleteFunc(nodes, func(name string) bool { return snapshot.Node(name) == nil })
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.focus != nil {
		c.focus(slices.Clone(nodes[:min(len(nodes), maxFocus)]))
	}
	return nil
}

// focusOnFindings keeps the nodes that the Overview lists in focus until ctx ends. A cockpit that shows the Overview then asks for nothing more.
func (s *Server) focusOnFindings(ctx context.Context) {
	const listed = 8
	view := s.Engine.Subscribe()
	defer view.Close()
	for {
		select {
		case <-view.Changed():
		case <-ctx.Done():
			return
		}
		var nodes []string
		found := view.Latest().Findings
		for _, f := range found[:min(len(found), listed)] {
			if f.Node != nil {
				nodes = append(nodes, f.Node.Name)
			}
		}
		view.Focus(nodes)
	}
}
