package timeline

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// describeStep rewrites the event of a step of a repair or a roll, and reports whether the step is worth an event.
// Those are the start, the end, and a repair's remedies. The event of a step that runs for a while does not change when the step
// ends. If the step fails, a later event says why.
func describeStep(e *Event, r *cluster.JournalRecord) (keep bool) {
	w := r.Workflow
	switch r.Action {
	case cluster.Repair, cluster.Roll:
		if r.Effect == cluster.Done {
			claim := cluster.ClaimIn(r.ReasonAfter).String()
			e.Summary = strings.TrimSuffix(strings.TrimSuffix(r.ReasonAfter, claim), "; ")
		}
	case cluster.Reset, cluster.Reboot:
		e.Gravity, e.Summary = fleet.Unknown, strings.TrimSuffix("for a repair: "+w.Summary, ": ")
		return w.Kind == cluster.Repair
	case cluster.Undrain:
		if r.Effect == cluster.Done {
			e.Kind, e.Gravity, e.Summary = KindReturn, fleet.OK, "passed its tests after a "+string(w.Kind)
		}
		return !r.Unfinished()
	case cluster.Escalate:
		e.Gravity, e.Summary = fleet.Watch, "needs a person: "+r.Reason
	case cluster.SetTicket:
	default:
		return false
	}
	return true
}

// journalledWorkflows returns the ids of the repairs and the rolls that the journal has.
func journalledWorkflows(s *cluster.Snapshot) map[string]bool {
	if s.Journal == nil {
		return nil
	}
	ids := map[string]bool{}
	for i := range s.Journal.Records {
		if r := &s.Journal.Records[i]; r.Workflow != nil && r.Cluster == s.Site.Name {
			ids[r.Workflow.ID] = true
		}
	}
	return ids
}
