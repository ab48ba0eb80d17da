package present

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// portReading hides the rate of a port that is not active, because such a port still reports its last rate.
func portReading(p *scoring.Port, m cluster.PortMetric) cluster.Reading {
	if m == cluster.RateGbps && !p.Active() {
		return cluster.Reading{}
	}
	return p.Readings.Of(m)
}

// PortRows returns every node's ports.
func PortRows(a *scoring.Assessment) (ports []*scoring.Port) {
	for _, n := range a.Nodes {
		ports = append(ports, n.Links...)
	}
	return ports
}

// Ports returns the columns of a fabric port. now tells which readings are stale.
func Ports(now func() time.Time) []table.Column[*scoring.Port] {
	type row = *scoring.Port
	values, provenance := metricColumns(cluster.PortMetrics(), portReading, now)
	return slices.Concat([]table.Column[row]{
		{Key: "node", Doc: table.Text.Doc("the node's name"), Title: "NODE", Get: func(p row) table.Value { return table.TextValue(p.Node.Name) }},
		{
			Key: "device", Doc: table.Text.Doc("the adapter, such as `mlx5_0`"), Title: "DEVICE",
			Get: func(p row) table.Value { return table.TextValue(p.Device) },
		},
		{
			Key: "port", Doc: table.Number.Doc("its number on the adapter"), Title: "PORT", Format: Whole,
			Get: func(p row) table.Value { return table.IntValue(p.Number) },
		},
		{Key: "state", Doc: table.Text.Doc("`down`, `init`, `armed`, `active` or `active-defer`"), Title: "STATE", Get: func(p row) table.Value {
			v := table.BadgeValue(p.State(), HealthTone(p.Health))
			v.Stale = !p.Readings.Of(cluster.PortState).Fresh(now())
			return v.If(p.State() != "")
		}},
		{
			Key: "physical_state", Doc: table.Text.Doc("such as `link-up`, `polling` or `disabled`"),
			Get: func(p row) table.Value { return table.OptionalText(p.PhysicalState()) },
		},
		{Key: "health", Doc: healthDoc, Get: func(p row) table.Value { return verdict(p.Health) }},
		{
			Key: "link_layer", Doc: table.Text.Doc("InfiniBand or Ethernet"), Title: "LINK", HideOrder: 8,
			Get: func(p row) table.Value { return table.OptionalText(p.LinkLayer).WithTone(table.Quiet) },
		},
		{Key: "switch", Doc: table.Text.Doc("its node's leaf switch"), Get: func(p row) table.Value { return table.OptionalText(p.Node.Switch) }},
		{Key: "firmware_version", Doc: table.Text.Doc("the adapter's firmware"), Get: func(p row) table.Value { return table.OptionalText(p.Firmware) }},
	}, values, provenance, []table.Column[row]{
		{
			Key: "saturated_counters", Doc: table.List.Doc("the counters that are stuck at their maximum, and so can show no more errors"),
			Title: "FULL COUNTERS", HideOrder: 7, Flexible: true, Get: func(p row) table.Value { return table.ListValue(saturated(p)) },
		},
		{
			Key: "problem", Doc: table.Text.Doc("what is wrong with it"), Title: "PROBLEM", Flexible: true,
			Get: func(p row) table.Value { return problem(p.Problem(), p.Health) },
		},
	})
}

// saturated names the counters that are stuck at their maximum, and so can show no more errors.
func saturated(p *scoring.Port) (names []string) {
	for _, info := range cluster.PortMetrics() {
		if p.Saturated(info.Metric) {
			names = append(names, strings.TrimSuffix(info.Column.Key, "_total"))
		}
	}
	return names
}

// PortReadings lists all that can be read of a port.
func PortReadings(p *scoring.Port) []Reading {
	metrics := labelled(cluster.PortMetrics())
	rows := readingRows(metrics, func(m cluster.PortMetric) cluster.Reading { return portReading(p, m) })
	for i, info := range metrics {
		if p.Saturated(info.Metric) {
			rows[i].format = func(v float64) string { return Whole(v) + " (at its maximum)" }
		}
	}
	return rows
}
