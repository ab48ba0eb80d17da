package action

import (
	"cmp"
	"crypto/rand"
	"time"

	"gpuctl/cluster"
)

// journalVersion is the version of the file format, which docs/operate/draining.md describes.
const journalVersion = 1

// A phase says what a line of the journal records.
type phase string

const (
	phaseIntent  phase = "intent"  // written before anything is sent
	phaseOutcome phase = "outcome" // written afterwards, with the same ID as the intent
	phaseNote    phase = "note"    // a snooze, a claim or a note on a node, which has no outcome
)

// An entry is one line of the journal.
type entry struct {
	Version  int           `json:"version"`
	ID       string        `json:"id"`
	Phase    phase         `json:"phase"`
	Time     time.Time     `json:"time"`
	Cluster  string        `json:"cluster,omitempty"`
	User     string        `json:"user,omitempty"`
	Action   string        `json:"action,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Commands []string      `json:"commands,omitempty"`
	Nodes    []entryNode   `json:"nodes,omitempty"`
	Job      *entryNode    `json:"job,omitempty"` // Name holds the job ID
	Finding  *entryFinding `json:"finding,omitempty"`
	About    *entryAbout   `json:"about,omitempty"`

	Shared   bool      `json:"shared,omitempty"`  // the entry was copied from another journal
	Received time.Time `json:"received,omitzero"` // when it was copied
}

// An entryKey identifies an entry in every journal that has it.
type entryKey struct {
	ID    string `json:"id"`
	Phase phase  `json:"phase"`
}

func (e *entry) key() entryKey { return entryKey{e.ID, e.Phase} }

// written returns when the entry was appended to this journal.
func (e *entry) written() time.Time {
	if e.Received.IsZero() {
		return e.Time
	}
	return e.Received
}

// An entryAbout names the subject of a claim or a note. Exactly one field is set.
// Claims cannot use the entry's own Finding, because an older gpuctl would take them for the end of a snooze.
type entryAbout struct {
	Node    string `json:"node,omitempty"`
	Finding string `json:"finding,omitempty"`
}

type entryFinding struct {
	ID      string          `json:"id"`
	Verdict string          `json:"verdict,omitempty"`
	Extent  *cluster.Extent `json:"extent,omitempty"`
	Until   time.Time       `json:"until,omitzero"`
}

// An entryNode is the state of a node: before the action in an intent, and after the action in an outcome.
type entryNode struct {
	Name     string      `json:"name"`
	Workload string      `json:"workload,omitempty"` // the workload that is evicted from the node
	State    string      `json:"state,omitempty"`
	Flags    *entryFlags `json:"flags,omitempty"` // nil in entries that the first release wrote
	Reason   string      `json:"reason,omitempty"`
	ReasonBy string      `json:"reason_by,omitempty"`
	ReasonAt time.Time   `json:"reason_at,omitzero"`
	Result   string      `json:"result,omitempty"`
	Detail   string      `json:"detail,omitempty"`

	Workflow *cluster.Workflow `json:"workflow,omitempty"` // in the intent of a step of a repair or a roll
}

type entryFlags struct {
	Drain   bool `json:"drain,omitempty"`
	Down    bool `json:"down,omitempty"`
	Failing bool `json:"failing,omitempty"`
	Reboot  bool `json:"reboot,omitempty"`
}

func newEntryNode(name string, s cluster.NodeState) entryNode {
	return entryNode{
		Name: name, State: s.Native, Flags: &entryFlags{s.Drain, s.Down, s.Failing, s.Reboot},
		Reason: s.Reason, ReasonBy: s.ReasonBy, ReasonAt: s.ReasonAt.UTC(),
	}
}

// nodeState converts n to the model's type. A node without flags counts as drained if it has a reason.
func (n entryNode) nodeState() cluster.NodeState {
	flags := cmp.Or(n.Flags, &entryFlags{Drain: n.Reason != ""})
	return cluster.NodeState{
		Native: n.State, Drain: flags.Drain, Down: flags.Down, Failing: flags.Failing, Reboot: flags.Reboot,
		Reason: n.Reason, ReasonBy: n.ReasonBy, ReasonAt: n.ReasonAt,
	}
}

func newEntry(plan cluster.Plan, user string, at time.Time) entry {
	e := entry{
		Version: journalVersion, ID: rand.Text()[:16], Phase: phaseIntent, Time: at.UTC(),
		Cluster: plan.Cluster, User: user, Action: string(plan.Action), Reason: plan.Reason, Commands: plan.Commands,
	}
	if plan.Action == cluster.Exec {
		e.Nodes = []entryNode{execIntent(plan.Nodes)}
		return e
	}
	if plan.Job != nil {
		e.Job = &entryNode{Name: plan.Job.ID, State: string(plan.Job.State)}
	}
	for _, c := range plan.Changes {
		n := newEntryNode(c.Node, c.Before)
		n.Workflow = c.Workflow
		e.Nodes = append(e.Nodes, n)
	}
	for _, ev := range plan.Evictions {
		e.Nodes = append(e.Nodes, entryNode{Name: ev.Node, Workload: ev.Name, State: ev.NodeState})
	}
	return e
}

func (e entry) outcome(results []cluster.Result, at time.Time) entry {
	outcome := entry{Version: journalVersion, ID: e.ID, Phase: phaseOutcome, Time: at.UTC()}
	if e.Action == string(cluster.Exec) {
		outcome.Nodes = []entryNode{execOutcome(e.Nodes[0], results)}
		return outcome
	}
	for _, r := range results {
		n := newEntryNode(r.Node, r.After)
		n.Workload, n.Result, n.Detail = r.Workload, string(r.Effect), r.Detail
		if r.Job != nil || r.Workload != "" {
			n.Flags = nil
		}
		if r.Job != nil {
			n.Name, n.State = r.Job.ID, string(r.Job.State)
			outcome.Job = &n
		} else {
			outcome.Nodes = append(outcome.Nodes, n)
		}
	}
	return outcome
}

func (r record) toModel() cluster.JournalRecord {
	e := r.intent
	out := cluster.JournalRecord{
		Time: e.Time, Cluster: e.Cluster, User: e.User, Action: cluster.Action(e.Action), Reason: e.Reason, Commands: e.Commands,
		Node: r.before.Name, Workload: r.before.Workload, StateBefore: r.before.State, ReasonBefore: r.before.Reason,
		Effect: cluster.Effect(r.after.Result), Detail: r.after.Detail, StateAfter: r.after.State, ReasonAfter: r.after.Reason,
		Workflow: r.before.Workflow,
	}
	switch {
	case out.Workflow != nil && out.Reason == "" && out.Action == cluster.Repair:
		out.Reason = out.Workflow.Reason
	case e.Finding != nil:
		out.Finding, out.StateBefore = e.Finding.ID, e.Finding.Verdict
		out.Extent, out.Until = e.Finding.Extent, e.Finding.Until
		out.Effect = cluster.Done
	case e.About != nil:
		out.Node, out.Finding, out.Effect = e.About.Node, e.About.Finding, cluster.Done
	case e.Job != nil:
		out.Node, out.Job = "", r.before.Name
	}
	if out.Effect == "" {
		out.Effect = cluster.Unconfirmed
		out.Detail = cluster.NoOutcome
	}
	return out
}
