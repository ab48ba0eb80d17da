package prometheus

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/formats/stream"
)

// isBlank reports whether v is one of DCGM's blank values, which mean that there is no value. Old exporters pass them on.
func isBlank(v float64) bool {
	const int32Blank, float64Blank, int64Blank = 2147483632, 140737488355328, 9.2e18
	return math.IsNaN(v) || math.Abs(v) >= int64Blank || v >= int32Blank && v <= int32Blank+3 || v >= float64Blank && v <= float64Blank+3
}

// A nodeGPUs collects one node's GPUs from the series of one exporter.
type nodeGPUs struct {
	exporter *exporter
	origin   *cluster.Origin
	gpus     map[model.LabelValue]*gpuBuilder
	paused   bool // the agent does not read the GPUs, because one is being reset
}

// A gpuBuilder collects the series of one GPU.
type gpuBuilder struct {
	cluster.GPU
	parts []part
	xid   int
}

// A part is one term of a reading that is a sum. See field.part.
type part struct {
	field
	value float64
}

// exactQueries returns, for each exporter, a query for the series that are in the reply. A user can run it to check a reading.
func (s *Source) exactQueries(gpus model.Vector) map[*exporter]string {
	seen, names := map[model.LabelValue]bool{}, map[*exporter][]string{}
	for _, sample := range gpus {
		if name := sample.Metric[model.MetricNameLabel]; !seen[name] {
			e := s.series[string(name)].exporter
			seen[name] = true
			names[e] = append(names[e], string(name))
		}
	}
	queries := map[*exporter]string{}
	for e, series := range names {
		queries[e] = strings.Join(s.eachNamed("%s", slices.Sorted(slices.Values(series))), " or ")
	}
	return queries
}

// groupByNode groups the samples by node and GPU. For each node it uses only the exporter with the lowest rank.
func (s *Source) groupByNode(got *replies, resolver *nodeResolver, origins *nodeOrigins) map[string]*nodeGPUs {
	nodes := map[string]*nodeGPUs{}
	queries := s.exactQueries(got.gpus)
	for _, sample := range got.gpus {
		f, known := s.series[string(sample.Metric[model.MetricNameLabel])]
		node := resolver.node(sample.Metric)
		if !known || node == "" || sample.Metric[f.exporter.key] == "" {
			continue
		}
		n := nodes[node]
		if n == nil || f.exporter.rank < n.exporter.rank {
			origin := *origins.of(node)
			origin.Via, origin.Exact = "the series of "+f.exporter.name, queries[f.exporter]
			n = &nodeGPUs{exporter: f.exporter, origin: &origin, gpus: map[model.LabelValue]*gpuBuilder{}}
			nodes[node] = n
		}
		if f.exporter == n.exporter {
			n.add(f, sample)
		}
	}
	for _, sample := range got.identities {
		if n := nodes[resolver.node(sample.Metric)]; n != nil && string(sample.Metric[exporterLabel]) == n.exporter.name {
			if g := n.gpus[sample.Metric[n.exporter.key]]; g != nil {
				g.identify(n.exporter, sample.Metric, n.origin)
				g.notePod(sample.Metric, n.origin)
			}
		}
	}
	addPeaks(nodes, got.peaks, resolver)
	return nodes
}

func addPeaks(nodes map[string]*nodeGPUs, peaks model.Vector, resolver *nodeResolver) {
	for _, sample := range peaks {
		if n := nodes[resolver.node(sample.Metric)]; n != nil && !isBlank(float64(sample.Value)) {
			if g := n.gpus[sample.Metric[n.exporter.key]]; g != nil {
				g.Readings[cluster.PeakUtilPercent] = n.origin.Read(float64(sample.Value))
			}
		}
	}
}

