package action

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A pairing finds the nodes whose rails are slow. A pair is as slow as its slower node, so a pair that passes clears both.
// Each other node is a suspect, and is tested again with a node that has been cleared.
type pairing struct {
	*tester
	kinds   map[string]string             // by node; only nodes of one kind form a pair
	runs    []cluster.TestRun             // all so far, because they are the peers of later ones
	results map[string]cluster.TestResult // the latest of each node
}

func (t *tester) testInPairs(ctx context.Context, nodes []string) []cluster.TestResult {
	p := &pairing{tester: t, kinds: map[string]string{}, results: map[string]cluster.TestResult{}}
	var trials []*trial
	single := map[string]string{} // by kind: the node that has no partner yet
	for _, node := range nodes {
		kind := kindOf(t.e.opts.Assessment().Node(node))
		p.kinds[node] = kind
		p.results[node] = p.unknown(node, "no other node with the same GPUs and rails is in this test; add one")
		if server, ok := single[kind]; ok {
			trials = append(trials, &trial{nodes: []string{server, node}})
			delete(single, kind)
		} else {
			single[kind] = node
		}
	}
	servers := map[string]bool{}
	for _, tr := range trials {
		servers[tr.nodes[0]] = true
	}
	p.runBatch(ctx, trials, func(string) bool { return true })

	first := maps.Clone(p.results)
	passed := func(node string) bool { return first[node].Verdict == cluster.TestPass }
	good := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !passed(node) })
	suspects := slices.DeleteFunc(slices.Clone(nodes), passed)
	for _, node := range suspects {
		p.doubt(node)
	}
	for ctx.Err() == nil {
		trials, suspects = p.pairWithGood(suspects, good, servers)
		if trials == nil {
			break
		}
		p.runBatch(ctx, trials, func(node string) bool { return !passed(node) })
	}
	p.markSlowPaths(first)
	return slices.Collect(maps.Values(p.results))
}

// kindOf describes the hardware that both nodes of a pair must have.
func kindOf(n *scoring.Node) string {
	if n == nil {
		return ""
	}
	var devices []string
	for _, port := range n.Rails() {
		devices = append(devices, port.Device)
	}
	return fmt.Sprint(n.GPUType, n.GPUsTotal, devices)
}

func (p *pairing) unknown(node, why string) cluster.TestResult {
	r := p.untested(node, why)
	r.Test = cluster.PairTest
	return r
}

// runBatch runs some pairs at once, and keeps the results of the nodes that are being judged.
func (p *pairing) runBatch(ctx context.Context, trials []*trial, judged func(node string) bool) {
	p.run(ctx, trials)
	var results []cluster.TestResult
	earlier := 2 * len(p.runs) // each run has a result for both its nodes
	for _, tr := range trials {
		if tr.run != nil {
			p.runs = append(p.runs, *tr.run)
			continue
		}
		for _, node := range tr.nodes {
			results = append(results, p.unknown(node, tr.problem))
		}
	}
	for _, r := range append(results, p.e.opts.Assessment().JudgeTests(p.runs...)[earlier:]...) {
		if judged(r.Node) {
			p.results[r.Node] = r
		}
	}
}

// doubt turns a failure in the first round into an unknown, because either node may have caused it.
func (p *pairing) doubt(node string) {
	r := p.results[node]
	if r.Verdict == cluster.TestFail {
		r.Verdict = cluster.TestUnknown
		r.Detail = fmt.Sprintf("either it or %s is at fault, so test both again together with two good nodes: %s", r.Peer, r.Detail)
		p.results[node] = r
	}
}

// pairWithGood pairs suspects with good nodes of their kind, and returns the suspects that are left.
// A suspect that was a server stays one, so that its data flows in the same direction as before.
func (p *pairing) pairWithGood(suspects, good []string, servers map[string]bool) (trials []*trial, left []string) {
	free := slices.Clone(good)
	for _, node := range suspects {
		at := slices.IndexFunc(free, func(other string) bool { return p.kinds[other] == p.kinds[node] })
		if at < 0 {
			left = append(left, node)
			continue
		}
		pair := []string{free[at], node}
		if servers[node] {
			slices.Reverse(pair)
		}
		trials, free = append(trials, &trial{nodes: pair}), slices.Delete(free, at, at+1)
	}
	return trials, left
}

// markSlowPaths withdraws the passes of two nodes that failed together, because nothing then explains that failure.
func (p *pairing) markSlowPaths(first map[string]cluster.TestResult) {
	last := maps.Clone(p.results)
	for node, r := range last {
		before := first[node]
		if before.Verdict == cluster.TestFail && r.Verdict == cluster.TestPass && last[before.Peer].Verdict == cluster.TestPass {
			r.Verdict = cluster.TestUnknown
			r.Detail = fmt.Sprintf("it passed with %s but not with %s, so check the switches on that path: %s", r.Peer, before.Peer, before.Detail)
			p.results[node] = r
		}
	}
}
