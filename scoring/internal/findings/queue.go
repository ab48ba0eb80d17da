package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/pending"
)

// It is normal for a scheduler to leave nodes idle while it collects them for a large job.
// Idle GPUs and pending jobs therefore count as a stall only if that job needs nodes that are out of service, or if nothing runs at all.

// A pool is the GPU nodes of one partition.
type pool struct {
	name            string
	nodes           []*fleet.Node
	idle            []*fleet.Node // the nodes that have been empty for at least QueueStalledAfter
	outOfService    []*fleet.Node // the nodes that are out of service, except for maintenance
	free            int           // the number of unallocated GPUs
	running         bool          // a job is running in the pool
	startedRecently bool          // a job has started within QueueStalledAfter
}

func (a *assessor) judgeQueue() {
	s := a.Snapshot
	if s.Queue == nil || s.Layout == nil || s.Site.OwnJobsOnly {
		return
	}
	availability := s.Availability()
	reported := map[*fleet.Node]bool{} // partitions may share nodes
	for _, partition := range s.Layout.Partitions {
		if partition.State != "up" {
			continue
		}
		p := a.poolOf(partition, availability)
		if p.startedRecently || p.idle == nil || 10*countGPUs(p.idle) < countGPUs(p.nodes) || reported[p.idle[0]] {
			continue
		}
		if f := a.stalled(p); f != nil {
			a.report(f)
			for _, n := range p.idle {
				reported[n] = true
			}
		}
	}
}

func (a *assessor) poolOf(partition cluster.Partition, availability func(*cluster.Node) cluster.Availability) *pool {
	p, cutoff := &pool{name: partition.Name}, a.Snapshot.Queue.Origin.At.Add(-a.QueueStalledAfter)
	for _, name := range partition.Nodes {
		n := a.Node(name)
		if n == nil || n.GPUsTotal == 0 {
			continue
		}
		p.nodes = append(p.nodes, n)
		p.running = p.running || n.Busy
		p.startedRecently = p.startedRecently || slices.ContainsFunc(n.Jobs, func(j *fleet.Job) bool { return j.Start.After(cutoff) })
		switch available := availability(n.Node); {
		case available == cluster.OutOfService && !a.maintained(n.Node) && !n.Reboot:
			p.outOfService = append(p.outOfService, n)
		case available == cluster.Available:
			p.free += n.GPUsTotal - n.GPUsAllocated
			if !n.IdleSince.IsZero() && !n.IdleSince.After(cutoff) {
				p.idle = append(p.idle, n)
			}
		}
	}
	return p
}

// stalled returns the finding for a pool in which no job has started recently, or nil if that is normal.
func (a *assessor) stalled(p *pool) *Finding {
	idle := countGPUs(p.idle)
	head, fitting := a.waitingFor(p, idle)
	if head == nil || !waitsIn(head, p.name) || fitting == 0 && a.Snapshot.Queue.Origin.At.Sub(head.Eligible) < a.QueueStalledAfter {
		return nil
	}
	wasted := "wastes " + textfmt.Count(idle, "GPU")
	f := &Finding{
		ID: QueueStalled + "/" + p.name, Rule: QueueStalled, Verdict: fleet.Watch, Shared: "queue " + p.name, Jobs: []*fleet.Job{head}, part: schedulerPart,
		Summary: "no jobs are starting, with " + textfmt.Count(idle, "GPU") + " idle", GPUsAtStake: idle, Cost: wasted + ": job " + head.ID + " is waiting",
		Evidence: []Evidence{{
			fmt.Sprintf("no job has started for over %s, with %s idle", textfmt.Duration(a.QueueStalledAfter), textfmt.Count(idle, "GPU")),
			a.Snapshot.Queue.Origin,
		}},
	}
	if fitting > 0 {
		f.seenStuck, f.Cost = true, wasted+": "+textfmt.Count(fitting, "waiting job")+" could run on them"
	}
	switch soon := p.free + a.freedSoon(p); {
	case head.GPUs > soon && head.GPUs <= soon+countGPUs(p.outOfService):
		f.Members = p.outOfService
		f.jam = &jam{
			partitions: p.idlePartitions(), needs: shortHostlist(p.outOfService),
			certain: head.Partition == p.name && head.GPUs > countGPUs(p.nodes)-countGPUs(p.outOfService),
		}
		f.Evidence = append(f.Evidence, Evidence{
			fmt.Sprintf("job %s is first in the queue and needs %s, but only %d can be free within a day", head.ID, textfmt.Count(head.GPUs, "GPU"), soon),
			a.Snapshot.Queue.Origin,
		})
		f.Evidence = append(f.Evidence, a.stateEvidence(p.outOfService)...)
		f.fix = fmt.Sprintf("Job %s is first in the queue and needs nodes that are out of service (%s). Undrain the nodes that are ready, or hold the job.",
			head.ID, shortHostlist(p.outOfService))
	case head.GPUs <= idle && !p.running:
		f.Members, f.jam = p.idle, &jam{partitions: p.idlePartitions()}
		f.fix = "Look for the cause in `sdiag` and in the scheduler's log. No job is running, although the first job in the queue would fit."
	default:
		return nil
	}
	return f
}

