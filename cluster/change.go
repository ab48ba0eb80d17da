package cluster

import (
	"errors"
	"slices"
	"time"
)

// ErrNoAccess marks the error of a node that refuses the user's login. Trying again will not help.
var ErrNoAccess = errors.New("no access")

// ErrUnanswered marks the error of a command that got no reply. The scheduler may have received it, and may still make the change.
var ErrUnanswered = errors.New("unanswered")

// ErrNoJob marks the error of a job that the scheduler does not list.
var ErrNoJob = errors.New("no such job")

// An Action is a change that a person asks gpuctl to make.
type Action string

// The actions.
const (
	Drain   Action = "drain"   // take no new work; running jobs finish
	Undrain Action = "undrain" // return to service
	Undo    Action = "undo"    // restore the state that the node had before a drain
	Reboot  Action = "reboot"  // drain, and reboot once empty
	Requeue Action = "requeue" // stop a job, and put it back in the queue
	Cancel  Action = "cancel"  // end a job for good
	Tell    Action = "tell"    // send a message to a job's owner
	Evict   Action = "evict"   // ask the workloads on drained nodes to leave
	Repair  Action = "repair"  // take a node from a fault back to service
	Roll    Action = "roll"    // run a command on nodes, a few at a time, and test each
	Exec    Action = "exec"    // run a command on nodes, and collect its output

	// These are the steps of a repair or a roll that are not among the actions above.
	Collect    Action = "collect" // gather the evidence of a fault
	Reset      Action = "reset"   // reset GPUs
	RunCommand Action = "run"
	Test       Action = "test"
	Escalate   Action = "escalate" // stop, and leave the node to a person
	SetTicket  Action = "ticket"

	// These change only the journal.
	Snooze   Action = "snooze"
	Unsnooze Action = "unsnooze"
	Claim    Action = "claim" // say "I am on it" of a finding or a node
	Unclaim  Action = "unclaim"
	AddNote  Action = "note" // write a note on a node

	TripBreaker  Action = "trip-breaker" // stop the autopilot
	ResetBreaker Action = "reset-breaker"
)

// JournalOnly reports whether the action changes only the journal, and not the cluster.
func (a Action) JournalOnly() bool {
	return a == Snooze || a == Unsnooze || a == Claim || a == Unclaim || a == AddNote || a == TripBreaker || a == ResetBreaker
}

// A Request is an action as a person asks for it.
type Request struct {
	Action Action
	Nodes  []string // ignored for Undo, which concerns the last drain
	JobID  string   // for Requeue, Cancel and Tell
	Reason string   // for Tell: the sender's own words
	Forced bool     // the person gave --force, which overrides some safety checks

	Pairs bool // for Test: test the rails between the nodes

	Timeout time.Duration // for Exec: how long the command may run on one node

	// These are for Repair and Roll.
	Remedy  Remedy
	Level   TestLevel
	Ticket  string
	Command string // for Roll, and also Exec: shell code to run on each node
	Reboots bool   // for Roll: reboot each node after the command
	Max     int    // for Roll: how many nodes may be out of service at once
}

// A Change is one action on one node.
type Change struct {
	Node    string
	Action  Action
	Reason  string    // for Drain and Reboot
	Before  NodeState // as read when the change was planned
	Target  NodeState // for Undo: the state to restore
	Resumes bool      // for Reboot: the node returns to service afterwards
	Stays   string    // why the node stays out of service, if an undrain removes only a part of its reason

	Workflow *Workflow // the repair or the roll that the change belongs to, if any
}

// An Eviction is one workload that is to leave a node.
type Eviction struct {
	Name    string // as users write it, such as namespace/pod
	UID     string // distinguishes it from a later workload with the same name
	Node    string
	GPUs    int
	Orphan  bool   // nothing will start it again
	Refusal string // why the scheduler would not allow it now; empty if it would

	NodeState string // the node's state in the scheduler's words, as read when the eviction was planned
}

// A PlannedRepair is what a repair or a roll will do with one node.
type PlannedRepair struct {
	Node     string
	State    NodeState // as read when the plan was made
	Workflow Workflow
	Resumes  bool // the workflow has already begun
	Held     bool // someone else holds the node, so the workflow stops at once and changes nothing
}

// A Plan is a request checked against the cluster, ready to be confirmed.
type Plan struct {
	Request
	Cluster   string
	Changes   []Change
	Job       *Job            // for Requeue, Cancel and Tell: the job, as read when the plan was made
	Message   string          // for Tell: what gpuctl says before the sender's own words
	Evictions []Eviction      // for Evict
	Repairs   []PlannedRepair // for Repair and Roll
	Warnings  []string        // side effects of the changes; a person must see them first
	Commands  []string        // exactly what will run
	Skipped   []Result        // nodes that need no change

	Notes []Note // what a person should know before confirming

	SafeWithoutPrompt bool         // it is safe to run without asking
	Confirmation      Confirmation // what a person must type to confirm, if Enter is not enough
	Large             string       // a warning if over a tenth of the cluster would be out of service; the plan then needs Forced
	Forceable         bool         // it skips some nodes that it would change if it were Forced
}

// A Note is one line of a plan's preview.
type Note struct {
	Label, Text string
	Warns       bool
}

// A Confirmation is text that a person types to show that they have read the preview. The zero value asks for none.
type Confirmation struct {
	Text        string
	Description string // what the text is, such as "the count"
}

// An Effect is what an action did to one node.
type Effect string

// The effects.
const (
	Done        Effect = "done"
	Unchanged   Effect = "unchanged" // it was already as asked
	NotDone     Effect = "failed"
	Held        Effect = "held"    // the node stays out of service for someone else's reason
	Unconfirmed Effect = "unknown" // the command was sent, and its result is not known
	Planned     Effect = "planned" // a dry run
)

// A Result says what happened to one node or job, as read back from the scheduler.
type Result struct {
	Node     string
	Job      *Job
	Workload string // for Evict: the workload that was asked to leave the node
	Effect   Effect
	After    NodeState
	Detail   string
	Run      CommandRun // for Exec
}

// ReasonPrefix begins each reason that gpuctl writes from a finding.
const ReasonPrefix = "gpuctl: "

// ByKubelet is the author of a reason that no person wrote: the kubelet's explanation of why its node is not ready.
const ByKubelet = "kubelet"

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool {
	return len(p.Changes) == 0 && p.Job == nil && len(p.Evictions) == 0 && len(p.Repairs) == 0
}

// Names returns the nodes that the plan would change.
func (p *Plan) Names() []string {
	var names []string
	for i := range p.Changes {
		names = append(names, p.Changes[i].Node)
	}
	for i := range p.Evictions {
		names = append(names, p.Evictions[i].Node)
	}
	return slices.Compact(names)
}

// DryRun returns the results that a dry run of the plan shows.
func (p *Plan) DryRun() []Result {
	var results []Result
	if p.Job != nil {
		results = append(results, Result{Job: p.Job, Effect: Planned})
	}
	for _, e := range p.Evictions {
		results = append(results, Result{Node: e.Node, Workload: e.Name, Effect: Planned})
	}
	for _, c := range p.Changes {
		results = append(results, Result{Node: c.Node, Effect: Planned, After: c.Before})
	}
	return append(results, p.Skipped...)
}
