package connect

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/endpoint"
	"gpuctl/internal/config"
	"gpuctl/internal/history/store"
	"gpuctl/scoring"
	"gpuctl/sources"
)

const (
	// reloadEvery is how often a running connection reads the history again, to see what other programs have saved.
	reloadEvery = 5 * time.Minute
	// retryStoreAfter is the pause after the history's file could not be read or written.
	retryStoreAfter = 30 * time.Second
)

// A historySource loads a cluster's history into the snapshot, and saves what the assessments add to it.
// It runs as one more source, so it delays no other, and its errors show where theirs do.
type historySource struct {
	cfg     *config.Config
	cockpit bool                       // a cockpit or a server runs on it, and not a report
	latest  func() *scoring.Assessment // set once there is an engine

	store      atomic.Pointer[store.Store] // nil until the cluster's name is known
	lastLooked atomic.Pointer[time.Time]   // when the user last had the cockpit open; nil until that is known

	tracker  store.Tracker
	past     *cluster.Past // as last loaded
	loadedAt time.Time
	retryAt  time.Time
	failure  error // of the last load or save
	damage   error // set for good if the file was set aside
}

func (h *historySource) feed() sources.Feed {
	return sources.Feed{
		Source: h, Name: "store", Role: cluster.StoreRole, Reads: "what gpuctl has seen in earlier runs", Interval: 2 * time.Second, Timeout: 30 * time.Second,
	}
}

// open returns the cluster's store, or nil while the scheduler has not said which cluster this is.
func (h *historySource) open(s *cluster.Snapshot) *store.Store {
	if opened := h.store.Load(); opened != nil {
		return opened
	}
	scheduler := s.Source(cluster.SchedulerRole)
	unscheduled := scheduler == nil || scheduler.State == cluster.SourceAbsent
	if s.Site.Scheduler == "" && !unscheduled && h.cfg.Hosts == "" {
		return nil
	}
	address := cmp.Or(s.Site.Address, hostOf(h.cfg.SlurmREST.URL))
	if unscheduled && h.cfg.SSH.Host == "" && h.cfg.Prometheus.URL != "" { // the cluster has only this machine's name
		address = hostOf(h.cfg.Prometheus.URL) + h.cfg.Prometheus.Selector
	}
	h.store.CompareAndSwap(nil, store.New(h.cfg.History.Path, s.Site.Name, address, h.cfg.History.Keep))
	return h.store.Load()
}

// hostOf returns a URL without its secrets, or "" if it is not one.
func hostOf(url string) string {
	u, _ := endpoint.Parse(url)
	return u.String()
}

func (h *historySource) query(req cluster.PollRequest) store.Query {
	q := store.Query{Now: req.Now, Window: req.Window, Cockpit: h.cockpit, AllJobs: h.cockpit || req.EndedJobs && req.Job == ""}
	if !h.cockpit {
		q.Job = req.Job
	}
	return q
}

// Poll implements the Source contract. A failure leaves the source partial, since the cluster itself is still read.
func (h *historySource) Poll(ctx context.Context, req cluster.PollRequest) (u cluster.Update, err error) {
	file := h.open(req.Snapshot)
	if file == nil {
		return u, nil
	}
	if !req.Complete {
		h.tracker.Observe(h.latest())
	}
	if !req.Now.Before(h.retryAt) {
		u.Past = h.sync(ctx, file, req)
	}
	if problem := cmp.Or(h.failure, h.damage); problem != nil {
		return u, cluster.Marked(cluster.ErrPartial, problem.Error())
	}
	return u, nil
}

// sync saves what is due, and loads the history if that is due. It returns nil if it loaded nothing.
func (h *historySource) sync(ctx context.Context, file *store.Store, req cluster.PollRequest) *cluster.Past {
	h.failure = h.save(ctx, false)
	if h.past != nil && req.Snapshot.Past == h.past && req.Now.Sub(h.loadedAt) < reloadEvery || h.failure != nil {
		h.pauseAfterFailure(req.Now)
		return nil
	}
	past, err := file.Load(ctx, h.query(req))
	if h.noteDamage(err) {
		past, err = file.Load(ctx, h.query(req))
	}
	h.failure = err
	h.pauseAfterFailure(req.Now)
	if err == nil {
		h.past, h.loadedAt = past, req.Now
	}
	return past
}

func (h *historySource) pauseAfterFailure(now time.Time) {
	if h.failure != nil {
		h.retryAt = now.Add(retryStoreAfter)
	}
}

// noteDamage reports whether the file has been set aside. All that this run knows is then saved to the new one.
func (h *historySource) noteDamage(err error) bool {
	_, damaged := errors.AsType[*store.DamagedError](err)
	if damaged {
		h.damage, h.past = err, nil
		h.tracker.Restart()
	}
	return damaged
}

// save saves what is due. It waits until the assessment has this file's history, since what is saved continues that.
func (h *historySource) save(ctx context.Context, final bool) error {
	a := h.latest()
	if h.past == nil || a.Snapshot.Past != h.past {
		return nil
	}
	batch, saved := h.tracker.Due(a, final)
	if batch == nil {
		return nil
	}
	if err := h.store.Load().Save(ctx, batch); err != nil {
		if h.noteDamage(err) && !final {
			return nil
		}
		return err
	}
	saved()
	if batch.ChangesOutages(h.past) {
		h.loadedAt = time.Time{}
	}
	return nil
}

// close saves the rest. No poll may be in progress.
func (h *historySource) close() error {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	h.tracker.Observe(h.latest())
	return h.save(ctx, true)
}

// markLooked records, until ctx ends, that the user has the cockpit open.
func (h *historySource) markLooked(ctx context.Context) {
	const timeout = 3 * time.Second
	mark := func() bool {
		a := h.latest()
		file := h.open(a.Snapshot)
		if file == nil {
			return false
		}
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		before, err := file.MarkLooked(limited, a.Snapshot.Time) // the source reports what is wrong with the file
		if err == nil {
			h.lastLooked.CompareAndSwap(nil, &before)
		}
		return true
	}
	for pause := time.Second / 10; ; {
		select {
		case <-time.After(pause):
			if mark() {
				pause = time.Minute
			}
		case <-ctx.Done():
			mark()
			return
		}
	}
}

// LastLooked returns when the user last had a cockpit open on this cluster. It is zero if that is not known, or not known yet.
func (c *Connection) LastLooked() time.Time {
	if c.history == nil {
		return time.Time{}
	}
	return *cmp.Or(c.history.lastLooked.Load(), new(time.Time))
}
