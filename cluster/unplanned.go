package cluster

import (
	"slices"
	"strings"
)

// downReasons are the prefixes of the reasons that Slurm gives when it sets a node down automatically.
var downReasons = []string{"Not responding", "Node unexpectedly rebooted", "ResumeTimeout reached"}

// drainReasons are the prefixes of the reasons that Slurm and the Node Health Check give when they drain a node automatically.
var drainReasons = []string{
	"Kill task failed", "Prolog error", "Epilog error", "gres/gpu count", "gres/gpu GRES", "batch job complete failure", "Duplicate jobid",
	"Low RealMemory", "Low TmpDisk", "Low CPUs", "Low socket", "NHC:",
}

func beginsWithAny(reason string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(reason, prefix) })
}

// AutomaticReason reports whether Slurm or a health checker set a reason, and not a person.
func AutomaticReason(reason string) bool {
	return beginsWithAny(reason, downReasons) || beginsWithAny(reason, drainReasons)
}

// RebootTimedOut reports whether Slurm has noted in the reason that a reboot took too long.
func (s NodeState) RebootTimedOut() bool { return strings.HasSuffix(s.Reason, "reboot timed out") }

// FailedByItself reports whether the node went out of service without an operator, and no operator has drained it since.
func (s NodeState) FailedByItself() bool {
	const byIronic, bySlurm = "ironic", "slurm"
	switch {
	case s.InService():
		return false
	case s.RebootTimedOut():
		return s.Down
	case s.Reboot:
		return false
	case s.Drain: // an operator's drain replaces the reason, or adds to it after a semicolon
		return s.ReasonBy == byIronic || beginsWithAny(s.Reason, drainReasons) && (s.ReasonBy == bySlurm || !strings.Contains(s.Reason, "; "))
	case s.Off: // a cloud node that failed to start is powered down again
		return AutomaticReason(s.Reason)
	default:
		return AutomaticReason(s.Reason) || slices.Contains([]string{"", ByKubelet, byIronic, bySlurm}, s.ReasonBy)
	}
}
