package action

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// outOfService implements the steps that are common to all actions that take nodes out of service.
type outOfService struct{ nodeChanges }

func (o outOfService) preview(e *Executor, p *cluster.Plan) {
	for i := range p.Changes {
		p.Changes[i].Reason = withPart(p.Changes[i].Before, p.Reason)
	}
	o.nodeChanges.preview(e, p)
}

// recheck also repeats the size check, because another gpuctl process may have drained nodes since the plan was made.
func (outOfService) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	fleet, err := e.readNodes(ctx, nil)
	if err != nil {
		return err
	}
	for _, name := range p.Names() {
		if err := checkDrainable(fleet[name]); err != nil {
			return err
		}
	}
	if err := e.checkUnchanged(p, fleet); err != nil {
		return err
	}
	e.guardSize(&p, fleet)
	return Check(p)
}

// checkDrainable refuses the only case in which a drain kills a job.
func checkDrainable(m cluster.Machine) error {
	if m.PoweringUp && m.Busy {
		return fmt.Errorf("%s is powering up for a job, which a drain would kill; wait until it is up", m.Name)
	}
	return nil
}

// guardSize marks the plan as large if it takes over a tenth of the cluster out of service, including the nodes that gpuctl
// drained in the last hour.
func (e *Executor) guardSize(p *cluster.Plan, fleet map[string]cluster.Machine) {
	names := p.Names()
	var earlier []string
	if slices.ContainsFunc(names, func(name string) bool { return fleet[name].InService() }) {
		earlier = slices.DeleteFunc(e.recentlyDrained(fleet), func(name string) bool { return slices.Contains(names, name) })
	}
	count := len(names) + len(earlier)
	switch {
	case !overATenth(slices.Concat(names, earlier), fleet):
		return
	case len(earlier) == 0:
		p.Large = fmt.Sprintf("%d nodes are more than 10%% of the cluster %s", count, p.Cluster)
	default:
		p.Large = fmt.Sprintf("%d nodes are more than 10%% of the cluster %s, counting %s that gpuctl took out of service in the last hour",
			count, p.Cluster, textfmt.Count(len(earlier), "node"))
	}
	p.Confirmation = confirmCount(count)
}

// confirmCount makes the user type how many nodes an action affects.
func confirmCount(nodes int) cluster.Confirmation {
	return cluster.Confirmation{Text: strconv.Itoa(nodes), Description: "the number of nodes"}
}

// overATenth counts GPUs as well as nodes, because most nodes of a cluster may have no GPUs. A single node is never too many.
func overATenth(names []string, fleet map[string]cluster.Machine) bool {
	var gpus, allGPUs int
	for _, m := range fleet {
		allGPUs += m.GPUsTotal
	}
	for _, name := range names {
		gpus += fleet[name].GPUsTotal
	}
	return len(names) > 1 && (10*len(names) > len(fleet) || 10*gpus > allGPUs)
}

// noteImpact adds notes about the plan's nodes: their findings, their jobs and their existing reasons.
// ifBusy ends the note about jobs if there are any. Otherwise ifEmpty ends it, and must be empty or start with a space.
func (e *Executor) noteImpact(p *cluster.Plan, ifBusy, ifEmpty string) {
	assessment := e.opts.Assessment()
	var findings, disputed, jobs, reasons []string
	seen := map[string]bool{}
	once := func(list []string, item string) []string {
		if seen[item] {
			return list
		}
		seen[item] = true
		return append(list, item)
	}
	for _, c := range p.Changes {
		if givenReason(c.Before) != "" {
			reasons = append(reasons, c.Node+": "+e.reasonWithAuthor(c.Node, c.Before))
		}
		n := assessment.Node(c.Node)
		if n == nil {
			continue
		}
		for _, f := range assessment.Findings {
			if f.On(n) {
				findings = once(findings, f.Subject()+", "+f.Summary)
			}
			if f.Node == n && f.Disputed {
				disputed = once(disputed, n.Name)
			}
		}
		for _, j := range n.Jobs {
			jobs = once(jobs, fmt.Sprintf("%s %s (%s, %s)", j.ID, j.Name, j.User, textfmt.Count(j.GPUs, "GPU")))
		}
	}
	if findings != nil {
		note(p, "Findings", textfmt.FirstFew(findings))
	}
	if disputed != nil {
		warn(p, "the sources disagree about "+hostlist.Fold(disputed)+"; see the finding's evidence")
	}
	if jobs != nil {
		note(p, "Jobs", textfmt.FirstFew(jobs)+". "+ifBusy)
	} else {
		note(p, "Jobs", "none that gpuctl can see."+ifEmpty)
	}
	if reasons != nil {
		note(p, "Old reason", textfmt.FirstFew(reasons)+". Your reason is added to it.")
	}
}

// reasonWithAuthor returns a node's reason, with who set it and when.
func (e *Executor) reasonWithAuthor(node string, s cluster.NodeState) string {
	snapshot := e.opts.Assessment().Snapshot
	s.ReasonBy = snapshot.AuthorOf(node, s)
	return s.ReasonWithAuthor(e.opts.Now().Add(snapshot.Site.Skew)) // the times in s are on the scheduler's clock
}
