package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// maxRoundTime is the longest acceptable time to visit every node once. Above this, report the source as partial.
const maxRoundTime = 2 * time.Minute

// allowance returns how many visits may begin now. Up to two seconds of unused rate carry over from earlier polls.
func (s *Sweep) allowance(now time.Time) int {
	saved := 2 * time.Second
	if earliest := now.Add(-saved); s.rateUsedUntil.Before(earliest) || s.rateUsedUntil.After(now) {
		s.rateUsedUntil = earliest
	}
	return int(now.Sub(s.rateUsedUntil) / s.gap())
}

// gap is the mean time from the start of one visit to that of the next.
func (s *Sweep) gap() time.Duration { return max(1, time.Second/time.Duration(s.opts.Rate)) }

// due returns the nodes that are ready for a visit, the most overdue first.
func (s *Sweep) due(names []string, req cluster.PollRequest) []*node {
	var due []*node
	for _, name := range names {
		n := s.nodes[name]
		interval := s.opts.Interval
		n.onScreen = slices.Contains(req.Focus, name)
		if n.onScreen {
			interval = min(interval, s.opts.FocusInterval)
		}
		if since := req.Now.Sub(n.visitedAt); !n.busy && !n.refused && (since >= interval || req.Complete) {
			due = append(due, n)
			n.overdue = min(since.Seconds(), 1e6) / interval.Seconds()
		}
	}
	slices.SortStableFunc(due, func(a, b *node) int { return cmp.Compare(b.overdue, a.overdue) })
	return due
}

// limitRate returns the due nodes that may be visited now. It reserves one slot for a node on screen, which on a large cluster
// would otherwise wait half a round.
func (s *Sweep) limitRate(due []*node, now time.Time) []*node {
	room := min(len(due), s.allowance(now), s.opts.Concurrency-s.visiting)
	if i := slices.IndexFunc(due, func(n *node) bool { return n.onScreen }); i >= room && room > 1 {
		due[room-1] = due[i]
	}
	s.rateUsedUntil = s.rateUsedUntil.Add(time.Duration(room) * s.gap())
	return due[:room]
}

// roundTime estimates how long it takes to visit each node once, from the durations of their last visits.
func (s *Sweep) roundTime(names []string) time.Duration {
	const typicalVisit = 5 * time.Second
	var busy, paced time.Duration
	for _, name := range names {
		if n := s.nodes[name]; !n.refused {
			busy += cmp.Or(n.took, typicalVisit)
			paced += s.gap()
		}
	}
	round := max(paced, busy/time.Duration(s.opts.Concurrency))
	return round + round/time.Duration(max(1, s.opts.Rate-1)) // allow for the slot that is reserved for the screen
}

// ttl lets readings stay fresh through two rounds.
func (s *Sweep) ttl(round time.Duration) time.Duration {
	return max(min(2*round, 5*time.Minute), 2*s.opts.Interval) + 30*time.Second
}

// lagWarning describes how slow the sweep is, if it is too slow to be the only source. Otherwise it returns "".
func (s *Sweep) lagWarning(nodes int, round time.Duration) string {
	if s.opts.HasPrometheus || round <= max(maxRoundTime, s.opts.Interval) {
		return ""
	}
	return fmt.Sprintf("reading %s over SSH takes about %s, so faults on nodes that are not on screen can appear that much later; use --prometheus",
		textfmt.Count(nodes, "node"), textfmt.Duration((round + time.Minute - 1).Truncate(time.Minute)))
}
