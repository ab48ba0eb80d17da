package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// repair drains and claims nodes. [Executor.Finish] then takes the other steps.
type repair struct{ outOfService }

func (repair) spec() Spec {
	return Spec{
		Action: cluster.Repair, ReadsNodes: true, Irreversible: true, Question: "Repair %s?", Verb: "repair",
		Summary: "Drain, fix and test nodes, and return those that pass",
		Force: "take over someone else's drain or repair, apply a fix that gpuctl advises against, " +
			"or take more than 10% of the cluster out of service",
		Example: "  gpuctl --ssh login repair gpu0017\n  gpuctl repair gpu0017 --remedy none   # after the hardware was replaced",
	}
}

func (repair) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	p.Remedy = cmp.Or(p.Remedy, cluster.AutoRemedy)
	if len(p.Ticket) > maxNoteBytes {
		return fmt.Errorf("a ticket may have at most %d bytes", maxNoteBytes)
	}
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	r := repairPlanner{Executor: e, Plan: p, id: newID(), log: e.workflows(), drains: e.opts.Journal.activeDrains(p.Cluster), claimed: map[string]bool{}}
	for _, name := range p.Nodes {
		r.claimed[fleet[name].RepairClaim().ID] = true
	}
	for _, name := range p.Nodes {
		if err := r.add(fleet[name]); err != nil {
			return err
		}
	}
	if p.Changes != nil {
		e.guardSize(p, fleet)
		e.noteImpact(p, "The repair waits for running jobs, and no new job starts there.", "")
	}
	for _, skipped := range p.Skipped {
		resumes := slices.ContainsFunc(p.Repairs, func(r cluster.PlannedRepair) bool { return r.Resumes && r.Node == skipped.Node })
		if !resumes {
			warn(p, skipped.Node+": "+skipped.Detail)
		}
	}
	for _, text := range r.order {
		note(p, "Remedy", hostlist.Fold(r.nodesByRemedy[text])+": "+text)
	}
	if p.Changes != nil {
		note(p, "Afterwards", "each node is tested. It returns to service only if it passes.")
		e.noteLimits(ctx, p)
	}
	return nil
}

// preview lists the claims, and then the first remedy of each node.
func (r repair) preview(e *Executor, p *cluster.Plan) {
	r.nodeChanges.preview(e, p)
	for _, planned := range p.Repairs {
		w := workflow{e: e, RepairStatus: &cluster.RepairStatus{Workflow: planned.Workflow, Node: planned.Node}}
		switch {
		case w.Stop != "" || planned.Resumes || e.opts.Tasks == nil:
		case w.Remedy == cluster.ResetRemedy:
			p.Commands = append(p.Commands, onNode(w.Node, e.opts.Tasks.Commands(w.task(cluster.Reset)))...)
		case w.Remedy == cluster.RebootRemedy:
			reboot := e.opts.Drainer.Commands([]cluster.Change{{Node: w.Node, Action: cluster.Reboot, Reason: w.Reason}})
			p.Commands = append(p.Commands, slices.DeleteFunc(reboot, func(line string) bool { return slices.Contains(p.Commands, line) })...)
		}
	}
}

func onNode(node string, commands []string) []string {
	lines := make([]string, len(commands))
	for i, command := range commands {
		lines[i] = "(on " + node + ") " + command
	}
	return lines
}

func (repair) describe(_ cluster.Plan, done []cluster.Result) string {
	return sentenceStart(done) + "being repaired."
}

// claim returns the drain that begins a workflow. Its reason says why the node is out of service, and ends with the claim.
func (e *Executor) claim(m cluster.Machine, w cluster.Workflow, why string) cluster.Change {
	owner := strings.Join(strings.FieldsFunc(e.User(), func(r rune) bool { return r <= ' ' || r == ';' }), "_")
	w.Reason = cluster.RepairClaim{Kind: w.Kind, ID: w.ID, Owner: cmp.Or(owner, "unknown")}.String()
	if plain := normalizeReason(why); plain != "" {
		w.Reason = plain + partSeparator + w.Reason
	}
	return cluster.Change{Node: m.Name, Action: cluster.Drain, Reason: w.Reason, Before: m.NodeState, Workflow: &w}
}

// noteLimits warns of what will stop a plan's workflows. It looks at the first node only, because nodes are usually set up alike.
func (e *Executor) noteLimits(ctx context.Context, p *cluster.Plan) {
	at := slices.IndexFunc(p.Repairs, func(r cluster.PlannedRepair) bool { return r.Workflow.Stop == "" && !r.Resumes })
	if at < 0 || e.opts.User == cluster.Autopilot { // nobody reads its preview, and its drain must not wait for a login
		return
	}
	if e.opts.Tasks == nil {
		warn(p, "gpuctl does not log in to nodes here, so it only drains the node, and then lists the steps that are left for you")
		return
	}
	node, remedy := p.Repairs[at].Node, p.Repairs[at].Workflow.Remedy
	found, err := e.inspect(ctx, node)
	var problems []error
	switch {
	case err != nil:
		problems = append(problems, fmt.Errorf("%s cannot be reached: %w", node, err))
	case len(found.Tests)+len(e.opts.SiteTests) == 0:
		problems = append(problems, errors.New(node+" has no active test installed, so it will not be returned to service"))
	}
	if err == nil && remedy == cluster.ResetRemedy && !found.Allows(cluster.ResetRight) {
		problems = append(problems, errors.New("you may not reset a GPU on "+node+"; `gpuctl doctor` lists the missing permissions"))
	}
	if remedy == cluster.RebootRemedy || p.Reboots {
		problems = append(problems, e.opts.Drainer.May(ctx, cluster.Reboot))
	}
	for _, problem := range problems {
		if problem != nil {
			warn(p, textfmt.Printable(problem.Error()))
		}
	}
}
