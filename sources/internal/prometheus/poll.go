package prometheus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

const (
	// wholeNodes is the largest fleet that every poll reads whole.
	wholeNodes = 1000
	// instalmentNodes is how many of a larger one a poll reads. Of 3 MB, that leaves room for the signs of 12,500.
	instalmentNodes = 750
	// batchNodes is how many are asked for at once. Their replies take far more memory than their reports.
	batchNodes = 125
)

// Poll implements the Source contract. All its queries are about one instant.
func (s *Source) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	began := time.Now()
	s.api.align(ctx, want.Now)
	v, err := s.survey(ctx, want.Known)
	if err != nil {
		return cluster.Update{}, err
	}
	s.rotation.begin(v, want.Known)
	maps.DeleteFunc(s.xids, func(node string, _ map[xidKey]cluster.Xid) bool {
		return v.nodes[node] == nil && want.Known.Node(node) == nil
	})
	if err := s.countSensors(ctx, v); err != nil {
		return cluster.Update{}, err
	}
	var u cluster.Update
	switch {
	case max(len(v.nodes), v.gpuTargets) <= s.batch:
		u.Reports, err = s.readAtOnce(ctx, v, want)
	case len(v.nodes) <= s.whole:
		u.Reports, err = s.readInBatches(ctx, v, slices.Collect(maps.Values(v.nodes)), want)
	default:
		u.Reports, err = s.readInstalment(ctx, v, want, began)
	}
	if err != nil || slices.ContainsFunc(u.Reports, func(r cluster.Report) bool { return len(r.GPUs) > 0 }) {
		return u, err
	}
	return u, s.explainNoGPUs(v)
}

func (s *Source) readAtOnce(ctx context.Context, v *survey, want cluster.Want) ([]cluster.Report, error) {
	a, err := s.ask(ctx, nil, v.at)
	if err != nil {
		return nil, err
	}
	nodes := slices.Collect(maps.Values(v.nodes))
	if s.anyUnread(nodes) {
		s.askRises(ctx, nil, v.at, a)
	}
	s.rotation.note(nodes, want.Now)
	return s.reports(ctx, a, newNames(want.Known, s.nodeLabels, a.gpus), want.Now), nil
}

// readInBatches returns, with an error, the batches before it.
func (s *Source) readInBatches(ctx context.Context, v *survey, nodes []*surveyed, want cluster.Want) (reports []cluster.Report, err error) {
	for batch := range slices.Chunk(nodes, s.batch) {
		a, err := s.ask(ctx, batch, v.at)
		if err != nil {
			return reports, err
		}
		if s.anyUnread(batch) {
			s.askRises(ctx, batch, v.at, a)
		}
		for _, r := range s.reports(ctx, a, v.names, want.Now) {
			// Another node may share a label with these, on only some of its devices.
			if slices.Contains(batch, v.nodes[r.Node]) {
				reports = append(reports, r)
			}
		}
		s.rotation.note(batch, want.Now)
	}
	return reports, nil
}

func (s *Source) anyUnread(nodes []*surveyed) bool {
	return slices.ContainsFunc(nodes, func(n *surveyed) bool { return !s.rotation.hasRead(n) })
}

// readInstalment reads part of a large fleet, unless all is wanted, and keeps each value fresh until its node's next turn.
func (s *Source) readInstalment(ctx context.Context, v *survey, want cluster.Want, began time.Time) ([]cluster.Report, error) {
	var nodes []*surveyed
	if want.Complete {
		nodes = slices.DeleteFunc(slices.Collect(maps.Values(v.nodes)), func(n *surveyed) bool { return want.Focus != nil && !slices.Contains(want.Focus, n.name) })
		defer clear(s.rotation.visits) // without all their signs, these visits are nothing to compare with
	} else {
		if err := s.addSigns(ctx, v); err != nil {
			return nil, err
		}
		nodes = s.rotation.next(v, want)
	}
	reports, err := s.readInBatches(ctx, v, nodes, want)
	reports = append(reports, s.lacking(v, want)...)

	instalments := max(1, len(nodes)/s.rotation.instalment)
	round := time.Duration(s.rotation.turns(len(v.nodes))) * (s.interval + time.Since(began)/time.Duration(instalments))
	for _, r := range reports {
		r.Origin.Round, r.Origin.TTL = round, s.ttl+round+round/4 // later polls may be slower than this one
	}
	return reports, err
}

// lacking tells the nodes that the server does not have from those whose turn has not come.
func (s *Source) lacking(v *survey, want cluster.Want) (reports []cluster.Report) {
	origin := s.origin("a count of each node's GPU series", want.Now)
	for _, n := range want.Known.Nodes {
		if shouldHaveGPUs(n) && !v.nodes[n.Name].hasGPUs() {
			reports = append(reports, cluster.Report{Node: n.Name, Subsystem: cluster.GPUSubsystem, Origin: &origin, Problem: "Prometheus has no current GPU series for it"})
		}
	}
	return reports
}

func shouldHaveGPUs(n *cluster.Node) bool { return n.GPUsTotal > 0 || len(n.GPUs) > 0 }

// explainNoGPUs returns nil if the server has some, and they were only not among those read.
func (s *Source) explainNoGPUs(v *survey) error {
	switch {
	case v.gpuTargets == 0 && s.matchers != "":
		return fmt.Errorf("%s has no current GPU series with {%s}; check prometheus.selector", s.where, s.matchers)
	case v.gpuTargets == 0:
		return fmt.Errorf("%s has no current GPU series; check that it scrapes dcgm-exporter, gpuctl-agent or another GPU exporter", s.where)
	case !slices.ContainsFunc(slices.Collect(maps.Values(v.nodes)), (*surveyed).hasGPUs):
		return fmt.Errorf("no GPU series names a node of this cluster (one is %v); set prometheus.node_label to the label that does", v.names.describe(v.example))
	default:
		return nil
	}
}
