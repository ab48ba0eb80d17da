package tui

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// fabricView draws a matrix of nodes and rails. A bad node shows as a row, and a bad switch as a column.
func fabricView(s *viewState) *page {
	type fabric struct {
		nodes, shared []*present.PortGroup
		rails         []string
	}
	current := derive(s, onlyNodes, func(d *derivedCache) (f fabric) {
		nodes, shared := present.PortGroups(d.Assessment)
		for _, b := range shared {
			if b.Kind == present.RailKind {
				f.rails = append(f.rails, b.Name)
			}
		}
		f.nodes, f.shared = faultsFirst(nodes, (*present.PortGroup).Health), faultsFirst(shared, (*present.PortGroup).Health)
		return f
	})
	groupTable := func(title string, rows func() []*present.PortGroup, without ...string) tableSpec[*present.PortGroup] {
		return tableSpec[*present.PortGroup]{
			title: title, columns: table.Without(present.PortGroupColumns(s.now), without...), rows: rows,
			key:  func(b *present.PortGroup) string { return string(b.Kind) + " " + b.Name },
			open: func(b *present.PortGroup) *page { return portGroupPage(s, b) },
		}
	}
	byNode := groupTable("Nodes with a column for each port, faults first", func() []*present.PortGroup { return current().nodes }, "KIND", "NODES")
	byNode.node = func(b *present.PortGroup) string { return b.Name }
	byNode.minRows = 8
	byNode.grows = true
	byNode.empty = s.whyEmpty(cluster.TelemetryRole, "No node that was read has an InfiniBand or RoCE port.")
	matrix := newTable(s, byNode)
	matrix.Meter = func(b *present.PortGroup, width int) []draw.Span { return s.railCells(b, current().rails, width) }
	matrix.MeterHeading = func(width int) string { return railHeading(current().rails, width) }
	matrix.MeterWidths = func(width int) (least, most int) { return 2 * len(current().rails), width }
	byPart := groupTable("Switches, rails and NVLink domains", func() []*present.PortGroup { return current().shared }, "SWITCH")
	byPart.maxRows = 12
	return &page{
		id: pageID{kind: kindFabric}, title: "Fabric", help: fabricHelp,
		blocks: []block{matrix, s.text("", writeRailLegend), newTable(s, byPart)},
	}
}

func railCell(rails []string, width int) int { return min(8, max(1, width/max(1, len(rails)))) }

// railHeading names each rail by its device. If the name does not fit, it uses the device's number.
func railHeading(rails []string, width int) string {
	cell := railCell(rails, width)
	var heading strings.Builder
	for _, rail := range rails {
		device := strings.TrimSuffix(rail, "/1")
		name := draw.Fit(cell-1, device, device[len(strings.TrimRight(device, "0123456789")):])
		fmt.Fprintf(&heading, "%-*s", cell, name[max(0, len(name)-cell):])
	}
	return heading.String()
}

func (s *viewState) railCells(b *present.PortGroup, rails []string, width int) (spans []draw.Span) {
	p, cell := s.palette, railCell(rails, width)
	for _, rail := range rails {
		var mark draw.Span
		repeat := 1
		at := slices.IndexFunc(b.Ports, func(port *scoring.Port) bool { return port.Name() == rail })
		if at < 0 {
			spans = append(spans, draw.Span{Text: strings.Repeat(" ", cell)})
			continue
		}
		switch port, sent := b.Ports[at], b.Ports[at].Readings.Of(cluster.TxBytesPerSecond); {
		case port.Health != scoring.HealthOK:
			mark = glyph(p, present.HealthTone(present.PortHealth(port)))
		case present.Saturated(port):
			mark = p.Warning.Of(saturatedGlyph)
		case !sent.Fresh(s.now()) || !port.Readings.Of(cluster.RateGbps).Set():
			mark = glyph(p, table.Good)
		default:
			mark, repeat = p.Level(sent.Value*8/1e9/port.Readings.Of(cluster.RateGbps).Value), max(1, cell-1)
		}
		spans = append(spans, mark.Style.Of(strings.Repeat(mark.Text, repeat)+strings.Repeat(" ", cell-repeat)))
	}
	return spans
}

const saturatedGlyph = "="

func writeRailLegend(t *draw.Text) {
	t.Row(t.Dim.Of(" "), t.Level(0), t.Level(0.5), t.Level(1), t.Dim.Of(" link load  "),
		t.Badge(table.Broken), t.Badge(table.Warning), t.Dim.Of("fault  ("),
		t.Warning.Of(saturatedGlyph), t.Dim.Of(") error counter is full  "), t.Dim.Of("LINK DOWNS: last 12h"))
}

// portGroupPage lists all ports of the group's nodes. For a rail, it lists only the ports on that rail.
func portGroupPage(s *viewState, b *present.PortGroup) *page {
	var names []string
	for _, n := range b.Nodes {
		names = append(names, n.Name)
	}
	groupName, title, rail := b.Name, "ports of "+b.Name, b.Kind == present.RailKind
	ports := s.ports(present.Capitalised(title)+", faults first", func() (ports []*scoring.Port) {
		for _, name := range names {
			ports = append(ports, nodeRows(s, name, func(n *scoring.Node) []*scoring.Port { return n.Links })()...)
		}
		ports = slices.DeleteFunc(ports, func(p *scoring.Port) bool { return rail && p.Name() != groupName })
		return faultsFirst(ports, func(p *scoring.Port) scoring.Health { return p.Health })
	})
	ports.grows = true
	ports.empty = s.whyEmpty(cluster.TelemetryRole, "No port is listed.")
	return &page{id: pageID{kindPorts, groupName}, title: title, blocks: []block{newTable(s, ports)}}
}

// faultsFirst moves the rows that have a fault to the front, and otherwise keeps the order.
func faultsFirst[T any](rows []T, health func(T) scoring.Health) []T {
	var byHealth [scoring.HealthDrain + 1][]T
	for _, row := range rows {
		h := max(health(row), scoring.HealthOK)
		byHealth[h] = append(byHealth[h], row)
	}
	return slices.Concat(byHealth[scoring.HealthDrain], byHealth[scoring.HealthWatch], byHealth[scoring.HealthOK])
}
