package clustermax

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/xids"
)

// requireMetrics passes a node if every GPU has the metrics. If the site's monitoring also lacks a metric, it is confirmed absent,
// and the node fails. If only gpuctl's own read lacks it, it may be collected elsewhere, and the result is unknown.
func (a *assessor) requireMetrics(n *fleet.Node, what string, metrics ...cluster.GPUMetric) judge.Outcome {
	l := n.BestRead(cluster.GPUSubsystem, a.Now)
	if l == nil || l.Count == 0 {
		return unknown("its GPUs have not been read")
	}
	// A GPU that is listed without any reading is in l.Count, but not in n.Devices.
	if (l.Count < n.GPUsTotal || len(n.Devices) < l.Count) && !n.HasMIG() || n.HasMIG() && l.Partial {
		return unknown("not all of its GPUs could be read")
	}
	oldest := l.Origin
	for i, g := range n.Devices {
		if i > 0 && g.Readings.ReadWith(&n.Devices[i-1].Readings) {
			continue
		}
		for _, m := range metrics {
			switch r, monitoring := g.Readings.Of(m), a.monitored(n, cluster.GPUSubsystem); {
			case r.Known() && r.Origin.At.Before(oldest.At):
				oldest = r.Origin
			case r.Known():
			case monitoring != nil && !monitoring.Metrics.Has(m) && g.Problem() == "" && !n.HasMIG():
				return judge.Failed(monitoring.Origin, "%s is not collected", what)
			default:
				return unknown(what + " of " + g.Label() + " could not be read")
			}
		}
	}
	return pass(oldest)
}

// monitored returns a recent read of a subsystem from the site's monitoring, or nil.
func (a *assessor) monitored(n *fleet.Node, sub cluster.Subsystem) *cluster.ReadStatus {
	for i := range n.Reads {
		if l := &n.Reads[i]; l.Subsystem == sub && a.recent(l.Origin) && l.Origin.Monitored {
			return l
		}
	}
	return nil
}

func (a *assessor) missingGPU() judge.Outcome {
	return a.everyNode("every GPU is present", func(n *fleet.Node) judge.Outcome {
		if o, ok := a.faultOutcome(n, findings.GPULost, findings.GPUMissing); ok {
			return o
		}
		if !n.Scheduled || n.HasMIG() {
			return unknown("it is not known how many GPUs it should have")
		}
		o := a.requireMetrics(n, "")
		if i := slices.IndexFunc(n.Devices, func(g *fleet.GPU) bool {
			temp, power := g.Readings.Of(cluster.TempCelsius), g.Readings.Of(cluster.PowerWatts)
			return !a.recent(temp.Origin) && !a.recent(power.Origin)
		}); i >= 0 && o.Result == judge.Pass {
			return unknown(n.Devices[i].Label() + " is listed, but gives no temperature or power")
		}
		return o
	})
}

func (a *assessor) powerTracking() judge.Outcome {
	return a.everyNode("every GPU reports its power", func(n *fleet.Node) judge.Outcome { return a.requireMetrics(n, "power", cluster.PowerWatts) })
}

// pcieHealth compares each GPU with the others on its node, because healthy cloud machines may run all their GPUs at half width.
func (a *assessor) pcieHealth() judge.Outcome {
	return a.everyNode("replays are counted and no link is narrowed", func(n *fleet.Node) judge.Outcome {
		lanes := fleet.SiblingMax{Metric: cluster.PCIeWidth}
		for _, g := range n.Devices {
			if widest, _ := lanes.Of(g); g.Readings.Of(cluster.PCIeWidth).Value == widest {
				continue
			}
			for _, sibling := range n.Devices {
				width, other := g.Readings.Of(cluster.PCIeWidth), sibling.Readings.Of(cluster.PCIeWidth)
				if width.Known() && width.Value < other.Value && g.Model == sibling.Model {
					return judge.Failed(width.Origin, "%s runs at x%v and %s at x%v", g.Label(), width.Value, sibling.Label(), other.Value)
				}
			}
		}
		return a.requireMetrics(n, "the PCIe replay count or link width", cluster.PCIeReplays, cluster.PCIeWidth)
	})
}

func (a *assessor) thermals() judge.Outcome {
	const tolerated = 5 * time.Minute
	return a.everyNode("temperature and slowdown are read, and no GPU is slowed by heat", func(n *fleet.Node) judge.Outcome {
		o := a.requireMetrics(n, "the temperature or the slowdown reason", cluster.TempCelsius, cluster.ClockReasons)
		for _, g := range n.Devices {
			if g.Reasons()&cluster.ReasonsThermal == 0 {
				continue
			}
			origin := g.Readings.Of(cluster.ClockReasons).Origin
			if lasted := a.lasted(condition{"hot", n.Name, g.Index}, origin.At); lasted >= tolerated {
				o = judge.Failed(origin, "%s has been slowed by heat for %s", g.Label(), textfmt.Duration(lasted))
			} else if o.Result == judge.Pass {
				o = unknown(g.Label() + " is slowed by heat, and has been watched for under 5 minutes")
			}
		}
		return o
	})
}

