package connect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/server/socket"
)

// Every change goes to the user's own journal first, so nothing is lost while there is no server. An attached operator's journal and
// the server's then copy what the other lacks.

var errNotShared = errors.New("only you can see this in the journal; the team's journal is for root and the scheduler's operators")

// noteChange is told what the executor has read back after a change.
func (a *attachment) noteChange(u cluster.Update) {
	a.states.add(u.NodeStates, a.engine.Now())
	a.changed.Store(true)
	if s := a.session.Load(); s != nil && !s.Operator {
		s.showJournalProblem(errNotShared)
	}
}

// shareJournal copies the entries both ways, and has the group go on doing so.
func (s *session) shareJournal(ctx context.Context, group *errgroup.Group) error {
	next, err := s.Journal(ctx)
	if err != nil {
		return err
	}
	receive := func() error {
		entries, err := next()
		if err != nil {
			return err
		}
		if err := s.store(entries); err != nil {
			s.showJournalProblem(err)
		}
		return nil
	}
	if err := receive(); err != nil {
		return fmt.Errorf("%w: %w", errSessionEnded, err)
	}
	group.Go(func() error {
		for {
			if err := receive(); err != nil {
				return err
			}
			if journal := s.journal.ReadIfChanged(); journal != nil {
				s.engine.Observe(cluster.Update{Journal: journal})
			}
		}
	})
	group.Go(func() error {
		const every, retryAfter = time.Second / 2, 5 * time.Second
		for pause := every; s.View.Sleep(ctx, pause); {
			pause = every
			err := cmp.Or(s.store(nil), s.sendChanges(ctx))
			if err != nil {
				pause = retryAfter
			}
			if ctx.Err() == nil {
				s.showJournalProblem(err)
			}
		}
		return ctx.Err()
	})
	return nil
}

// store writes the server's entries to the own journal, with those that could not be written before.
func (s *session) store(entries []json.RawMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.have.Add(entries)
	s.unstored = append(s.unstored, entries...)
	if len(s.unstored) == 0 {
		return nil
	}
	if err := s.journal.Import(s.unstored, s.clusterName()); err != nil && !errors.Is(err, action.ErrRefused) {
		return fmt.Errorf("the team's snoozes and notes are missing, because they cannot be stored here: %w", err)
	}
	s.unstored = nil
	return nil
}

// sendChanges sends the entries that the server lacks, and the states of the nodes that this connection has changed.
func (s *session) sendChanges(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := socket.Changes{Entries: s.journal.Unshared(s.clusterName(), s.User, &s.have), NodeStates: s.states.take(s.engine.Now())}
	if len(changes.Entries)+len(changes.NodeStates) == 0 {
		return nil
	}
	switch err := s.Send(ctx, changes); {
	case errors.Is(err, action.ErrRefused):
		s.have.Add(changes.Entries) // it would be refused again
		return err
	case err != nil:
		return fmt.Errorf("your changes are in your own journal, and will be shared later: %w", err)
	}
	s.have.Add(changes.Entries)
	return nil
}

// showJournalProblem shows the team's journal as a source while something is wrong with it.
func (s *session) showJournalProblem(problem error) {
	const name = "journal"
	if problem == nil {
		s.engine.Forget(name)
		return
	}
	s.engine.Observe(cluster.Update{Status: &cluster.SourceStatus{
		Name: name, Role: cluster.StoreRole, Reads: "the team's journal", State: cluster.SourcePartial, Error: problem.Error(),
	}})
}

// nodeStates holds the states that were read back after a change. It is safe for concurrent use.
type nodeStates struct {
	mu     sync.Mutex
	states map[string]cluster.NodeState
	at     time.Time
}

func (n *nodeStates) add(states map[string]cluster.NodeState, now time.Time) {
	if len(states) == 0 {
		return
	}
	all := n.take(now)
	if all == nil {
		all = map[string]cluster.NodeState{}
	}
	maps.Copy(all, states)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.states, n.at = all, now
}

// take returns the states and forgets them. It returns none once they are old, because the server may know newer ones.
func (n *nodeStates) take(now time.Time) map[string]cluster.NodeState {
	const fresh = 3 * time.Second
	n.mu.Lock()
	defer n.mu.Unlock()
	states := n.states
	n.states = nil
	if now.Sub(n.at) > fresh {
		return nil
	}
	return states
}
