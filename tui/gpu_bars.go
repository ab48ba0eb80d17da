package tui

import (
	"math"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// The range of the cells that one GPU takes in a list of nodes. Below minBarCells it has one symbol in place of a bar.
const minBarCells, maxBarCells = 4, 9

// mostGPUs is the number of GPUs in the largest node. All nodes use it, so that their bars line up.
var mostGPUs = &derived[int]{onlyNodes, func(d *derivedCache) (most int) {
	for _, n := range d.Nodes {
		most = max(most, len(n.Devices))
	}
	return most
}}

// addGPUBars gives a table of nodes a bar for the utilisation of each GPU.
func (s *viewState) addGPUBars(nodes *tableBlock[*scoring.Node]) {
	nodes.MeterBefore = "REASON"
	nodes.MeterWidths = func(listWidth int) (least, most int) {
		const wide = 140
		gpus := mostGPUs.of(s)
		if listWidth >= wide {
			return minBarCells * gpus, maxBarCells * gpus
		}
		return 2 * gpus, maxBarCells * gpus // a gap after each symbol keeps the GPUs apart
	}
	nodes.MeterHeading = func(width int) string { return draw.Fit(width, "UTIL OF EACH GPU", "EACH GPU", "") }
	nodes.Meter = func(n *scoring.Node, width int) (spans []draw.Span) {
		cells := max(1, min(maxBarCells, width/max(1, mostGPUs.of(s))))
		for _, g := range n.Devices[:min(len(n.Devices), width)] {
			bar := s.gpuBar(g, cells)
			spans = append(append(spans, bar...), draw.Span{Text: strings.Repeat(" ", cells-draw.Width(bar...))})
		}
		return spans
	}
}

// gpuBar draws a GPU's utilisation in at most the given cells. A GPU with a fault, or with no current reading, gets its symbol.
func (s *viewState) gpuBar(g *scoring.GPU, cells int) []draw.Span {
	p, util := s.palette, g.Readings.Of(cluster.UtilPercent)
	share := max(0, min(1, util.Value/100))
	switch {
	case g.Health > scoring.HealthOK:
		return []draw.Span{glyph(p, present.HealthTone(g.Health))}
	case !util.Known() || !util.Fresh(s.now()):
		return []draw.Span{glyph(p, table.Quiet)}
	case cells < minBarCells:
		return []draw.Span{p.Level(share)}
	default:
		full := int(math.Round(share * float64(cells-1)))
		return []draw.Span{p.Level(share).Style.Of(strings.Repeat(p.Glyphs.Full, full)), p.Border.Of(strings.Repeat(p.Glyphs.Empty, cells-1-full))}
	}
}
