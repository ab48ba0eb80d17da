package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Remedy is what a repair does to fix a node.
type Remedy string

// The remedies. A person can ask for the first four.
const (
	AutoRemedy    Remedy = "auto" // the mildest remedy that the node's findings call for
	NoRemedy      Remedy = "none" // only test the node
	ResetRemedy   Remedy = "reset"
	RebootRemedy  Remedy = "reboot"
	CommandRemedy Remedy = "command" // the command of a roll
	HandsRemedy   Remedy = "hands"   // a person must work on the hardware
)

// A Stage says how far a repair or a roll has come on one node.
type Stage string

// The stages.
const (
	Draining    Stage = "draining"
	Collecting  Stage = "collecting"
	Fixing      Stage = "fixing"
	Testing     Stage = "testing"
	Returned    Stage = "returned"
	NeedsPerson Stage = "needs-person"
)

// Autopilot is the user name under which `gpuctl serve --act` makes its changes.
const Autopilot = "autopilot"

// A Workflow describes the repair or the roll that a journal record belongs to.
// The journal holds its JSON, so the names in the tags never change.
type Workflow struct {
	ID     string `json:"id"`
	Kind   Action `json:"kind"` // Repair or Roll
	Ticket string `json:"ticket,omitempty"`
	Reason string `json:"reason,omitempty"` // the node's whole reason while the workflow holds it

	Level   TestLevel `json:"level,omitempty"`
	Asked   Remedy    `json:"asked,omitempty"`   // what the person asked for
	Remedy  Remedy    `json:"remedy,omitempty"`  // the first remedy
	Faults  []string  `json:"faults,omitempty"`  // the rules of the node's findings
	Summary string    `json:"summary,omitempty"` // the summary of its worst finding
	GPUs    []string  `json:"gpus,omitempty"`    // the UUIDs of the GPUs to reset
	Digest  string    `json:"digest,omitempty"`  // identifies a roll's command and reason
	Stop    string    `json:"stop,omitempty"`    // why the workflow will apply no remedy, and leave the node to a person

	BootID     string `json:"boot_id,omitempty"`     // the node's boot id when the step began
	TicketFile string `json:"ticket_file,omitempty"` // the vendor ticket's path on the owner's machine
}

// A RepairClaim is the part of a node's reason that says who is repairing it.
type RepairClaim struct {
	Kind      Action
	ID, Owner string
}

var claimPattern = regexp.MustCompile(`(?:^|; )gpuctl (repair|roll) ([A-Z2-7]{6}) by ([^\s;]+)`)

// String returns the claim as it stands in a reason.
func (c RepairClaim) String() string {
	return "gpuctl " + string(c.Kind) + " " + c.ID + " by " + c.Owner
}

// RepairClaim returns the claim in the node's reason. It returns the zero claim if there is none, or if the node is in service.
func (s NodeState) RepairClaim() RepairClaim {
	if s.InService() {
		return RepairClaim{}
	}
	return ClaimIn(s.Reason)
}

// ClaimIn returns the claim in a reason, or the zero claim.
func ClaimIn(reason string) RepairClaim {
	if !strings.Contains(reason, "gpuctl r") {
		return RepairClaim{}
	}
	m := claimPattern.FindStringSubmatch(reason)
	if m == nil {
		return RepairClaim{}
	}
	return RepairClaim{Kind: Action(m[1]), ID: m[2], Owner: m[3]}
}

// A RepairStatus is the state of one workflow on one node. It is computed from the workflow's journal records.
type RepairStatus struct {
	Workflow
	Node, Owner string
	Stage       Stage  // empty if the journal does not have the workflow
	Attempts    int    // the number of remedies that have begun
	Detail      string // what the workflow is doing, or why it needs a person

	Began, Changed time.Time
	Steps          []*JournalRecord // oldest first
}

// Over reports whether the workflow has nothing more to do.
func (r *RepairStatus) Over() bool { return r.Stage == Returned || r.Stage == NeedsPerson }

// Outcome returns the detail, and where the vendor ticket is if there is one.
func (r *RepairStatus) Outcome() string {
	if r.TicketFile == "" {
		return r.Detail
	}
	return strings.TrimSuffix(r.Detail, ".") + ". The vendor ticket is in " + r.TicketFile
}

// Last returns the workflow's latest step.
func (r *RepairStatus) Last() *JournalRecord { return r.Steps[len(r.Steps)-1] }

