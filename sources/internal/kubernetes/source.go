package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources/internal/skew"
)

const scheduler = "kubernetes"

// Options configure a source.
type Options struct {
	Namespaces []string // the namespaces to read; nil for all that the account may see
	TTL        time.Duration
}

// A Source reads nodes and jobs. Its accounting, its logs and its drainer share its watches.
type Source struct {
	client *Client
	opts   Options

	latest atomic.Pointer[pollResult]

	lock       chan struct{} // guards the fields below; a channel, so that waiting for it can time out
	watcher    *watcher
	podHistory podHistory
	since      time.Time     // when the pod history began
	keep       time.Duration // how long deleted pods are remembered
}

// New returns a source, which starts to watch at its first poll.
func New(c *Client, opts Options) *Source {
	return &Source{client: c, opts: opts, lock: make(chan struct{}, 1), watcher: newWatcher(), podHistory: podHistory{}, keep: 24 * time.Hour}
}

// Close ends the watches.
func (s *Source) Close() error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	s.watcher.close()
	return nil
}

// A pollResult is the cluster's objects and jobs at one time. It is immutable.
type pollResult struct {
	*view
	at, since time.Time // on the local clock; the jobs' times are on the cluster's clock
	queue     []*cluster.Job
	attempts  []*cluster.Job
	outputs   map[string][]*Pod // the pods that may print a job's steps, by the job's key ID
}

func (s *Source) read(ctx context.Context, now time.Time, history time.Duration) (*pollResult, error) {
	clock := skew.Start(now)
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, s.client.explain(ctx.Err(), "list pods")
	}
	v, err := s.watcher.read(ctx, s.client, s.opts.Namespaces, clock.Now())
	if err != nil {
		return nil, err
	}
	s.since = cmp.Or(s.since, now)
	s.keep = max(s.keep, history)
	s.podHistory.update(v, s.watcher.deleted, now.Add(v.skew), now.Add(v.skew-s.keep))
	s.watcher.deleted = nil
	r := newPollResult(v, s.podHistory, now, s.since)
	s.latest.Store(r)
	return r, nil
}

func newPollResult(v *view, history podHistory, now, since time.Time) *pollResult {
	r := &pollResult{view: v, at: now, since: since, outputs: map[string][]*Pod{}}
	for _, g := range v.groups(history) {
		g.markEvicted()
		past, current := g.history(now.Add(v.skew))
		r.attempts = append(r.attempts, past...)
		r.outputs[g.key()] = g.outputs()
		if current != nil {
			r.queue = append(r.queue, current)
		}
	}
	for _, jobs := range [][]*cluster.Job{r.queue, r.attempts} {
		slices.SortFunc(jobs, func(a, b *cluster.Job) int {
			return cmp.Or(textfmt.CompareNames(a.Key.ID, b.Key.ID), cmp.Compare(a.Key.Submit, b.Key.Submit))
		})
	}
	return r
}

func (s *Source) origin(via string, at time.Time) *cluster.Origin {
	return &cluster.Origin{Source: scheduler, Via: via, At: at, TTL: s.opts.TTL}
}

// Poll implements the Source contract.
func (s *Source) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	r, err := s.read(ctx, req.Now, req.History)
	if err != nil {
		return cluster.Update{}, err
	}
	u := cluster.Update{
		Site: &cluster.Site{
			Name: s.client.Context, Address: s.client.address(), Scheduler: scheduler, Version: r.version,
			User: r.scope.user, Operator: r.scope.operator, Ownerless: true, Hidden: r.hidden(), Skew: r.skew,
		},
		Inventory: &cluster.Inventory{Origin: s.origin("a watch of nodes and pods", req.Now), Machines: r.machines()},
	}
	u.Layout = r.layout(u.Inventory.Machines)
	if len(r.scope.pods.namespaces) > 0 {
		u.Queue = &cluster.Queue{Origin: s.origin("a watch of pods, Jobs and Kueue's Workloads", req.Now), Jobs: r.queue}
	}
	return u, r.partialErr
}

// layout returns a single partition, because the jobs of all queues are assumed to compete for the same nodes.
func (r *pollResult) layout(machines []cluster.Machine) *cluster.Layout {
	all := cluster.Partition{Name: defaultQueue, State: "up", Default: true}
	queues := []string{defaultQueue}
	for _, j := range r.queue {
		queues = append(queues, j.Partition)
	}
	queues = distinct(queues)
	for i := range machines {
		all.Nodes = append(all.Nodes, machines[i].Name)
		machines[i].Partitions = queues
	}
	return &cluster.Layout{Partitions: []cluster.Partition{all}}
}
