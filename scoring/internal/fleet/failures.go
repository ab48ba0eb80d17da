package fleet

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/cluster"
)

// Failures returns the unplanned outages of GPU nodes that the scheduler has recorded. Consecutive outages of a node are merged.
// origin is nil if there are no records.
func (f *Fleet) Failures() (outages []cluster.Outage, origin *cluster.Origin) {
	records := f.Snapshot.Accounting
	if records == nil || records.Outages == nil {
		return nil, nil
	}
	sorted := make([]*cluster.Outage, len(records.Outages.List))
	for i := range sorted {
		sorted[i] = &records.Outages.List[i]
	}
	slices.SortFunc(sorted, func(a, b *cluster.Outage) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), a.Start.Compare(b.Start))
	})
	for _, o := range sorted {
		last := len(outages) - 1
		switch n := f.Node(o.Node); {
		case n == nil || n.GPUsTotal == 0:
		case last >= 0 && outages[last].Node == o.Node && outages[last].End.Equal(o.Start):
			outages[last].End = o.End
		case o.Unplanned():
			outages = append(outages, *o)
		}
	}
	return outages, records.Origin
}
