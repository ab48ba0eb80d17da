package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

const (
	// accountingTimeoutPerDay is how long a report on the current state waits for each day of accounting.
	accountingTimeoutPerDay = 10 * time.Second
	// rereadAfter is how old a reading may get, while slower sources are read, before it is taken again.
	rereadAfter = 20 * time.Second
)

// Once is for reports, on an engine that is not running. It reads the scheduler, and then reads in full
// the sources that have one of the roles. The result leaves the other sources out. A second call reads
// only the sources that the first did not.
//
// A caller that asks for telemetry but not for history is reporting on the current state. Accounting only adds
// to such a report, so Once soon gives up on it. Any other caller waits for accounting, and still gets fresh readings.
func (s *Subscription) Once(ctx context.Context, roles ...cluster.Role) *scoring.Assessment {
	s.engine.readOnce(ctx, roles)
	s.engine.publishForReport()
	a := s.Latest()
	snapshot := *a.Snapshot
	snapshot.Sources = slices.DeleteFunc(slices.Clone(snapshot.Sources), func(source cluster.SourceStatus) bool {
		return source.State == cluster.SourceLoading
	})
	return a.WithUnscored(&snapshot)
}

// Again reads the working sources that have a role once more, so that counters give rates.
func (s *Subscription) Again(ctx context.Context, role cluster.Role) *scoring.Assessment {
	s.engine.pollAll(ctx, ctx, func(p *poller) bool { return p.Role == role && p.status.Working() })
	return s.Once(ctx)
}

// Reread reads the sources that have one of the roles, whether or not they have been read or have failed before.
func (s *Subscription) Reread(ctx context.Context, roles ...cluster.Role) *scoring.Assessment {
	e := s.engine
	e.loadHistory(ctx)
	e.pollAll(ctx, ctx, func(p *poller) bool { return slices.Contains(roles, p.Role) })
	e.Publish()
	return s.Latest()
}

// AwaitLog has a running engine read a job's log, and returns an assessment that includes it.
// If the log takes more than a few seconds, the assessment lacks it.
func (e *Engine) AwaitLog(ctx context.Context, job string) *scoring.Assessment {
	const limit = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s := e.Subscribe()
	defer s.Close()
	s.Open(job)
	for {
		a := s.Latest()
		if d := a.Dossier(job, "", scoring.JobDescription{}); d == nil || d.Log != nil {
			return a
		}
		select {
		case <-s.Changed():
		case <-ctx.Done():
			return a
		}
	}
}

// Sleep waits on the cluster's clock. It returns false if ctx has ended.
func (s *Subscription) Sleep(ctx context.Context, d time.Duration) bool {
	return s.engine.opts.Clock.sleep(ctx, d, nil)
}

// Watch runs the engine for a time, so that faults which take several readings can show.
func (s *Subscription) Watch(ctx context.Context, d time.Duration) *scoring.Assessment {
	e := s.engine
	e.loadHistory(ctx) // before the time starts
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { e.Run(ctx) })
	e.opts.Clock.sleep(ctx, d, nil)
	stop()
	running.Wait()
	return s.Latest().WithCurrentScorecard()
}

func (e *Engine) readOnce(ctx context.Context, roles []cluster.Role) {
	e.loadHistory(ctx)
	start := time.Now()
	if len(roles) > 0 {
		roles = append(slices.Clip(roles), cluster.StoreRole)
	}
	unread := func(roles ...cluster.Role) func(*poller) bool {
		return func(p *poller) bool {
			return slices.Contains(roles, p.Role) && (p.status.State == cluster.SourceLoading || p.overwritten.Load())
		}
	}
	e.pollAll(ctx, ctx, unread(cluster.SchedulerRole))
	switch accounting := slices.Contains(roles, cluster.AccountingRole); {
	case accounting && slices.Contains(roles, cluster.HistoryRole): // accounting says which part of history matters
		e.pollAll(ctx, ctx, unread(cluster.AccountingRole, cluster.StoreRole))
		e.pollAll(ctx, ctx, unread(roles...))
	case accounting && slices.Contains(roles, cluster.TelemetryRole):
		e.pollWithAccountingTimeout(ctx, unread(roles...))
	default:
		e.pollAll(ctx, ctx, unread(roles...))
	}
	if maxAge := max(rereadAfter, e.opts.MinInterval); time.Since(start) > maxAge {
		e.pollAll(ctx, ctx, func(p *poller) bool {
			current := p.Role == cluster.SchedulerRole || p.Role == cluster.TelemetryRole && slices.Contains(roles, p.Role)
			return current && p.status.Working() && time.Since(p.endedAt) > maxAge
		})
	}
}

// pollAll reads the chosen sources in full, in parallel. They fail when pollCtx ends.
func (e *Engine) pollAll(ctx, pollCtx context.Context, chosen func(*poller) bool) {
	var polls sync.WaitGroup
	for _, p := range e.pollers {
		if chosen(p) {
			polls.Go(func() { e.poll(ctx, pollCtx, p, true) })
		}
	}
	polls.Wait()
}

// pollWithAccountingTimeout gives up on accounting once the other sources have been read and its timeout has passed.
func (e *Engine) pollWithAccountingTimeout(ctx context.Context, chosen func(*poller) bool) {
	days := max(1, int(e.opts.Settings.Window.Hours()/24))
	limit := max(time.Duration(days)*accountingTimeoutPerDay, e.opts.AccountingTimeout)
	timeout := time.After(limit)
	accountingCtx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e.pollAll(ctx, accountingCtx, func(p *poller) bool { return p.Role == cluster.AccountingRole && chosen(p) })
	}()
	e.pollAll(ctx, ctx, func(p *poller) bool { return p.Role != cluster.AccountingRole && chosen(p) })
	select {
	case <-ended:
	case <-timeout:
		giveUp(errors.New("no answer in " + textfmt.Duration(limit) + ", so this report leaves out past jobs and outages"))
		<-ended
	}
}
