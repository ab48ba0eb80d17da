package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources"
)

type evict struct{}

func (evict) spec() Spec {
	return Spec{
		Action: cluster.Evict, Question: "Evict from %s?", Verb: "evict",
		Summary: "Evict pods from drained nodes, within their disruption budgets",
		Force:   "allow evicting pods from more than 10% of the cluster",
	}
}

func (evict) offered(d sources.Drainer) bool {
	_, ok := d.(sources.Evictor)
	return ok
}

func (e *Executor) evictor() sources.Evictor { return e.opts.Drainer.(sources.Evictor) }

func (e *Executor) readEvictions(ctx context.Context, nodes []string) ([]cluster.Eviction, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return e.evictor().Evictions(ctx, nodes)
}

// plan accepts only drained nodes, because a pod that is evicted from any other node may be scheduled there again.
func (evict) plan(ctx context.Context, e *Executor, p *cluster.Plan) error {
	fleet, err := e.readAllNodes(ctx, p)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(p.Nodes, func(name string) bool { return !fleet[name].Drain }); at >= 0 {
		return fmt.Errorf("%s is not drained, so nothing was evicted; drain it first", p.Nodes[at])
	}
	evictions, err := e.readEvictions(ctx, p.Nodes)
	if err != nil {
		return err
	}
	byNode := map[string][]cluster.Eviction{}
	for _, ev := range evictions {
		byNode[ev.Node] = append(byNode[ev.Node], ev)
	}
	for _, name := range p.Nodes {
		if byNode[name] == nil {
			skip(p, fleet[name], cluster.Unchanged, "it has no pods to evict")
		}
		for _, ev := range byNode[name] {
			if ev.Refusal != "" {
				p.Skipped = append(p.Skipped, cluster.Result{Node: name, Workload: ev.Name, Effect: cluster.NotDone, Detail: ev.Refusal})
				continue
			}
			ev.NodeState = fleet[name].Native
			p.Evictions = append(p.Evictions, ev)
		}
	}
	if names := p.Names(); overATenth(names, fleet) {
		p.Large = fmt.Sprintf("%d nodes are more than 10%% of %s", len(names), p.Cluster)
	}
	if !p.Empty() {
		p.Confirmation = cluster.Confirmation{Text: strconv.Itoa(len(p.Evictions)), Description: "the number of pods"}
	}
	noteEvictions(p)
	return nil
}

// noteEvictions adds a summary, and then the workloads with the most GPUs first, because the dialog may truncate a long list.
func noteEvictions(p *cluster.Plan) {
	gpus := 0
	for _, ev := range p.Evictions {
		gpus += ev.GPUs
	}
	summary := fmt.Sprintf("%d will stop, with %s", len(p.Evictions), textfmt.Count(gpus, "GPU"))
	if p.Empty() {
		summary = "none can be evicted now"
	}
	staying := slices.DeleteFunc(slices.Clone(p.Skipped), func(r cluster.Result) bool { return r.Workload == "" })
	if len(staying) > 0 {
		summary += fmt.Sprintf("; %d must stay", len(staying))
	}
	note(p, "Workloads", summary)
	for _, r := range staying {
		warn(p, r.Workload+" on "+r.Node+" stays: "+r.Detail)
	}
	for _, ev := range slices.SortedStableFunc(slices.Values(p.Evictions), func(a, b cluster.Eviction) int { return b.GPUs - a.GPUs }) {
		text := ev.Name + " on " + ev.Node + " (" + textfmt.Count(ev.GPUs, "GPU") + ") will stop, and will lose its unsaved work"
		if ev.Orphan {
			text += "; nothing will start it again"
		}
		warn(p, text)
	}
}

func (evict) preview(e *Executor, p *cluster.Plan) {
	p.Commands = nil
	for _, ev := range p.Evictions {
		p.Commands = append(p.Commands, e.evictor().EvictCommand(ev))
	}
}

func (evict) recheck(ctx context.Context, e *Executor, p cluster.Plan) error {
	now, err := e.readNodes(ctx, p.Names())
	if err != nil {
		return err
	}
	for _, name := range p.Names() {
		if !now[name].Drain {
			return fmt.Errorf("%s; check it and try again", changedSince(name, now[name].NodeState))
		}
	}
	return nil
}

// apply evicts only the workloads that the user saw when confirming the plan.
func (evict) apply(ctx context.Context, e *Executor, p cluster.Plan) verifier {
	errs := map[string]error{}
	for _, ev := range p.Evictions {
		errs[ev.UID] = send(ctx, func(ctx context.Context) error { return e.evictor().Evict(ctx, ev) })
		if errors.Is(errs[ev.UID], cluster.ErrUnanswered) {
			break // there may be hundreds more, and each would wait for the same timeout
		}
	}
	return func(ctx context.Context) (results []cluster.Result) {
		left, err := e.readEvictions(ctx, p.Names())
		for _, ev := range p.Evictions {
			r := cluster.Result{Node: ev.Node, Workload: ev.Name, Effect: cluster.Done, After: cluster.NodeState{Native: ev.NodeState}}
			switch {
			case err != nil:
				r.Effect, r.Detail = cluster.Unconfirmed, unverifiedDetail("workload", err)
			case !slices.ContainsFunc(left, func(still cluster.Eviction) bool { return still.UID == ev.UID }):
			case errors.Is(errs[ev.UID], cluster.ErrUnanswered):
				r.Effect, r.Detail = cluster.Unconfirmed, unansweredDetail("workload", errs[ev.UID])
			default:
				r.Effect, r.Detail = cluster.NotDone, cmp.Or(errs[ev.UID], errors.New("it has not started to terminate")).Error()
			}
			results = append(results, r)
		}
		return results
	}
}

func (evict) describe(p cluster.Plan, done []cluster.Result) string {
	return "Evicting " + textfmt.Count(len(done), "workload") + " from " + hostlist.Fold(p.Names()) + "."
}
