package action

import (
	"context"
	"fmt"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/scoring"
)

type reboot struct{ outOfService }

func (reboot) spec() Spec {
	return Spec{
		Action: cluster.Reboot, TakesOutOfService: true, ReadsNodes: true, Irreversible: true, Question: "Reboot %s?", Verb: "reboot",
		Summary: "Drain nodes, and reboot each one when its jobs have ended", Force: forceHelp,
		Reverse: cluster.Undrain, ReverseHint: "cancel the reboot, if it has not begun",
	}
}

func (reboot) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	assessment := e.opts.Assessment()
	var resume, stay []string
	for _, name := range p.Nodes {
		m := fleet[name]
		switch err := checkDrainable(m); {
		case err != nil:
			return err
		case m.Off:
			return fmt.Errorf("%s is powered off, so there is nothing to reboot", name)
		case m.Reboot:
			skip(p, m, cluster.Unchanged, "a reboot is already requested")
			continue
		}
		c := cluster.Change{Node: name, Action: cluster.Reboot, Before: m.NodeState, Resumes: resumes(assessment, m)}
		if c.Resumes {
			resume = append(resume, name)
		} else {
			stay = append(stay, name)
		}
		p.Changes = append(p.Changes, c)
	}
	e.guardSize(p, fleet)
	e.noteImpact(p, "The reboot waits for running jobs, and no new job starts there.", " An empty node reboots within seconds, and that cannot be undone.")
	if resume != nil {
		note(p, "Afterwards", hostlist.Fold(resume)+" will take jobs again")
	}
	if stay != nil {
		note(p, "Afterwards", hostlist.Fold(stay)+" will stay out of service until you undrain it, which first checks its health")
	}
	return nil
}

// resumes reports whether a node may return to service after its reboot without anyone checking it. It may not if it has a
// drain finding or could not be read. If it is already out of service, its reason must be that of its watch finding.
func resumes(a *scoring.Assessment, m cluster.Machine) bool {
	if drainFinding(a, m.Name) != nil || Unreadable(a, m.Name) {
		return false
	}
	f := WorstFinding(a, m.Name)
	return m.InService() || f != nil && m.Reason == reasonFor(f)
}

func (reboot) describe(_ cluster.Plan, done []cluster.Result) string {
	return sentenceStart(done) + "set to reboot when no job is left."
}
