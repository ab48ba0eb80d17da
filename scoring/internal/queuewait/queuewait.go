// Package queuewait measures how long jobs wait to start, from when they become
// eligible. Time spent held or blocked by a dependency is not the cluster's
// doing, and is left out.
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

	Pending     int // now, counting each task of an array
	Blocked     int // those of them that are held, or wait for another job or a time
	PendingGPUs int
	Oldest      time.Duration // the longest wait still going on

	waits []wait
}

// A Report is the queue wait of one window.
type Report struct {
	From, To time.Time
	Groups   []*Group // the cluster first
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
func Assess(queue, attempts []*cluster.Job, from, to time.Time) *Report {
	groups := map[[2]string]*Group{{"cluster", ""}: {Scope: "cluster"}}
	count := func(j *cluster.Job) {
		for _, key := range groupsOf(j) {
			if groups[key] == nil {
				groups[key] = &Group{Scope: key[0], Name: key[1]}
			}
			groups[key].add(j, from, to)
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
	}

	r := &Report{From: from, To: to, Groups: slices.SortedFunc(maps.Values(groups), compareGroups)}
	for _, g := range r.Groups {
		sortWaits(g.waits)
		g.P50, g.P90, g.waits = quantile(g.waits, 0.5), quantile(g.waits, 0.9), nil
	}
	return r
}

func compareGroups(a, b *Group) int {
	return cmp.Or(cmp.Compare(slices.Index(scopes, a.Scope), slices.Index(scopes, b.Scope)), cluster.CompareNames(a.Name, b.Name))
}

func (g *Group) add(j *cluster.Job, from, now time.Time) {
	w := wait{jobs: j.Tasks, censored: j.Start.IsZero(), length: cmp.Or(j.Start, j.End, now).Sub(j.Eligible)}
	eligible := !j.Eligible.IsZero() && w.length >= 0
	if j.State == cluster.Pending {
		g.Pending, g.PendingGPUs = g.Pending+j.Tasks, g.PendingGPUs+j.Tasks*j.GPUs
		if eligible {
			g.Oldest = max(g.Oldest, w.length)
		} else {
			g.Blocked += j.Tasks
		}
	}
	if eligible && !j.Eligible.Before(from) {
		if g.waits = append(g.waits, w); !w.censored {
			g.Started += j.Tasks
		}
	}
}