func (a *assessor) memoryErrors() judge.Outcome {
	return a.everyNode("GPU and host memory errors are counted, and none is uncorrected", func(n *fleet.Node) judge.Outcome {
		host := n.System.Readings[cluster.RAMUncorrected]
		if host.Set() {
			return judge.Failed(host.Origin, "its host memory has had %s, and the node is still in service",
				textfmt.Count(int(host.Value), "uncorrected error"))
		}
		if o, ok := a.faultOutcome(n, findings.ECC, findings.RemapFailed, findings.SRAMThreshold); ok {
			return o
		}
		o := a.requireMetrics(n, "the ECC count", cluster.ECCCorrected, cluster.ECCUncorrected)
		if o.Result == judge.Pass && (!host.Known() || !a.recent(host.Origin)) {
			return unknown("GPU memory is clean, but its kernel shows no count of host memory errors (EDAC)")
		}
		return o
	})
}

// xidCapture looks back a week, which is longer than a finding lasts.
func (a *assessor) xidCapture() judge.Outcome {
	return a.everyNode("the kernel log is read, and has no unresolved hardware Xid", func(n *fleet.Node) judge.Outcome {
		o := unknown("its kernel log has not been read")
		if l := n.BestRead(cluster.KernelSubsystem, a.Now); l != nil {
			o = pass(l.Origin)
		}
		for _, i := range xids.Of(n) {
			reset := len(i.GPUs) > 0 && !slices.ContainsFunc(i.GPUs, func(g *fleet.GPU) bool {
				return !g.Readings.Of(cluster.NeedsReset).Known() || g.Readings.Of(cluster.NeedsReset).Set()
			})
			switch {
			case i.Over || i.Action < xids.ResetGPU:
			case i.Cause.Undated || reset && a.Now.Sub(i.Latest) > time.Hour: // a reset leaves no line in the log
				o = unknown(i.Summary() + ", and it may have been reset since")
			default:
				return judge.Failed(i.Cause.Origin, "%s, and the node is still in service", i.Summary())
			}
		}
		return o
	})
}

// withoutNVLink lists the GPU families that have no NVLink.
var withoutNVLink = []string{"t4", "l4", "l40", "l40s", "a10", "a10g", "mi250x", "mi300x", "mi325x", "mi355x"}

func (a *assessor) nvlinkHealth() judge.Outcome {
	return a.everyNode("every NVLink is up, and its errors are counted", func(n *fleet.Node) judge.Outcome {
		if o, ok := a.faultOutcome(n, findings.NVLinkDown); ok {
			return o
		}
		if l := n.BestRead(cluster.GPUSubsystem, a.Now); len(n.GPUs) > 0 && slices.Contains(withoutNVLink, family(n.GPUs[0].Model)) {
			return judge.Exempt(l.Origin, "%s has no NVLink", n.GPUs[0].Model)
		}
		if slices.ContainsFunc(n.GPUs, func(g cluster.KnownGPU) bool {
			return g.Readings.Of(cluster.NVLinksUp).Known() && !g.Readings.Of(cluster.NVLinksUp).Set()
		}) {
			return unknown("a GPU has no NVLink up, which is normal for a card without a bridge")
		}
		o := a.requireMetrics(n, "the state of the NVLinks or their errors", cluster.NVLinksUp, cluster.NVLinkRetries)
		if o.Result == judge.Pass && n.Health == fleet.Drain { // the NVLink rule is skipped on a node with a broken GPU
			return unknown("it has a fault that may have taken NVLinks down")
		}
		return o
	})
}

// idleWatts is the most that an unused GPU may draw, by GPU family.
var idleWatts = map[string]float64{"h100": 150, "h200": 150, "h800": 150, "h20": 150, "gh200": 150, "b200": 250, "b300": 250, "gb200": 300, "gb300": 300}

func family(model string) string {
	peak, _ := mfu.PeakOf(model)
	name, _, _ := strings.Cut(peak.Key, "-")
	return name
}

// idleBaseline checks that unused GPUs are cool and draw little power. A GPU gets time to cool after a job before it can fail.
func (a *assessor) idleBaseline() judge.Outcome {
	const maxIdleCelsius, coolDown = 60, 5 * time.Minute
	o := a.everyNode("unused GPUs are cool and draw little", func(n *fleet.Node) judge.Outcome {
		if !n.Scheduled || n.UseUnknown {
			return unknown("it is not known which of its GPUs are unused")
		}
		if n.GPUsAllocated > 0 && (n.Numbering == fleet.Unmatched || len(n.IndicesInUse) == 0) || n.GPUsAllocated >= n.GPUsTotal {
			return judge.Outcome{Result: judge.NotApplicable}
		}
		o := a.requireMetrics(n, "the temperature or power", cluster.TempCelsius, cluster.PowerWatts)
		for _, g := range n.Devices {
			temp, power := g.Readings.Of(cluster.TempCelsius), g.Readings.Of(cluster.PowerWatts)
			if g.Allocated || !temp.Known() {
				continue
			}
			if limit, limited := idleWatts[family(g.Model)]; temp.Value <= maxIdleCelsius && (!limited || power.Value <= limit) {
				continue
			}
			unused := a.lasted(condition{"unused", n.Name, g.Index}, temp.Origin.At)
			if !n.IdleSince.IsZero() {
				unused = temp.Origin.At.Sub(n.IdleSince)
			}
			if util := g.Readings.Of(cluster.UtilPercent); unused >= coolDown && util.Known() && util.Value < findings.IdlePercent {
				o = judge.Failed(temp.Origin, "unused %s is at %.0f °C and %.0f W", g.Label(), temp.Value, power.Value)
			} else if o.Result == judge.Pass {
				o = unknown(g.Label() + " is warm, but was in use a moment ago")
			}
		}
		return o
	})
	if o.Result == judge.NotApplicable {
		return unknown("no GPU is unused")
	}
	return o
}
