package connect

import (
	"cmp"
	"context"
	"maps"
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
	server  *attachment                // nil if the connection never attaches
	latest  func() *scoring.Assessment // set once there is an engine

	store      atomic.Pointer[store.Store] // nil until the cluster's name is known
	outdated   atomic.Bool                 // something else in this program has written to the file
	lastLooked atomic.Pointer[time.Time]   // when the user last had the cockpit open; nil until that is known
	tests      unsavedTests

	tracker  store.Tracker
	past     *cluster.Past // as last loaded
	loadedAt time.Time
	retryAt  time.Time
	failure  error               // of the last load or save
	damage   *store.DamagedError // stays set once the file has been set aside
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
	address := s.Site.Address
	if unscheduled && h.cfg.SSH.Host == "" && h.cfg.Prometheus.URL != "" { // the cluster has only this machine's name
		url, _ := endpoint.Parse(h.cfg.Prometheus.URL) // opening the sources has checked it
		address = url.String() + h.cfg.Prometheus.Selector
	}
	h.store.CompareAndSwap(nil, store.New(h.cfg.History.Path, s.Site.Name, address, h.cfg.History.Keep))
	return h.store.Load()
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
	file, team := h.open(req.Snapshot), h.team()
	switch {
	case req.Now.Before(h.retryAt):
	case team != nil && team.Operator:
		u.Past = h.loadFromServer(ctx, team, req)
	case file != nil:
		u.Past = h.sync(ctx, file, req)
	}
	if !req.Complete && h.past != nil {
		h.tracker.Observe(h.latest())
	}
	switch err := h.saveTests(ctx, nil); {
	case err != nil:
		return u, cluster.Marked(cluster.ErrPartial, err.Error())
	case h.failure != nil:
		return u, cluster.Marked(cluster.ErrPartial, h.failure.Error())
	case h.damage != nil:
		return u, cluster.Marked(cluster.ErrPartial, h.damage.Error())
	default:
		return u, nil
	}
}

// sync saves what is due, and loads the history if that is due. It returns nil if it loaded nothing.
func (h *historySource) sync(ctx context.Context, file *store.Store, req cluster.PollRequest) *cluster.Past {
	h.failure = h.save(ctx, false)
	if h.noteDamage(file) {
		h.failure = nil
	}
	if h.outdated.Swap(false) {
		h.loadedAt = time.Time{}
	}
	if h.past != nil && req.Snapshot.Past == h.past && req.Now.Sub(h.loadedAt) < reloadEvery || h.failure != nil {
		h.pauseAfterFailure(req.Now)
		return nil
	}
	past, err := file.Load(ctx, h.query(req))
	if h.noteDamage(file) {
		past, err = file.Load(ctx, h.query(req))
	}
	if err == nil {
		if h.past != nil { // the nodes that have been read have their counters already, and a server sends the rest to every client
			maps.DeleteFunc(past.Baselines, func(name string, _ []*cluster.Baseline) bool {
				n := req.Snapshot.Node(name)
				return n != nil && !n.System.BootedAt.IsZero() && len(n.GPUs) > 0
			})
		}
		err = h.addOwnJobs(ctx, past, h.query(req))
		h.past, h.loadedAt = past, req.Now
	}
	h.failure = err
	h.pauseAfterFailure(req.Now)
	return past
}

func (h *historySource) pauseAfterFailure(now time.Time) {
	if h.failure != nil {
		h.retryAt = now.Add(retryStoreAfter)
	}
}

// noteDamage reports whether the file has been set aside since the last call. All that this run knows is then saved to the new one.
func (h *historySource) noteDamage(file *store.Store) bool {
	damage := file.Damage()
	if damage == h.damage {
		return false
	}
	h.damage, h.past = damage, nil
	h.tracker.Restart()
	return true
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
	return cmp.Or(h.saveTests(ctx, nil), h.save(ctx, true))
}
