package slurmrest

import (
	"context"
	"time"

	"gpuctl/sources/internal/skew"
)

// measureSkew compares slurmctld's clock, by which it dates its statistics, with ours.
// slurmrestd sends no Date header, so one that arrives is a proxy's.
func (c *Client) measureSkew(ctx context.Context, known time.Duration, now time.Time) time.Duration {
	var statistics struct {
		At number `json:"req_time"`
	}
	clock := skew.Start(now)
	// Not through get, which would take a proxy that hides this path for an upgrade of Slurm.
	if c.do(ctx, c.known().at(controller, request{path: "diag"}), &reply{key: "statistics", whole: &statistics}) != nil {
		return known
	}
	return clock.Measure(known, statistics.At.time())
}
