// Package timeline lists what has happened to a cluster: faults, changes and failed jobs.
package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// These are the values of [Event.Kind], in addition to the actions of journal records.
const (
	KindXid     = "xid"     // a GPU or an NVSwitch logged an error
	KindFinding = "finding" // a finding appeared, or its verdict became worse
	KindCleared = "cleared" // a finding ended
	KindDrain   = "drain"   // a node was taken out of service
	KindDown    = "down"    // a node failed
	KindReturn  = "return"  // a node returned to service
	KindJob     = "job"     // a job failed
	KindGap     = "gap"     // a time ended in which gpuctl read no GPU
	KindLink    = "link"    // a link went down during such a time
	KindMoved   = "moved"   // a GPU left a slot, or came from another
)

// An Event is one thing that happened.
type Event struct {
	At      time.Time
	Undated bool         // the exact time is unknown, but it was before At
	Kind    string       // one of the Kind constants, or the action of a journal record
	Gravity fleet.Health // how severe the event is
	Subject string
	Nodes   []string
	Job     string
	Summary string
	By      string
	Source  string
}

// Events returns all known events since from, newest first. watchedFrom is when this run first read a GPU, or zero.
func Events(f *fleet.Fleet, records []*cluster.FindingRecord, watchedFrom, from time.Time) []Event {
	s := f.Snapshot
	events, changes := faults(f, records), journalled(s)
	events = slices.Concat(events, changes, outages(f, changes, from), failedJobs(s), gaps(s, watchedFrom), unwatchedDrops(f), moves(s.Past))
	events = slices.DeleteFunc(events, func(e Event) bool { return e.At.Before(from) && !e.Undated })
	slices.SortFunc(events, func(a, b Event) int {
		return cmp.Or(b.At.Compare(a.At), textfmt.CompareNames(a.Subject, b.Subject), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Summary, b.Summary))
	})
	return events
}

// healthOfAction gives the severity of an Xid's event.
var healthOfAction = [...]fleet.Health{xids.Watch: fleet.Watch, xids.RestartJob: fleet.Watch, xids.ResetGPU: fleet.Drain, xids.Drain: fleet.Drain}

func faults(f *fleet.Fleet, records []*cluster.FindingRecord) (events []Event) {
	reported, incidents := map[string]bool{}, map[string][]*xids.Incident{}
	for _, n := range f.Nodes {
		for _, i := range xids.AllOf(n) {
			incidents[n.Name] = append(incidents[n.Name], i)
			e := Event{
				At: i.Cause.At, Undated: i.Cause.Undated, Kind: KindXid, Subject: n.Name, Nodes: []string{n.Name},
				Summary: i.Summary(), Source: i.Cause.Origin.Source,
				Gravity: healthOfAction[i.Action],
			}
			reported[n.Name+e.Summary], reported[n.Name+" "+e.Summary] = true, true
			if others := i.Others(); others != nil {
				e.Summary += ", with " + strings.Join(others, ", ")
			}
			events = append(events, e)
		}
	}
	for _, r := range records {
		// While a node's GPUs are not read, its Xid's event names the GPU by its address, and so differs from the record.
		isXid := slices.ContainsFunc(incidents[r.Subject], func(i *xids.Incident) bool {
			return i.Cause.At.Sub(r.Start).Abs() < time.Minute && strings.Contains(r.Summary, "("+i.Cause.Name()+")")
		})
		for _, e := range findingEvents(r) {
			if e.Kind != KindFinding || !isXid && !reported[e.Subject+e.Summary] && !reported[e.Summary] {
				events = append(events, e)
			}
		}
	}
	return events
}

func journalled(s *cluster.Snapshot) (events []Event) {
	if s.Journal == nil {
		return nil
	}
	for _, r := range s.Journal.Records {
		if r.Cluster != s.Site.Name || r.Effect == cluster.Unchanged || r.Action == cluster.Exec { // one command may run on every node
			continue
		}
		e := Event{At: r.Time, Kind: string(r.Action), Subject: r.Subject(), Job: r.Job, Summary: r.Reason, By: r.User, Source: "journal"}
		if r.Node != "" {
			e.Nodes = []string{r.Node}
		}
		if r.Workload != "" {
			e.Subject, e.Summary = r.Node, r.Workload
		}
		if r.Effect != cluster.Done && r.Effect != cluster.Held {
			e.Gravity, e.Summary = fleet.Watch, string(r.Effect)+": "+r.Detail
		}
		if r.Workflow == nil || describeStep(&e, &r) {
			events = append(events, e)
		}
	}
	return events
}

