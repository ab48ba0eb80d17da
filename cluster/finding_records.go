package cluster

import (
	"cmp"
	"time"
)

// Overlaps reports whether two records are of one occurrence of a finding, as two runs of gpuctl may each have seen a part of it.
func (r *FindingRecord) Overlaps(other *FindingRecord) bool {
	endsBefore := func(a, b *FindingRecord) bool {
		return !a.Open() && !b.DetectedAt.Before(a.End) && b.DetectedAt.After(a.DetectedAt)
	}
	return r.ID == other.ID && !endsBefore(r, other) && !endsBefore(other, r)
}

// Joined returns one record for two that are of the same occurrence. It has the more severe description, or else the fuller one.
func (r *FindingRecord) Joined(other *FindingRecord) *FindingRecord {
	joined, rest := *r, other
	if other.describesMore(r) {
		joined, rest = *other, r
	}
	joined.Critical = joined.Critical || rest.Critical
	joined.Start, joined.DetectedAt = earliest(r.Start, other.Start), earliest(r.DetectedAt, other.DetectedAt)
	joined.DrainAt, joined.End = earliest(r.DrainAt, other.DrainAt), earliest(r.End, other.End)
	if rest.LastSeen.After(joined.LastSeen) {
		joined.LastSeen = rest.LastSeen
	}
	if joined.End.Before(joined.LastSeen) { // one run saw the fault after the other had given it up
		joined.End = time.Time{}
		if !r.Open() && !other.Open() {
			joined.End = joined.LastSeen
		}
	}
	return &joined
}

func (r *FindingRecord) describesMore(other *FindingRecord) bool {
	drains := func(r *FindingRecord) int {
		if r.DrainAt.IsZero() {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(drains(r), drains(other)), cmp.Compare(len(r.Nodes), len(other.Nodes)), cmp.Compare(len(r.Evidence), len(other.Evidence)),
		cmp.Compare(r.GPUsAtStake, other.GPUsAtStake)) > 0
}

// earliest returns the earlier of two times, of those that are not zero.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
