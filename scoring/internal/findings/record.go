package findings

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// Record describes the finding as it is now, for the history.
func (f *Finding) Record(now time.Time) *cluster.FindingRecord {
	r := &cluster.FindingRecord{
		ID: f.ID, Rule: f.Rule, Subject: f.Subject(), Nodes: f.Nodes(), Critical: f.Severity == Critical,
		Summary: f.Summary, Cost: f.Cost, Advice: f.Advice, Source: f.Evidence[0].Origin.Source, GPUsAtStake: f.GPUsAtStake, DescribedAt: now,
		Start: f.Since, DetectedAt: now, LastSeen: now, Basis: basisOf(f, now),
	}
	if f.Verdict == fleet.Drain {
		r.DrainAt = now
	}
	for _, j := range f.Jobs {
		r.Jobs = append(r.Jobs, j.ID)
	}
	for _, g := range f.gpus {
		if g.Serial != "" {
			r.Serials = append(r.Serials, g.Serial)
		}
	}
	for _, e := range f.Evidence {
		r.Evidence = append(r.Evidence, e.Text+" ("+e.Origin.Source+")")
	}
	return r
}

// AddsTo reports whether the finding has become worse than its record says, or has more evidence.
func (f *Finding) AddsTo(r *cluster.FindingRecord) bool {
	worse := f.Verdict == fleet.Drain && r.DrainAt.IsZero() || f.Severity == Critical && !r.Critical
	return worse || !f.Easing && (len(f.Members) > len(r.Nodes) || len(f.Evidence) > len(r.Evidence))
}

// Continues reports whether the finding, which this run first saw at seenAt, is the same fault that an earlier run left open.
func (f *Finding) Continues(r *cluster.FindingRecord, seenAt time.Time) bool {
	const longestPause = 12 * time.Hour // of a fault that comes and goes
	switch gap := seenAt.Sub(r.LastSeen); {
	case f.onOtherGPUs(r):
		return false
	case gap < cluster.ShortestGap && (f.Node == nil || f.Node.System.BootedAt.Before(r.LastSeen)):
		return true
	case f.Since.After(r.LastSeen) && f.Since.Before(seenAt): // its own evidence says that it began later
		return false
	case f.Rule == PortDown, f.Rule == PortSlow, f.Rule == PCIeDegraded, f.Rule == MountFull: // these rarely end by themselves
		return true
	default:
		return !f.intermittent || gap < longestPause
	}
}

// onOtherGPUs reports whether the finding and a record are both about GPUs, and have none in common.
func (f *Finding) onOtherGPUs(r *cluster.FindingRecord) bool {
	if len(f.gpus) == 0 || len(r.Basis) != 1 || len(r.Basis[0].GPUs) == 0 {
		return false
	}
	return !slices.ContainsFunc(f.gpus, func(g *fleet.GPU) bool {
		if g.Serial != "" && len(r.Serials) > 0 {
			return slices.Contains(r.Serials, g.Serial)
		}
		// A lost GPU may have no index.
		return slices.ContainsFunc(r.Basis[0].GPUs, func(was cluster.GPUSignal) bool { return was.Index == g.Index || was.Index < 0 || g.Index < 0 })
	})
}

// JobHasEnded reports whether a record is about a job that no longer runs.
func JobHasEnded(r *cluster.FindingRecord, f *fleet.Fleet) bool {
	if !r.OfJob() || f.Snapshot.Queue == nil || !f.Snapshot.Queue.Origin.Fresh(f.Now) {
		return false
	}
	return !slices.ContainsFunc(f.Placed, func(j *fleet.Job) bool { return j.ID == r.Jobs[0] && j.Start.Before(r.LastSeen) })
}

// IsOver reports whether this run would have found a fault that an earlier run left open, if the fault were still there.
// watched is how long this run has read GPUs. A short run reads less, and cannot see the faults that take time to show.
func IsOver(r *cluster.FindingRecord, f *fleet.Fleet, s Settings, watched time.Duration) bool {
	const forgetAfter = 24 * time.Hour
	old := f.Now.Sub(r.LastSeen) > forgetAfter
	switch {
	case !hasInputs(r, f):
		return false
	case JobHasEnded(r, f):
		return true
	case slices.ContainsFunc(r.Nodes, func(name string) bool { return f.Node(name) == nil }) && !old: // this run may list other nodes
		return false
	case !ReadAgain(r.Basis, f):
		return false
	default:
		return old || watched >= timeToShow(r.Rule, s) && !mayRemain(r, f, watched)
	}
}

// mayRemain reports whether a fault's symptom is still there. These rules need more than the symptom, such as an earlier reading, to be sure.
func mayRemain(r *cluster.FindingRecord, f *fleet.Fleet, watched time.Duration) bool {
	return slices.ContainsFunc(r.Nodes, func(name string) bool {
		n := f.Node(name)
		switch r.Rule {
		case NodesDown:
			return n.NotResponding && n.InService() && watched < sweepMargin
		case PortDown, FabricDown, SwitchFault:
			return slices.ContainsFunc(n.Links, func(p *fleet.Port) bool { return !p.Active() })
		default:
			return false
		}
	})
}

// sweepMargin is enough for the sweep to reach every node twice.
const sweepMargin = 5 * time.Minute

// hasInputs reports whether the snapshot has what a record's rule needs, beside the readings of its basis.
func hasInputs(r *cluster.FindingRecord, f *fleet.Fleet) bool {
	s := f.Snapshot
	if len(s.Nodes) == 0 || s.Site.Scheduler != "" && (!s.Inventory.Fresh(f.Now) || s.Queue == nil) {
		return false
	}
	switch r.Rule {
	case RepeatOffender, XidRepeats:
		return s.Accounting != nil && s.Accounting.Outages != nil
	case Drift, FabricDown: // these compare all the nodes
		return !slices.ContainsFunc(f.Serving, func(n *fleet.Node) bool { return len(n.Reads) == 0 && !n.Off && !n.PoweringUp })
	case JobLoss, JobTimeLimit:
		j := s.Job(r.Jobs[0])
		return j == nil || s.Logs[j.Key.ID] != nil
	}
	// Stored Xids and counters count only once the node's boot time is known.
	n := f.Node(r.Subject)
	return n == nil || !n.System.BootedAt.IsZero() || r.Source != "kernel log" && !slices.ContainsFunc(n.Reads, func(read cluster.ReadStatus) bool {
		return read.Subsystem == cluster.HostSubsystem && !read.Tried.Monitored
	})
}

// timeToShow returns how long gpuctl must watch before a rule can find its fault.
func timeToShow(rule string, s Settings) time.Duration {
	switch rule {
	case GPUsIdle:
		return s.IdleAfter + sweepMargin
	case QueueStalled:
		return s.QueueStalledAfter + sweepMargin
	case JobHung, JobStarved:
		return max(s.HangAfter, s.StarvedAfter) + sweepMargin
	case Straggler:
		return s.StragglerAfter + sweepMargin
	case PCIeReplays, NVLinkErrors:
		return sweepMargin
	default:
		return 0
	}
}
