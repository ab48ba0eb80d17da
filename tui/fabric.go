package tui

import (
	"cmp"
	"slices"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func fabricView(s *scene) *page {
	ports := s.ports("Fabric ports, faults first", func() []*scoring.Port {
		return faultsFirst(table.PortRows(s.Assessment), func(p *scoring.Port) scoring.Health { return p.Health })
	})
	ports.fills, ports.empty = true, s.whyNone(cluster.Telemetry, "No node that was read has an InfiniBand or RoCE port.")
	return &page{title: "Fabric", blocks: []block{newList(s, ports)}}
}

// faultsFirst returns the rows with those at fault ahead, and otherwise in the order given.
func faultsFirst[T any](rows []T, health func(T) scoring.Health) []T {
	sorted := make([]T, 0, len(rows))
	for _, verdict := range []scoring.Health{scoring.HealthDrain, scoring.HealthWatch, scoring.HealthOK} {
		for _, row := range rows {
			if max(health(row), scoring.HealthOK) == verdict {
				sorted = append(sorted, row)
			}
		}
	}
	return sorted
}

func portKey(p *scoring.Port) string { return p.Node.Name + " " + p.Name() }

func (s *scene) ports(title string, rows func() []*scoring.Port, without ...string) listing[*scoring.Port] {
	return listing[*scoring.Port]{
		title: title, columns: table.Without(table.Ports(s.now), without...), rows: rows, key: portKey,
		node: func(p *scoring.Port) string { return p.Node.Name },
		open: func(p *scoring.Port) *page { return portPage(s, p.Node.Name, portKey(p)) },
	}
}

func portPage(s *scene, node, key string) *page {
	return devicePage(s, node, key, func(n *scoring.Node) *device {
		at := slices.IndexFunc(n.Links, func(p *scoring.Port) bool { return portKey(p) == key })
		if at < 0 {
			return nil
		}
		p := n.Links[at]
		return &device{jobs: n.Jobs, readings: func() []table.Reading { return table.PortReadings(p) }, write: func(t *draw.Text) {
			tone := table.HealthTone(p.Health)
			t.Field("State", t.Badge(tone), t.Tone(tone).Of(cmp.Or(p.State(), table.Dash)), t.Dim.Of(", physically "+cmp.Or(p.PhysicalState(), table.Dash)))
			t.Field("Link", t.Text.Of(cmp.Or(p.LinkLayer, table.Dash)), t.Dim.Of(", adapter "+cmp.Or(p.Adapter, table.Dash)))
		}}
	})
}
