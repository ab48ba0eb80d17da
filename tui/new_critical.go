package tui

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

const (
	// firstSweepTime is the longest that the first reading of a cluster is expected to take.
	firstSweepTime = 10 * time.Minute
	// forgetFindingAfter is how long a finding is remembered after it was last seen.
	forgetFindingAfter = 24 * time.Hour
)

// A criticalTracker picks the findings of one cluster that have become critical since the cockpit opened it.
type criticalTracker struct {
	opened   time.Time
	previous *cluster.Snapshot
	seen     map[string]*occurrence // by finding id
}

// An occurrence is one period during which a finding lasted.
type occurrence struct {
	nodes       []string
	lastSeen    time.Time
	wasCritical bool
	ended       bool // it has been absent while its nodes were read
}

func newCriticalTracker(a *scoring.Assessment, now time.Time) *criticalTracker {
	t := &criticalTracker{opened: now, previous: a.Snapshot, seen: map[string]*occurrence{}}
	t.update(a)
	return t
}

// update takes the next assessment, and returns its findings that are critical for the first time and are not snoozed.
func (t *criticalTracker) update(a *scoring.Assessment) (critical []*scoring.Finding) {
	now := a.Snapshot.Time
	present := make(map[string]bool, len(a.Findings))
	for _, f := range a.Findings {
		o := t.seen[f.ID]
		appeared := o == nil || o.ended && f.Since.After(o.lastSeen)
		if appeared {
			o = new(occurrence)
			t.seen[f.ID] = o
		}
		o.nodes, o.lastSeen, o.ended, present[f.ID] = f.Nodes(), now, false, true
		if f.Severity != scoring.SeverityCritical || o.wasCritical {
			continue
		}
		o.wasCritical = true
		if f.Open() && !t.wasThereAtStart(f, appeared, a.Snapshot) {
			critical = append(critical, f)
		}
	}
	unread := func(name string) bool { return a.Node(name) == nil || a.Node(name).Health == scoring.HealthUnknown }
	for id, o := range t.seen {
		switch {
		case now.Sub(o.lastSeen) > forgetFindingAfter:
			delete(t.seen, id)
		case !present[id] && !o.ended:
			o.ended = slices.ContainsFunc(o.nodes, func(name string) bool { return !unread(name) })
		}
	}
	t.previous = a.Snapshot
	return critical
}

// wasThereAtStart reports whether a finding was probably critical before the cockpit opened, and only had to be read.
func (t *criticalTracker) wasThereAtStart(f *scoring.Finding, appeared bool, s *cluster.Snapshot) bool {
	switch {
	case appeared && !f.Since.After(t.opened):
		return true
	case appeared && hasOwnDate(f), s.Time.Sub(t.opened) > firstSweepTime:
		return false
	case t.previous.Inventory == nil && s.Inventory != nil, t.previous.Queue == nil && s.Queue != nil:
		return true
	default:
		return slices.ContainsFunc(f.Nodes(), func(name string) bool { return hasFirstRead(t.previous.Node(name), s.Node(name)) })
	}
}

// hasOwnDate reports whether a finding is known to have begun before it was read, as one from a dated Xid is.
func hasOwnDate(f *scoring.Finding) bool {
	for _, e := range f.Evidence {
		if !f.Since.Before(e.Origin.At) {
			return false
		}
	}
	return true
}

// hasFirstRead reports whether a source has read a part of a node that it had not read before. Either node may be nil.
func hasFirstRead(before, after *cluster.Node) bool {
	if before == nil || after == nil {
		return after != nil
	}
	return slices.ContainsFunc(after.Reads, func(read cluster.ReadStatus) bool {
		return read.Origin != nil && !slices.ContainsFunc(before.Reads, func(earlier cluster.ReadStatus) bool {
			return earlier.Subsystem == read.Subsystem && earlier.Source == read.Source && earlier.Origin != nil
		})
	})
}
