// Package findings says what is wrong with a cluster, on what evidence, and
// what it costs. A false alarm is a bug: a rule that cannot tell stays silent.
//
// One cause gives one finding. The rules therefore run in order from cause to symptom.
// If an earlier finding already explains a symptom, the rule adds its evidence to that finding.
package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/parallel"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

type assessor struct {
	*fleet.Fleet
	Settings
	memory
	found     []*Finding
	nodeStart int // the index in found of the first finding of the node being judged

	maintained  func(*cluster.Node) bool
	poweredGPUs int

	profiles        []*profile // by node
	peers           peers
	recentPortStats recentPortStats
	answeringMounts func() map[string]int
	resets          func() map[string]time.Time
	repairs         func() map[string]*cluster.RepairStatus

	lags map[*fleet.GPU]lag
}

// Assess returns the findings, most costly first, and sets the health of every node, device and job.
// cache must come from the assessment of the fleet that unchanged refers to.
func Assess(prev State, cache Cache, f *fleet.Fleet, unchanged fleet.Unchanged, settings Settings) ([]*Finding, State, Cache) {
	a := &assessor{
		Fleet: f, Settings: settings, memory: newMemory(prev, f.Now),
		maintained: f.Snapshot.Maintained(), poweredGPUs: countPoweredGPUs(f),
		profiles:        profileNodes(f, unchanged, cache.profiles),
		answeringMounts: sync.OnceValue(func() map[string]int { return countAnsweringMounts(f) }),
		resets:          sync.OnceValue(func() map[string]time.Time { return lastResets(f.Snapshot) }),
		repairs:         sync.OnceValue(f.Snapshot.Repairs),
	}
	a.peers = summarizePeers(a.profiles)
	a.findLags()
	cache = a.judgeNodes(unchanged, cache)
	a.judgeFabric()
	a.mergeShared()
	a.judgeJobs()
	a.judgeTraining()
	a.judgeRepeats()
	a.judgeDrift()
	a.judgeDown()
	a.judgeForgotten()
	a.judgeQueue()

	for _, finding := range a.found {
		finding.seenAt = a.Now
	}
	a.keepClearing(prev.intermittent)
	snoozes := f.Snapshot.Snoozes()
	for _, finding := range a.found {
		a.finalize(finding)
		a.applySnooze(finding, snoozes[finding.ID])
	}
	slices.SortFunc(a.found, compare)
	return a.found, State{conditions: a.next, intermittent: saveIntermittent(a.found)}, cache
}

// inParallel calls judge for each index below n. Each goroutine writes to its own copy of the assessor.
// The findings and conditions of the copies are then added to a, in order.
func (a *assessor) inParallel(n int, judge func(part *assessor, i int)) {
	parts := parallel.Split(n, a.Goroutines(), func(from, to int) *assessor {
		part := *a
		part.found, part.recentPortStats, part.next = nil, nil, map[condition]interval{}
		for i := from; i < to; i++ {
			judge(&part, i)
		}
		return &part
	})
	for _, part := range parts {
		a.found = append(a.found, part.found...)
		maps.Copy(a.next, part.next)
	}
}

func compare(a, b *Finding) int {
	last := func(x, y bool) int {
		switch {
		case x == y:
			return 0
		case x:
			return 1
		default:
			return -1
		}
	}
	return cmp.Or(
		last(a.Snooze != nil, b.Snooze != nil), cmp.Compare(b.GPUsAtStake, a.GPUsAtStake), cmp.Compare(b.Severity, a.Severity),
		cmp.Compare(b.Verdict, a.Verdict), last(a.minor, b.minor), textfmt.CompareNames(a.ID, b.ID))
}

func (a *assessor) report(f *Finding) {
	switch {
	case f.Node != nil:
		f.ID = f.Rule + "/" + f.Node.Name
	case f.Shared == "":
		f.ID = f.Rule + "/" + f.Jobs[0].ID
	}
	a.found = append(a.found, f)
}

