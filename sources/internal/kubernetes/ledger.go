package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// A member is a pod that has GPUs, with what the API has since forgotten of it.
type member struct {
	*Pod
	holding
	job      jobName
	restarts map[int]termination // how its earlier runs ended, by their number from 0
	gone     time.Time           // when it was found deleted
}

// A ledger remembers pods for as long as gpuctl runs, by UID. The API keeps nothing of a deleted pod, and of a container's restarts only the last.
type ledger map[string]*member

// note takes in a view, and forgets the pods that were deleted before a time.
func (l ledger) note(v *view, deleted []Pod, now, from time.Time) {
	listed := make(map[string]bool, len(l))
	for i := range v.pods {
		listed[v.pods[i].Metadata.UID] = l.add(v, &v.pods[i])
	}
	for i := range deleted {
		if l.add(v, &deleted[i]) {
			l[deleted[i].Metadata.UID].gone = now
		}
	}
	maps.DeleteFunc(l, func(uid string, m *member) bool { return !listed[uid] && m.gone.Before(from) })
}

func (l ledger) add(v *view, p *Pod) bool {
	m, h := l[p.Metadata.UID], v.holding(p)
	if m == nil {
		if h.gpus == 0 || leftOut(p) {
			return false
		}
		m = &member{restarts: map[int]termination{}}
		l[p.Metadata.UID] = m
	}
	if m.Pod == nil || h.gpus > 0 && v.nodes[p.Spec.NodeName] != nil { // its claim, its node and its Job may go before it does
		m.holding = h
	}
	if m.Pod == nil || v.batchJobOf(p) != nil {
		m.job = v.jobOf(p)
	}
	m.Pod = new(*p) // so as not to hold on to the whole view
	if status := p.main(); status.LastState.Terminated != nil {
		run := status.RestartCount - 1
		if status.State.Waiting != nil { // the count rises only when it starts again
			run++
		}
		m.restarts[max(0, run)] = *status.LastState.Terminated
	}
	return true
}

// A stint is one run of one pod's program.
type stint struct {
	*member
	start, end time.Time // end is zero while it runs
	state      cluster.JobState
	first      bool // of its pod, so it follows a wait
	undated    int  // restarts within it
}

func (s *stint) interrupted() bool {
	return s.state != cluster.Running && s.state != cluster.Completed && s.state != cluster.Cancelled
}

// waits reports whether the pod's program is yet to start.
func (m *member) waits() bool {
	return m.Status.Phase == "Pending" && m.gone.IsZero() && m.Metadata.DeletionTimestamp.IsZero()
}

// stints begin when the pod is given its node, and so its GPUs.
func (m *member) stints(now time.Time) (stints []stint) {
	if m.Spec.NodeName == "" || m.Status.Phase == "Pending" {
		return nil
	}
	at := cmp.Or(m.Status.Conditions.of("PodScheduled").since(), m.Status.StartTime, m.Metadata.CreationTimestamp)
	add := func(end time.Time, state cluster.JobState, undated int) {
		if !end.IsZero() {
			end = later(at, end)
		}
		stints, at = append(stints, stint{m, at, end, state, stints == nil, undated}), end
	}
	next := 0
	for _, run := range slices.Sorted(maps.Keys(m.restarts)) {
		t := m.restarts[run]
		if run > next && t.StartedAt.After(at) {
			add(t.StartedAt, cluster.Failed, run-next-1)
		}
		if next = run + 1; t.FinishedAt.After(at) {
			add(t.FinishedAt, t.state(), 0)
		}
	}
	end, state := m.fate(now)
	add(end, state, 0)
	return stints
}

func (t *termination) state() cluster.JobState {
	switch {
	case t.Reason == "OOMKilled":
		return cluster.OutOfMemory
	case t.ExitCode != 0:
		return cluster.Failed
	default:
		return cluster.Completed
	}
}

// fate returns when and how the pod ended. One that overstays its grace has, since a dead node never reports it.
func (m *member) fate(now time.Time) (time.Time, cluster.JobState) {
	deadline := m.Metadata.DeletionTimestamp
	if !m.finished() && m.gone.IsZero() && (deadline.IsZero() || deadline.After(now)) {
		return time.Time{}, cluster.Running
	}
	var last termination
	if t := m.main().State.Terminated; t != nil {
		last = *t
	}
	var told, changed time.Time
	if !deadline.IsZero() {
		told = deadline.Add(-time.Duration(m.Metadata.DeletionGracePeriodSeconds) * time.Second)
	}
	if m.finished() {
		changed = m.Metadata.CreationTimestamp
		for _, c := range m.Status.Conditions {
			changed = later(changed, c.LastTransitionTime)
		}
	}
	disruption := m.Status.Conditions.of("DisruptionTarget")
	end := cmp.Or(last.FinishedAt, disruption.since(), changed, told, m.gone)
	switch reason := m.Status.Reason; {
	case disruption.holds() && (disruption.Reason == "DeletionByTaintManager" || disruption.Reason == "DeletionByPodGC"), reason == "NodeLost":
		return end, cluster.NodeFail
	case disruption.holds(), reason == "Evicted", reason == "Preempting":
		return end, cluster.Preempted
	case reason == "DeadlineExceeded":
		return end, cluster.Timeout
	case m.Status.Phase == "Succeeded":
		return end, cluster.Completed
	case !m.finished(), !told.IsZero() && !told.After(last.FinishedAt): // it failed because it was deleted
		return end, cluster.Cancelled
	case last.Reason == "OOMKilled":
		return end, cluster.OutOfMemory
	default:
		return end, cluster.Failed
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
