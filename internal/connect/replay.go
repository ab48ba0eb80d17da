package connect

import (
	"context"
	"errors"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/history/recording"
	"gpuctl/internal/history/replay"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// ErrReplay is the error for an attempt to change a recorded cluster.
var ErrReplay = errors.New("this is a replay of a recording, so nothing can be changed")

// openReplay opens a recording. For a report, it also skips to the end.
func (c *Connection) openReplay(ctx context.Context, path string, opts Options, settings scoring.Settings) error {
	r, err := recording.Open(path)
	if err != nil {
		return err
	}
	c.recording = r
	c.Config.ReadOnly = true
	c.Sources = new(sources.Set)
	c.Player = replay.NewPlayer(r, r.Cluster, r.Warning, settings)
	c.setEngine(c.Player.Engine)
	c.executor = action.New(action.Options{Journal: c.journal, ReadOnly: true})
	if opts.playback {
		return nil
	}
	if r.Warning != "" {
		c.console.Notef("warning: %s", r.Warning)
	}
	if err := c.Player.Finish(ctx); err != nil {
		c.Close()
		return err
	}
	what := "a recording"
	if r.Simulated {
		what += " of a simulation"
	}
	c.console.Notef("this is the end of %s, at %s", what, c.engine.Now().Format(time.DateTime))
	return nil
}

// replayExecutor refuses every change.
type replayExecutor struct{}

func (replayExecutor) Plan(context.Context, cluster.Request) (cluster.Plan, error) {
	return cluster.Plan{}, ErrReplay
}

func (replayExecutor) Execute(context.Context, cluster.Plan) ([]cluster.Result, error) {
	return nil, ErrReplay
}

func (replayExecutor) Reword(plan cluster.Plan, _ string) cluster.Plan { return plan }
func (replayExecutor) Snooze(cluster.SnoozeRequest) error              { return ErrReplay }
func (replayExecutor) Offers(cluster.Action) bool                      { return false }

func (replayExecutor) Finish(context.Context, cluster.Plan, func(*cluster.RepairStatus)) ([]*cluster.RepairStatus, error) {
	return nil, ErrReplay
}