// existing returns the first finding on the node being judged for which keep is true, or nil.
func (a *assessor) existing(keep func(*Finding) bool) *Finding {
	if at := slices.IndexFunc(a.found[a.nodeStart:], keep); at >= 0 {
		return a.found[a.nodeStart+at]
	}
	return nil
}

// finalize fills in a finding's derived fields, and updates the health of the affected nodes and jobs.
func (a *assessor) finalize(f *Finding) {
	slices.SortStableFunc(f.Jobs, func(a, b *fleet.Job) int { return cmp.Compare(b.GPUs, a.GPUs) })
	if f.Node != nil {
		f.Node.Health = max(f.Node.Health, f.Verdict)
	}
	for _, n := range f.Members {
		if f.effect > harmless {
			n.Health = max(n.Health, f.Verdict)
		}
	}
	for _, j := range f.Jobs {
		if f.effect > affectsNewJobs {
			j.Health = max(j.Health, f.Verdict)
		}
	}
	if f.part != schedulerPart {
		nodes := f.faultyNodes()
		f.outOfService = nodes != nil && !slices.ContainsFunc(nodes, func(n *fleet.Node) bool { return !a.outOfService(n) })
		if f.Rule != GPUsIdle {
			a.setCost(f)
		}
	}
	f.Severity, f.Advice = a.severity(f), a.advise(f)
	f.Reason = cmp.Or(f.Reason, f.Summary)
	f.Stale = !f.Easing && !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Origin.Fresh(a.Now) })
	f.Since = a.since(condition{what: f.ID}, cmp.Or(f.Since, a.Now))
}

// setCost sets the GPUs at stake.
// These are all GPUs of each affected job, because a distributed job runs at the speed of its slowest part.
// If no job is affected, they are the node's own GPUs, as long as new jobs can start on them.
func (a *assessor) setCost(f *Finding) {
	f.GPUsAtStake = 0
	for _, j := range f.Jobs {
		if f.effect > affectsNewJobs {
			f.GPUsAtStake += j.GPUs
		}
	}
	switch {
	case f.GPUsAtStake > 0 && f.Node == nil && f.Shared == "":
		f.Cost = fmt.Sprintf("%s: %s (%s)", f.effect.on(f.GPUsAtStake), f.Jobs[0].Name, f.Jobs[0].User)
	case f.GPUsAtStake > 0:
		f.Cost = fmt.Sprintf("%s: job %s %s", f.effect.on(f.GPUsAtStake), f.Jobs[0].ID, f.Jobs[0].Name)
		if len(f.Jobs) > 1 {
			f.Cost += fmt.Sprintf(" and %d more", len(f.Jobs)-1)
		}
	case f.outOfService:
		f.Cost = "already out of service"
	case f.effect == harmless:
		f.Cost = "no impact so far"
	default:
		for _, n := range f.faultyNodes() {
			if !a.outOfService(n) {
				f.GPUsAtStake += n.GPUCount()
			}
		}
		f.Cost = affectsNewJobs.on(f.GPUsAtStake) + ": new jobs can still start on them"
	}
}

// faultyNodes returns the finding's node, or its members. A job's finding has none.
func (f *Finding) faultyNodes() []*fleet.Node {
	if f.Node != nil {
		return []*fleet.Node{f.Node}
	}
	return f.Members
}

// gpuJobs returns the running GPU jobs on a node for which keep, if given, is true.
func gpuJobs(n *fleet.Node, keep func(*fleet.Job) bool) []*fleet.Job {
	var jobs []*fleet.Job
	for _, j := range n.Jobs {
		if j.State == cluster.Running && j.GPUs > 0 && (keep == nil || keep(j)) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// booting reports whether a node booted so recently that parts of it may still be starting. It is also true if a failed read hides the boot time.
func (a *assessor) booting(n *fleet.Node) bool {
	if n.System.BootedAt.IsZero() {
		return n.ReadFailure(cluster.HostSubsystem, a.Now) != "" // the node's health is unknown until the read succeeds
	}
	return a.Now.Sub(n.System.BootedAt) < a.BootGrace
}
