package findings

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A savedFinding is a finding as plain data. It names its nodes and jobs, and does not point into a fleet.
type savedFinding struct {
	id, rule, shared           string
	summary, reason, advice    string
	verdict                    fleet.Health
	severity                   Severity
	evidence                   []Evidence
	node                       string
	members                    []string
	jobs                       []cluster.JobKey
	effect                     effect
	part                       part
	shares                     []string
	since, seenAt              time.Time
	disputed, minor, seenStuck bool
}

// saveIntermittent returns the intermittent findings as plain data.
func saveIntermittent(found []*Finding) (all []savedFinding) {
	for _, f := range found {
		if !f.intermittent {
			continue
		}
		r := savedFinding{
			id: f.ID, rule: f.Rule, shared: f.Shared, summary: f.Summary, reason: f.Reason, advice: f.fix,
			verdict: f.Verdict, severity: f.Severity, evidence: f.Evidence, effect: f.effect, part: f.part, shares: f.shares,
			since: f.Since, seenAt: f.seenAt, disputed: f.Disputed, minor: f.minor, seenStuck: f.seenStuck,
		}
		if f.Node != nil {
			r.node = f.Node.Name
		}
		for _, n := range f.Members {
			r.members = append(r.members, n.Name)
		}
		for _, j := range f.Jobs {
			r.jobs = append(r.jobs, j.Key)
		}
		all = append(all, r)
	}
	return all
}

// keepClearing keeps each intermittent finding that was seen within ClearAfter, so that the list does not flicker.
// It drops a finding that another finding has replaced.
func (a *assessor) keepClearing(earlier []savedFinding) {
	current := a.found
	ids := make(map[string]bool, len(current))
	byNode := map[*fleet.Node][]*Finding{}
	for _, f := range current {
		ids[f.ID] = true
		for _, n := range f.faultyNodes() {
			byNode[n] = append(byNode[n], f)
		}
	}
	for i := range earlier {
		old := &earlier[i]
		if ids[old.id] || a.Now.Sub(old.seenAt) >= a.ClearAfter {
			continue
		}
		f := a.relink(old)
		if f == nil {
			continue
		}
		candidates := current
		if f.Node != nil {
			candidates = byNode[f.Node]
		}
		if !slices.ContainsFunc(candidates, f.replacedBy) {
			a.found = append(a.found, f)
		}
	}
}

func (f *Finding) replacedBy(other *Finding) bool {
	if f.part == jobPart {
		return other.effect > affectsNewJobs && slices.Contains(other.Jobs, f.Jobs[0])
	}
	return f.part == other.part && (other.On(f.Node) || other.Shared != "" && slices.ContainsFunc(f.Members, other.On))
}

// relink links a saved finding to this fleet's nodes and jobs. It returns nil if they no longer exist.
func (a *assessor) relink(r *savedFinding) *Finding {
	f := &Finding{
		ID: r.id, Rule: r.rule, Shared: r.shared, Summary: r.summary, Reason: r.reason, fix: r.advice,
		Verdict: r.verdict, Severity: r.severity, Evidence: r.evidence, effect: r.effect, part: r.part, shares: r.shares,
		Since: r.since, seenAt: r.seenAt, Disputed: r.disputed, minor: r.minor, seenStuck: r.seenStuck,
		Node: a.Node(r.node), Easing: true, intermittent: true,
	}
	for _, name := range r.members {
		if n := a.Node(name); n != nil {
			f.Members = append(f.Members, n)
		}
	}
	candidates := a.Placed
	if f.Node != nil {
		candidates = f.Node.Jobs
	}
	for _, j := range candidates {
		if j.State == cluster.Running && slices.Contains(r.jobs, j.Key) {
			f.Jobs = append(f.Jobs, j)
		}
	}
	if f.Node == nil && f.Members == nil && (f.part != jobPart || f.Jobs == nil) {
		return nil
	}
	return f
}
