package prometheus

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"gpuctl/internal/cluster"
)

// answers holds the replies about some nodes' devices.
type answers struct {
	gpus, identities, gpuAges, peaks, xids model.Vector
	ports, portAges, sent, received        model.Vector
	rises                                  [len(pasts)]model.Vector
	hosts, hostAges, cpus, stalls          model.Vector
	memoryErrors                           model.Vector
}

// queries returns those about a subsystem, by where their replies go. The GPUs' own values are asked for before.
func (s *Source) queries(of cluster.Subsystem, a *answers) map[*model.Vector]string {
	switch of {
	case cluster.GPUSubsystem:
		return map[*model.Vector]string{
			&a.identities: s.identityQuery(),
			&a.gpuAges:    s.ageQuery(s.vitalSeries()...),
			&a.peaks:      s.peakQuery(),
			&a.xids:       s.xidQuery(),
		}
	case cluster.FabricSubsystem:
		return map[*model.Vector]string{
			&a.ports:    s.portQuery(),
			&a.portAges: s.ageQuery(portSeriesFor(cluster.PortState)...),
			&a.sent:     s.rateQuery(cluster.TxBytes),
			&a.received: s.rateQuery(cluster.RxBytes),
		}
	default:
		return map[*model.Vector]string{
			&a.hosts:        s.hostQuery(),
			&a.hostAges:     s.ageQuery(memorySeries),
			&a.cpus:         s.cpuQuery(),
			&a.memoryErrors: s.memoryErrorQuery(),
			&a.stalls:       s.stallQuery(),
		}
	}
}

// ask reads the nodes' devices as they were at a time; with nil for nodes, all that the server has.
func (s *Source) ask(ctx context.Context, nodes []*surveyed, at time.Time) (*answers, error) {
	a := new(answers)
	for subsystem := range cluster.Subsystem(len(listingSigns)) {
		for _, narrowed := range s.narrow(nodes, subsystem) {
			if err := narrowed.askAbout(ctx, subsystem, at, a); err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

func (s *Source) askAbout(ctx context.Context, subsystem cluster.Subsystem, at time.Time, a *answers) error {
	if subsystem == cluster.GPUSubsystem {
		values, err := s.queryAt(ctx, s.gpuQuery(), at)
		if err != nil || len(values) == 0 {
			return err
		}
		a.gpus, s = append(a.gpus, values...), s.knowingOnly(values)
	}
	const concurrency = 2
	group, querying := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for into, query := range s.queries(subsystem, a) {
		if query == "" { // the server has none of its series
			continue
		}
		group.Go(func() error {
			samples, err := s.queryAt(querying, query, at)
			*into = append(*into, samples...)
			return err
		})
	}
	return group.Wait()
}

// knowingOnly returns a copy of s that asks only for the GPU series among the samples.
// Queries are not compressed, and those with a term for each name list the nodes in each.
func (s *Source) knowingOnly(samples model.Vector) *Source {
	narrowed := *s
	narrowed.series = map[string]field{}
	for _, sample := range samples {
		name := string(sample.Metric[model.MetricNameLabel])
		if f, known := s.series[name]; known {
			narrowed.series[name] = f
		}
	}
	return &narrowed
}

// askRises adds the past of the nodes' error counters. Without it, growth shows as it happens.
func (s *Source) askRises(ctx context.Context, nodes []*surveyed, at time.Time, a *answers) {
	for _, narrowed := range s.narrow(nodes, cluster.FabricSubsystem) {
		for i, past := range pasts {
			samples, _ := s.queryAt(ctx, narrowed.riseQuery(past), at)
			a.rises[i] = append(a.rises[i], samples...)
		}
	}
}

// narrow returns copies of s whose queries between them pick each of the nodes'
// series once. A selector has no "or", so each label that names nodes needs its own.
func (s *Source) narrow(nodes []*surveyed, of cluster.Subsystem) []*Source {
	if nodes == nil {
		return []*Source{s}
	}
	values := map[model.LabelName][]string{}
	for _, n := range nodes {
		for _, t := range n.targets[of] {
			values[t.label] = append(values[t.label], regexp.QuoteMeta(string(t.value)))
		}
	}
	var copies []*Source
	var others string
	for i, label := range s.nodeLabels {
		if values[label] == nil {
			continue
		}
		pattern, narrowed := fmt.Sprintf("%#q", strings.Join(slices.Compact(values[label]), "|")), *s
		narrowed.nodeLabels = s.nodeLabels[:i+1] // the rest would only lengthen the reply
		narrowed.matchers = strings.TrimSuffix(others+string(label)+"=~"+pattern+","+s.matchers, ",")
		copies, others = append(copies, &narrowed), others+string(label)+"!~"+pattern+","
	}
	return copies
}

// reports makes the answers into a report for each subsystem of each node.
func (s *Source) reports(ctx context.Context, a *answers, names *names, now time.Time) []cluster.Report {
	origins := func(via string, ages model.Vector) *origins {
		return newOrigins(s.origin(via, now), ages, names)
	}
	var gpus []cluster.Report
	nodes := s.gather(a, names, origins("", a.gpuAges))
	for node, n := range nodes {
		gpus = append(gpus, n.report(node))
	}
	s.addXids(ctx, gpus, nodes, a, names, now)
	hosts := hostReports(a, names, origins("the series of node_exporter", a.hostAges))
	s.sensors.addTo(hosts)
	s.api.alignBoots(hosts)
	return slices.Concat(gpus, portReports(a, names, origins("the series of node_exporter or gpuctl-agent", a.portAges)), hosts)
}

func (s *Source) origin(via string, now time.Time) cluster.Origin {
	return cluster.Origin{Source: source, Via: via, At: now, TTL: s.ttl, Monitored: true}
}