// A jam says why the first job in a stalled queue does not start.
type jam struct {
	partitions []string // those whose jobs could use the idle nodes
	needs      string   // the nodes out of service that the job needs; empty if it would fit without them
	certain    bool     // the job has no other partition, and would not fit even if every running job ended
}

// ExplainStalledQueue corrects the explanation of a job that waits in a stalled queue. The scheduler's reason suggests that such a wait ends by itself.
func ExplainStalledQueue(found []*Finding, j *fleet.Job, e *pending.Explanation) {
	for _, f := range found {
		if f.jam == nil || f.Easing || !waitsForRoom(j) || !slices.ContainsFunc(f.jam.partitions, func(name string) bool { return waitsIn(j, name) }) {
			continue
		}
		switch head := f.Jobs[0]; {
		case f.jam.needs == "":
			e.Outlook, e.Until = pending.Uncertain, "No job is starting, although GPUs are idle."
			e.Advice = "Ask an administrator to check the scheduler."
		case head.Key != j.Key:
			e.Outlook, e.Until = pending.Uncertain, "It waits behind job "+head.ID+", which needs nodes that are out of service."
			e.Advice = "Ask an administrator to return those nodes to service, or to hold job " + head.ID + "."
		default:
			e.Why = "It needs nodes that are out of service: " + f.jam.needs + "."
			e.Outlook, e.Until = pending.Uncertain, "Without them, it may wait for more than a day."
			e.Advice = "Ask an administrator to return those nodes to service, or submit it again with fewer GPUs."
			if f.jam.certain {
				e.Outlook, e.Until, e.Forecast = pending.Stuck, "It cannot start until enough of those nodes are back in service.", time.Time{}
			}
			return
		}
	}
}

// waitsForRoom reports whether a pending job waits only for its turn and for resources. Otherwise a limit or a hold explains the wait.
func waitsForRoom(j *fleet.Job) bool {
	return j.GPUs > 0 && (j.Reason == "Resources" || j.Reason == "Priority" || j.Reason == "None" || j.Reason == "")
}

// idlePartitions returns the pool's partition, and the others that share its idle nodes.
func (p *pool) idlePartitions() []string {
	partitions := []string{p.name}
	for _, n := range p.idle {
		partitions = append(partitions, n.Partitions...)
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}

// waitingFor returns the first job in line for a pool's idle nodes. It also counts the jobs that would fit on them and have waited long.
func (a *assessor) waitingFor(p *pool, idleGPUs int) (head *fleet.Job, fitting int) {
	partitions := p.idlePartitions()
	now, reserved := a.Snapshot.Queue.Origin.At, a.nextReservation(p)
	for _, j := range a.Jobs {
		switch {
		case j.State != cluster.Pending || !waitsForRoom(j) || j.Eligible.IsZero() || j.Eligible.After(now):
		case !reserved.IsZero() && (j.TimeLimit == 0 || now.Add(j.TimeLimit).After(reserved)): // the job would overlap a reservation
		case slices.ContainsFunc(partitions, func(name string) bool { return waitsIn(j, name) }):
			if head == nil || j.Priority > head.Priority {
				head = j
			}
			if j.GPUs <= idleGPUs && now.Sub(j.Eligible) >= a.QueueStalledAfter {
				fitting += j.Tasks
			}
		}
	}
	return head, fitting
}

// nextReservation returns when the next reservation of a pool's idle nodes begins, or zero if there is none.
func (a *assessor) nextReservation(p *pool) (start time.Time) {
	idle := map[string]bool{}
	for _, n := range p.idle {
		idle[n.Name] = true
	}
	for _, r := range a.Snapshot.Layout.Reservations {
		sooner := r.Start.After(a.Now) && (start.IsZero() || r.Start.Before(start))
		if sooner && slices.ContainsFunc(r.Nodes, func(name string) bool { return idle[name] }) {
			start = r.Start
		}
	}
	return start
}

// freedSoon counts the GPUs in service that a pool's jobs will release within a day, according to their time limits.
func (a *assessor) freedSoon(p *pool) (gpus int) {
	soon := a.Now.Add(24 * time.Hour)
	for _, n := range p.nodes {
		for _, j := range n.Jobs {
			if n.InService() && j.TimeLimit > 0 && j.Start.Add(j.TimeLimit).Before(soon) {
				gpus += j.GPUs / len(j.Nodes)
			}
		}
	}
	return gpus
}

func waitsIn(j *fleet.Job, partition string) bool {
	return slices.Contains(strings.Split(j.Partition, ","), partition)
}
