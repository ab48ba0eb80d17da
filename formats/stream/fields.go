package stream

import (
	"cmp"
	"math"
	"slices"

	"gpuctl/cluster"
)

// The name of one of the agent's Prometheus metrics is one of these prefixes, followed by a field's name.
const (
	GPUPrefix  = "gpuctl_agent_gpu_"
	PortPrefix = "gpuctl_agent_port_"
)

// These are the agent's Prometheus metrics that are not fields.
const (
	GPUInfo  = GPUPrefix + "info"
	Paused   = GPUPrefix + "paused"
	PortInfo = PortPrefix + "info"
	LastXid  = GPUPrefix + "xid_timestamp_seconds"
)

// A Field is a metric as the agent writes it, both in the stream and for Prometheus. Its name never changes.
type Field[M ~uint8] struct {
	Name   string
	Metric M
	Scale  float64 // converts the field's unit to the metric's
	Help   string
}

// needsReset is a flag. It is all that an older agent reports about a recovery action.
const needsReset = "needs_reset"

// GPUFields are the fields of a GPU. If a metric has two fields, the later one is used when both are present.
var GPUFields = func() []Field[cluster.GPUMetric] {
	fields := fieldsOf(cluster.GPUMetrics())
	at := slices.IndexFunc(fields, func(f Field[cluster.GPUMetric]) bool { return f.Metric == cluster.NeedsReset })
	return slices.Insert(fields, at, Field[cluster.GPUMetric]{needsReset, cluster.NeedsReset, 1, "1 if the driver asks for a recovery action."})
}()

// PortFields are the fields of a port.
var PortFields = fieldsOf(cluster.PortMetrics())

// fieldsOf returns a field for each metric that the agent reports, in the order of the metrics' constants.
func fieldsOf[M ~uint8](metrics []cluster.MetricInfo[M]) (fields []Field[M]) {
	for _, info := range metrics {
		if info.Agent.Name != "" {
			fields = append(fields, Field[M]{info.Agent.Name, info.Metric, cmp.Or(info.Agent.Scale, 1), info.Help})
		}
	}
	slices.SortFunc(fields, func(a, b Field[M]) int { return cmp.Compare(a.Metric, b.Metric) })
	return fields
}

// Name returns the readings that are known, by name.
func Name[M ~uint8](fields []Field[M], readings []cluster.Reading) map[string]float64 {
	named := make(map[string]float64, len(fields))
	for _, f := range fields {
		if r := readings[f.Metric]; r.Known() && !math.IsNaN(r.Value) && !math.IsInf(r.Value, 0) {
			named[f.Name] = Rescale(r.Value, 1/f.Scale)
		}
	}
	if named[needsReset] > 1 {
		named[needsReset] = 1
	}
	return named
}

// Fill is the reverse of [Name].
func Fill[M ~uint8](fields []Field[M], named map[string]float64, readings []cluster.Reading, o *cluster.Origin) {
	for _, f := range fields {
		if v, ok := named[f.Name]; ok {
			readings[f.Metric] = o.Read(Rescale(v, f.Scale))
		}
	}
}

// Rescale multiplies v by scale. It removes the rounding error that would turn 400 Gb/s into 399.99….
func Rescale(v, scale float64) float64 {
	if scale == 1 {
		return v
	}
	v *= scale
	if math.Abs(v-math.Round(v)) < 1e-12*math.Abs(v) {
		return math.Round(v)
	}
	return v
}
