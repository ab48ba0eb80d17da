package action

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
)

// A drainRecord says that gpuctl drained or rebooted a node, and has not removed that reason since.
type drainRecord struct {
	intent        *entry
	before, after entryNode // after is zero if the outcome is not known
}

// activeDrains returns the drain records of a cluster by node, oldest first. The caller must check each against the node's
// current reason, which someone may have changed without gpuctl.
func (j *Journal) activeDrains(site string) map[string][]drainRecord {
	byNode := map[string][]drainRecord{}
	for _, r := range j.recent() {
		if r.intent.Cluster != site || r.intent.Job != nil || r.intent.Phase == phaseNote || r.keepsNodeState() {
			continue
		}
		name, effect := r.before.Name, cluster.Effect(r.after.Result)
		spec, _ := SpecOf(cluster.Action(r.intent.Action))
		took := effect != cluster.NotDone && effect != cluster.Unchanged
		switch {
		case took && (spec.Action == cluster.Repair || spec.Action == cluster.Roll): // the whole reason is now the workflow's
			byNode[name] = []drainRecord{drainRecord(r)}
		case took && spec.TakesOutOfService && r.before.Workflow == nil:
			byNode[name] = append(byNode[name], drainRecord(r))
		case r.before.Workload == "" && (effect == cluster.Done || effect == cluster.Held):
			byNode[name] = slices.DeleteFunc(byNode[name], func(t drainRecord) bool { return !hasPart(r.after.Reason, t.part()) })
			if left := byNode[name]; len(left) > 0 {
				left[len(left)-1].after = r.after
			}
		}
	}
	return byNode
}

// keepsNodeState reports whether the record is that of `gpuctl exec` or `gpuctl test`, which change nothing in the scheduler.
func (r record) keepsNodeState() bool {
	return r.intent.Action == string(cluster.Exec) || r.intent.Action == string(cluster.Test) && r.before.Workflow == nil
}

// part returns what the drain added to the node's reason.
func (d drainRecord) part() string {
	if d.before.Workflow != nil {
		return d.before.Workflow.Reason
	}
	return d.intent.Reason
}

// stillApplies reports whether the node still has the reason that this drain added.
func (d drainRecord) stillApplies(s cluster.NodeState) bool {
	return !s.InService() && (hasPart(s.Reason, d.part()) || d.extendedBy(s))
}

// replacedBy reports whether someone else has set the node's reason again: the text is the same, but the time differs.
func (d drainRecord) replacedBy(s cluster.NodeState) bool {
	return s.Reason == d.after.Reason && !d.after.ReasonAt.IsZero() && !s.ReasonAt.IsZero() && !s.ReasonAt.Equal(d.after.ReasonAt)
}

// extendedBy reports whether someone has appended text directly to the reason that this drain left.
func (d drainRecord) extendedBy(s cluster.NodeState) bool {
	more, ok := strings.CutPrefix(normalizeReason(s.Reason), normalizeReason(d.after.Reason))
	return ok && normalizeReason(d.after.Reason) != "" && more != "" && strings.ContainsAny(more[:1], " ,;:")
}

// A hold describes what keeps a node out of service, from one user's point of view.
type hold struct {
	own []drainRecord // the user's own drains

	others bool              // something else also keeps the node out of service
	rest   cluster.NodeState // if others is set, the node's state without the user's parts of the reason
}

// holdOn splits a node's reason into the user's own parts and the rest.
func holdOn(s cluster.NodeState, own []drainRecord) hold {
	h := hold{own: own, rest: s}
	if len(own) == 0 {
		h.others = true
		return h
	}
	reason := normalizeReason(s.Reason)
	for _, t := range own {
		if !hasPart(t.before.Reason, t.part()) { // otherwise this drain added nothing
			reason, _ = withoutPart(reason, t.part())
		}
	}
	first := own[0].before
	earlier := first.nodeState()
	switch {
	case first.Flags == nil && reason == "": // the first release overwrote the earlier reason
		reason = givenReason(earlier)
	case sameReason(reason, earlier.Reason) && earlier.InService():
		reason = ""
	}
	if sameReason(reason, earlier.Reason) && reason != "" {
		reason = earlier.Reason
	}
	// A node can be drained with no reason, for example by `kubectl cordon`.
	h.others = reason != "" || earlier.Drain && givenReason(earlier) == ""
	h.rest.Drain, h.rest.Reason, h.rest.ReasonBy = true, reason, earlier.ReasonBy
	return h
}

// ownDrains returns those of a node's drain records that belong to the user and still apply.
func ownDrains(all []drainRecord, user string, s cluster.NodeState) []drainRecord {
	if len(all) == 0 || all[len(all)-1].replacedBy(s) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(t drainRecord) bool { return t.intent.User != user || !t.stillApplies(s) })
}

// recentlyDrained returns the nodes that any user took out of service with gpuctl in the last hour, and that are still out.
func (e *Executor) recentlyDrained(fleet map[string]cluster.Machine) (names []string) {
	since := e.opts.Now().Add(-time.Hour)
	for name, all := range e.opts.Journal.activeDrains(e.site().Name) {
		m, listed := fleet[name]
		recent := slices.ContainsFunc(all, func(t drainRecord) bool { return t.intent.Time.After(since) && t.before.nodeState().InService() })
		if listed && recent && !m.InService() {
			names = append(names, name)
		}
	}
	return names
}
