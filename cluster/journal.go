package cluster

import (
	"slices"
	"time"
)

// A Journal lists the actions that people have taken with gpuctl, on any cluster.
type Journal struct {
	Records []JournalRecord // the recent ones, oldest first
	Version int             // increases with each change
}

// A JournalRecord is one action on one node, job or finding.
type JournalRecord struct {
	Time               time.Time
	Cluster, User      string
	Action             Action
	Node, Job, Finding string // exactly one of them is set
	Workload           string // for Evict: the workload that was asked to leave the node
	Reason             string // for Snooze, Claim and AddNote: the note
	StateBefore        string // for Snooze: the finding's verdict
	ReasonBefore       string
	Commands           []string
	Effect             Effect // Unconfirmed if no outcome was recorded
	StateAfter         string
	ReasonAfter        string
	Detail             string
	Until              time.Time // when a snooze ends
	Extent             *Extent   // what the finding covered when it was snoozed; nil if not known
	Workflow           *Workflow // the repair or the roll that this is a step of, if any
}

// An Extent is how much a finding covers.
type Extent struct {
	Devices  int  `json:"devices,omitempty"`  // how many GPUs, ports or mounts of its node
	Nodes    int  `json:"nodes,omitempty"`    // how many nodes share the finding
	Critical bool `json:"critical,omitempty"` // the finding's severity is critical
}

// Subject names what was acted on.
func (r *JournalRecord) Subject() string {
	if r.Job != "" {
		return "job " + r.Job
	}
	if r.Workload != "" {
		return r.Workload + " on " + r.Node
	}
	return r.Node + r.Finding
}

// NoOutcome is the detail of a record whose outcome is not in the journal.
const NoOutcome = "no outcome is recorded: gpuctl is still at it, was killed, or could not write; check before trying again"

// Unfinished reports whether the journal has only the intent of the action.
func (r *JournalRecord) Unfinished() bool { return r.Effect == Unconfirmed && r.Detail == NoOutcome }

// WasRequeued reports whether the journal shows that this run of a job was requeued. The queue shows that only at its next poll.
func (s *Snapshot) WasRequeued(j *Job) bool {
	if s.Journal == nil {
		return false
	}
	for i := range s.Journal.Records {
		if r := &s.Journal.Records[i]; r.Action == Requeue && r.Job == j.ID && r.Effect == Done && r.Cluster == s.Site.Name && r.Time.After(j.Start) {
			return true
		}
	}
	return false
}

// A SnoozeRequest asks to hide a finding for some time.
type SnoozeRequest struct {
	Finding, Verdict string  // its id and its current verdict; the verdict is empty if the finding is not active
	Extent           *Extent // nil if the finding is not active
	Note             string
	For              time.Duration
}

// Snoozes returns the snoozes of this cluster's findings that have not ended, by finding.
func (s *Snapshot) Snoozes() map[string]*JournalRecord {
	if s.Journal == nil {
		return nil
	}
	snoozes := map[string]*JournalRecord{}
	for i := range s.Journal.Records {
		switch r := &s.Journal.Records[i]; {
		case r.Action != Snooze && r.Action != Unsnooze || r.Cluster != s.Site.Name:
		case r.Action == Snooze && s.Time.Before(r.Until):
			snoozes[r.Finding] = r
		default:
			delete(snoozes, r.Finding)
		}
	}
	return snoozes
}

// AuthorOf returns who set a node's reason. For a change made through sudo, the scheduler names root, but the journal names the person.
func (s *Snapshot) AuthorOf(node string, state NodeState) string {
	if s.Journal == nil || state.ReasonBy != "root" {
		return state.ReasonBy
	}
	for _, r := range slices.Backward(s.Journal.Records) {
		if r.Node != node || r.Cluster != s.Site.Name || r.Workload != "" || r.Action.JournalOnly() || r.keepsReason() {
			continue
		}
		const slack = 5 * time.Minute // between the journal's time and the scheduler's, whose clocks may differ
		takesOut := r.Action == Drain || r.Action == Reboot || r.Action == Repair || r.Action == Roll
		setTheReason := takesOut && r.Effect == Done && r.ReasonAfter == state.Reason
		if setTheReason && state.ReasonAt.Sub(r.Time).Abs() < slack+s.Site.Skew.Abs() {
			return r.User
		}
		break
	}
	return state.ReasonBy
}

// keepsReason reports whether the record sends nothing to the scheduler: a command, a test, or some steps of a repair or a roll.
func (r *JournalRecord) keepsReason() bool {
	return r.Action == Exec || r.Action == Test || r.Workflow != nil && !slices.Contains([]Action{Repair, Roll, Reboot, Undrain}, r.Action)
}

// nameAuthors corrects the author of each reason that gpuctl set through sudo.
func (s *Snapshot) nameAuthors() {
	cloned := false
	for i, n := range s.Nodes {
		author := s.AuthorOf(n.Name, n.NodeState)
		if author == n.ReasonBy {
			continue
		}
		if !cloned {
			s.Nodes, cloned = slices.Clone(s.Nodes), true
		}
		s.Nodes[i] = edited(n, func(n *Node) { n.ReasonBy = author })
	}
}
