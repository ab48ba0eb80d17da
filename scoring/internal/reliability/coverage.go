package reliability

import (
	"slices"

	"gpuctl/cluster"
)

// Coverage returns the periods in which every outage is known, oldest first. They are those that the scheduler's records cover,
// and those in which gpuctl watched the cluster. There are none if the scheduler does not show its nodes.
func Coverage(s *cluster.Snapshot) []cluster.Span {
	if s.Site.Scheduler == "" || len(s.Nodes) == 0 {
		return nil
	}
	var spans []cluster.Span
	if s.Past != nil {
		spans = slices.Clone(s.Past.Watched)
	}
	if records := s.Accounting; records != nil && records.Outages != nil && !records.Outages.From.IsZero() {
		spans = append(spans, cluster.Span{From: records.Outages.From, To: records.Origin.At})
	}
	return Join(append(spans, cluster.Span{From: s.Time, To: s.Time}))
}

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
