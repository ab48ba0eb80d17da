package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// defaultQueue is the partition of a job that does not pass through Kueue.
const defaultQueue = "default"

// template returns what all of a job's attempts share.
func (g *group) template() cluster.Job {
	j := cluster.Job{
		Key: cluster.JobKey{Scheduler: scheduler, ID: g.key()}, ID: g.id, Name: g.name, User: g.namespace,
		Partition: defaultQueue, Tasks: 1, NoRequeue: true,
	}
	var m *Meta
	for _, batch := range g.jobs {
		m, j.TimeLimit = &batch.Metadata, max(j.TimeLimit, time.Duration(batch.Spec.ActiveDeadlineSeconds)*time.Second)
	}
	if len(g.members) > 0 {
		p := g.members[0]
		m, j.Priority, j.QOS = &p.Metadata, p.Spec.Priority, p.Spec.PriorityClassName
		j.TimeLimit = cmp.Or(j.TimeLimit, time.Duration(p.Spec.ActiveDeadlineSeconds)*time.Second)
	}
	if w := g.workload; w != nil {
		m, j.Partition, j.Priority = cmp.Or(m, &w.Metadata), cmp.Or(w.Spec.QueueName, defaultQueue), w.Spec.Priority
		j.QOS = cmp.Or(w.Spec.PriorityClassRef.Name, w.Spec.PriorityClassName, j.QOS)
	}
	j.Account = tenantOf(m)
	return j
}

// history returns the attempts that have started, oldest first, and the one in the queue, which may be the last of them or nil.
func (g *group) history(now time.Time) (past []*cluster.Job, current *cluster.Job) {
	var stints []stint
	for _, m := range g.members {
		stints = append(stints, m.stints(now)...)
	}
	for _, a := range attemptsOf(stints, g.together()) {
		j := g.template()
		a.describe(&j, now)
		if first := a.stints[0]; first.first && first.start.Equal(a.start) {
			j.Eligible = first.Metadata.CreationTimestamp
		}
		past = append(past, &j)
	}
	if last := len(past) - 1; last >= 0 && past[last].End.IsZero() {
		current = past[last]
		current.Reason = g.trouble()
	} else if current = g.waiting(); current == nil && past == nil {
		past = g.recalled()
	}
	all := past
	if current != nil && !slices.Contains(past, current) {
		all = append(slices.Clone(past), current)
	}
	g.link(all)
	return past, current
}

// link gives each attempt its place in the run, and a key of its own.
func (g *group) link(attempts []*cluster.Job) {
	w, restarts, previous := g.workload, 0, new(cluster.Job)
	if w != nil {
		if i := slices.IndexFunc(attempts, func(j *cluster.Job) bool { return !j.Start.Before(w.queued()) }); i >= 0 {
			attempts[i].Eligible = w.queued()
		}
	}
	for _, j := range attempts {
		j.Submit = slices.MinFunc([]time.Time{j.Submit, j.Eligible, j.Start}, compareEnds)
		j.Key.Submit = max(j.Submit.Unix(), previous.Key.Submit+1)
		// Kueue takes a job's GPUs back by having its pods deleted.
		if previous.State == cluster.Cancelled && w != nil && w.Metadata.CreationTimestamp.Before(previous.End.Add(time.Second)) {
			if previous.State = cluster.Requeued; w.preempted() {
				previous.State = cluster.Preempted
			}
		}
		if previous.State != "" && previous.State != cluster.Completed && previous.State != cluster.Cancelled {
			restarts += 1 + previous.UndatedRestarts
		}
		j.Restarts, previous = restarts, j
	}
	if w != nil {
		previous.Restarts = max(previous.Restarts, w.evictions())
	}
}

