package findings

import (
	"fmt"
	"math"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// judgePCIe finds degraded PCIe links.
// It compares a GPU's width with the node's other GPUs, because some healthy cloud machines run all links at half width.
// It checks the generation only under load, because idle cards drop to generation 1.
func (a *assessor) judgePCIe(n *fleet.Node) {
	const fix = "Reboot the node when it is empty. If that does not help, reseat the GPU or its riser. Until then, copies to and from the host are slower."
	lanes := fleet.SiblingMax{Metric: cluster.PCIeWidth}
	a.judgeEach(n, &Finding{Rule: PCIeDegraded, effect: affectsNewJobs, intermittent: true, fix: fix}, func(g *fleet.GPU) (s symptom) {
		width, gen, maxGen := g.Readings.Of(cluster.PCIeWidth), g.Readings.Of(cluster.PCIeGen), g.Readings.Of(cluster.PCIeMaxGen)
		if widest, count := lanes.Of(g); width.Set() && width.Value < widest && count >= 2 {
			return symptom{
				verdict:  fleet.Watch,
				problem:  fmt.Sprintf("PCIe width is x%v, expected x%v", width.Value, widest),
				evidence: fmt.Sprintf("it has %v lanes, but %d other GPUs in the node have %v", width.Value, count, widest),
				origin:   width.Origin,
			}
		}
		if gen.Set() && gen.Value < maxGen.Value && g.Readings.Of(cluster.UtilPercent).Value >= busyPercent &&
			a.lasted(condition{PCIeDegraded, n.Name, g.Index}, gen.Origin.At) >= time.Minute {
			s = symptom{
				verdict:  fleet.Watch,
				problem:  fmt.Sprintf("PCIe is gen %v, expected gen %v", gen.Value, maxGen.Value),
				evidence: fmt.Sprintf("its link stays at generation %v under load, but supports generation %v", gen.Value, maxGen.Value),
				origin:   gen.Origin,
			}
		}
		return s
	})
	a.judgeEach(n, &Finding{
		Rule: PCIeReplays, intermittent: true,
		fix: "Reseat the GPU or its riser when the node is empty. The PCIe link has a poor signal.",
	}, func(g *fleet.GPU) (s symptom) {
		const thresholdGeneration = 5
		if len(g.Increases) == 0 {
			return s
		}
		limit := a.PCIeReplaysPerMinute
		if gen := g.Readings.Of(cluster.PCIeMaxGen); gen.Set() {
			limit = math.Ceil(limit * math.Pow(2, gen.Value-thresholdGeneration))
		}
		if grown := g.Growth(cluster.PCIeReplays, rateWindow); grown > limit*rateWindow.Minutes() {
			s = symptom{fleet.Watch, "PCIe replays rising", fmt.Sprintf("%.0f replays within 10 minutes", grown), g.Readings.Of(cluster.PCIeReplays).Origin}
		}
		return s
	})
}
