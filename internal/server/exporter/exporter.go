// Package exporter offers an assessment's figures as Prometheus metrics.
//
// A scrape reads the latest assessment and nothing else, so it never causes a poll.
// A figure that is unknown or out of date has no series.
package exporter

import (
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// maxLabelValues limits how many values a label may have if the values come from the cluster, as account names do.
const maxLabelValues = 100

// A Metric is a family of gauges. Each also has the label "cluster".
type Metric struct {
	Name, Help string
	Labels     []string

	read func(a *scoring.Assessment, emit emit)
}

// emit makes one series, with a value for each of the metric's Labels.
type emit func(value float64, labels ...string)

// Metrics returns every metric that is exported. The version becomes a label of gpuctl_info.
func Metrics(version string) []Metric {
	return slices.Concat(mfuMetrics(), goodputMetrics(), queueMetrics(), findingMetrics(), scoreMetrics(), sourceMetrics(), []Metric{{
		Name: "gpuctl_info", Labels: []string{"version", "mode", "scheduler"},
		Help: `Always 1. The mode is "demo" where the cluster is a simulation.`,
		read: func(a *scoring.Assessment, emit emit) {
			emit(1, version, string(a.Snapshot.Mode), a.Snapshot.Site.Scheduler)
		},
	}, {
		Name: "gpuctl_assessment_timestamp_seconds", Help: "When these metrics were computed.",
		read: func(a *scoring.Assessment, emit emit) { emit(float64(a.Snapshot.Time.Unix())) },
	}})
}

type collector struct {
	latest  func() *scoring.Assessment
	metrics []Metric
	descs   []*prometheus.Desc
}

// NewCollector returns a collector that exports the assessment that latest returns. latest must not block.
func NewCollector(latest func() *scoring.Assessment, version string) prometheus.Collector {
	c := &collector{latest: latest, metrics: Metrics(version)}
	for _, m := range c.metrics {
		c.descs = append(c.descs, prometheus.NewDesc(m.Name, m.Help, append([]string{"cluster"}, m.Labels...), nil))
	}
	return c
}

func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range c.descs {
		descs <- d
	}
}

func (c *collector) Collect(series chan<- prometheus.Metric) {
	a := c.latest()
	if s := a.Snapshot.Source(cluster.SchedulerRole); s != nil && s.State == cluster.SourceLoading {
		// The scheduler gives the cluster its name. Without this wait, every start would leave series under another name.
		return
	}
	for i, m := range c.metrics {
		m.read(a, func(value float64, labels ...string) {
			if math.IsNaN(value) { // The value is a ratio whose denominator is zero.
				return
			}
			labels = append([]string{a.Snapshot.Site.Name}, labels...)
			for l := range labels {
				labels[l] = textfmt.Printable(labels[l]) // A label must be valid UTF-8.
			}
			series <- prometheus.MustNewConstMetric(c.descs[i], prometheus.GaugeValue, value, labels...)
		})
	}
}

// fresh reports whether data from an origin is still fresh at the assessment's time.
func fresh(a *scoring.Assessment, o *cluster.Origin) bool { return o.Fresh(a.Snapshot.Time) }
