package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// maxRollFailures is the number of failed nodes at which a roll takes no more nodes out.
const maxRollFailures = 3

// roll plans rolling maintenance. Its plan changes nothing: [Executor.Finish] claims each node when there is room for it.
type roll struct{ nodeChanges }

func (roll) spec() Spec {
	return Spec{
		Action: cluster.Roll, TakesOutOfService: true, Irreversible: true, Question: "Roll %s?", Verb: "roll",
		Summary: "Update nodes a few at a time, and test each one",
		Force:   "allow a --max of more than 10% of the cluster",
		Example: "  gpuctl roll 'gpu[001-512]' --run 'sudo upgrade' --max 16 --reason 'driver 580'",
	}
}

// rollDigest identifies a roll. Running a roll with the same digest again resumes it.
func rollDigest(req cluster.Request) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %t", req.Command, req.Reason, req.Reboots)))
}

func (roll) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	switch {
	case strings.TrimSpace(p.Command) == "" || p.Max < 1:
		return errors.New("a roll needs a command, and a limit of at least one node")
	case e.opts.Tasks == nil:
		return errNoLogin
	}
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	log := e.workflows()
	fresh := cluster.Workflow{ID: newID(), Kind: cluster.Roll, Remedy: cluster.CommandRemedy, Level: p.Level, Digest: rollDigest(p.Request), Ticket: p.Ticket}
	var toStart, resumed, done, doubtful, out []string
	for _, name := range p.Nodes {
		m := fleet[name]
		current, earlier := cluster.CurrentRepair(log.byNode[name], name, m.NodeState), mayHaveRun(log.byNode[name], fresh.Digest)
		switch {
		case current != nil && m.RepairClaim().ID != "" && current.Digest == fresh.Digest && current.Owner == e.User():
			p.Repairs = append(p.Repairs, cluster.PlannedRepair{Node: name, State: m.NodeState, Workflow: current.Workflow, Resumes: true})
			resumed = append(resumed, name)
		case earlier != nil && completed(log.byNode[name], earlier, p.Reboots):
			skip(p, m, cluster.Unchanged, "this command has already run on it")
			done = append(done, name)
		case earlier != nil: // the result lists it with the reason why it stopped
			p.Repairs = append(p.Repairs, cluster.PlannedRepair{Node: name, State: m.NodeState, Workflow: earlier.Workflow, Resumes: true})
			doubtful = append(doubtful, name)
		default:
			p.Repairs = append(p.Repairs, cluster.PlannedRepair{Node: name, State: m.NodeState, Workflow: fresh})
			if mayRoll(m) {
				toStart = append(toStart, name)
			} else {
				out = append(out, name)
			}
		}
	}
	if done != nil {
		note(p, "Done", "this command has already run on "+hostlist.Fold(done)+" with this reason. To run it again, give another reason")
	}
	if resumed != nil {
		note(p, "Resumes", hostlist.Fold(resumed))
	}
	if doubtful != nil {
		warn(p, "the command may have run on "+hostlist.Fold(doubtful)+", but the roll did not finish there. To run it again, give another reason")
	}
	if out != nil {
		warn(p, "the roll skips the nodes that are out of service or powered off: "+hostlist.Fold(out))
	}
	if toStart == nil {
		return nil
	}
	count := textfmt.Count(len(toStart), "node")
	note(p, "Nodes", fmt.Sprintf("%s, at most %d at a time, empty ones first. Running jobs finish", count, p.Max))
	if atOnce := toStart[:min(p.Max, len(toStart))]; overATenth(atOnce, fleet) {
		p.Large = fmt.Sprintf("%d nodes at once are more than 10%% of %s", len(atOnce), p.Cluster)
		p.Confirmation = confirmCount(len(atOnce))
	}
	e.noteLimits(ctx, p)
	return nil
}

// mayHaveRun returns the workflow in which a roll's command ran on a node, or may have. A command that failed can run again.
func mayHaveRun(workflows []*cluster.RepairStatus, digest string) *cluster.RepairStatus {
	for _, w := range workflows {
		ran := func(step *cluster.JournalRecord) bool {
			return step.Action == cluster.RunCommand && step.Effect != cluster.NotDone
		}
		if w.Digest == digest && slices.ContainsFunc(w.Steps, ran) {
			return w
		}
	}
	return nil
}

