package engine

import (
	"testing"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/clustertest"
	"gpuctl/internal/expect"
	"gpuctl/scoring"
	"gpuctl/sources"
)

func TestCostlyRescoringWaitsUntilSomethingGoesStale(t *testing.T) {
	for _, c := range []struct {
		took, ttl, later time.Duration
		due              bool
	}{
		{time.Millisecond, time.Hour, time.Second, false},
		{time.Millisecond, time.Hour, 5 * time.Second, true},
		{time.Second, time.Hour, 30 * time.Second, false},
		{time.Second, 20 * time.Second, 30 * time.Second, true},
		{time.Second, time.Hour, time.Minute, true},
	} {
		now := clustertest.Noon()
		e := New(new(sources.Set), Options{Settings: scoring.DefaultSettings(), Clock: HeldClock(&now)})
		e.Observe(cluster.Update{Reports: []cluster.Report{{
			Node: "n1", Origin: &cluster.Origin{At: now, TTL: c.ttl}, GPUs: []cluster.GPU{{UUID: "GPU-1"}},
		}}})
		e.took.Store(int64(c.took))
		now = now.Add(c.later)
		expect.Equal(t, e.rescoreDue(), c.due)
	}
}
