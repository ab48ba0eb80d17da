package present

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// An EventFeed picks the new events from each list of a cluster's events. The zero EventFeed has seen none.
//
// An event has no id, and a later list may give it another time or wording: accounting dates a drain differently than the node's state did,
// and a finding's summary grows. So an event that appears is taken for a correction if one like it has disappeared.
type EventFeed struct {
	seen     map[eventTopic][]*seenEvent
	listedAt time.Time // the time of the last list
}

// An eventTopic is what stays the same when an event is corrected.
type eventTopic struct{ kind, subject string }

type seenEvent struct {
	scoring.Event
	listedAt time.Time // the time of the last list that had it
	matched  bool      // the present list has it
}

func topicOf(e *scoring.Event) eventTopic {
	switch e.Kind {
	case scoring.EventFinding, scoring.EventXid: // an Xid's own event replaces that of its finding
		if len(e.Nodes) > 1 { // the subject of a shared fault changes as nodes join it
			return eventTopic{kind: scoring.EventFinding}
		}
		return eventTopic{scoring.EventFinding, e.Subject}
	case scoring.EventDown, string(cluster.Reboot): // the journal's record replaces the scheduler's
		return eventTopic{scoring.EventDrain, e.Subject}
	case string(cluster.Undrain), string(cluster.Undo):
		return eventTopic{scoring.EventReturn, e.Subject}
	default:
		return eventTopic{e.Kind, e.Subject}
	}
}

// Next returns the events that no earlier list had, oldest first. The list has the events from from to now, newest first.
func (f *EventFeed) Next(events []scoring.Event, from, now time.Time) []scoring.Event {
	f.forget(from)
	fresh := slices.Clone(events)
	slices.Reverse(fresh)
	// The surest matches go first, so that a doubtful one cannot take their place.
	for _, same := range []func(*seenEvent, *scoring.Event) bool{isUnchanged, isReworded, f.isRedated} {
		fresh = slices.DeleteFunc(fresh, func(e scoring.Event) bool {
			for _, seen := range f.seen[topicOf(&e)] {
				if !seen.matched && same(seen, &e) {
					*seen = seenEvent{Event: e, listedAt: now, matched: true}
					return true
				}
			}
			return false
		})
	}
	for _, e := range fresh {
		topic := topicOf(&e)
		f.seen[topic] = append(f.seen[topic], &seenEvent{Event: e, listedAt: now})
	}
	f.listedAt = now
	return fresh
}

// forget prepares for a new list. It drops the events that are too old to be listed again.
func (f *EventFeed) forget(from time.Time) {
	if f.seen == nil {
		f.seen = map[eventTopic][]*seenEvent{}
	}
	for topic, events := range f.seen {
		events = slices.DeleteFunc(events, func(e *seenEvent) bool { return e.At.Before(from) && (!e.Undated || e.listedAt.Before(from)) })
		for _, e := range events {
			e.matched = false
		}
		f.seen[topic] = events
		if len(events) == 0 {
			delete(f.seen, topic)
		}
	}
}

func isUnchanged(seen *seenEvent, e *scoring.Event) bool {
	return seen.At.Equal(e.At) && seen.Kind == e.Kind && seen.Subject == e.Subject && seen.Summary == e.Summary
}

func isReworded(seen *seenEvent, e *scoring.Event) bool {
	const rounding = time.Second // schedulers give whole seconds
	return seen.At.Sub(e.At).Abs() <= rounding
}

// isRedated reports whether e is the seen event with another time. What happened after the seen event had disappeared is always new.
func (f *EventFeed) isRedated(seen *seenEvent, e *scoring.Event) bool {
	const near = 2 * time.Minute
	if seen.Undated && e.Undated {
		return seen.Summary == e.Summary
	}
	justReplaced := seen.listedAt.Equal(f.listedAt)
	return !e.At.After(seen.listedAt) && (justReplaced || seen.Summary == e.Summary || seen.At.Sub(e.At).Abs() <= near)
}
