package connect

import (
	"context"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// FollowEvents calls show with the events of the window, and then with each batch of new ones, oldest first.
// It returns nil when ctx ends, or at the end of a replay. The connection is read-only.
func (cn *Connector) FollowEvents(ctx context.Context, window time.Duration, show func(*scoring.Assessment, []scoring.Event) error) error {
	const pause = 250 * time.Millisecond // A large cluster changes all the time, and each list of its events takes work.

	opts := ForReport(max(window, DefaultWindow())) // A short window would miss an event that is reported late.
	opts.ReadOnly, opts.reattaches = true, true
	c, err := cn.Open(ctx, opts)
	if err != nil {
		return unlessEnded(ctx, err)
	}
	defer c.Close()
	a := c.View.Once(ctx, ForFindings...)
	if ctx.Err() != nil {
		return nil
	}
	if err := cn.Console.checkSources(a.Snapshot, SchedulerOrTelemetry); err != nil {
		return err
	}

	var feed present.EventFeed
	start := a.Snapshot.Time.Add(-window)
	isOld := func(e scoring.Event) bool { return e.At.Before(start) && !e.Undated }
	newEvents := func(a *scoring.Assessment) []scoring.Event {
		return feed.Next(a.Events(), a.Snapshot.Time.Add(-opts.Window), a.Snapshot.Time)
	}
	if err := show(a, slices.DeleteFunc(newEvents(a), isOld)); err != nil || c.Player != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { c.engine.Run(ctx) })
	for c.View.Sleep(ctx, pause) {
		select {
		case <-ctx.Done():
			return nil
		case <-c.View.Changed():
		}
		before := a.Snapshot
		a = c.View.Latest()
		cn.Console.noteSourceChanges(before, a.Snapshot)
		// A finding that has just been raised is news, though its event has the time at which the fault began.
		events := slices.DeleteFunc(newEvents(a), func(e scoring.Event) bool { return isOld(e) && e.Kind != scoring.EventFinding })
		if len(events) > 0 {
			if err := show(a, events); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlessEnded returns err, or nil if ctx has ended.
func unlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// noteSourceChanges says which sources have begun to fail, in whole or in part, and which have recovered.
func (c Console) noteSourceChanges(before, after *cluster.Snapshot) {
	failing := func(s cluster.SourceState) bool {
		return s == cluster.SourceFailed || s == cluster.SourceStale || s == cluster.SourcePartial
	}
	was := map[string]cluster.SourceState{}
	for _, source := range before.Sources {
		was[source.Name] = source.State
	}
	for _, source := range after.Sources {
		switch {
		case source.State == was[source.Name]:
		case failing(source.State):
			c.Notef("warning: %s: %s", source.Name, source.Error)
		case source.State == cluster.SourceOK && failing(was[source.Name]):
			c.Notef("%s can be read again", source.Name)
		}
	}
}
