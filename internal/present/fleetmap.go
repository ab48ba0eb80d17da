package present

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Colouring is what the cells of the fleet map show.
type Colouring struct {
	Name  string
	Kind  ColouringKind
	Words func(*scoring.Node) string // returns the text of a cell, or "" for the formatted figure; may be nil

	// The fields below are set only for [ByFigure].
	Get        func(*scoring.Node) table.Value
	Share      func(*scoring.Node, float64) float64 // returns a value's position on the scale, from 0 to 1
	Format     func(float64) string
	Scale      string                            // describes the two ends of the scale
	OfGPU      func(*scoring.GPU) scoring.Figure // returns a GPU's own value; nil if that is not on the same scale
	MarksNoJob bool                              // a node without a job has its own symbol, because its low value is not a problem
}

// A ColouringKind says how a colouring picks a node's symbol.
type ColouringKind uint8

// The kinds of colouring.
const (
	ByFigure ColouringKind = iota // a number on a scale
	ByHealth
	ByJob
)

// Colourings returns all colourings. Their scales are fixed, so that a colour always means the same value.
func Colourings() []Colouring {
	type node = *scoring.Node
	between := func(low, high float64) func(node, float64) float64 {
		return func(_ node, v float64) float64 { return (v - low) / (high - low) }
	}
	return []Colouring{
		{
			Name: "MFU", Scale: "0-" + wholePercent(GoodMFU), Share: between(0, GoodMFU), Format: Estimate, MarksNoJob: true,
			Get: func(n node) table.Value { return figure(MapMFU(n)) },
			Words: func(n node) string {
				if n.Recent.Activity == "" {
					return ""
				}
				return listedNodeMFU(n).text()
			},
			OfGPU: func(g *scoring.GPU) scoring.Figure { return g.MFUPercent },
		},
		{
			Name: "utilisation", Scale: "0-100%", Share: between(0, 100), Format: wholePercent,
			Get:   func(n node) table.Value { return figure(n.UtilPercent) },
			OfGPU: func(g *scoring.GPU) scoring.Figure { return g.Figure(cluster.UtilPercent) },
		},
		{
			Name: "power", Scale: "0-100% of the limit", Share: shareOfPowerLimit, Format: watts,
			Get: func(n node) table.Value { return figure(n.PowerWatts) },
		},
		{
			Name: "temperature", Scale: "30-90°C", Share: between(30, 90), Format: celsius,
			Get:   func(n node) table.Value { return figure(n.TempCelsius) },
			OfGPU: func(g *scoring.GPU) scoring.Figure { return g.Figure(cluster.TempCelsius) },
		},
		{
			Name: "fabric errors", Scale: "0-10,000 per hour, log scale",
			Share:  func(_ node, v float64) float64 { return math.Log10(1+v) / 4 },
			Format: func(v float64) string { return Whole(v) + "/h" },
			Get:    fabricErrors,
		},
		{Name: "health", Kind: ByHealth, Words: func(n node) string { return HealthWord(n.Health) }},
		{Name: "job", Kind: ByJob, Words: func(n node) string {
			if len(n.Jobs) == 0 {
				return n.State
			}
			return n.Jobs[0].ID
		}},
	}
}

// MapMFU returns the MFU that a node's bar shows. It is the one that lists show, and the recent one while the node's job saves.
func MapMFU(n *scoring.Node) scoring.Figure {
	if v := listedNodeMFU(n).value(); v.Kind == table.Number {
		return scoring.Figure{Value: v.Number, Known: true, Stale: v.Stale}
	}
	return cmp.Or(n.Recent.MFUPercent, n.MFUPercent)
}

// shareOfPowerLimit returns NaN if the limit of a GPU is not known.
func shareOfPowerLimit(n *scoring.Node, watts float64) float64 {
	var limit float64
	for _, g := range n.Devices {
		if g.Readings.Of(cluster.PowerWatts).Known() {
			limit += cmp.Or(g.Readings.Of(cluster.PowerLimitWatts).Value, scoring.PowerLimitWatts(g.Model), math.NaN())
		}
	}
	return watts / limit
}

func fabricErrors(n *scoring.Node) (v table.Value) {
	for _, p := range n.Links {
		if p.Readings.Of(cluster.SymbolErrors).Known() {
			v = table.NumberValue(v.Number + p.ErrorsLastHour())
		}
	}
	return v.StaleIf(v.Kind == table.Number && n.Health == scoring.HealthUnknown)
}

// A Grouping divides the nodes of the fleet map into groups.
type Grouping struct {
	Name      string
	EmptyHint string // the message for when no node has a group
	of        func(*scoring.Assessment, *scoring.Node) string
}

// Groupings returns all groupings. The first puts all nodes in one group.
func Groupings() []Grouping {
	type node = *scoring.Node
	return []Grouping{
		{"name", "", func(*scoring.Assessment, node) string { return "" }},
		{"partition", "No node is in a partition.", func(_ *scoring.Assessment, n node) string { return strings.Join(n.Partitions, ",") }},
		{
			"rack", "No node's rack is known. List them under racks in the config, or give nodes a feature such as rack12.",
			func(a *scoring.Assessment, n node) string { return cmp.Or(a.Settings.Racks[n.Name], n.Rack, n.Domain) },
		},
		{"switch", "No node's switch is known. Slurm needs a topology.conf for that.", func(_ *scoring.Assessment, n node) string { return n.Switch }},
	}
}

// A NodeGroup is a named group of nodes. The name is "" for the nodes that belong to no group.
type NodeGroup struct {
	Name  string
	Nodes []*scoring.Node
}

// Group returns the groups, sorted by name, with the unnamed group last. Each node is in exactly one.
func (g Grouping) Group(a *scoring.Assessment, nodes []*scoring.Node) (groups []NodeGroup) {
	named := map[string][]*scoring.Node{}
	for _, n := range nodes {
		name := g.of(a, n)
		named[name] = append(named[name], n)
	}
	for _, name := range slices.SortedFunc(maps.Keys(named), textfmt.CompareNames) {
		groups = append(groups, NodeGroup{name, named[name]})
	}
	if named[""] != nil {
		groups = append(groups[1:], groups[0])
	}
	return groups
}
