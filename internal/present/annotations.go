package present

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// An Annotation marks an event on a chart.
type Annotation struct {
	At   time.Time
	Kind AnnotationKind
	Text string
}

// An AnnotationKind is the kind of an event. If several annotations fall on one cell, the greatest kind is shown.
type AnnotationKind uint8

// The kinds of annotation.
const (
	CheckpointAnnotation AnnotationKind = iota
	ChangeAnnotation                    // a drain, a return to service, a reboot or a requeue
	WarningAnnotation
	FaultAnnotation
)

// Annotations returns the faults, changes and checkpoints within the range, newest first.
func (p *ChartSubject) Annotations(a *scoring.Assessment) (annotations []Annotation) {
	nodes, jobs := map[string]bool{}, map[cluster.JobKey]bool{}
	for _, n := range p.Nodes {
		nodes[n.Name] = true
		for _, j := range n.Jobs {
			jobs[j.Key] = p.Node != "" || j == p.Job
		}
	}
	events := a.Events()
	if p.Span > a.Settings.Window {
		events = a.EventsSince(a.Snapshot.Time.Add(-p.Span))
	}
	for _, e := range events {
		relevant := slices.ContainsFunc(e.Nodes, func(name string) bool { return nodes[name] }) || p.Job != nil && e.Job == p.Job.ID
		if !relevant || e.Undated || e.Kind == "cleared" || e.Kind == "job" || cluster.Action(e.Kind).JournalOnly() {
			continue
		}
		kind, what := map[scoring.Health]AnnotationKind{scoring.HealthWatch: WarningAnnotation, scoring.HealthDrain: FaultAnnotation}[e.Gravity], e.Summary
		if e.Kind != "xid" && e.Kind != "finding" {
			what = strings.TrimSuffix(e.Kind+", "+what, ", ")
		}
		annotations = append(annotations, Annotation{e.At, max(kind, ChangeAnnotation), e.Subject + ": " + what})
	}
	for i := 0; a.Goodput != nil && i < a.Goodput.Len(); i++ {
		attempt := a.Goodput.Attempts()[i]
		if jobs[attempt.Key] || p.Job != nil && attempt.Key.ID == p.Part {
			for _, at := range attempt.Checkpoints {
				annotations = append(annotations, Annotation{at, CheckpointAnnotation, "job " + attempt.ID + ": checkpoint"})
			}
		}
	}
	annotations = slices.DeleteFunc(annotations, func(m Annotation) bool { return a.Snapshot.Time.Sub(m.At) > p.Span })
	slices.SortStableFunc(annotations, func(a, b Annotation) int { return b.At.Compare(a.At) })
	return annotations
}
