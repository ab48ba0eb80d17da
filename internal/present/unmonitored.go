package present

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// UnmonitoredSignals lists the signals that were not read.
// An empty list of findings says nothing about the faults that they would show.
func UnmonitoredSignals(a *scoring.Assessment) (notes []string) {
	for _, s := range a.UnreadSignals() {
		if s.Nodes > 0 {
			notes = append(notes, s.What+" not read on "+textfmt.Count(s.Nodes, "node"))
		}
	}
	return notes
}

// FailedSignals returns the signals that a source failed to read, except those that the config ignores.
func FailedSignals(a *scoring.Assessment) []scoring.UnreadSignal {
	return table.Keep(a.UnreadSignals(), func(s scoring.UnreadSignal) bool { return s.Failed != nil && !s.Ignored })
}

// NotJudged names the faults that take longer to detect than gpuctl has watched the cluster. It returns "" if there are none.
func NotJudged(a *scoring.Assessment) string {
	if a.Snapshot.Mode == cluster.Demo || a.GPUs.Read == 0 || a.Watched >= a.Settings.Thresholds.HangAfter {
		return ""
	}
	for _, n := range a.Nodes {
		// Without a monitoring system, only an earlier run can have left the past of the ports' counters.
		if l := n.BestRead(cluster.FabricSubsystem, a.Snapshot.Time); l != nil && l.Count > 0 && !l.Origin.Monitored && !hasRecentBaseline(a.Snapshot, n) {
			return "not checked yet: flapping links, rising error counters, hangs and stragglers"
		}
	}
	return "not checked yet: rising GPU error counters, hangs and stragglers"
}

// hasRecentBaseline reports whether a node's ports continue counters that were read recently enough to show a flapping link.
func hasRecentBaseline(s *cluster.Snapshot, n *scoring.Node) bool {
	return s.Past != nil && slices.ContainsFunc(s.Past.Baselines[n.Name], func(b *cluster.Baseline) bool {
		continued := !slices.ContainsFunc(n.Links, func(p *scoring.Port) bool { return p.WatchedSince.After(b.At) })
		return b.Subsystem == cluster.FabricSubsystem && continued && s.Time.Sub(b.At) < cluster.FlapWindow
	})
}
