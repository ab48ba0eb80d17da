// Package queuewait measures how long jobs wait to start, from when they become
// eligible. Time spent held or blocked by a dependency is not the cluster's
// doing, and is measured apart.
package queuewait

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/cluster"
)

// A Group is the queue of one scope.
type Group struct {
	Scope, Name string // cluster, partition, qos or size

	P50, P90 Quantile // over the attempts that became eligible in the window
	Started  int      // how many of those have started
	Trend    []Point  // their median, for each of the window's equal slices in turn

	Histogram  []Bin      // of those that started, and of all that wait now
	Attainment Attainment // of the same jobs, and of those that gave up past the target

	// Delayed counts the jobs that were held, deferred or blocked by a dependency
	// before they became eligible in the window, and those that still are.
	Delayed  int
	DelayP50 Quantile // from submission to becoming eligible

	Pending     int // now, counting each task of an array
	Blocked     int // those of them that are held, or wait for another job or a time
	PendingGPUs int
	Oldest      time.Duration // the longest wait still going on
	OldestID    string        // its job; empty if none waits

	waits, delays []wait
}

// A Report is the queue wait of one window.
type Report struct {
	From, To time.Time
	Target   time.Duration // 0 for none
	Groups   []*Group      // the cluster first
}

var (
	scopes = []string{"cluster", "partition", "qos", "size"}
	sizes  = []struct {
		most int
		name string
	}{{0, "no GPU"}, {1, "1 GPU"}, {8, "2-8 GPUs"}, {64, "9-64 GPUs"}, {512, "65-512 GPUs"}}
)

func sizeOf(gpus int) string {
	for _, size := range sizes {
		if gpus <= size.most {
			return size.name
		}
	}
	return "513+ GPUs"
}

// groupsOf returns the scope and name of each group that a job counts in.
func groupsOf(j *cluster.Job) [][2]string {
	keys := [][2]string{{"cluster", ""}, {"size", sizeOf(j.GPUs)}}
	if j.QOS != "" {
		keys = append(keys, [2]string{"qos", j.QOS})
	}
	for partition := range strings.SplitSeq(j.Partition, ",") {
		keys = append(keys, [2]string{"partition", partition})
	}
	return keys
}

// Includes reports whether a job belongs to the group.
func (g *Group) Includes(j *cluster.Job) bool {
	return slices.Contains(groupsOf(j), [2]string{g.Scope, g.Name})
}

// Assess reports on the window from..to, where to is when the queue was read.
// attempts come from accounting, and may be newer than the queue, older, or none.
func Assess(queue, attempts []*cluster.Job, from, to time.Time, target time.Duration) *Report {
	r := &Report{From: from, To: to, Target: target}
	groups := map[[2]string]*Group{{"cluster", ""}: {Scope: "cluster", Histogram: newHistogram()}}
	count := func(j *cluster.Job) {
		for _, key := range groupsOf(j) {
			if groups[key] == nil {
				groups[key] = &Group{Scope: key[0], Name: key[1], Histogram: newHistogram()}
			}
			groups[key].add(j, r)
		}
	}
	recorded := make(map[cluster.JobKey]bool, len(attempts))
	for _, j := range attempts {
		if recorded[j.Key] = true; !j.Eligible.Before(from) {
			count(j)
		}
	}
	for _, j := range queue {
		if !recorded[j.Key] && (j.State == cluster.Pending || !j.Eligible.Before(from)) {
			count(j)
		}
		if j.WaitingGPUs > 0 {
			count(&cluster.Job{ID: j.ID, Partition: j.Partition, QOS: j.QOS, State: cluster.Pending, Tasks: 1, GPUs: j.WaitingGPUs, Eligible: j.WaitingSince})
		}
	}

	r.Groups = slices.SortedFunc(maps.Values(groups), compareGroups)
	for _, g := range r.Groups {
		sortWaits(g.waits)
		sortWaits(g.delays)
		g.P50, g.P90, g.Trend = quantile(g.waits, 0.5), quantile(g.waits, 0.9), r.trend(g.waits)
		g.DelayP50, g.waits, g.delays = quantile(g.delays, 0.5), nil, nil
	}
	return r
}

func compareGroups(a, b *Group) int {
	return cmp.Or(cmp.Compare(slices.Index(scopes, a.Scope), slices.Index(scopes, b.Scope)), cluster.CompareNames(a.Name, b.Name))
}

func (g *Group) add(j *cluster.Job, r *Report) {
	w := wait{jobs: j.Tasks, censored: j.Start.IsZero(), length: cmp.Or(j.Start, j.End, r.To).Sub(j.Eligible)}
	eligible, pending := !j.Eligible.IsZero() && w.length >= 0, j.State == cluster.Pending
	if pending {
		g.Pending, g.PendingGPUs = g.Pending+j.Tasks, g.PendingGPUs+j.Tasks*j.GPUs
	}
	switch {
	case pending && !eligible:
		g.Blocked += j.Tasks
		g.addDelay(j, r.To, true)
		return
	case !eligible:
		return
	case pending:
		binOf(g.Histogram, w.length).Waiting += j.Tasks
		if g.OldestID == "" || w.length > g.Oldest {
			g.Oldest, g.OldestID = w.length, j.ID
		}
	case !w.censored:
		binOf(g.Histogram, w.length).Started += j.Tasks
		g.Started += j.Tasks
	}
	g.Attainment.add(w, pending, r.Target)
	if !j.Eligible.Before(r.From) {
		w.slice = r.sliceOf(j.Eligible)
		g.waits = append(g.waits, w)
		g.addDelay(j, j.Eligible, false)
	}
}

// addDelay ignores a single second, by which two stamps of one submission can differ.
func (g *Group) addDelay(j *cluster.Job, until time.Time, lasts bool) {
	if length := until.Sub(j.Submit); !j.Submit.IsZero() && (lasts || length > time.Second) {
		g.Delayed += j.Tasks
		g.delays = append(g.delays, wait{length: max(0, length), jobs: j.Tasks, censored: lasts})
	}
}
