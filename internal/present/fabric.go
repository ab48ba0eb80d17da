package present

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A PortGroup is the ports of a node, of a rail, or of all nodes on a switch or in an NVLink domain.
type PortGroup struct {
	Kind  PortGroupKind
	Name  string
	Nodes []*scoring.Node
	Ports []*scoring.Port // only the ports that are meant to carry jobs' traffic
}

// A PortGroupKind says what the ports of a group have in common.
type PortGroupKind string

// The kinds of port group, as users see them.
const (
	NodeKind         PortGroupKind = "node"
	RailKind         PortGroupKind = "rail"
	SwitchKind       PortGroupKind = "switch"
	NVLinkDomainKind PortGroupKind = "NVLink domain"
)

// Health returns the health of the worst port.
func (b *PortGroup) Health() (worst scoring.Health) {
	for _, p := range b.Ports {
		worst = max(worst, PortHealth(p))
	}
	return worst
}

// PortHealth returns a port's health as the Fabric view shows it. If the fault is probably in a switch, the port's node is only suspect, and so is the port.
func PortHealth(p *scoring.Port) scoring.Health {
	return min(p.Health, max(p.Node.Health, scoring.HealthWatch))
}

// PortGroups returns a group for each node that has ports, and a shared group for each rail, switch and NVLink domain.
func PortGroups(a *scoring.Assessment) (nodes, shared []*PortGroup) {
	type groupKey struct {
		kind PortGroupKind
		name string
	}
	byKey := map[groupKey]*PortGroup{}
	add := func(kind PortGroupKind, name string, n *scoring.Node, ports ...*scoring.Port) {
		if name == "" {
			return
		}
		b := byKey[groupKey{kind, name}]
		if b == nil {
			b = &PortGroup{Kind: kind, Name: name}
			byKey[groupKey{kind, name}] = b
		}
		b.Nodes = append(b.Nodes, n)
		b.Ports = append(b.Ports, ports...)
	}
	for _, n := range a.Nodes {
		rails := n.Rails()
		if len(n.Links) > 0 {
			nodes = append(nodes, &PortGroup{Kind: NodeKind, Name: n.Name, Nodes: []*scoring.Node{n}, Ports: rails})
		}
		add(SwitchKind, n.Switch, n, rails...)
		add(NVLinkDomainKind, n.Domain, n, rails...)
		for _, p := range rails {
			add(RailKind, p.Name(), n, p)
		}
	}
	return nodes, slices.SortedFunc(maps.Values(byKey), func(a, b *PortGroup) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), textfmt.CompareNames(a.Name, b.Name))
	})
}

// Saturated reports whether any of a port's error counters is stuck at its maximum.
func Saturated(p *scoring.Port) bool { return saturated(p) != nil }

// PortGroupColumns returns the columns of a port group. now is used to mark stale readings.
func PortGroupColumns(now func() time.Time) []table.Column[*PortGroup] {
	type row = *PortGroup
	// sum adds up the ports on which the metric is known.
	sum := func(b row, m cluster.PortMetric, of func(*scoring.Port) float64) (v table.Value) {
		for _, p := range b.Ports {
			if r := p.Readings.Of(m); r.Known() {
				v = table.Value{Kind: table.Number, Number: v.Number + of(p), Stale: v.Stale || !r.Fresh(now())}
			}
		}
		return v
	}
	flow := func(title string, m cluster.PortMetric, hideOrder int) table.Column[row] {
		return table.Column[row]{
			Title: title, HideOrder: hideOrder, Unit: gigabit,
			Format: func(v float64) string { return Whole(v/gigabit) + " Gb/s" },
			Get: func(b row) table.Value {
				return sum(b, m, func(p *scoring.Port) float64 { return p.Readings.Of(m).Value })
			},
		}
	}
	errors := func(title string, m cluster.PortMetric, hideOrder int, of func(*scoring.Port) float64) table.Column[row] {
		return table.Column[row]{
			Title: title, HideOrder: hideOrder, Format: Whole,
			Get: func(b row) table.Value {
				v := sum(b, m, of)
				if v.Number == 0 {
					v.Tone = table.Quiet
				}
				return v
			},
		}
	}
	up := func(b row) table.Value {
		return sum(b, cluster.PortState, func(p *scoring.Port) float64 { return table.BoolValue(p.Active()).Number })
	}
	return []table.Column[row]{
		{Title: "KIND", Get: func(b row) table.Value { return table.TextValue(string(b.Kind)).WithTone(table.Quiet) }},
		{Title: "NAME", Get: func(b row) table.Value { return table.BadgeValue(b.Name, HealthTone(b.Health())) }},
		{
			Title: "SWITCH", HideOrder: 5,
			Get: func(b row) table.Value { return table.TextValue(b.Nodes[0].Switch).WithTone(table.Quiet) },
		},
		{Title: "NODES", HideOrder: 4, Format: Whole, Get: func(b row) table.Value { return table.IntValue(len(b.Nodes)) }},
		{
			Title: "PORTS UP", Format: Whole,
			Get:  up,
			Show: func(b row) string { return Whole(up(b).Number) + "/" + textfmt.Thousands(len(b.Ports)) },
		},
		flow("TX", cluster.TxBytesPerSecond, 1), flow("RX", cluster.RxBytesPerSecond, 6),
		errors("ERRORS/H", cluster.SymbolErrors, 0, (*scoring.Port).ErrorsLastHour),
		errors("LINK DOWNS", cluster.LinkDowned, 2, func(p *scoring.Port) float64 {
			drops, _ := p.Growth(cluster.LinkDowned, 12*time.Hour)
			return drops
		}),
		errors("FULL COUNTERS", cluster.SymbolErrors, 3, func(p *scoring.Port) float64 { return table.BoolValue(Saturated(p)).Number }),
	}
}