// recalled returns the attempt of a finished workload whose pods are gone.
func (g *group) recalled() []*cluster.Job {
	w := g.workload
	if w == nil || w.finished().IsZero() || w.admitted().IsZero() {
		return nil
	}
	j := g.template()
	j.State, j.GPUs, j.Start, j.End = w.outcome(), w.gpus(), w.admitted(), later(w.admitted(), w.finished())
	return []*cluster.Job{&j}
}

// waiting returns what is in the queue of a job that has no running pod; nil if nothing is.
func (g *group) waiting() *cluster.Job {
	j, w, blocked := g.template(), g.workload, false
	j.State = cluster.Pending
	for _, m := range g.members {
		if !m.waits() {
			continue
		}
		j.GPUs, j.Submit = j.GPUs+m.gpus, slices.MinFunc([]time.Time{j.Submit, m.Metadata.CreationTimestamp}, compareEnds)
		if m.Spec.NodeName != "" {
			j.Nodes = append(j.Nodes, m.Spec.NodeName)
		}
		if reason, held := m.obstacle(); j.Reason == "" || blocked && !held {
			j.Reason, blocked = reason, held
		}
	}
	switch hasPods := j.GPUs > 0; {
	case w != nil && w.finished().IsZero() && w.admitted().IsZero():
		j.GPUs, j.Submit = max(j.GPUs, w.gpus()), w.queued()
		j.Reason, blocked = w.obstacle()
	case hasPods && w != nil:
		j.Submit = w.queued()
	case hasPods:
	case w != nil && w.finished().IsZero() && g.members == nil: // its wait is over
		j.State, j.Reason, j.GPUs, j.Start = cluster.Running, "NoPods", w.gpus(), w.admitted()
		return &j
	default:
		if blocked = true; !g.awaitsPods(&j) {
			return nil
		}
	}
	if j.Nodes = distinct(j.Nodes); !blocked {
		j.Eligible = j.Submit
	}
	return &j
}

// awaitsPods describes the Jobs that have yet to make their pods, and reports whether there are any.
func (g *group) awaitsPods(j *cluster.Job) bool {
	for _, batch := range g.jobs {
		// A Job's status lags behind pods that have just ended.
		if batch.finished() || batch.Status.Active > 0 || !batch.Spec.Suspend && g.members != nil {
			continue
		}
		j.GPUs, j.Submit = j.GPUs+batch.Spec.Parallelism*batch.Spec.Template.Spec.gpusAskedFor(), later(j.Submit, batch.Metadata.CreationTimestamp)
		if j.Reason = "NoPods"; batch.Spec.Suspend {
			j.Reason = "Suspended"
		}
	}
	return j.GPUs > 0
}

// obstacle says why a pod has not started, and whether that is something other than a lack of room.
func (m *member) obstacle() (reason string, blocked bool) {
	switch scheduled := m.Status.Conditions.of("PodScheduled"); {
	case len(m.Spec.SchedulingGates) > 0:
		return because("SchedulingGated", m.Spec.SchedulingGates[0].Name), true
	case m.Spec.NodeName == "":
		return because(cmp.Or(scheduled.Reason, "None"), scheduled.Message), false
	}
	for _, status := range slices.Concat(m.Status.InitContainerStatuses, m.Status.ContainerStatuses) {
		if w := status.State.Waiting; w != nil && w.Reason != "PodInitializing" {
			return w.Reason, true
		}
	}
	return "ContainerCreating", true
}

// trouble says what is amiss with a job that runs; empty if nothing is.
func (g *group) trouble() string {
	waiting, reason := 0, ""
	for _, m := range g.members {
		switch status := m.main(); {
		case m.waits():
			waiting++
			reason, _ = m.obstacle()
		case m.finished() || !m.gone.IsZero():
		case !m.Metadata.DeletionTimestamp.IsZero():
			return "Terminating"
		case status.State.Waiting != nil:
			return status.State.Waiting.Reason
		}
	}
	if waiting == 0 {
		return ""
	}
	return fmt.Sprintf("%s yet to start: %s", cluster.Count(waiting, "pod"), reason)
}
