package action

import (
	"context"
	"errors"
	"strings"
	"time"

	"gpuctl/cluster"
)

// AutopilotNote ends the reason of a node that the autopilot has drained and is not repairing.
const AutopilotNote = partSeparator + "drained by " + cluster.Autopilot

// DrainedByAutopilot reports whether the autopilot drained a node, and nobody has added to its reason.
func DrainedByAutopilot(s cluster.NodeState) bool {
	why, found := strings.CutSuffix(normalizeReason(s.Reason), AutopilotNote)
	return s.Drain && found && strings.HasPrefix(why, cluster.ReasonPrefix) && !strings.Contains(why, partSeparator)
}

// OutByAutopilot reports whether a node is out of service, and the autopilot took it out.
func OutByAutopilot(s cluster.NodeState) bool {
	return !s.InService() && (strings.Contains(s.Reason, AutopilotNote) || s.RepairClaim().Owner == cluster.Autopilot)
}

// Now returns the time on the cluster's clock.
func (e *Executor) Now() time.Time { return e.opts.Now() }

// ReadNodes asks the scheduler for all nodes, by name.
func (e *Executor) ReadNodes(ctx context.Context) (map[string]cluster.Machine, error) {
	return e.readNodes(ctx, nil)
}

// breakerSubject stands in the journal where a claim has its finding.
const breakerSubject = "autopilot"

// A Breaker is the state of the autopilot's breaker.
type Breaker struct {
	Trip    *cluster.JournalRecord // nil unless it has tripped since its last reset
	ResetAt time.Time              // zero if it was never reset
}

// Breaker reads the breaker's state from the journal. A trip may be older than the journal's recent part, so the first call
// reads the whole file.
func (e *Executor) Breaker() (Breaker, error) {
	e.breakerMu.Lock()
	defer e.breakerMu.Unlock()
	var records []cluster.JournalRecord
	if e.breaker == nil {
		var err error
		records, _, err = e.opts.Journal.Read()
		if err != nil {
			return Breaker{}, err
		}
		e.breaker = new(Breaker)
	}
	for _, r := range e.opts.Journal.recent() {
		if r.intent.About != nil && r.intent.About.Finding == breakerSubject {
			records = append(records, r.toModel())
		}
	}
	for _, r := range records {
		switch {
		case r.Cluster != e.site().Name:
		case r.Action == cluster.TripBreaker:
			e.breaker.Trip = &r
		case r.Action == cluster.ResetBreaker:
			*e.breaker = Breaker{ResetAt: r.Time}
		}
	}
	return *e.breaker, nil
}

// TripBreaker stops the autopilot from beginning anything, until a person resets the breaker.
func (e *Executor) TripBreaker(why string) error { return e.noteBreaker(cluster.TripBreaker, why) }

// ResetBreaker lets the autopilot act again. It changes only the journal, but the autopilot then changes the cluster.
func (e *Executor) ResetBreaker(note string) error {
	switch b, err := e.Breaker(); {
	case err != nil:
		return err
	case e.opts.ReadOnly:
		return errReadOnly
	case b.Trip == nil:
		return errors.New("the journal shows no tripped breaker; connect to the server as an operator, or run this under the server's account")
	}
	return e.noteBreaker(cluster.ResetBreaker, note)
}

func (e *Executor) noteBreaker(action cluster.Action, text string) error {
	note := e.newNote(action, text[:min(len(text), maxNoteBytes)])
	note.About = &entryAbout{Finding: breakerSubject}
	return e.appendNote(note)
}

// Unfinished returns the user's workflows that hold a node, or held one and have not noticed that they lost it.
func (e *Executor) Unfinished() (unfinished []*cluster.RepairStatus) {
	a := e.opts.Assessment()
	for node, workflows := range e.workflows().byNode {
		n := a.Node(node)
		for _, w := range workflows {
			claimed := w.Steps[0].Effect == cluster.Done || n != nil && n.RepairClaim().ID == w.ID
			if claimed && !w.Over() && w.Owner == e.User() {
				unfinished = append(unfinished, w)
				break // a later one gets its turn when this one has ended
			}
		}
	}
	return unfinished
}
