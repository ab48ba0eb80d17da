package action

import (
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

const (
	maxSnooze    = 90 * 24 * time.Hour
	maxNoteBytes = 1000
)

// Snooze silences a finding for a time. A duration of 0 ends the snooze. It changes only the journal, so it is allowed in
// read-only mode.
func (e *Executor) Snooze(s cluster.SnoozeRequest) error {
	assessment := e.opts.Assessment()
	entry := e.newNote(cluster.Unsnooze, s.Note)
	entry.Finding = &entryFinding{ID: s.Finding, Verdict: s.Verdict, Extent: s.Extent}
	switch {
	case s.For == 0 && assessment.Snapshot.Snoozes()[s.Finding] == nil:
		return fmt.Errorf("%s is not snoozed; `gpuctl journal` lists the snoozes", s.Finding)
	case s.For == 0:
	case s.For < time.Minute || s.For > maxSnooze:
		return errors.New("a snooze must last from 1m to 90d")
	case strings.TrimSpace(s.Note) == "" || len(s.Note) > maxNoteBytes:
		return fmt.Errorf("a snooze needs a note of at most %d bytes, to tell your team why", maxNoteBytes)
	case s.Verdict == "" && !assessment.MayShowLater(s.Finding):
		return fmt.Errorf("there is no finding %s; %s", s.Finding, listFindings(assessment))
	default:
		entry.Action = string(cluster.Snooze)
		entry.Finding.Until = entry.Time.Add(s.For)
	}
	return e.appendNote(entry)
}

// newNote returns an entry that changes only the journal.
func (e *Executor) newNote(action cluster.Action, text string) entry {
	note := newEntry(cluster.Plan{Cluster: e.site().Name, Request: cluster.Request{Action: action, Reason: text}}, e.User(), e.entryTime())
	note.Phase = phaseNote
	return note
}

func (e *Executor) appendNote(note entry) error {
	if err := e.opts.Journal.append(note); err != nil {
		return fmt.Errorf("the journal could not be written: %w", err)
	}
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.ReadIfChanged()})
	return nil
}

// NewSnoozeRequest returns a request to snooze a finding in its current state. If the assessment has no such finding, the
// request holds only the ID.
func NewSnoozeRequest(a *scoring.Assessment, id string) cluster.SnoozeRequest {
	s := cluster.SnoozeRequest{Finding: id}
	if at := slices.IndexFunc(a.Findings, func(f *scoring.Finding) bool { return f.ID == id }); at >= 0 {
		s.Verdict, s.Extent = a.Findings[at].Verdict.String(), a.Findings[at].Extent()
	}
	return s
}

func listFindings(a *scoring.Assessment) string {
	if len(a.Findings) == 0 {
		return "there are none"
	}
	ids := make([]string, len(a.Findings))
	for i, f := range a.Findings {
		ids[i] = f.ID
	}
	return "the current findings are: " + textfmt.FirstFew(ids)
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return ""
}
