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
		Summary: "Drain nodes, reset or reboot them, test them, and return those that pass",
		Force: "take over someone else's hold or repair, apply a remedy that gpuctl advises against, " +
			"or take out over a tenth of the cluster",
		Example: "  gpuctl --ssh login repair gpu0017\n  gpuctl --ssh login repair gpu0017 --remedy none   # after the hardware was replaced",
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
	r := repairPlanner{Executor: e, Plan: p, id: newID(), log: e.workflows(), drains: e.opts.Journal.activeDrains(p.Cluster)}
	for _, name := range p.Nodes {
		if err := r.add(fleet[name]); err != nil {
			return err
		}
	}
	if p.Changes != nil {
		e.guardSize(p, fleet)
		e.noteImpact(p, "The repair waits for them to end, and no new job starts.", "")
	}
	for _, text := range r.order {
		note(p, "Remedy", hostlist.Fold(r.nodesByRemedy[text])+": "+text)
	}
	if p.Changes != nil {
		note(p, "Afterwards", "a node returns to service, and loses its reason, only if it passes its tests")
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

// A repairPlanner builds the plan of one repair.
type repairPlanner struct {
	*Executor
	*cluster.Plan
	id     string
	log    workflowLog
	drains map[string][]drainRecord

	order         []string // the descriptions of the remedies
	nodesByRemedy map[string][]string
}

func (r *repairPlanner) add(m cluster.Machine) error {
	current, claim := cluster.CurrentRepair(r.log.byNode[m.Name], m.Name, m.NodeState), m.RepairClaim()
	known := claim.ID != "" && current.Steps != nil
	intact := known && sameReason(m.Reason, current.Reason) // nobody has added a hold of their own
	mine := known && current.Owner == r.User()
	sameRequest := known && current.Kind == cluster.Repair && (r.Remedy == current.Asked || r.Remedy == cluster.AutoRemedy)
	// --force alone does not begin a stopped repair again, because the command may need it for its size.
	startsOver := r.Remedy == cluster.NoRemedy || r.Forced && r.Remedy != cluster.AutoRemedy
	switch {
	case mine && sameRequest && !current.Over():
		r.resume(m, current, "its repair goes on from "+string(current.Stage))
		return nil
	case intact && sameRequest && current.Over() && triedRemedyOrTest(current) && !startsOver:
		r.resume(m, current, "none, because its last repair stopped. After a fix, --remedy none tests and returns it")
		return nil
	case r.Forced:
	case claim.ID != "" && !current.Over():
		r.Forceable = true
		skip(r.Plan, m, cluster.NotDone, underWay(claim, current, mine))
		return nil
	case !intact && r.heldByOthers(m):
		r.Forceable = true
		why := "someone else holds the node (" + cmp.Or(r.reasonWithAuthor(m.Name, m.NodeState), "no reason given") + "); --force repairs it anyway"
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
		return fmt.Sprintf("your %s of it is under way, and the command that began it resumes it; --force begins a new repair", claim.Kind)
	}
	return fmt.Sprintf("%s has claimed it for a %s (%s); --force takes it over", claim.Owner, claim.Kind, cmp.Or(string(current.Stage), claim.ID))
}

// triedRemedyOrTest reports whether a workflow got further than collecting evidence. Beginning it again would repeat a step.
func triedRemedyOrTest(w *cluster.RepairStatus) bool {
	return w.Attempts > 0 || slices.ContainsFunc(w.Steps, func(step *cluster.JournalRecord) bool { return step.Action == cluster.Test })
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
		skip(r.Plan, m, cluster.NotDone, "it is to reboot, which may return it to service; repair it afterwards")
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
		warn(p, "gpuctl does not log in to nodes here, so it only drains, and then names the other steps")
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
		problems = append(problems, errors.New("you may not reset a GPU on "+node+"; `gpuctl doctor` lists the missing rights"))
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
