package action

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// WorstFinding returns the most serious finding about the node itself, or nil.
func WorstFinding(a *scoring.Assessment, node string) (worst *scoring.Finding) {
	for _, f := range a.Findings {
		if f.Node != nil && f.Node.Name == node && (worst == nil || f.Verdict > worst.Verdict) {
			worst = f
		}
	}
	return worst
}

// drainFinding returns the node's finding with a drain verdict, even if it is snoozed. It returns nil if there is none.
func drainFinding(a *scoring.Assessment, node string) *scoring.Finding {
	if f := WorstFinding(a, node); f != nil && f.Verdict == scoring.HealthDrain {
		return f
	}
	return nil
}

// Unreadable reports whether a source is expected to report the node's health but has not.
func Unreadable(a *scoring.Assessment, node string) bool {
	n := a.Node(node)
	monitored := slices.ContainsFunc(a.Snapshot.Sources, func(s cluster.SourceStatus) bool { return s.Role == cluster.TelemetryRole })
	if !monitored || n != nil && (!n.MayHaveGPUs() || n.Hypervisor) {
		return false
	}
	// A watch finding gives the node a known health even if the read that would show a worse fault failed. So check for failed
	// reads too.
	now := a.Snapshot.Time
	return n == nil || n.Health == scoring.HealthUnknown || a.MissesSignal(n) ||
		n.ReadFailure(cluster.GPUSubsystem, now) != "" || n.ReadFailure(cluster.FabricSubsystem, now) != ""
}

func reasonFor(f *scoring.Finding) string { return cluster.ReasonPrefix + f.Reason }

// SuggestReason returns the default reason for taking nodes out of service. For a single node with a finding, it is the
// finding's reason. For the reboot of a node that is already out of service, it is the node's current reason.
func SuggestReason(a *scoring.Assessment, action cluster.Action, nodes []string) string {
	if len(nodes) != 1 {
		return ""
	}
	if n := a.Node(nodes[0]); action == cluster.Reboot && n != nil && givenReason(n.NodeState) != "" {
		return n.Reason
	}
	if f := WorstFinding(a, nodes[0]); f != nil {
		return reasonFor(f)
	}
	return ""
}