// completed reports whether a node has had a roll's command and its reboot, and has then passed its tests. A later repair may
// have done the reboot or the tests.
func completed(workflows []*cluster.RepairStatus, roll *cluster.RepairStatus, reboots bool) bool {
	done := map[cluster.Action]bool{}
	for _, w := range workflows[slices.Index(workflows, roll):] {
		for _, step := range w.Steps {
			if step.Effect == cluster.Done && (w == roll || step.Action != cluster.RunCommand) {
				done[step.Action] = true
			}
		}
	}
	return done[cluster.RunCommand] && (done[cluster.Reboot] || !reboots) && done[cluster.Undrain]
}

func mayRoll(m cluster.Machine) bool {
	return m.Name != "" && m.InService() && !m.Reboot && !m.Off && !m.PoweringUp
}

func (roll) preview(_ *Executor, p *cluster.Plan) {
	p.Commands = onNode("each node", []string{p.Command})
	if p.Reboots {
		p.Commands = append(p.Commands, "(then a reboot of that node)")
	}
}

func (roll) describe(_ cluster.Plan, done []cluster.Result) string {
	return sentenceStart(done) + "in the roll."
}

// claimForRoll drains as many more nodes as the roll has room for, and reports whether it claimed any.
// It adds a state for each node that the roll has ended without.
func (e *Executor) claimForRoll(ctx context.Context, p cluster.Plan, states map[string]*cluster.RepairStatus) (bool, error) {
	var waiting []cluster.PlannedRepair
	var stopped []string
	var active int
	for _, r := range p.Repairs {
		switch s := states[r.Node]; {
		case s == nil:
			waiting = append(waiting, r)
		case s.Stage == cluster.NeedsPerson:
			stopped = append(stopped, r.Node)
		case !s.Over():
			active++
		}
	}
	if waiting == nil || active >= p.Max {
		return false, nil
	}
	fleet, err := e.readNodes(ctx, nil)
	if err != nil {
		return false, err
	}
	failed := len(slices.DeleteFunc(stopped, func(node string) bool { return fleet[node].InService() }))
	next := slices.DeleteFunc(slices.Clone(waiting), func(r cluster.PlannedRepair) bool { return !mayRoll(fleet[r.Node]) })
	slices.SortStableFunc(next, func(a, b cluster.PlannedRepair) int { return cmp.Compare(load(fleet[a.Node]), load(fleet[b.Node])) })
	next = next[:min(len(next), max(0, p.Max-outForRoll(p, fleet)))]
	if len(next) > 0 && failed < maxRollFailures {
		return true, e.claimNodes(ctx, p, next, fleet)
	}
	if active == 0 {
		for _, r := range waiting {
			states[r.Node] = &cluster.RepairStatus{Workflow: r.Workflow, Node: r.Node, Owner: e.User(), Detail: whyNotRolled(fleet[r.Node], failed)}
		}
	}
	return false, nil
}

// load orders the nodes by how soon they are likely to be empty.
func load(m cluster.Machine) int {
	if !m.Busy {
		return 0
	}
	return 1 + m.GPUsAllocated
}

// outForRoll counts the roll's nodes that any roll has taken out of service. A node that failed still counts.
func outForRoll(p cluster.Plan, fleet map[string]cluster.Machine) (count int) {
	for _, name := range p.Nodes {
		if fleet[name].RepairClaim().Kind == cluster.Roll {
			count++
		}
	}
	return count
}

func whyNotRolled(m cluster.Machine, failed int) string {
	switch {
	case !mayRoll(m):
		return "not started, because the node is " + cmp.Or(strings.ToLower(m.Native), "no longer listed")
	case failed > 0:
		return "not started, because the roll stopped after " + textfmt.Count(failed, "failure")
	default:
		return "not started, because another roll already has --max of these nodes out of service"
	}
}

func (e *Executor) claimNodes(ctx context.Context, roll cluster.Plan, nodes []cluster.PlannedRepair, fleet map[string]cluster.Machine) error {
	p := cluster.Plan{Request: roll.Request, Cluster: roll.Cluster}
	for _, r := range nodes {
		p.Changes = append(p.Changes, e.claim(fleet[r.Node], r.Workflow, roll.Reason))
	}
	p.Commands = e.opts.Drainer.Commands(p.Changes)
	_, err := e.changeNodes(ctx, p, func(ctx context.Context) error {
		now, err := e.readNodes(ctx, nil)
		if err != nil {
			return err
		}
		log := e.workflows()
		for _, c := range p.Changes {
			if !mayRoll(now[c.Node]) || mayHaveRun(log.byNode[c.Node], c.Workflow.Digest) != nil {
				return fmt.Errorf("%s has changed since the roll began", c.Node)
			}
		}
		if outForRoll(p, now)+len(p.Changes) > p.Max {
			return errors.New("another gpuctl has taken more of the roll's nodes out of service")
		}
		return e.checkUnchanged(p, now)
	})
	return err
}