// outages returns the events in the scheduler's outage records, except those that the journal describes better.
// The scheduler records a drain only after the node is empty, so the nodes' current states are used too.
func outages(f *fleet.Fleet, changes []Event, from time.Time) (events []Event) {
	const sameTime = time.Minute
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Event) bool { return cluster.Action(c.Kind).JournalOnly() })
	var past []cluster.Outage
	if records := f.Snapshot.Accounting; records != nil && records.Outages != nil {
		past = slices.DeleteFunc(slices.Clone(records.Outages.List), func(o cluster.Outage) bool {
			n := f.Node(o.Node)
			return n == nil || o.End.IsZero() && n.Reason == o.Reason || o.Planned && o.Reason == "" // a planned outage without a reason is power saving
		})
	}
	for _, n := range f.Nodes {
		if !n.InService() && !n.ReasonAt.IsZero() {
			past = append(past, cluster.Outage{Node: n.Name, Start: n.ReasonAt, Reason: n.Reason, By: n.ReasonBy, Failure: n.Down && !n.Reboot})
		}
	}
	past = append(past, onlyStored(f.Snapshot.Past, past, from)...)
	starts, workflows := map[string]bool{}, journalledWorkflows(f.Snapshot)
	for _, o := range past {
		starts[fmt.Sprint(o.Node, o.Start.Unix())] = true
	}
	for _, o := range past {
		e := Event{At: o.Start, Kind: KindDrain, Subject: o.Node, Nodes: []string{o.Node}, Summary: o.Reason, By: o.By, Source: "scheduler"}
		if o.Failure {
			e.Kind, e.Gravity = KindDown, fleet.Drain
		}
		claim := cluster.ClaimIn(o.Reason)
		if !workflows[claim.ID] && !slices.ContainsFunc(changes, func(c Event) bool {
			return c.Subject == o.Node && c.Summary != "" && strings.Contains(o.Reason, c.Summary) && c.At.Before(o.Start.Add(sameTime))
		}) {
			events = append(events, e)
		}
		inJournal := slices.ContainsFunc(changes, func(c Event) bool { return c.Subject == o.Node && c.At.Sub(o.End).Abs() < sameTime })
		if !o.End.IsZero() && o.End.Before(f.Now) && !starts[fmt.Sprint(o.Node, o.End.Unix())] && !inJournal {
			e.At, e.Kind, e.Gravity, e.By, e.Summary = o.End, KindReturn, fleet.OK, "", "back in service after "+textfmt.Duration(o.End.Sub(o.Start))
			events = append(events, e)
		}
	}
	return events
}

func failedJobs(s *cluster.Snapshot) (events []Event) {
	if s.Accounting == nil {
		return nil
	}
	endings := map[cluster.JobState]string{
		cluster.NodeFail: "lost a node", cluster.BootFail: "had a node that did not boot", cluster.Failed: "failed", cluster.OutOfMemory: "ran out of memory",
	}
	for _, j := range s.Accounting.Attempts {
		if ending := endings[j.State]; ending != "" && j.GPUs > 0 && !j.Start.IsZero() && !j.End.IsZero() {
			e := Event{
				At: j.End, Kind: KindJob, Subject: "job " + j.ID, Nodes: j.Nodes, Job: j.ID, By: j.User, Source: s.Accounting.Origin.Source,
				Summary: fmt.Sprintf("%s %s after %s on %s", j.Name, ending, textfmt.Duration(j.End.Sub(j.Start)), textfmt.Count(j.GPUs, "GPU")),
			}
			if j.State == cluster.NodeFail || j.State == cluster.BootFail {
				e.Gravity = fleet.Watch
			}
			events = append(events, e)
		}
	}
	return events
}
