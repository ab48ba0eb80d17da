package findings

import (
	"math"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
)

// State is what the rules remember from one assessment to the next.
type State struct {
	conditions map[condition]spell
	found      []*Finding
}

// A condition is something that may hold of a node, a job or a device.
type condition struct {
	what, where string
	index       int
}

// A spell is a time through which a condition has held.
type spell struct {
	since, last time.Time
	until       time.Time // it outlives a break until then
	value       float64
}

type memory struct{ prev, next map[condition]spell }

func newMemory(prev State, now time.Time) memory {
	m := memory{prev.conditions, map[condition]spell{}}
	for c, s := range m.prev {
		if now.Before(s.until) {
			m.next[c] = s
		}
	}
	return m
}

// since returns when a condition that holds at the given time began to.
func (m memory) since(c condition, at time.Time) time.Time {
	if s, ok := m.prev[c]; ok && s.since.Before(at) {
		at = s.since
	}
	m.next[c] = spell{since: at}
	return at
}

// lasted measures between readings, so that one old reading never grows into a long fault.
func (m memory) lasted(c condition, at time.Time) time.Duration { return at.Sub(m.since(c, at)) }

// recurred is lasted for a condition that comes and goes: a break shorter than gap does not end it.
func (m memory) recurred(c condition, at time.Time, gap time.Duration) time.Duration {
	m.next[c] = spell{since: m.since(c, at), until: at.Add(gap)}
	return at.Sub(m.next[c].since)
}

// steady is lasted for as long as a value stays within a share of what it first was.
func (m memory) steady(c condition, v, share float64, at time.Time) time.Duration {
	s, ok := m.prev[c]
	if !ok || math.Abs(v-s.value) > share*s.value {
		s = spell{since: at, value: v}
	}
	m.next[c] = s
	return at.Sub(s.since)
}

// smooth returns a value's moving average, in which a reading fades by e in the given time.
func (m memory) smooth(c condition, v float64, at time.Time, fade time.Duration) float64 {
	s, ok := m.prev[c]
	switch {
	case !ok:
		s = spell{last: at, value: v}
	case at.After(s.last):
		s = spell{last: at, value: v + (s.value-v)*math.Exp(-at.Sub(s.last).Seconds()/fade.Seconds())}
	}
	m.next[c] = s
	return s.value
}

// keepEasing carries over each wavering finding that was seen a moment ago, so
// that the list does not flicker, unless another has taken its place.
func (a *assessor) keepEasing(earlier []*Finding) {
	current := a.found
	for _, old := range earlier {
		if !old.wavers || a.Now.Sub(old.seenAt) >= a.ClearAfter {
			continue
		}
		f := a.relink(old)
		if f != nil && !slices.ContainsFunc(current, f.replacedBy) {
			a.found = append(a.found, f)
		}
	}
}

func (f *Finding) replacedBy(other *Finding) bool {
	switch {
	case f.ID == other.ID:
		return true
	case f.part == jobPart:
		return other.effect > spares && slices.Contains(other.Jobs, f.Jobs[0])
	default:
		return f.part == other.part && (other.On(f.Node) || other.Shared != "" && slices.ContainsFunc(f.Members, other.On))
	}
}

// relink returns an earlier finding in terms of this fleet, or nil if what it was about has gone.
func (a *assessor) relink(old *Finding) *Finding {
	f := *old
	f.Easing, f.Jobs, f.Members, f.Parts, f.gpus = true, nil, nil, nil, nil
	for _, n := range old.Members {
		if n = a.Node(n.Name); n != nil {
			f.Members = append(f.Members, n)
		}
	}
	for _, j := range a.Placed {
		if j.State == cluster.Running && slices.ContainsFunc(old.Jobs, func(was *fleet.Job) bool { return was.Key == j.Key }) {
			f.Jobs = append(f.Jobs, j)
		}
	}
	if old.Node != nil {
		f.Node = a.Node(old.Node.Name)
	}
	if f.Node == nil && f.Members == nil && (f.part != jobPart || f.Jobs == nil) {
		return nil
	}
	return &f
}
