package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

const (
	// smallFleetNodes is the size of the largest fleet that every poll reads in full.
	smallFleetNodes = 1000
	// batchNodes is how many nodes are read in full at once. A decoded reply takes far more memory than the reports made from it.
	batchNodes = 125
)

const noSeriesProblem = "Prometheus has no current GPU series for it"

// Poll implements the Source contract.
func (s *Source) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	began := time.Now()
	now, err := s.readClock(ctx, req.Now)
	if err != nil {
		return s.failedPoll(req, err), err
	}
	p := s.newPoll(req, now)
	list := p.currentNodeList(ctx)
	if p.hasFailed(gpuTopic) {
		return s.failedPoll(req, p.err()), p.err()
	}

	var reports []cluster.Report
	if len(list.nodes) > s.smallFleet {
		reports = p.readLargeFleet(ctx, list, began)
	} else {
		reports = p.readSmallFleet(ctx, list)
	}
	err = p.resultError(list, reports)
	if s.tracker == nil {
		reports = append(reports, s.unreadGPUs(req, reports, unreadGPUsProblem(err))...)
	}
	return cluster.Update{Reports: reports}, err
}

// failedPoll returns the update of a poll that could read nothing.
func (s *Source) failedPoll(req cluster.PollRequest, err error) cluster.Update {
	problem := unreadGPUsProblem(err)
	if s.tracker != nil {
		s.tracker.gap = problem
	}
	return cluster.Update{Reports: s.unreadGPUs(req, nil, problem)}
}

// unreadGPUsProblem says why a poll has no GPUs for a node. err is the poll's error, and may be nil.
func unreadGPUsProblem(err error) string {
	if err == nil {
		return noSeriesProblem
	}
	return "Prometheus gave no GPU series for it: " + err.Error()
}

// currentNodeList lists the nodes that the server has. In a large fleet, a poll that does not check for faults reuses the last list.
func (p *poll) currentNodeList(ctx context.Context) *nodeList {
	known := p.req.Snapshot
	if listed := known.Inventory != nil; listed != p.hadInventory {
		// Nodes now have the scheduler's names, so earlier reports may have matched no node.
		p.hadInventory, p.tracker = listed, nil
		clear(p.increasesRead)
	}
	p.findAllSeries(ctx)
	if p.tracker != nil && !p.tracker.checkDue() && !p.req.Complete {
		return p.tracker.list
	}
	list := p.listNodes(ctx)
	if p.hasFailed(gpuTopic) {
		return list
	}
	maps.DeleteFunc(p.xids, func(node string, _ nodeXids) bool { return list.nodes[node] == nil && known.Node(node) == nil })
	maps.DeleteFunc(p.increasesRead, func(node string, _ bool) bool { return list.nodes[node] == nil })
	if p.sensors == nil || p.tracker == nil || p.tracker.rareQueriesDue() {
		p.countSensors(ctx, list)
	}
	return list
}

// readSmallFleet reads every node in full.
func (p *poll) readSmallFleet(ctx context.Context, list *nodeList) []cluster.Report {
	p.tracker = nil
	nodes := slices.Collect(maps.Values(list.nodes))
	if max(len(nodes), list.gpuTargets) > p.batchSize {
		reports, _ := p.readInBatches(ctx, list, nodes, p.batchSize)
		return reports
	}
	r := p.fetch(ctx, nil, p.needsIncreases(nodes))
	if !p.hasFailed(gpuTopic) {
		p.markIncreasesRead(nodes)
	}
	return p.reports(ctx, r, newNodeResolver(p.req.Snapshot, p.nodeLabels, r.gpus))
}

// readInBatches reads the nodes in full, and also returns those that it reached. It stops at the first batch whose GPUs cannot be read.
func (p *poll) readInBatches(ctx context.Context, list *nodeList, nodes []*listedNode, size int) (reports []cluster.Report, reached []*listedNode) {
	sortByName(nodes)
	for batch := range slices.Chunk(nodes, size) {
		r := p.fetch(ctx, batch, p.needsIncreases(batch))
		if p.hasFailed(gpuTopic) {
			break
		}
		for _, report := range p.reports(ctx, r, list.resolver) {
			// A node outside the batch may share a label with these nodes on only some of its devices.
			if slices.ContainsFunc(batch, func(n *listedNode) bool { return n.name == report.Node }) {
				reports = append(reports, report)
			}
		}
		p.markIncreasesRead(batch)
		reached = append(reached, batch...)
	}
	return reports, reached
}

// sortByName puts similar names together, so the same nodes stay in one batch, and its pattern can be short.
func sortByName(nodes []*listedNode) {
	slices.SortFunc(nodes, func(a, b *listedNode) int { return textfmt.CompareNames(a.name, b.name) })
}

// needsIncreases reports whether any of the nodes is read for the first time. That read also asks how its ports' error counters have grown.
func (p *poll) needsIncreases(nodes []*listedNode) bool {
	return slices.ContainsFunc(nodes, func(n *listedNode) bool { return !p.increasesRead[n.name] })
}

func (p *poll) markIncreasesRead(nodes []*listedNode) {
	for _, n := range nodes {
		p.increasesRead[n.name] = true
	}
}

// resultError returns the error of a poll that produced the reports, or nil.
func (p *poll) resultError(list *nodeList, reports []cluster.Report) error {
	if err := foreignError(reports, p.req.Snapshot); err != nil {
		return cmp.Or(p.err(), err)
	}
	if p.isComplete(gpuTopic) && !slices.ContainsFunc(reports, func(r cluster.Report) bool { return len(r.GPUs) > 0 }) {
		return cmp.Or(p.explainNoGPUs(list), p.err())
	}
	return p.err()
}

// explainNoGPUs says why a poll found no GPUs. It returns nil if the server has this cluster's GPUs, and the poll only read other nodes.
func (s *Source) explainNoGPUs(list *nodeList) error {
	switch {
	case list.gpuTargets == 0 && s.matchers != "":
		return fmt.Errorf("%s has no current GPU series with {%s}; check prometheus.selector", s.address, s.matchers)
	case list.gpuTargets == 0:
		return fmt.Errorf("%s has no current GPU series; check that it scrapes dcgm-exporter, gpuctl-agent or another GPU exporter", s.address)
	case !slices.ContainsFunc(slices.Collect(maps.Values(list.nodes)), (*listedNode).hasGPUs):
		return fmt.Errorf("no GPU series names a node of this cluster (one is %v); set prometheus.node_label to the label that has the node's name",
			list.resolver.describe(list.example))
	default:
		return nil
	}
}
