package reliability

import (
	"slices"
	"sort"
	"time"

	"gpuctl/cluster"
)

// Join sorts the spans, and joins those with less than [cluster.ShortestGap] between them. It leaves out the empty ones that remain.
func Join(spans []cluster.Span) (joined []cluster.Span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b cluster.Span) int { return a.From.Compare(b.From) }) {
		if last := len(joined) - 1; last >= 0 && s.From.Sub(joined[last].To) < cluster.ShortestGap {
			joined[last].To = later(joined[last].To, s.To)
		} else {
			joined = append(joined, s)
		}
	}
	return slices.DeleteFunc(joined, func(s cluster.Span) bool { return !s.To.After(s.From) })
}

// Clip returns the parts of the spans that are within a period. The spans must be in order, and must not overlap.
func Clip(spans []cluster.Span, period cluster.Span) (clipped []cluster.Span) {
	first := sort.Search(len(spans), func(i int) bool { return spans[i].To.After(period.From) })
	for _, s := range spans[first:] {
		s = cluster.Span{From: later(s.From, period.From), To: earlier(s.To, period.To)}
		if !s.To.After(s.From) {
			break
		}
		clipped = append(clipped, s)
	}
	return clipped
}

// Overlap returns how much of a period the spans cover. They must be as [Clip] needs them.
func Overlap(spans []cluster.Span, period cluster.Span) (total time.Duration) {
	for _, s := range Clip(spans, period) {
		total += s.To.Sub(s.From)
	}
	return total
}

// Gaps returns the parts of a period that the spans leave out. They must be as [Clip] needs them.
func Gaps(spans []cluster.Span, period cluster.Span) (gaps []cluster.Span) {
	from := period.From
	for _, s := range append(Clip(spans, period), cluster.Span{From: period.To, To: period.To}) {
		if s.From.After(from) {
			gaps = append(gaps, cluster.Span{From: from, To: s.From})
		}
		from = s.To
	}
	return gaps
}
