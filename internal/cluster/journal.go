package cluster

import "time"

// A Journal is what people have had gpuctl do, on any cluster.
type Journal struct {
	Records []JournalRecord // oldest first
}

// A JournalRecord is one action on one node, job or finding.
type JournalRecord struct {
	Time               time.Time
	Cluster, User      string
	Action             Action
	Node, Job, Finding string // one of them
	Workload           string // that was evicted from the node
	Reason             string // or a snooze's note
	StateBefore        string // or the verdict that was snoozed
	ReasonBefore       string
	Commands           []string
	Effect             Effect // Unconfirmed if no outcome was recorded
	StateAfter         string
	Detail             string
	Until              time.Time // when a snooze ends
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

// A Snoozing asks for a finding to be set aside.
type Snoozing struct {
	Finding, Verdict string // its id, and its verdict now; a graver one wakes it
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
		case r.Finding == "" || r.Cluster != s.Site.Name:
		case r.Action == Snooze && s.Time.Before(r.Until):
			snoozes[r.Finding] = r
		default:
			delete(snoozes, r.Finding)
		}
	}
	return snoozes
}
