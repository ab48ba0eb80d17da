package action

import (
	"context"
	"fmt"
	"time"

	"gpuctl/cluster"
)

// A round follows the last after a pause, which grows while nothing changes.
const (
	shortestPause = 500 * time.Millisecond
	longestPause  = 10 * time.Second
)

// Finish carries on the repairs or the roll of a plan that has been executed, until each node is back in service or needs a
// person. It calls report whenever a node's state changes, and returns the last states in the plan's order. If ctx ends, the
// work on the nodes goes on, and a plan for the same request resumes the workflows.
func (e *Executor) Finish(ctx context.Context, p cluster.Plan, report func(*cluster.RepairStatus)) ([]*cluster.RepairStatus, error) {
	if _, err := e.handler(p.Action); err != nil {
		return nil, err
	}
	ids, reported := map[string]string{}, map[string]string{}
	log := e.workflows()
	for _, r := range p.Repairs {
		if err := e.noteAtStart(ctx, p, r, log.find(r.Node, r.Workflow.ID)); err != nil {
			return nil, err
		}
		ids[r.Node] = r.Workflow.ID
	}
	pause, workedAt := shortestPause, e.opts.Now()
	for failures := 0; ; {
		states, more, err := e.round(ctx, p, ids)
		var ordered []*cluster.RepairStatus
		for _, r := range p.Repairs {
			s := states[r.Node]
			if s == nil {
				continue
			}
			ordered = append(ordered, s)
			if err != nil && !s.Over() {
				s.Detail = "trying again: " + err.Error()
			}
			if text := string(s.Stage) + s.Detail; text != reported[r.Node] && ctx.Err() == nil {
				reported[r.Node], pause = text, shortestPause
				report(s)
			}
		}
		const leastFailures = 10 // a laptop that wakes has seen much time pass, but needs a few rounds to connect again
		if err == nil {
			failures, workedAt = 0, e.opts.Now()
		} else {
			failures++
		}
		switch {
		case err == nil && !more:
			return ordered, nil
		case failures >= 3 && !more: // no node is waiting for this process
			return ordered, err
		case failures >= leastFailures && e.opts.Now().Sub(workedAt) > unreachableLimit:
			return ordered, fmt.Errorf("%w; the same command resumes the %s", err, p.Action)
		case !e.opts.Sleep(ctx, pause):
			return ordered, ctx.Err()
		}
		pause = min(pause+pause/4, longestPause)
	}
}

// round advances a plan's workflows, and reports whether there is more to do.
func (e *Executor) round(ctx context.Context, p cluster.Plan, ids map[string]string) (states map[string]*cluster.RepairStatus, more bool, err error) {
	states, err = e.Advance(ctx, p.Request, ids)
	for _, s := range states {
		more = more || !s.Over()
	}
	if err != nil || p.Action != cluster.Roll {
		return states, more, err
	}
	claimed, err := e.claimForRoll(ctx, p, states)
	return states, more || claimed && err == nil, err
}

// noteAtStart journals what a plan decided without changing the node: that it needs a person, or that its ticket has changed.
// status is nil if the journal does not have the workflow.
func (e *Executor) noteAtStart(ctx context.Context, p cluster.Plan, r cluster.PlannedRepair, status *cluster.RepairStatus) error {
	w := &workflow{e: e, RepairStatus: status, machine: cluster.Machine{Name: r.Node, NodeState: r.State}}
	switch {
	case w.RepairStatus == nil && r.Held:
		w.RepairStatus = &cluster.RepairStatus{Workflow: r.Workflow, Node: r.Node, Owner: e.User(), Began: e.opts.Now()}
		return w.escalate(ctx, r.Workflow.Stop)
	case w.RepairStatus != nil && p.Ticket != "" && p.Ticket != w.Ticket:
		w.Ticket = p.Ticket
		intent := newEntry(w.plan(cluster.SetTicket, p.Ticket, nil), e.User(), e.entryTime())
		w.last = record{intent: &intent}
		if err := e.appendNote(intent); err != nil {
			return err
		}
		return w.end(cluster.Done, "")
	default:
		return nil
	}
}
