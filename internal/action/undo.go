package action

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// undo reverses the user's last drain in the journal. It does not check that the node is healthy, because it is meant for a
// drain that was a mistake.
type undo struct{ nodeChanges }

func (undo) spec() Spec {
	return Spec{Action: cluster.Undo, On: OnNothing, Question: "Undo the drain of %s?", Verb: "undo"}
}

func (undo) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	last := e.lastDrain()
	if len(last) == 0 {
		return errors.New("there is no drain to undo")
	}
	fleet, err := e.readNodes(ctx, nil)
	if err != nil {
		return err
	}
	p.Nodes = slices.SortedFunc(maps.Keys(last), textfmt.CompareNames)
	p.SafeWithoutPrompt = true
	for _, name := range p.Nodes {
		t, m := last[name], fleet[name]
		c := cluster.Change{Node: name, Action: cluster.Undo, Before: m.NodeState, Target: t.before.nodeState()}
		if changed(t.after.nodeState(), m.NodeState) {
			h := holdOn(m.NodeState, []drainRecord{t})
			if !hasPart(m.Reason, t.intent.Reason) || !h.others || sameReason(h.rest.Reason, m.Reason) {
				m.Name = name // the scheduler may no longer list the node
				skip(p, m, cluster.NotDone, "not undone: "+changedSince("it", m.NodeState))
				continue
			}
			c.Target = h.rest // someone has added to the reason, so keep their part
		}
		p.Changes = append(p.Changes, c)
	}
	return nil
}

// lastDrain returns the user's last successful drain, by node. It leaves out the nodes on which gpuctl has reversed that drain.
func (e *Executor) lastDrain() map[string]drainRecord {
	site, user := e.site().Name, e.User()
	var last *entry
	for _, r := range e.opts.Journal.recent() {
		// Entries without flags do not say what to restore.
		drained := r.intent.Action == string(cluster.Drain) && r.after.Result == string(cluster.Done) && r.before.Flags != nil
		if drained && r.intent.Cluster == site && r.intent.User == user {
			last = r.intent
		}
	}
	byNode := map[string]drainRecord{}
	for name, all := range e.opts.Journal.activeDrains(site) {
		for _, t := range all {
			if last != nil && t.intent.ID == last.ID && t.after.Result != string(cluster.Unconfirmed) && t.after.Result != "" {
				byNode[name] = t
			}
		}
	}
	return byNode
}

func (undo) describe(_ cluster.Plan, done []cluster.Result) string {
	if at := slices.IndexFunc(done, func(r cluster.Result) bool { return !r.After.InService() }); at >= 0 {
		return sentenceStart(done) + "still out of service, as before the drain (" + done[at].After.Reason + ")."
	}
	return sentenceStart(done) + "back in service."
}
