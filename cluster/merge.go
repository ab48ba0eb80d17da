package cluster

import (
	"cmp"
	"slices"
)

// Merge returns the snapshot that results from u. It does not modify s.
func (s *Snapshot) Merge(u Update) *Snapshot {
	next := *s
	u = next.alignClocks(u)
	if u.At.After(next.Time) {
		next.Time = u.At
	}
	if u.Site != nil {
		next.Site = *u.Site
	}

	next.Queue = cmp.Or(u.Queue, next.Queue)
	next.Layout = cmp.Or(u.Layout, next.Layout)
	next.Policy = cmp.Or(u.Policy, next.Policy)
	next.Record = cmp.Or(u.Record, next.Record)
	next.Hang = cmp.Or(u.Hang, next.Hang)
	next.Activity = cmp.Or(u.Activity, next.Activity)
	next.PlotData = cmp.Or(u.PlotData, next.PlotData)
	next.ProbeResults = cmp.Or(u.ProbeResults, next.ProbeResults)
	next.Past = cmp.Or(u.Past, next.Past)
	next.mergeServices(u.Services)
	if u.Accounting != nil {
		next.Accounting = mergeAccounting(next.Accounting, u.Accounting)
	}
	if len(u.Logs) > 0 {
		next.Logs = mergeLogs(next.Logs, u.Logs, next.Time)
	}
	if len(u.Endings) > 0 {
		next.Endings = mergeEndings(next.Endings, u.Endings, next.Time)
	}
	if u.Journal != nil && (s.Journal == nil || u.Journal.Version >= s.Journal.Version) { // two goroutines may deliver copies out of order
		next.Journal = u.Journal
	}
	if u.Status != nil {
		next.mergeStatus(*u.Status)
	}

	if u.Inventory != nil {
		next.mergeInventory(u.Inventory)
	}
	if len(u.NodeStates) > 0 {
		next.mergeNodeStates(u.NodeStates)
	}
	if len(u.Reports) > 0 {
		next.mergeReports(u.Reports)
	}

	if u.Past != nil {
		next.restoreNodes(nil)
	} else if next.Past != nil && (u.Inventory != nil || len(u.Reports) > 0) {
		next.restoreNodes(s.Nodes)
	}

	// These two combine parts that may arrive in any order. mergeInventory names the authors itself.
	if u.Inventory != nil || u.Queue != nil || u.Accounting != nil || u.Record != nil {
		next.sizeShares()
	}
	if u.Journal != nil || u.NodeStates != nil {
		next.nameAuthors()
	}
	return &next
}

func (s *Snapshot) mergeStatus(status SourceStatus) {
	s.Sources = slices.Clone(s.Sources)
	if i := slices.IndexFunc(s.Sources, func(stored SourceStatus) bool { return stored.Name == status.Name }); i >= 0 {
		s.Sources[i] = status
	} else {
		s.Sources = append(s.Sources, status)
	}
}
