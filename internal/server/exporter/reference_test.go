package exporter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gpuctl/formats/stream"
	"gpuctl/internal/server/exporter"
	"gpuctl/test/golden"
)

func TestGoldenReference(t *testing.T) {
	var rows [][]string
	var promised []string
	for _, m := range exporter.Metrics("") {
		rows = append(rows, []string{golden.Code(m.Name), golden.Code(m.Labels...), m.Help})
		promised = append(promised, fmt.Sprint(m.Name, " ", slices.Sorted(slices.Values(m.Labels))))
	}
	page := golden.NewPage("Metrics", "internal/server/exporter and formats/stream")
	page.Block("[`gpuctl serve`](../operate/serve.md) offers these, and the usual `process_*` metrics of itself. " +
		"Each is a gauge, and also has the label `cluster`.\n" +
		"A figure that is unknown or out of date has no series. Where the `scope` is the cluster, the `name` is empty.")
	page.Table([]string{"Metric", "Labels", "Meaning"}, rows)

	rows = nil
	add := func(name, labels, help string) {
		rows = append(rows, []string{golden.Code(name), golden.Code(strings.Fields(labels)...), help})
		promised = append(promised, name)
	}
	add(stream.GPUInfo, "gpu uuid", "Always 1. Further labels say what the GPU is.")
	for _, f := range stream.GPUFields {
		add(stream.GPUPrefix+f.Name, "gpu uuid", f.Help)
	}
	add(stream.LastXid, "uuid xid", "When the GPU last reported this Xid.")
	add(stream.PortInfo, "device port", "Always 1. Further labels say what the port is.")
	for _, f := range stream.PortFields {
		add(stream.PortPrefix+f.Name, "device port", f.Help)
	}
	page.Block("## The agent's")
	page.Block("[`gpuctl-agent --listen`](../start/agent.md#as-an-exporter) offers these. " +
		"Each also has the label `hostname`, and one whose name ends in `_total` is a counter.")
	page.Table([]string{"Metric", "Labels", "Meaning"}, rows)
	golden.File(t, "../../../docs/reference/metrics.md", page.String())
	golden.Promised(t, "testdata/promised-metrics.txt", promised)
}
