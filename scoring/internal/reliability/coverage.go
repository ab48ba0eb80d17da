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
