package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/sources/internal/skew"
)

// A view is the cluster's objects at one time.
type view struct {
	scope   *scope
	version string
	skew    time.Duration // how far the API server's clock is ahead of ours

	nodes     map[string]*Node
	pods      []Pod
	jobs      map[string]*batchJob // jobs and claims are keyed by "namespace/name"
	claims    map[string]*resourceClaim
	devices   map[deviceName]device
	workloads []workload
	queued    workloadIndex

	partialErr error // why part of the queue is missing
}

// A watcher holds the watch caches from which a view is built.
type watcher struct {
	scope     *scope
	nodes     watchCaches[Node]
	pods      watchCaches[Pod]
	jobs      watchCaches[batchJob]
	workloads watchCaches[workload]
	claims    watchCaches[resourceClaim]
	slices    watchCaches[resourceSlice]

	skew    time.Duration // as last measured
	deleted []Pod         // deleted pods that have not been added to the pod history yet
}

func newWatcher() *watcher {
	return &watcher{
		nodes: watchCaches[Node]{}, pods: watchCaches[Pod]{}, jobs: watchCaches[batchJob]{},
		workloads: watchCaches[workload]{}, claims: watchCaches[resourceClaim]{}, slices: watchCaches[resourceSlice]{},
	}
}

func (w *watcher) close() {
	for _, stop := range []func(){w.nodes.close, w.pods.close, w.jobs.close, w.workloads.close, w.claims.close, w.slices.close} {
		stop()
	}
}

// read builds a view. It requests the server's version each time as a liveness check, because an open watch outlives its token
// and is slow to show that the server is down.
func (w *watcher) read(ctx context.Context, c *Client, namespaces []string, now time.Time) (*view, error) {
	var server struct{ GitVersion string }
	var date time.Time
	clock := skew.Start(now)
	if err := c.do(withDate(ctx, &date), call{method: http.MethodGet, path: "/version", what: "give its version"}, &server); err != nil {
		return nil, err
	} else if server.GitVersion == "" {
		return nil, c.explain(malformedError{errors.New("it names no version")}, "give its version")
	}
	w.skew = clock.Measure(w.skew, date)
	if w.scope == nil || now.Sub(w.scope.at) >= scopeTTL {
		s, err := discoverScope(ctx, c, namespaces, now)
		if err != nil {
			return nil, err
		}
		w.scope = s
	}
	v := &view{scope: w.scope, skew: w.skew, version: strings.TrimPrefix(server.GitVersion, "v")}
	err := w.fill(ctx, c, v)
	if len(v.scope.pods.namespaces) == 0 {
		refusal := fmt.Errorf("this account may not list pods on %s (403), in all namespaces or in the namespace %s; "+
			"name its namespaces under kubernetes.namespaces in the config, or ask the cluster's administrator", c.Context, c.Namespace)
		w.scope = nil
		v.partialErr = refusal
		if !v.scope.nodes {
			return nil, refusal
		}
	}
	if unavailable(cmp.Or(err, v.partialErr)) { // the account's permissions or the server's resources have changed
		w.scope = nil
	}
	if v.partialErr == nil && v.scope.unsupported != nil {
		v.partialErr = fmt.Errorf("%s serves %s, which this gpuctl cannot read, so some GPUs or waiting jobs may be missing; upgrade gpuctl",
			c.Context, strings.Join(v.scope.unsupported, " and "))
	}
	return v, err
}

func (w *watcher) fill(ctx context.Context, c *Client, v *view) error {
	var (
		reading sync.WaitGroup
		errs    [5]error
		nodes   []Node
		deleted []Pod
		jobs    []batchJob
		claims  []resourceClaim
		offered []resourceSlice
	)
	s := v.scope
	if s.nodes {
		reading.Go(func() { nodes, _, errs[0] = w.nodes.read(ctx, c, core("nodes"), []string{""}) })
	}
	reading.Go(func() { v.pods, deleted, errs[1] = w.pods.read(ctx, c, s.pods.Resource, s.pods.namespaces) })
	reading.Go(func() { jobs, _, errs[2] = w.jobs.read(ctx, c, s.jobs.Resource, s.jobs.namespaces) })
	reading.Go(func() { claims, _, errs[3] = w.claims.read(ctx, c, s.claims.Resource, s.claims.namespaces) })
	reading.Go(func() { offered, _, errs[4] = w.slices.read(ctx, c, s.slices.Resource, s.slices.namespaces) })
	// Lists of Workloads pass through Kueue's own webhook, so they can fail while the rest work.
	reading.Go(func() {
		v.workloads, _, v.partialErr = w.workloads.read(ctx, c, s.workloads.Resource, s.workloads.namespaces)
	})
	reading.Wait()

	w.deleted = append(w.deleted, deleted...)
	v.nodes = byName(nodes)
	v.jobs = byName(jobs)
	v.claims = byName(claims)
	v.devices = devicesOf(offered)
	v.queued = newWorkloadIndex(v.workloads)
	if v.partialErr != nil {
		v.partialErr = fmt.Errorf("pending Kueue Workloads are missing: %w", v.partialErr)
	}
	return cmp.Or(errs[:]...)
}

func byName[T object](objects []T) map[string]*T {
	named := make(map[string]*T, len(objects))
	for i := range objects {
		named[strings.TrimPrefix(objects[i].meta().id(), "/")] = &objects[i]
	}
	return named
}

func (v *view) hidden() string {
	claimed := slices.ContainsFunc(v.pods, func(p Pod) bool { return len(p.Spec.ResourceClaims) > 0 })
	return strings.Join(slices.DeleteFunc([]string{v.scope.hidden(claimed), v.hostHidden(), v.slurmHidden()}, func(s string) bool { return s == "" }), " ")
}
