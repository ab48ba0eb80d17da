package action

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
)

const (
	maxEntryBytes = 4 << 20 // enough for an action on 10,000 nodes
	maxNameBytes  = 1000
	maxClockSkew  = 5 * time.Minute // between the machines of a team
)

// checkIdentity returns an error unless this version can read an entry, and tell it from others.
func checkIdentity(e *entry) error {
	switch {
	case e.Version != journalVersion:
		return fmt.Errorf("it has format %d, and this gpuctl reads format %d", e.Version, journalVersion)
	case !isName(e.ID):
		return errors.New("it has no valid id")
	case e.Phase != phaseIntent && e.Phase != phaseOutcome && e.Phase != phaseNote:
		return errors.New("its phase is unknown")
	default:
		return nil
	}
}

// checkShape returns an error unless an entry has the fields that gpuctl writes for its phase and its action.
func checkShape(e *entry) error {
	subjects := 0
	for _, given := range []bool{len(e.Nodes) > 0, e.Job != nil, e.Finding != nil, e.About != nil} {
		if given {
			subjects++
		}
	}
	switch {
	case subjects != 1 || !fitsAction(e):
		return errors.New("its subject does not fit its action")
	case e.Phase != phaseOutcome && (!isName(e.User) || !isName(e.Action)):
		return errors.New("it has no valid user or action")
	case e.Phase == phaseNote && len(e.Reason) > maxNoteBytes:
		return fmt.Errorf("its note has more than %d bytes", maxNoteBytes)
	default:
		return nil
	}
}

func fitsAction(e *entry) bool {
	switch action := cluster.Action(e.Action); {
	case action.JournalOnly() != (e.Phase == phaseNote):
		return false
	case action == cluster.Snooze || action == cluster.Unsnooze:
		return e.Finding != nil && isName(e.Finding.ID)
	case action == cluster.Claim || action == cluster.Unclaim:
		return e.About != nil && (e.About.Node == "" || e.About.Finding == "") && isName(e.About.Node+e.About.Finding)
	case action == cluster.TripBreaker || action == cluster.ResetBreaker:
		return e.About != nil && *e.About == entryAbout{Finding: breakerSubject}
	case action == cluster.AddNote:
		return e.About != nil && e.About.Finding == "" && isName(e.About.Node)
	case e.Job != nil:
		return isName(e.Job.Name)
	default:
		return len(e.Nodes) > 0 && !slices.ContainsFunc(e.Nodes, func(n entryNode) bool { return !isName(n.Name) })
	}
}

func isName(s string) bool { return s != "" && len(s) <= maxNameBytes }

// checkTimes compares an entry's times with the time at which it was received.
func checkTimes(e *entry) error {
	switch age := e.Received.Sub(e.Time); {
	case age < -maxClockSkew:
		return errors.New("its time is in the future; check the clock of the machine that wrote it")
	case age > maxSnooze+maxClockSkew:
		return errors.New("it is more than 90 days old")
	case e.Finding != nil && e.Finding.Until.Sub(e.Time) > maxSnooze:
		return errors.New("its snooze lasts more than 90 days")
	default:
		return nil
	}
}
