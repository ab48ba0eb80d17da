package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

// planEvictions takes only drained nodes, since what is evicted from any other may come straight back.
func (e *Executor) planEvictions(ctx context.Context, plan cluster.Plan, fleet map[string]cluster.Machine) (cluster.Plan, error) {
	evictor, ok := e.opts.Drainer.(sources.Evictor)
	if !ok {
		return cluster.Plan{}, errors.New("this cluster's scheduler evicts nothing; where it has jobs, requeue them")
	}
	nodes := slices.Compact(slices.SortedFunc(slices.Values(plan.Nodes), cluster.CompareNames))
	for _, name := range nodes {
		if m, listed := fleet[name]; !listed {
			return cluster.Plan{}, noSuchNodes(plan.Cluster, name)
		} else if !m.Drain {
			return cluster.Plan{}, fmt.Errorf("%s still takes new work, so nothing was evicted; drain it first", name)
		}
	}
	evictions, err := readEvictions(ctx, evictor, nodes)
	if err != nil {
		return cluster.Plan{}, err
	}
	var emptied []cluster.Change
	for _, name := range nodes {
		found := false
		for _, one := range evictions {
			switch {
			case one.Node != name:
				continue
			case one.Refusal != "":
				plan.Skipped = append(plan.Skipped, cluster.Result{Node: name, Workload: one.Name, Effect: cluster.NotDone, Detail: one.Refusal})
			default:
				one.NodeState = fleet[name].Native
				plan.Evictions, plan.Commands = append(plan.Evictions, one), append(plan.Commands, evictor.EvictCommand(one))
			}
			found = true
		}
		if !found {
			plan.Skipped = append(plan.Skipped, cluster.Result{Node: name, Effect: cluster.Unchanged, After: fleet[name].Standing, Detail: "nothing has to leave it"})
		}
	}
	for _, name := range plan.Names() {
		emptied = append(emptied, cluster.Change{Node: name})
	}
	plan.Large = large(emptied, fleet)
	return plan, nil
}

// Refusal says why a workload would stay if the plan ran; nil if none would.
func Refusal(plan cluster.Plan) error { return failure(plan.Skipped) }

func readEvictions(ctx context.Context, evictor sources.Evictor, nodes []string) ([]cluster.Eviction, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return evictor.Evictions(ctx, nodes)
}

// evict touches only the workloads that the person who confirmed the plan saw.
func (e *Executor) evict(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	now, err := e.read(ctx, plan.Names())
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	for _, name := range plan.Names() {
		if !now[name].Drain {
			return nil, fmt.Errorf("nothing was changed: %s; look again", changedSince(name, now[name].Standing))
		}
	}
	evictor, refusals := e.opts.Drainer.(sources.Evictor), map[string]error{} // planEvictions has checked it
	results, err := e.journalled(ctx, plan, func(ctx context.Context) error {
		for _, one := range plan.Evictions {
			asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout) // each has its own, since there may be hundreds
			refusals[one.UID] = evictor.Evict(asking, one)
			if cancel(); errors.Is(asking.Err(), context.DeadlineExceeded) {
				break
			}
		}
		return nil
	}, func(ctx context.Context, _ error) (results []cluster.Result) {
		left, err := readEvictions(ctx, evictor, plan.Names())
		for _, one := range plan.Evictions {
			r := cluster.Result{Node: one.Node, Workload: one.Name, Effect: cluster.Done, After: now[one.Node].Standing}
			if err != nil {
				r.Effect, r.Detail = cluster.Unconfirmed, fmt.Sprintf("it was asked to leave, but could not be read back (%v); check it before trying again", err)
			} else if slices.ContainsFunc(left, func(still cluster.Eviction) bool { return still.UID == one.UID }) {
				r.Effect, r.Detail = cluster.NotDone, cmp.Or(refusals[one.UID], errors.New("it has not begun to leave")).Error()
			}
			results = append(results, r)
		}
		return results
	})
	if results == nil {
		return nil, err
	}
	results = slices.Concat(results, plan.Skipped)
	return results, errors.Join(failure(results), err)
}
