// Package diagnosis says why an attempt failed. It joins the scheduler's record, the end of the job's log, and the faults of its nodes.
package diagnosis

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// Evidence is what is known in addition to the scheduler's record. The zero value has nothing.
type Evidence struct {
	Endings *cluster.LogEndings
	Past    *cluster.Past
	Faults  map[string][]Fault // by node
}

// Of returns why an attempt failed. It returns nil for one that succeeded, has not started, or runs with no fatal error.
func (e Evidence) Of(j *cluster.Job) *cluster.Failure {
	f, failed := e.Brief(j)
	if !failed {
		return nil
	}
	f.Notes = slices.Concat(e.notes(j, &f), f.Notes)
	return new(f)
}

// Brief is [Evidence.Of] without the notes on the evidence. It allocates nothing unless a node had a fault.
func (e Evidence) Brief(j *cluster.Job) (f cluster.Failure, failed bool) {
	if j.Start.IsZero() {
		return f, false
	}
	var logged *cluster.Failure
	if ending := e.Endings.Of(j.Key); ending != nil {
		logged = ending.Failure
	}
	f, failed = withLog(j, logged)
	if !failed {
		return f, false
	}
	if stored := e.Past.Job(j.Key); stored != nil && stored.Failure != nil && !logged.Known() { // the log or the node's errors may be gone
		f = *stored.Failure
	}
	f.ExitCode = cmp.Or(int(j.Exit.Code), j.FailedStepCode(), f.ExitCode)
	keepOwnNodes(j, &f)
	e.addFaults(j, &f)
	if len(j.Nodes) == 1 && f.Kind != cluster.SchedulerFailure && f.Kind != cluster.UnknownFailure {
		f.Nodes = j.Nodes
		f.NodesAtFault = f.NodesAtFault || f.Kind == cluster.HardwareFailure
	}
	return f, true
}

// keepOwnNodes drops the hosts that the log names and the scheduler does not know, such as a container's.
func keepOwnNodes(j *cluster.Job, f *cluster.Failure) {
	foreign := func(host string) bool { return !slices.Contains(j.Nodes, host) }
	if slices.ContainsFunc(f.Nodes, foreign) {
		f.Nodes = slices.DeleteFunc(slices.Clone(f.Nodes), foreign)
		f.NodesAtFault = f.NodesAtFault && len(f.Nodes) > 0
	}
}

// withLog chooses between what the scheduler says and what the log says. logged may be nil.
func withLog(j *cluster.Job, logged *cluster.Failure) (cluster.Failure, bool) {
	byState, stopped := stateFailures[j.State]
	if logged != nil && logged.Stopped && !stopped { // the log's end is that of an earlier attempt
		logged = nil
	}
	switch {
	case logged != nil && explains(logged, j):
		return *logged, true
	case stopped:
		return byState, true
	case j.Exit.StepOOM && (j.State == cluster.Failed || j.State == cluster.Completed):
		return cluster.OOMKill(), true
	case j.State == cluster.Failed:
		return unexplained("The job failed, and gpuctl found no cause."), true
	case j.FailedStepCode() != 0:
		return unexplained("A step of the job failed, and gpuctl found no cause."), true
	default:
		return cluster.Failure{}, false
	}
}

// explains reports whether a log's error is the reason for an attempt's state.
func explains(logged *cluster.Failure, j *cluster.Job) bool {
	if j.Exit.StepOOM && !logged.Known() {
		return false
	}
	switch j.State {
	case cluster.Failed:
		return true
	case cluster.Completed:
		return logged.Fatal || j.FailedStepCode() != 0
	case cluster.Running:
		return logged.Fatal
	case cluster.OutOfMemory:
		return logged.Kind == cluster.MemoryFailure
	case cluster.NodeFail:
		return logged.Kind == cluster.HardwareFailure
	case cluster.Timeout, cluster.Deadline, cluster.Cancelled, cluster.Requeued: // the error left the job hanging until then
		return logged.Fatal && logged.Kind != cluster.SchedulerFailure
	default:
		return false
	}
}

func unexplained(cause string) cluster.Failure {
	return cluster.Failure{Kind: cluster.UnknownFailure, Cause: cause, Advice: "Look for an error in the job's other logs."}
}

var stateFailures = map[cluster.JobState]cluster.Failure{
	cluster.NodeFail:    cluster.NodeFailure(),
	cluster.BootFail:    cluster.NodeFailure(),
	cluster.OutOfMemory: cluster.OOMKill(),
	cluster.Timeout:     cluster.TimeLimitReached(),
	cluster.Deadline:    cluster.TimeLimitReached(),
	cluster.Preempted:   cluster.Preemption(),
	cluster.Requeued:    cluster.Requeueing(),
	cluster.Cancelled:   cluster.Cancellation(),
}

// faultsOf calls found for each fault that happened on the attempt's nodes as it ended.
func (e Evidence) faultsOf(j *cluster.Job, found func(node string, fault *Fault)) {
	if len(e.Faults) == 0 {
		return
	}
	end := e.endOf(j)
	for _, node := range j.Nodes {
		faults := e.Faults[node]
		for i := range faults {
			if faults[i].ended(j, end) {
				found(node, &faults[i])
			}
		}
	}
}

