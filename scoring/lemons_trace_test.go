package scoring_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const day = 24 * time.Hour

type faultTrace clustertest.FaultTrace

// assess scores what was known at a time. It does not include later outages, or when the present ones will end.
func (trace faultTrace) assess(now time.Time) *scoring.Assessment {
	past, out := &cluster.Past{Watched: []cluster.Span{{From: clustertest.TraceDay(0), To: now}}}, map[string]cluster.NodeState{}
	for _, o := range trace.Outages {
		if o.Start.After(now) {
			break
		}
		r := cluster.OutageRecord{Outage: o}
		if o.End.After(now) {
			r.End, r.Open = now, true
			out[o.Node] = cluster.NodeState{State: "down", Down: true, Reason: o.Reason, ReasonAt: o.Start}
		}
		past.Outages = append(past.Outages, r)
	}
	inventory := &cluster.Inventory{Origin: clustertest.Origin("slurm", now)}
	for _, name := range trace.Nodes {
		m := clustertest.Machine(name)
		if state, ok := out[name]; ok {
			m.NodeState = state
		}
		inventory.Machines = append(inventory.Machines, m)
	}
	s := new(cluster.Snapshot).Merge(cluster.Update{At: now, Site: &cluster.Site{Scheduler: "slurm"}, Inventory: inventory})
	s.Past = past
	return assessOnce(s)
}

// count returns the number of outages of each node that began after from, and no later than to.
func (trace faultTrace) count(from, to time.Time) map[string]float64 {
	counts := map[string]float64{}
	for _, o := range trace.Outages {
		if o.Start.After(from) && !o.Start.After(to) {
			counts[o.Node]++
		}
	}
	return counts
}

// failureShares returns the share of the nodes in service that fail in the next 30 days: of the 2% with the highest scores, and of all.
// Nodes that tie for the last places share those places equally.
func (trace faultTrace) failureShares(a *scoring.Assessment, scores map[string]float64) (top, all float64) {
	later := trace.count(a.Snapshot.Time, a.Snapshot.Time.Add(30*day))
	serving := slices.DeleteFunc(slices.Clone(a.Nodes), func(n *scoring.Node) bool { return !n.InService() })
	slices.SortFunc(serving, func(a, b *scoring.Node) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	places := math.Round(0.02 * float64(len(serving)))
	cut := scores[serving[int(places)-1].Name]
	var above, aboveFailed, tied, tiedFailed float64
	for _, n := range serving {
		failed := min(1, later[n.Name])
		all += failed / float64(len(serving))
		switch score := scores[n.Name]; {
		case score > cut:
			above, aboveFailed = above+1, aboveFailed+failed
		case score == cut:
			tied, tiedFailed = tied+1, tiedFailed+failed
		}
	}
	return (aboveFailed + (places-above)*tiedFailed/tied) / places, all
}

// lift ranks the nodes on each day from first to last. It returns how many times as often the top nodes failed as the average node.
func (trace faultTrace) lift(t *testing.T, first, last int, rank func(*scoring.Assessment) map[string]float64) float64 {
	t.Helper()
	var ratios, tops, alls float64
	for d := first; d <= last; d++ {
		a := trace.assess(clustertest.TraceDay(float64(d)))
		top, all := trace.failureShares(a, rank(a))
		ratios, tops, alls = ratios+top/all, tops+top, alls+all
	}
	days := float64(last - first + 1)
	t.Logf("mean of the daily ratios %.2f; pooled %.2f: %.1f%% of the top nodes failed, and %.1f%% of all",
		ratios/days, tops/alls, 100*tops/days, 100*alls/days)
	return ratios / days
}

// The expected figures are those in docs/operate/lemons.md. The last day of each period leaves 30 days in which to see who fails.
func TestLemonsOnARealTrace(t *testing.T) {
	trace := faultTrace(clustertest.ReadFaultTrace(t))
	byCount := func(a *scoring.Assessment) map[string]float64 {
		return trace.count(a.Snapshot.Time.Add(-30*day), a.Snapshot.Time)
	}
	byScore := func(a *scoring.Assessment) map[string]float64 {
		scores := map[string]float64{}
		for _, l := range a.Lemons() {
			scores[l.Name] = l.Score
		}
		return scores
	}
	for _, period := range []struct {
		name         string
		first, last  int
		count, score string
	}{
		{name: "first half", first: 30, last: 144, count: "2.49", score: "2.97"},
		{name: "second half", first: 174, last: 318, count: "3.22", score: "3.62"},
		{name: "whole", first: 30, last: 318, count: "2.83", score: "3.27"},
	} {
		t.Run(period.name, func(t *testing.T) {
			expect.Equal(t, fmt.Sprintf("%.2f", trace.lift(t, period.first, period.last, byCount)), period.count)
			expect.Equal(t, fmt.Sprintf("%.2f", trace.lift(t, period.first, period.last, byScore)), period.score)
		})
	}
}