func (n *nodeGPUs) add(f field, sample *model.Sample) {
	g := n.gpus[sample.Metric[f.exporter.key]]
	if g == nil {
		g = &gpuBuilder{GPU: cluster.GPU{Index: -1}}
		n.gpus[sample.Metric[f.exporter.key]] = g
	}
	if f.metric == cluster.TempCelsius { // a read of gauges keeps the pod's labels on this series
		g.notePod(sample.Metric, n.origin)
	}
	sliced := sample.Metric[sliceLabel] != "" || slices.Contains([]model.LabelValue{"dpx", "tpx", "qpx", "cpx"}, sample.Metric[partitionLabel])
	if sliced || !g.Readings[cluster.MIGEnabled].Known() && f.metric == cluster.TempCelsius {
		g.Readings[cluster.MIGEnabled] = n.origin.Flag(sliced)
	}
	// A working GPU never reports 0 W or 0 °C. Such a value comes from a missing sensor.
	sensor := f.metric == cluster.PowerWatts || f.metric == cluster.TempCelsius || f.metric == cluster.MemoryTempCelsius
	v, valid := stream.Rescale(float64(sample.Value), f.scale), true
	if f.states != nil {
		v, valid = float64(f.states[v]), f.states[v] != 0
	}
	switch {
	case !valid, isBlank(float64(sample.Value)), sliced && f.perSlice, sensor && v == 0, f.metric == labelsOnly:
	case f.metric == minorNumber:
		g.Minor = n.origin.Read(v)
	case f.metric == pausedForReset:
		n.paused = true
	case f.metric == lastXid:
		g.xid = int(v)
	case f.part > 0:
		if at := slices.IndexFunc(g.parts, func(p part) bool { return p.metric == f.metric && p.part == f.part }); at >= 0 {
			g.parts[at].value = max(g.parts[at].value, v)
		} else {
			g.parts = append(g.parts, part{f, v})
		}
	// If two series give the same reading, as two sensors do, the higher value is used.
	case !g.Readings[f.metric].Known() || v > g.Readings[f.metric].Value:
		g.Readings[f.metric] = n.origin.Read(v)
	}
}

func (g *gpuBuilder) notePod(labels model.Metric, o *cluster.Origin) {
	for _, pair := range podLabels {
		if labels[pair[1]] == "" {
			continue
		}
		if g.Tenancy == nil {
			g.Tenancy = &cluster.Tenancy{Origin: o}
		}
		if pod := string(labels[pair[0]] + "/" + labels[pair[1]]); !slices.Contains(g.Tenancy.Pods, pod) {
			g.Tenancy.Pods = append(g.Tenancy.Pods, pod)
		}
		return
	}
}

func (g *gpuBuilder) identify(e *exporter, labels model.Metric, o *cluster.Origin) {
	if g.Model != "" {
		return
	}
	if index, err := strconv.Atoi(string(labels[e.index])); err == nil {
		g.Index = index
	}
	if minor, err := strconv.Atoi(string(labels[e.minor])); err == nil {
		g.Minor = o.Read(float64(minor))
	}
	g.UUID = e.uuidOf(labels)
	g.Model, g.Serial = string(labels[e.model]), string(labels[e.serial])
	g.BusID = cluster.BusID(string(labels[e.bus]))
	g.Driver = string(cmp.Or(labels[e.driver], labels[newDriverLabel]))
	g.VBIOS, g.Domain = string(labels[e.vbios]), string(labels[e.domain])
}

func (n *nodeGPUs) report(node string) cluster.Report {
	r := cluster.Report{Node: node, Subsystem: cluster.GPUSubsystem, Origin: n.origin}
	if n.paused {
		r.Problem = linux.ResetProblem
		return r
	}
	for _, g := range n.gpus {
		for _, p := range g.parts {
			g.Readings[p.metric] = n.origin.Read(g.Readings[p.metric].Value + p.value)
		}
		// DCGM has no series for the total memory. It is the sum of free, reserved and used memory.
		if slices.ContainsFunc(g.parts, func(p part) bool { return p.metric == cluster.MemoryTotalBytes }) {
			used, total := g.Readings[cluster.MemoryUsedBytes], &g.Readings[cluster.MemoryTotalBytes]
			total.Value += used.Value
			if !used.Known() {
				*total = cluster.Reading{}
			}
		}
		// The exporter lists this GPU, but all its values are blank. One reading keeps it from counting as missing.
		if g.Missing() {
			g.Readings[cluster.MIGEnabled] = n.origin.Flag(false)
		}
		r.GPUs = append(r.GPUs, g.GPU)
	}
	slices.SortFunc(r.GPUs, func(a, b cluster.GPU) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), strings.Compare(a.UUID, b.UUID))
	})
	return r
}
