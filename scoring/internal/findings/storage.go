package findings

import (
	"fmt"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// countAnsweringMounts counts, by path, the nodes on which a shared file system answers.
func countAnsweringMounts(f *fleet.Fleet) map[string]int {
	answering := map[string]int{}
	for _, n := range f.Nodes {
		for i := range n.System.Mounts {
			if m := &n.System.Mounts[i]; m.Readings[cluster.Stalled].Fresh(f.Now) && !m.Readings[cluster.Stalled].Set() {
				answering[m.Path]++
			}
		}
	}
	return answering
}

func (a *assessor) judgeMounts(n *fleet.Node) {
	for i := range n.System.Mounts {
		m := &n.System.Mounts[i]
		f := Finding{Node: n, Verdict: fleet.Watch, part: storagePart, intermittent: true}
		switch stalled, used := m.Readings[cluster.Stalled], m.UsedPercent(); {
		case stalled.Set():
			lasted := a.lasted(condition{MountStalled + m.Path, n.Name, 0}, stalled.Origin.At)
			f.Rule, f.Summary, f.effect = MountStalled, m.Path+" does not answer", risksJobs
			f.Evidence = []Evidence{{fmt.Sprintf("%s (%s, %s) has not answered for %s", m.Path, m.Type, m.Device, textfmt.Duration(lasted)), stalled.Origin}}
			f.fix = "If other nodes can reach the file system, remount it on this node or reboot the node. Any process that uses it will hang."
			f.Verdict = drainIf(lasted >= a.StallDrainAfter && (!m.Shared() || a.answeringMounts()[m.Path] >= 2))
		case used.Known() && used.Value >= a.FullPercent && !m.ReadOnly:
			f.Rule, f.Summary = MountFull, fmt.Sprintf("%s is %d%% full", m.Path, int(used.Value))
			freeGiB := m.Readings[cluster.AvailableBytes].Value / (1 << 30)
			f.Evidence = []Evidence{{fmt.Sprintf("%s (%s, %s) has %.1f GiB free", m.Path, m.Type, m.Device, freeGiB), used.Origin}}
			f.fix = "Free some space. A job that cannot write will lose its checkpoints and its log."
			if m.Readings[cluster.AvailableBytes].Value == 0 {
				f.effect = risksJobs
			}
		default:
			continue
		}
		if m.Shared() {
			f.shares = []string{m.Path}
		}
		// Each shared mount gets its own finding, so that it can be merged with the findings of other nodes.
		if first := a.existing(func(other *Finding) bool { return other.Rule == f.Rule && other.shares == nil }); first != nil && !m.Shared() {
			first.Evidence = append(first.Evidence, f.Evidence...)
			continue
		}
		f.Jobs = gpuJobs(n, nil)
		report := new(f)
		a.report(report)
		if m.Shared() {
			report.ID += m.Path
		}
	}
}
