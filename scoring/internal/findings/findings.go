// Package findings says what is wrong with a cluster, on what evidence, and
// what it costs. A false alarm is a bug: a rule that cannot tell stays silent.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
)

// Settings are the rules' thresholds.
type Settings struct {
	IdleAfter          time.Duration // a held GPU that does nothing this long is idle
	SlowdownDrainAfter time.Duration // a hardware slowdown that lasts this long is reason to drain
}

// The rules.
const (
	GPULost      = "gpu-lost"
	GPUMissing   = "gpu-missing"
	GPUReset     = "gpu-needs-reset"
	ECC          = "ecc-uncorrectable"
	RemapFailed  = "remap-failed"
	RemapPending = "remap-pending"
	Slowdown     = "hw-slowdown"
	DriverHung   = "driver-hung"
	PortDown     = "port-down"
	PortSlow     = "port-slow"
	GPUsIdle     = "gpus-idle"
)

// A Finding is one thing that is wrong.
type Finding struct {
	ID      string // the same for as long as it stands
	Rule    string
	Verdict fleet.Health // Watch or Drain

	Node *fleet.Node  // the node at fault; nil for a job's own problem
	Jobs []*fleet.Job // those that it touches, largest first

	Summary  string
	Cost     string // in words
	Advice   string
	Evidence []Evidence

	GPUsAtStake int
	Since       time.Time // when gpuctl first saw it
	Stale       bool      // its evidence has not been confirmed lately

	effect effect
}

// Evidence is one observation behind a finding.
type Evidence struct {
	Text   string
	Origin *cluster.Origin
}

// Subject names the node or job that the finding is about.
func (f *Finding) Subject() string {
	if f.Node != nil {
		return f.Node.Name
	}
	return "job " + f.Jobs[0].ID
}

// Nodes names the node at fault, or else the job's nodes.
func (f *Finding) Nodes() []string {
	if f.Node != nil {
		return []string{f.Node.Name}
	}
	return f.Jobs[0].Nodes
}

// Handled reports whether the node is out of service already.
func (f *Finding) Handled() bool { return f.Node != nil && !f.Node.InService() }

// Stalls reports whether a job is stuck on the fault, which a drain does not change.
func (f *Finding) Stalls() bool { return f.effect == stalls && len(f.Jobs) > 0 }

// An effect is what a fault does to the jobs on it.
type effect string

const (
	stalls    effect = "stalls"
	slows     effect = "slows"
	endangers effect = "endangers"
	spares    effect = "" // running work is safe
)

// State is what the rules remember: since when each condition has held.
type State map[condition]time.Time

type condition struct {
	what, where string
	index       int
}

type assessor struct {
	*fleet.Fleet
	settings   Settings
	prev, next State
	found      []*Finding
}

// Assess returns the findings, costliest first, and sets the health of all that it judges.
func Assess(prev State, f *fleet.Fleet, settings Settings) ([]*Finding, State) {
	a := &assessor{Fleet: f, settings: settings, prev: prev, next: State{}}
	peers := surveyPorts(f)
	for _, n := range f.Nodes {
		a.markRead(n)
		if !n.Off && !n.PoweringUp {
			a.judgeGPUs(n)
			a.judgePorts(n, peers)
		}
	}
	for _, j := range f.Jobs {
		a.judgeIdle(j)
	}
	slices.SortFunc(a.found, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(b.GPUsAtStake, a.GPUsAtStake), cmp.Compare(b.Verdict, a.Verdict), cluster.CompareNames(a.ID, b.ID))
	})
	return a.found, a.next
}

// since returns when a condition that holds at the given time began to.
func (a *assessor) since(c condition, at time.Time) time.Time {
	if began, ok := a.prev[c]; ok && began.Before(at) {
		at = began
	}
	a.next[c] = at
	return at
}

// markRead calls healthy, until a rule says otherwise, what has just been read.
func (a *assessor) markRead(n *fleet.Node) {
	l := n.Listing(cluster.GPUSubsystem, a.Now)
	if l == nil || !l.Origin.Fresh(a.Now) || l.Count == 0 {
		return
	}
	if !l.Partial || l.Count == n.GPUsTotal {
		n.Health = fleet.OK
	}
	for _, g := range n.Devices {
		if g.Readings[cluster.TempCelsius].Fresh(a.Now) || g.Readings[cluster.PowerWatts].Fresh(a.Now) {
			g.Health = fleet.OK
		}
	}
}

// report completes a finding and adds it.
func (a *assessor) report(f *Finding) {
	slices.SortStableFunc(f.Jobs, func(a, b *fleet.Job) int { return cmp.Compare(b.GPUs, a.GPUs) })
	if f.Node != nil {
		f.ID = f.Rule + "/" + f.Node.Name
		f.Node.Health = max(f.Node.Health, f.Verdict)
		f.price()
	}
	for _, j := range f.Jobs {
		j.Health = max(j.Health, f.Verdict)
	}
	f.Stale = !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Origin.Fresh(a.Now) })
	f.Since = a.since(condition{what: f.ID}, cmp.Or(f.Since, a.Now))
	a.found = append(a.found, f)
}

// price sets what a node's fault puts at stake: every GPU of each job on it,
// since a distributed job goes at the pace of its worst part, or else the
// node's own GPUs for as long as new work can land on them.
func (f *Finding) price() {
	if f.effect != spares {
		for _, j := range f.Jobs {
			f.GPUsAtStake += j.GPUs
		}
	}
	switch {
	case f.GPUsAtStake > 0:
		f.Cost = fmt.Sprintf("%s %s: job %s %s", f.effect, cluster.Count(f.GPUsAtStake, "GPU"), f.Jobs[0].ID, f.Jobs[0].Name)
		if len(f.Jobs) > 1 {
			f.Cost += fmt.Sprintf(" and %d more", len(f.Jobs)-1)
		}
	case f.Handled():
		f.Cost = "out of service"
	default:
		f.GPUsAtStake = f.Node.GPUCount()
		f.Cost = cluster.Count(f.GPUsAtStake, "GPU") + " open to new jobs"
	}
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