// endOf returns when an attempt ended. For one that still runs, it returns when its error was read.
func (e Evidence) endOf(j *cluster.Job) time.Time {
	if ending := e.Endings.Of(j.Key); j.End.IsZero() && ending != nil {
		return ending.ReadAt
	}
	return j.End
}

// addFaults makes a node's fault the cause, if it can have led to the failure.
func (e Evidence) addFaults(j *cluster.Job, f *cluster.Failure) {
	var worst *Fault
	var nodes []string
	e.faultsOf(j, func(node string, fault *Fault) {
		if !leadsTo(fault, f, j) || worst != nil && fault.Kind < worst.Kind {
			return
		}
		if worst == nil || fault.Kind > worst.Kind {
			worst, nodes = fault, nil
		}
		nodes = append(nodes, node)
	})
	if worst == nil {
		return
	}
	nodes = slices.Compact(nodes)
	if worst.Kind < SevereXid && f.NodesAtFault { // the log's own evidence is better than a coincidence
		return
	}
	kind := cluster.HardwareFailure
	if worst.Kind == LinkDrop {
		kind = cluster.NetworkFailure
	}
	if f.Kind != kind || worst.Kind != Outage {
		f.Kind, f.Cause, f.Advice = kind, worst.Cause, cluster.NodeFailure().Advice
	}
	if !slices.Equal(nodes, f.Nodes) { // the rank that reported the error may be only a victim
		f.Ranks = nil
	}
	f.Nodes, f.Infrastructure, f.NodesAtFault = nodes, true, true
}

// leadsTo reports whether a fault can be behind a failure.
func leadsTo(fault *Fault, f *cluster.Failure, j *cluster.Job) bool {
	sharesNode := j.GPUs < fault.GPUs*len(j.Nodes) // the faulty device may then have served another job
	switch {
	case fault.Kind == MinorXid, fault.Kind == LinkDrop && len(j.Nodes) == 1:
		return false
	case f.Kind == cluster.HardwareFailure:
		return fault.Kind != LinkDrop
	case f.Kind == cluster.NetworkFailure && fault.Kind == LinkDrop:
		return true
	case sharesNode:
		return false
	case f.Kind == cluster.CodeFailure: // a faulty GPU raises many kinds of exception
		return fault.Kind == SevereXid
	default:
		return f.Kind == cluster.UnknownFailure || f.Kind == cluster.NetworkFailure || f.Kind == cluster.SchedulerFailure && j.State == cluster.Requeued
	}
}

// notes lists the evidence that the cause does not give.
func (e Evidence) notes(j *cluster.Job, f *cluster.Failure) (notes []string) {
	const maxFaults = 5
	switch {
	case j.State == cluster.Completed:
		notes = append(notes, "The scheduler reports the job as completed, because its script exited with 0 after the failure.")
	case j.State == cluster.Running:
		notes = append(notes, "The job still holds its GPUs, but its log ends with this error.")
	case f.Fatal && f.Kind != cluster.SchedulerFailure && stateFailures[j.State].Kind == cluster.SchedulerFailure:
		notes = append(notes, "After the error: "+stateFailures[j.State].Cause)
	}
	var faults []string
	e.faultsOf(j, func(node string, fault *Fault) {
		if note := node + ", " + relativeTime(fault.At, j) + ": " + fault.Detail + "."; !slices.Contains(faults, note) {
			faults = append(faults, note)
		}
	})
	notes = append(notes, faults[:min(len(faults), maxFaults)]...)
	if more := len(faults) - maxFaults; more > 0 {
		notes = append(notes, "Its nodes had "+strconv.Itoa(more)+" more faults at that time.")
	}
	if f.Known() {
		return notes
	}
	switch ending := e.Endings.Of(j.Key); {
	case ending == nil:
		notes = append(notes, "Its log has not been read.")
	case ending.Problem != "":
		notes = append(notes, "Its log was not read: "+ending.Problem+".")
	}
	return notes
}

func relativeTime(at time.Time, j *cluster.Job) string {
	switch {
	case j.End.IsZero():
		return textfmt.Duration(at.Sub(j.Start)) + " after the job started"
	case at.Sub(j.End).Abs() < time.Second:
		return "when the job ended"
	case at.After(j.End):
		return textfmt.Duration(at.Sub(j.End)) + " after the job ended"
	default:
		return textfmt.Duration(j.End.Sub(at)) + " before the job ended"
	}
}

// Perishable returns why an attempt failed, if only its log or its nodes' errors say so. Those do not last as the scheduler's record does.
// The result has no text from the log. It is nil if the history has the same cause already.
func (e Evidence) Perishable(j *cluster.Job) *cluster.Failure {
	f, _ := e.Brief(j)
	known, _ := Evidence{Past: e.Past}.Brief(j)
	if !f.Known() || f.Cause == known.Cause {
		return nil
	}
	f.Line, f.Path, f.LineNumber, f.Notes = "", "", 0, nil
	return &f
}
