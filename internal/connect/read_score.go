package connect

import (
	"context"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// ReadScore reads what the scorecard needs. With reprobe, it runs the probes even if their saved answers are recent.
func (cn *Connector) ReadScore(ctx context.Context, window time.Duration, reprobe bool) (*scoring.Assessment, error) {
	var took time.Duration
	a, err := cn.read(ctx, Query{Reads: ForStatus, Needs: SchedulerOrTelemetry, Window: window}, func(c *Connection) *scoring.Assessment {
		began := time.Now()
		a := c.pollScore(ctx, reprobe)
		took = time.Since(began)
		return a
	})
	if err != nil {
		return nil, err
	}
	if oldest, _ := a.Snapshot.ProbedBetween(); !oldest.IsZero() && a.Snapshot.Time.Sub(oldest) > took+time.Minute {
		advice := "use --reprobe to check again"
		if reprobe {
			advice = "the older results are from nodes that were not visited this time"
		}
		cn.Console.Notef("%s; %s", present.ProbeStatus(a.Snapshot), advice)
	}
	return a, nil
}

// pollScore runs the probes first, because they may take minutes and the live criteria need fresh readings.
func (c *Connection) pollScore(ctx context.Context, reprobe bool) *scoring.Assessment {
	c.View.Probe(true)
	if reprobe {
		c.View.Reprobe()
	}
	began := time.Now()
	if c.View.Once(ctx).Snapshot.Inventory == nil { // Without a scheduler, only the telemetry says which nodes exist.
		c.View.Once(ctx, cluster.TelemetryRole)
	}
	a := c.View.Once(ctx, cluster.ProbeRole)
	for probesRemain(a.Snapshot) && ctx.Err() == nil && c.Player == nil {
		c.console.Progress(present.ProbeStatus(a.Snapshot))
		a = c.View.Again(ctx, cluster.ProbeRole)
	}
	c.console.Progress("")
	if time.Since(began) > time.Minute {
		c.View.Again(ctx, cluster.SchedulerRole)
	}
	return c.View.Once(ctx, WithHistory...)
}

func probesRemain(s *cluster.Snapshot) bool {
	return s.ProbeResults != nil && s.ProbeResults.Asked < s.ProbeResults.Of
}