// Workflows returns the workflows in a cluster's journal by node, oldest first.
func Workflows(records []JournalRecord, site string) map[string][]*RepairStatus {
	byNode := map[string][]*RepairStatus{}
	for i := range records {
		r := &records[i]
		if r.Workflow == nil || r.Cluster != site {
			continue
		}
		at := slices.IndexFunc(byNode[r.Node], func(s *RepairStatus) bool { return s.ID == r.Workflow.ID })
		if at < 0 {
			at = len(byNode[r.Node])
			byNode[r.Node] = append(byNode[r.Node], &RepairStatus{Node: r.Node, Owner: r.User, Began: r.Time})
		}
		if status := byNode[r.Node][at]; status.Owner == r.User || r.Action == SetTicket {
			status.add(r)
		}
	}
	return byNode
}

func (r *RepairStatus) add(step *JournalRecord) {
	if step.Action == SetTicket && r.Steps != nil {
		r.Ticket = step.Workflow.Ticket
		return
	}
	isRemedy := step.Action == Reset || step.Action == RunCommand || step.Action == Reboot && step.Workflow.Kind == Repair
	if isRemedy && r.Steps != nil && r.Last().Action != step.Action { // a reboot that is asked for again is one attempt
		r.Attempts++
	}
	r.Workflow, r.Changed, r.Steps = *step.Workflow, step.Time, append(r.Steps, step)
	switch step.Action {
	case Collect:
		r.Stage, r.Detail = Collecting, "saving logs as evidence"
	case Reset:
		r.Stage, r.Detail = Fixing, "resetting the GPU"
	case Reboot:
		r.Stage, r.Detail = Fixing, "rebooting"
	case RunCommand:
		r.Stage, r.Detail = Fixing, "running the command"
	case Test:
		r.Stage, r.Detail = Testing, "running the tests"
	case Undrain:
		r.Stage, r.Detail = Testing, "returning to service"
		if step.Effect == Done {
			r.Stage, r.Detail = Returned, cmp.Or(step.Detail, "it passed its tests")
		}
	case Escalate:
		r.Stage, r.Detail = NeedsPerson, step.Reason
	default:
		r.Stage, r.Detail = Draining, "waiting until the node is empty"
	}
}

// CurrentRepair returns the workflow that explains a node's state, or nil. workflows are the node's, oldest first.
// That is the workflow that has claimed the node, or one that stopped at its present reason, or the one that returned it to service.
func CurrentRepair(workflows []*RepairStatus, node string, s NodeState) *RepairStatus {
	if claim := s.RepairClaim(); claim.ID != "" {
		if at := slices.IndexFunc(workflows, func(w *RepairStatus) bool { return w.ID == claim.ID }); at >= 0 {
			return workflows[at]
		}
		return &RepairStatus{Workflow: Workflow{ID: claim.ID, Kind: claim.Kind}, Node: node, Owner: claim.Owner, Began: s.ReasonAt}
	}
	if len(workflows) == 0 {
		return nil
	}
	last := workflows[len(workflows)-1]
	returned := last.Stage == Returned || last.Last().Action == Undrain && last.Last().Unfinished() // the scheduler shows it first
	if returned && s.InService() || last.Stage == NeedsPerson && !s.InService() && last.Last().ReasonBefore == s.Reason {
		return last
	}
	return nil
}

// Repairs returns the [CurrentRepair] of each node that has one.
func (s *Snapshot) Repairs() map[string]*RepairStatus {
	var workflows map[string][]*RepairStatus
	if s.Journal != nil {
		workflows = Workflows(s.Journal.Records, s.Site.Name)
	}
	repairs, tripped := map[string]*RepairStatus{}, s.breakerTripped()
	for _, n := range s.Nodes {
		r := CurrentRepair(workflows[n.Name], n.Name, n.NodeState)
		switch {
		case r == nil:
			continue
		case r.Stage == "" || r.Over():
		case tripped && r.Owner == Autopilot:
			r.Detail = "paused, because the autopilot's breaker has tripped"
		case r.Last().Action == Reboot && n.RebootTimedOut():
			r.Detail = "the scheduler says that the reboot timed out"
		}
		repairs[n.Name] = r
	}
	return repairs
}

// breakerTripped reports whether the recent journal ends with the autopilot's breaker tripped.
func (s *Snapshot) breakerTripped() bool {
	if s.Journal == nil {
		return false
	}
	for i := range slices.Backward(s.Journal.Records) {
		if r := &s.Journal.Records[i]; r.Cluster == s.Site.Name && (r.Action == TripBreaker || r.Action == ResetBreaker) {
			return r.Action == TripBreaker
		}
	}
	return false
}
