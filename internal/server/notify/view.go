package notify

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/scoring"
)

const (
	// sourceDownAfter is how long a source must fail before the routes are told.
	sourceDownAfter = 5 * time.Minute
	// reappearWithin is how long the slowest rules need after a restart to find a fault again.
	reappearWithin = 40 * time.Minute
)

// A status is what has become of an alert.
type status uint8

const (
	firing  status = iota // it needs attention, or it did when it was last seen and nothing says otherwise
	handled               // it is snoozed, its node is out of service, or it has become part of a larger finding
	ended                 // gpuctl has seen that the fault is over
)

// A viewer makes views of one run's assessments.
type viewer struct {
	startedAt  time.Time
	answeredAt time.Time // when the scheduler first answered
}

// A view is what one assessment means for notifications.
type view struct {
	cluster string // the cluster's name; empty until the scheduler has answered

	assessment *scoring.Assessment
	viewer     viewer
	findings   map[string]*scoring.Finding       // by ID; nil for one that is part of another
	records    map[string]*cluster.FindingRecord // by ID, the latest occurrence; nil until it is needed
	snoozes    map[string]*cluster.JournalRecord // set with records
}

func (w *viewer) view(a *scoring.Assessment) *view {
	s := a.Snapshot
	w.startedAt = cmp.Or(w.startedAt, s.Time)
	v := &view{assessment: a, viewer: *w, findings: map[string]*scoring.Finding{}}
	if scheduler := s.Source(cluster.SchedulerRole); scheduler != nil && scheduler.State != cluster.SourceAbsent && s.Inventory == nil {
		return v // a finding would look open even if its node is drained, or if it is snoozed under the cluster's name
	}
	w.answeredAt = cmp.Or(w.answeredAt, s.Time)
	v.cluster, v.viewer = s.Site.Name, *w
	for _, f := range a.Findings {
		for _, part := range f.Parts {
			v.findings[part.ID] = nil
		}
	}
	for _, f := range a.Findings {
		v.findings[f.ID] = f
	}
	return v
}

// open returns the alerts that need attention now, among those for whose ID, rule and severity wanted is true.
func (v *view) open(wanted func(id, rule, severity string) bool) (open []*alert) {
	for id, f := range v.findings {
		if f != nil && f.Open() && !f.Easing && !fromJobLog(f.Rule) && wanted(id, f.Rule, f.Severity.String()) {
			open = append(open, findingAlert(v.cluster, f))
		}
	}
	s := v.assessment.Snapshot
	for i := range s.Sources {
		source := &s.Sources[i]
		since := cmp.Or(source.LastOK, v.viewer.startedAt)
		failing := source.State == cluster.SourceStale || source.State == cluster.SourceFailed
		findsFaults := source.Role == cluster.SchedulerRole || source.Role == cluster.TelemetryRole
		if failing && findsFaults && s.Time.Sub(since) >= sourceDownAfter && wanted(sourceDown+"/"+source.Name, sourceDown, warning) {
			open = append(open, sourceAlert(v.cluster, source, since, s.Time))
		}
	}
	return open
}

// fromJobLog reports whether a rule's findings quote figures from a job's log. Only those who may read the log may see them.
func fromJobLog(rule string) bool { return rule == "job-loss" || rule == "job-time-limit" }

// status says what has become of an alert that was sent.
func (v *view) status(a *alert) status {
	f, listed := v.findings[a.ID]
	switch {
	case a.Rule == sourceDown:
		return v.sourceStatus(a)
	case v.viewer.answeredAt.IsZero(), f != nil && f.Open():
		return firing
	case listed:
		return handled
	}
	// The finding is not listed. Either the fault is over, or its signals cannot be read.
	v.readRecords()
	switch node := v.assessment.Node(a.Node); {
	case v.isOver(a):
		return ended
	case v.snoozes[a.ID] != nil, node != nil && !node.InService():
		return handled
	default:
		return firing
	}
}

func (v *view) sourceStatus(a *alert) status {
	for _, s := range v.assessment.Snapshot.Sources {
		if a.ID == sourceDown+"/"+s.Name && !s.Working() {
			return firing
		}
	}
	return ended
}

func (v *view) readRecords() {
	if v.records != nil {
		return
	}
	v.records, v.snoozes = map[string]*cluster.FindingRecord{}, v.assessment.Snapshot.Snoozes()
	for _, r := range v.assessment.FindingRecords() {
		if other := v.records[r.ID]; other == nil || r.Open() || !other.Open() && r.End.After(other.End) {
			v.records[r.ID] = r
		}
	}
}

// isOver reports whether the fault behind a finding that is not listed has ended.
func (v *view) isOver(a *alert) bool {
	if r := v.records[a.ID]; r != nil && (r.Open() || !r.End.Before(a.Since)) {
		return !r.Open()
	}
	// The finding is from before a restart, and the history does not have it.
	s := v.assessment.Snapshot
	if s.Time.Sub(v.viewer.answeredAt) < reappearWithin || s.Inventory != nil && !s.Inventory.Fresh(s.Time) {
		return false
	}
	names, err := hostlist.Expand(a.Nodes)
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		n := v.assessment.Node(name)
		return n != nil && n.Health == scoring.HealthUnknown
	})
}

// otherFinding returns the summary of a finding that the alert's node still has, or "" if it has none.
func (v *view) otherFinding(a *alert) string {
	node := v.assessment.Node(a.Node)
	for _, f := range v.assessment.Findings {
		if f.On(node) {
			return escape(f.Summary)
		}
	}
	return ""
}
