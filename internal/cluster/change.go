package cluster

import "time"

// An Action is a change to whether nodes take work.
type Action string

// The actions.
const (
	Drain   Action = "drain"   // take no new work; running jobs finish
	Undrain Action = "undrain" // return to service
	Undo    Action = "undo"    // go back to the standing before a drain
)

// A Request is an action as a person asks for it.
type Request struct {
	Action Action
	Nodes  []string // ignored for Undo, which concerns the last drain
	Reason string
}

// A Change is one action on one node.
type Change struct {
	Node   string
	Action Action
	Reason string   // for Drain
	Before Standing // as read when the change was planned
	Target Standing // for Undo: the standing to restore
}

// A Plan is a request checked against the cluster, ready to be confirmed.
type Plan struct {
	Request
	Cluster  string
	Changes  []Change
	Commands []string // exactly what will run
	Skipped  []Result // nodes that need no change

	// Large is set when several nodes and over a tenth of the fleet would be
	// drained. Such a plan runs only if Forced is set too.
	Large  bool
	Forced bool
}

// An Effect is what an action did to one node.
type Effect string

// The effects.
const (
	Done        Effect = "done"
	Unchanged   Effect = "unchanged" // it was already as asked
	NotDone     Effect = "failed"
	Unconfirmed Effect = "unknown" // the command was sent, and the node could not be read back
	Planned     Effect = "planned" // a dry run
)

// A Result is what became of one node, as read back from the scheduler.
type Result struct {
	Node   string
	Effect Effect
	After  Standing
	Detail string
}

// ReasonPrefix begins each reason that gpuctl writes from a finding.
const ReasonPrefix = "gpuctl: "

// Names returns the nodes that the plan would change.
func (p *Plan) Names() []string {
	names := make([]string, len(p.Changes))
	for i := range p.Changes {
		names[i] = p.Changes[i].Node
	}
	return names
}

// DryRun returns the results of not carrying the plan out.
func (p *Plan) DryRun() []Result {
	var results []Result
	for _, c := range p.Changes {
		results = append(results, Result{Node: c.Node, Effect: Planned, After: c.Before})
	}
	return append(results, p.Skipped...)
}

// A JournalRecord is what the journal holds of one action on one node.
type JournalRecord struct {
	Time          time.Time
	Cluster, User string
	Action        Action
	Node          string
	Reason        string
	StateBefore   string
	ReasonBefore  string
	Commands      []string
	Effect        Effect // Unconfirmed if gpuctl ended before it could tell
	StateAfter    string
	Detail        string
}
