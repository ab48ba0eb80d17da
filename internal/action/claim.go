package action

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// Claim records that the user is working on a node or a finding, or that nobody is. It returns a sentence that says what was
// done, and whose claim that ended. It changes only the journal, so it is allowed in read-only mode.
func (e *Executor) Claim(req cluster.ClaimRequest) (string, error) {
	target, err := findClaimTarget(e.opts.Assessment(), req.Subject)
	current := target.claim
	switch {
	case err != nil:
		return "", err
	case len(req.Note) > maxNoteBytes:
		return "", fmt.Errorf("a note may have at most %d bytes", maxNoteBytes)
	case req.GiveUp && current == nil:
		return "", fmt.Errorf("nobody has claimed %s", req.Subject)
	case req.GiveUp && current.Subject() != req.Subject:
		return "", fmt.Errorf("%s has claimed %s; unclaim that instead", current.User, current.Subject())
	}
	note, done := e.newNote(cluster.Claim, req.Note), "You have claimed "+req.Subject+"."
	note.About = &target.entryAbout
	if note.Time.Before(target.since) { // the node's clock is ahead, and an earlier claim would count for an earlier occurrence
		note.Time = target.since.UTC()
	}
	switch others := current != nil && current.User != note.User; {
	case req.GiveUp && others:
		note.Action, done = string(cluster.Unclaim), "You have removed the claim of "+current.User+" on "+req.Subject+"."
	case req.GiveUp:
		note.Action, done = string(cluster.Unclaim), "You have removed your claim on "+req.Subject+"."
	case others:
		done = "You took over " + req.Subject + " from " + current.User + "."
		note.Reason = withTakeover(req.Note, current.User)
	}
	if err := e.appendNote(note); err != nil {
		return "", err
	}
	return done, nil
}

// withTakeover adds the previous owner to a claim's note, so that the team sees the takeover. A note that would be too long stays as it is.
func withTakeover(note, from string) string {
	longer := strings.TrimSuffix("taken over from "+from+": "+note, ": ")
	if len(longer) > maxNoteBytes {
		return note
	}
	return longer
}

// A claimTarget is a node or a finding that can be claimed.
type claimTarget struct {
	entryAbout
	claim *cluster.JournalRecord // the claim that covers it now; may be nil
	since time.Time              // when the finding began
}

func findClaimTarget(a *scoring.Assessment, subject string) (claimTarget, error) {
	if at := slices.IndexFunc(a.Findings, func(f *scoring.Finding) bool { return f.ID == subject }); at >= 0 {
		return claimTarget{entryAbout{Finding: subject}, a.Findings[at].Owner, a.Findings[at].Since}, nil
	}
	if claim := a.NodeOwners()[subject]; claim != nil || a.Node(subject) != nil {
		return claimTarget{entryAbout: entryAbout{Node: subject}, claim: claim}, nil
	}
	if !strings.Contains(subject, "/") {
		return claimTarget{}, fmt.Errorf("there is no node %s", subject)
	}
	return claimTarget{}, fmt.Errorf("there is no finding %s; %s. You can also claim a node", subject, listFindings(a))
}

// AddNote writes a note on a node. It changes only the journal, so it is allowed in read-only mode.
func (e *Executor) AddNote(node, text string) error {
	switch {
	case e.opts.Assessment().Node(node) == nil:
		return fmt.Errorf("there is no node %s", node)
	case strings.TrimSpace(text) == "" || len(text) > maxNoteBytes:
		return fmt.Errorf("a note must not be empty, and may have at most %d bytes", maxNoteBytes)
	}
	note := e.newNote(cluster.AddNote, text)
	note.About = &entryAbout{Node: node}
	return e.appendNote(note)
}
