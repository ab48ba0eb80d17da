package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources/internal/slurmpods"
)

// Evictions implements the Evictor contract. Like `kubectl drain`, it skips DaemonSet pods and static pods.
func (d *Drainer) Evictions(ctx context.Context, nodes []string) ([]cluster.Eviction, error) {
	r, err := d.source.read(ctx, time.Now(), 0)
	if err != nil {
		return nil, err
	}
	var pods []Pod
	for _, node := range nodes {
		on, err := listAll[Pod](ctx, d.client, core("pods"), selection{Fields: "spec.nodeName=" + fields.EscapeValue(node)})
		if err != nil {
			return nil, err
		}
		pods = append(pods, slices.DeleteFunc(on, func(p Pod) bool { return p.finished() || p.nodeLocal() || !p.Metadata.DeletionTimestamp.IsZero() })...)
	}
	evictions := make([]cluster.Eviction, len(pods))
	calls, dryRunCtx := errgroup.WithContext(ctx)
	calls.SetLimit(maxConcurrentCalls)
	for i := range pods {
		p, e := &pods[i], &evictions[i]
		*e = cluster.Eviction{
			Name: p.Metadata.id(), UID: p.Metadata.UID, Node: p.Spec.NodeName,
			GPUs: r.allocation(p).gpus, Orphan: p.Metadata.controller().Kind == "",
		}
		if _, isSlurmd := r.slurmd(p); isSlurmd {
			e.Refusal = "it is a Slurm node, and its jobs would be killed; " + slurmpods.ThroughSlurm
			continue
		}
		calls.Go(func() error {
			err := d.evict(dryRunCtx, *e, url.Values{"dryRun": {"All"}})
			switch code := statusOf(err); {
			case code == 0, code == http.StatusUnauthorized, overloaded(err):
				return err
			case code == http.StatusNotFound: // the pod was deleted after it was listed
				e.UID = ""
			}
			e.Refusal = err.Error()
			return nil
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	err = d.applyBudgets(ctx, pods, evictions)
	return slices.DeleteFunc(evictions, func(e cluster.Eviction) bool { return e.UID == "" }), err
}

type budget struct {
	header
	Spec   struct{ Selector *metav1.LabelSelector }
	Status struct{ DisruptionsAllowed int }
}

// applyBudgets refuses the evictions that would exceed a disruption budget. A dry run cannot find them, because it checks each
// eviction without the others.
func (d *Drainer) applyBudgets(ctx context.Context, pods []Pod, evictions []cluster.Eviction) error {
	budgets, err := listAll[budget](ctx, d.client, Resource{"policy", "v1", "poddisruptionbudgets"}, selection{})
	if unavailable(err) {
		return nil // the server still enforces the budgets on each eviction
	}
	for _, b := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
		if err != nil {
			continue // the server ignores it too
		}
		left := b.Status.DisruptionsAllowed
		for i, p := range pods {
			counts := p.Metadata.Namespace == b.Metadata.Namespace && selector.Matches(labels.Set(p.Metadata.Labels)) && p.Status.Conditions.of("Ready").holds()
			if !counts || evictions[i].Refusal != "" {
				continue
			}
			left--
			if left < 0 {
				evictions[i].Refusal = fmt.Sprintf("the disruption budget %s lets only %s go at a time",
					b.Metadata.Name, textfmt.Count(b.Status.DisruptionsAllowed, "pod"))
			}
		}
	}
	return err
}

// EvictCommand implements the Evictor contract.
func (d *Drainer) EvictCommand(e cluster.Eviction) string { return "POST " + evictionPath(e) }

// Evict implements the Evictor contract.
func (d *Drainer) Evict(ctx context.Context, e cluster.Eviction) error { return d.evict(ctx, e, nil) }

func evictionPath(e cluster.Eviction) string {
	namespace, name, _ := strings.Cut(e.Name, "/")
	return core("pods").path(namespace, name, "eviction")
}

// evict makes the UID a precondition, so that it never evicts a newer pod of the same name.
func (d *Drainer) evict(ctx context.Context, e cluster.Eviction, query url.Values) error {
	namespace, name, _ := strings.Cut(e.Name, "/")
	body := map[string]any{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": map[string]string{"namespace": namespace, "name": name},
		"deleteOptions": map[string]any{"preconditions": map[string]string{"uid": e.UID}},
	}
	what := "evict pods in the namespace " + namespace
	err := d.client.do(ctx, call{method: http.MethodPost, path: evictionPath(e), query: query, what: what, body: body}, nil)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && statusOf(err) == http.StatusTooManyRequests && !overloaded(err) {
		cause, _ := apierrors.StatusCause(err, budgetCause)
		return explainedError{strings.Replace(cmp.Or(cause.Message, refusal.Error()), "The disruption", "the disruption", 1), err}
	}
	return err
}

const budgetCause = "DisruptionBudget"

// overloaded reports whether a 429 comes from an overloaded server. A disruption budget or a webhook refuses with the same status.
func overloaded(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && statusOf(err) == http.StatusTooManyRequests &&
		!apierrors.HasStatusCause(err, budgetCause) && !strings.Contains(refusal.Error(), webhookDenialText)
}
