package store

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// changedOutages returns the outages that the history lacks or has otherwise. Unless regular is set, it looks for them only when
// a node has left service or returned.
func (t *Tracker) changedOutages(s *cluster.Snapshot, regular bool) (changed []cluster.OutageRecord, next map[string]time.Time) {
	differs := func(n *cluster.Node) bool {
		_, wasOut := t.saved.outages[n.Name]
		return wasOut == n.InService()
	}
	if !s.Inventory.Fresh(s.Time) || !regular && !slices.ContainsFunc(s.Nodes, differs) {
		return nil, t.saved.outages
	}
	next = map[string]time.Time{}
	for _, n := range s.Nodes {
		if !n.InService() {
			next[n.Name] = s.Time
		}
	}

	type key struct {
		node  string
		start int64
	}
	stored := make(map[key]cluster.OutageRecord, len(s.Past.Outages))
	for _, r := range s.Past.Outages {
		stored[key{r.Node, r.Start.UnixMilli()}] = r
	}
	all := s.Outages()
	for i, o := range all {
		r := cluster.OutageRecord{Outage: o, Open: o.End.IsZero()}
		old, known := stored[key{o.Node, o.Start.UnixMilli()}]
		isLatest := i == len(all)-1 || all[i+1].Node != o.Node
		justReturned := isLatest && old.Open && o.End.Equal(old.End) && s.Time.Sub(t.saved.outages[o.Node]) < cluster.ShortestGap
		if r.Open || justReturned {
			r.End = s.Inventory.At
		}
		if r.End.Before(r.Start) {
			r.End = r.Start
		}
		if !known || old.Open != r.Open || r.End.Sub(old.End).Abs() >= time.Millisecond || old.Reason != r.Reason {
			changed = append(changed, r)
		}
	}
	return changed, next
}

// withUnsavedOutages adds the outages of a batch that could not be saved. Nothing else may know of one that has ended since.
func (t *Tracker) withUnsavedOutages(outages []cluster.OutageRecord, s *cluster.Snapshot) []cluster.OutageRecord {
	current := len(outages)
	for _, old := range t.unsavedOutages {
		restated := func(o cluster.OutageRecord) bool { return o.Node == old.Node && o.Start.Equal(old.Start) }
		if !slices.ContainsFunc(outages[:current], restated) {
			n := s.Node(old.Node)
			old.Open = old.Open && n != nil && !n.InService()
			outages = append(outages, old)
		}
	}
	t.unsavedOutages = outages
	return outages
}
