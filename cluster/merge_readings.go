package cluster

import (
	"math/bits"
	"slices"
	"time"
)

// mergeReadings merges one source's readings into stored, so that each value comes from exactly one source.
// A source replaces and withdraws its own values. Between two sources, a fresh value that was read from the node beats
// the monitoring system's, which lags by a scrape. In other cases the newer value wins. next is nil if the source has no readings.
func mergeReadings(stored, next []Reading, from *Origin, now time.Time) {
	var last *Origin // most readings have the same origin, so the answer for the last one is kept
	var replaces bool
	for i, old := range stored {
		var r Reading
		if next != nil {
			r = next[i]
		}
		if old.Known() && old.Origin != last {
			last, replaces = old.Origin, from.replaces(old.Origin)
		}
		if !old.Known() || replaces || r.Known() && outranks(r.Origin, old.Origin, now) {
			stored[i] = r
		}
	}
}

// replaces reports whether o's source has taken over from other's. gpuctl reads a node directly in
// only one way at a time, so the agent's values replace those of nvidia-smi, and the other way round.
func (o *Origin) replaces(other *Origin) bool {
	return o.Source == other.Source || !o.Monitored && !other.Monitored
}

// outranks reports whether a value from a is to be trusted more than a value from b.
func outranks(a, b *Origin, now time.Time) bool {
	if a.Monitored != b.Monitored && a.Fresh(now) && b.Fresh(now) {
		return b.Monitored
	}
	return a.At.After(b.At)
}

// A readingsMerger merges the readings of one device after another. Most devices have the same template as the one before,
// so it keeps what it has worked out about the last template.
type readingsMerger[M GPUMetric | PortMetric] struct {
	packer[M]
	counters uint64 // has a bit for each error counter

	replaced struct {
		template *template
		by       *Origin
		whole    bool
	}
	compared struct {
		before, after *template
		changed       uint64
	}
	noIncreases *Counters // the last that was made without increases; healthy devices share it
}

// merge is [mergeReadings] for packed readings.
func (rm *readingsMerger[M]) merge(stored *Readings[M], next []Reading, from *Origin, now time.Time) Readings[M] {
	if rm.replacesAll(stored.shared, from) {
		return rm.pack(next)
	}
	var buffer template
	all := buffer[:len(next)]
	stored.unpack(all)
	mergeReadings(all, next, from, now)
	return rm.pack(all)
}

// replacesAll reports whether a source replaces every reading of a template, as it does when it is the device's only source.
func (rm *readingsMerger[M]) replacesAll(t *template, from *Origin) bool {
	if t == nil {
		return true
	}
	last := &rm.replaced
	if t != last.template || from != last.by {
		last.template, last.by = t, from
		last.whole = !slices.ContainsFunc(t[:], func(r Reading) bool { return r.Known() && !from.replaces(r.Origin) })
	}
	return last.whole
}

// trackIncreases returns c with what two successive readings of a device show about its error counters. It does not modify c.
func (rm *readingsMerger[M]) trackIncreases(c *Counters, before, after *Readings[M]) *Counters {
	toCheck := rm.counters & (before.differs | after.differs | rm.changedCounters(before.shared, after.shared))
	if toCheck == 0 {
		return c
	}
	next := *c
	for ; toCheck != 0; toCheck &= toCheck - 1 {
		m := M(bits.TrailingZeros64(toCheck))
		next.observe(uint8(m), before.Of(m), after.Of(m))
	}
	switch {
	case next.WatchedSince.Equal(c.WatchedSince) && slices.Equal(next.Increases, c.Increases):
		return c
	case len(next.Increases) > 0:
		return new(next)
	case rm.noIncreases == nil || !rm.noIncreases.WatchedSince.Equal(next.WatchedSince) || rm.noIncreases.Resumed != next.Resumed:
		rm.noIncreases = new(next)
	}
	return rm.noIncreases
}

// changedCounters returns a bit for each error counter that has another value or another source in the later template.
func (rm *readingsMerger[M]) changedCounters(before, after *template) uint64 {
	if before == nil || after == nil {
		return rm.counters
	}
	last := &rm.compared
	if before != last.before || after != last.after {
		last.before, last.after, last.changed = before, after, 0
		for rest := rm.counters; rest != 0; rest &= rest - 1 {
			m := bits.TrailingZeros64(rest)
			if was, is := before[m], after[m]; is.Known() && (!sameSource(was, is) || was.Value != is.Value) {
				last.changed |= 1 << m
			}
		}
	}
	return last.changed
}
