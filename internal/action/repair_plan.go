package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
)

// A repairPlanner builds the plan of one repair.
type repairPlanner struct {
	*Executor
	*cluster.Plan
	id      string
	log     workflowLog
	drains  map[string][]drainRecord
	claimed map[string]bool // the ids of the claims on the request's nodes

	order         []string // the descriptions of the remedies
	nodesByRemedy map[string][]string
}

func (r *repairPlanner) add(m cluster.Machine) error {
	current, claim := cluster.CurrentRepair(r.log.byNode[m.Name], m.Name, m.NodeState), m.RepairClaim()
	known := claim.ID != "" && current.Steps != nil
	intact := known && sameReason(m.Reason, current.Reason) // nobody has added a hold of their own
	switch finished := r.finishedPart(m); {
	case finished != nil:
		r.resume(m, finished, "none, because this repair has already returned it")
		return nil
	case known && r.continues(current) && !current.Over():
		r.resume(m, current, "its repair resumes at the stage "+string(current.Stage))
		return nil
	case intact && current.Over() && !r.startsOver(current):
		r.resume(m, current, "none, because its last repair stopped. After you fix the node, use --remedy none to test and return it")
		return nil
	case r.Forced:
	case claim.ID != "" && !current.Over():
		r.Forceable = true
		skip(r.Plan, m, cluster.NotDone, underWay(claim, current, known && current.Owner == r.User()))
		return nil
	case !intact && r.heldByOthers(m):
		r.Forceable = true
		why := "someone else took the node out of service (" + cmp.Or(r.reasonWithAuthor(m.Name, m.NodeState), "no reason given") +
			"); --force repairs it anyway"
		w := diagnose(r.opts.Assessment(), m.Name)
		w.ID, w.Kind, w.Ticket, w.Stop = r.id, cluster.Repair, r.Ticket, why
		r.Repairs = append(r.Repairs, cluster.PlannedRepair{Node: m.Name, State: m.NodeState, Workflow: w, Held: true})
		skip(r.Plan, m, cluster.Unchanged, why)
		return nil
	}
	return r.start(m, current)
}

func underWay(claim cluster.RepairClaim, current *cluster.RepairStatus, mine bool) string {
	if mine {
		return fmt.Sprintf("your %s of this node is in progress; run the same command again to resume it, or add --force to start a new repair", claim.Kind)
	}
	return fmt.Sprintf("%s has claimed it for a %s (%s); --force takes it over", claim.Owner, claim.Kind, cmp.Or(string(current.Stage), claim.ID))
}

// asksForSame reports whether the request is for the remedy that a workflow was asked for, or for no particular one.
func (r *repairPlanner) asksForSame(w *cluster.RepairStatus) bool {
	return w.Kind == cluster.Repair && (r.Remedy == w.Asked || r.Remedy == cluster.AutoRemedy)
}

func (r *repairPlanner) continues(w *cluster.RepairStatus) bool {
	return w.Owner == r.User() && r.asksForSame(w)
}

// startsOver reports whether the request begins a new repair of a node whose workflow has stopped. Running a command again must
// repeat no step, and must not return a node that waits for a part. --force alone is not enough, because a command may need it for its size.
func (r *repairPlanner) startsOver(stopped *cluster.RepairStatus) bool {
	tested := slices.ContainsFunc(stopped.Steps, func(step *cluster.JournalRecord) bool { return step.Action == cluster.Test })
	switch {
	case r.Remedy == cluster.AutoRemedy && r.Ticket != "" && r.Ticket != stopped.Ticket: // it only notes the ticket
		return false
	case r.Remedy == cluster.NoRemedy, r.Remedy != cluster.AutoRemedy && r.Forced, !r.asksForSame(stopped):
		return true
	default: // it may have stopped for want of a login or a right
		return stopped.Stop == "" && stopped.Attempts == 0 && !tested
	}
}

// finishedPart returns the workflow that returned a node, if that is part of the command that this request resumes.
// It is so if another of the request's nodes is still claimed under the same id, or if the return has no outcome in the journal.
func (r *repairPlanner) finishedPart(m cluster.Machine) *cluster.RepairStatus {
	all := r.log.byNode[m.Name]
	if len(all) == 0 || !m.InService() || drainFinding(r.opts.Assessment(), m.Name) != nil {
		return nil
	}
	last := all[len(all)-1]
	if last.Last().Action == cluster.Undrain && r.continues(last) && (r.claimed[last.ID] || !last.Over()) {
		return last
	}
	return nil
}

// heldByOthers reports whether a node is out of service for a reason that is not the user's or the autopilot's.
func (r *repairPlanner) heldByOthers(m cluster.Machine) bool {
	own := ownDrains(r.drains[m.Name], r.User(), m.NodeState)
	switch {
	case m.InService() || !m.Drain && !m.Failing && givenReason(m.NodeState) == "":
		return false
	case DrainedByAutopilot(m.NodeState):
		return false
	case own != nil:
		return holdOn(m.NodeState, own).others
	default: // many people act as root
		return m.ReasonBy != r.User() || m.ReasonBy == root || strings.Contains(m.Reason, partSeparator)
	}
}

func (r *repairPlanner) resume(m cluster.Machine, current *cluster.RepairStatus, detail string) {
	r.Repairs = append(r.Repairs, cluster.PlannedRepair{Node: m.Name, State: m.NodeState, Workflow: current.Workflow, Resumes: true})
	skip(r.Plan, m, cluster.Unchanged, detail)
	r.describe(m.Name, detail)
}

func (r *repairPlanner) start(m cluster.Machine, previous *cluster.RepairStatus) error {
	if err := checkDrainable(m); err != nil {
		return err
	}
	if m.Reboot {
		skip(r.Plan, m, cluster.NotDone, "it is about to reboot, which may return it to service; repair it afterwards")
		return nil
	}
	w, err := r.chooseRemedy(r.Request, m.Name, r.log.byNode[m.Name])
	if err != nil {
		return err
	}
	if previous != nil && !m.InService() {
		w.Ticket = cmp.Or(w.Ticket, previous.Ticket)
	}
	why := ""
	if !m.InService() {
		why, _ = withoutPart(givenReason(m.NodeState), m.RepairClaim().String())
	}
	w.ID = r.id
	change := r.claim(m, w, cmp.Or(why, SuggestReason(r.opts.Assessment(), cluster.Drain, []string{m.Name})))
	r.Changes = append(r.Changes, change)
	r.Repairs = append(r.Repairs, cluster.PlannedRepair{Node: m.Name, State: m.NodeState, Workflow: *change.Workflow})
	r.describe(m.Name, describeRemedy(w))
	return nil
}

func (r *repairPlanner) describe(node, remedy string) {
	if r.nodesByRemedy == nil {
		r.nodesByRemedy = map[string][]string{}
	}
	if r.nodesByRemedy[remedy] == nil {
		r.order = append(r.order, remedy)
	}
	r.nodesByRemedy[remedy] = append(r.nodesByRemedy[remedy], node)
}
