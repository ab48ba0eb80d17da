package demo

import (
	"math"
	"time"

	"gpuctl/cluster"
)

func setMetric(m cluster.GPUMetric, v float64) func(*fault, gpuView) {
	return func(_ *fault, g gpuView) { g.set(m, v) }
}

// growGPUCounter makes a counter rise. The severity picks the rate per minute between mild and severe, on a logarithmic scale.
func growGPUCounter(m cluster.GPUMetric, mild, severe float64) func(*fault, gpuView) {
	return func(f *fault, g gpuView) { g.grow(m, mild*math.Pow(severe/mild, f.severity)) }
}

func growPortCounter(m cluster.PortMetric, mild, severe float64) func(*fault, portView) {
	return func(f *fault, p portView) { p.grow(m, mild*math.Pow(severe/mild, f.severity)) }
}

// slowsTo returns a faultKind.speed. The severity picks the share of normal speed, between mild and severe.
func slowsTo(mild, severe float64) func(*fault) float64 {
	return func(f *fault) float64 { return f.between(mild, severe) }
}

func flapping(f *fault, p portView) { p.flap(time.Duration(f.between(480, 70)) * time.Second) }

func linkDown(_ *fault, p portView) {
	p.down()
	p.set(cluster.LinkDowned, p.Readings[cluster.LinkDowned].Value+1)
}

func powerBrake(f *fault, g gpuView) {
	g.slow(f.speed(f), cluster.ReasonHWSlowdown|cluster.ReasonPowerBrake)
}

func stallScratch(_ *fault, s *cluster.System, o *cluster.Origin) {
	s.Mounts[1].Readings = [cluster.NumMountMetrics]cluster.Reading{cluster.Stalled: o.Flag(true)}
}

// faultKinds lists every fault. Those named "blip" come last: they are harmless events of healthy hardware.
var faultKinds = []faultKind{
	{
		name: "fallen-off", stalls: true, onGPU: func(_ *fault, g gpuView) { g.keepOnlyFlag(cluster.Lost) },
		xids: []xidLine{
			{code: 79, text: "pid='<unknown>', name=<unknown>, GPU has fallen off the bus."},
			{code: 20034, text: "Fatal, Link 48 LTSSM Fault Up", after: 12 * time.Second, nvswitch: true, fatal: true},
		},
	},
	{name: "vanished", stalls: true, onGPU: func(_ *fault, g gpuView) { clear(g.Readings[:]) }},
	{
		name: "double-bit", clearedByReset: true, stalls: true, xids: []xidLine{{code: 48}, {code: 63}, {code: 94}},
		onGPU: func(_ *fault, g gpuView) {
			for _, m := range []cluster.GPUMetric{cluster.ECCUncorrected, cluster.RemapPending, cluster.NeedsReset} {
				g.set(m, 1)
			}
		},
	},
	{name: "remap-pending", clearedByReset: true, xids: []xidLine{{code: 63}}, onGPU: setMetric(cluster.RemapPending, 1)},
	{name: "remap-failed", survivesReboot: true, xids: []xidLine{{code: 64}}, onGPU: setMetric(cluster.RemapFailed, 1)},
	{name: "sram-worn", survivesReboot: true, onGPU: setMetric(cluster.SRAMThresholdExceeded, 1)},
	{name: "repair-pending", clearedByReset: true, xids: []xidLine{{code: 160}}, onGPU: setMetric(cluster.RepairPending, 1)},
	{name: "unrepairable", survivesReboot: true, onGPU: setMetric(cluster.Unrepairable, 1)},
	{name: "inforom-corrupt", survivesReboot: true, onGPU: setMetric(cluster.InfoROMValid, 0)},
	{name: "wants-reset", clearedByReset: true, onGPU: setMetric(cluster.NeedsReset, 1)},
	{
		name: "gsp-timeout", clearedByReset: true, stalls: true, xids: []xidLine{{code: 119}, {code: 45, after: time.Second}},
		onGPU: func(_ *fault, g gpuView) { g.keepOnlyFlag(cluster.Hung) },
	},
	{name: "nvswitch-fatal", stalls: true, everyGPU: true, xids: []xidLine{{code: 20034, nvswitch: true, fatal: true}, {code: 45, after: time.Second}}},
	{name: "weak-cell", survivesReboot: true, onGPU: growGPUCounter(cluster.ECCCorrected, 8, 5000)},

	{name: "power-brake", scope: workingNode, survivesReboot: true, everyGPU: true, speed: slowsTo(0.5, 0.05), onGPU: powerBrake},
	{name: "overheating", scope: workingNode, survivesReboot: true, speed: slowsTo(0.8, 0.45), onGPU: func(f *fault, g gpuView) {
		g.slow(f.speed(f), cluster.ReasonSWThermal)
		g.heat(slowdownCelsius)
	}},
	{name: "slow-gpu", scope: workingNode, speed: slowsTo(0.86, 0.5), onGPU: func(f *fault, g gpuView) { g.slow(f.speed(f), 0) }},
	{name: "slow-node", scope: workingNode, everyGPU: true, speed: slowsTo(0.86, 0.5), onGPU: func(f *fault, g gpuView) {
		g.slow(f.speed(f), cluster.ReasonPowerCap)
	}},

	{name: "pcie-narrow", survivesReboot: true, onGPU: setMetric(cluster.PCIeWidth, 8)},
	{name: "pcie-slow", scope: workingNode, onGPU: setMetric(cluster.PCIeGen, 3)},
	{name: "pcie-noisy", survivesReboot: true, onGPU: growGPUCounter(cluster.PCIeReplays, 40, 4000)},
	{name: "nvlink-down", ofNVLink: true, speed: slowsTo(0.9, 0.4), onGPU: func(f *fault, g gpuView) {
		g.set(cluster.NVLinksUp, math.Round(f.between(17, 0)))
	}},
	{name: "nvlink-noisy", ofNVLink: true, survivesReboot: true, speed: slowsTo(1, 0.8), onGPU: growGPUCounter(cluster.NVLinkRetries, 0.3, 300)},
	{name: "fabric-unhealthy", everyGPU: true, onGPU: setMetric(cluster.SwitchFabric, float64(cluster.FabricUnhealthy))},

	{name: "link-down", survivesReboot: true, stalls: true, onPort: linkDown},
	{name: "link-slow", survivesReboot: true, speed: slowsTo(0.7, 0.4), onPort: func(f *fault, p portView) {
		p.set(cluster.RateGbps, 100*math.Round(f.between(2, 1)))
	}},
	{name: "link-flap", survivesReboot: true, speed: slowsTo(0.95, 0.7), onPort: flapping},
	{name: "dirty-fibre", survivesReboot: true, speed: slowsTo(1, 0.7), onPort: growPortCounter(cluster.SymbolErrors, 1, 2000)},
	{name: "link-integrity", survivesReboot: true, onPort: growPortCounter(cluster.IntegrityErrors, 0.1, 0.7)},
	{name: "leaf-down", scope: wholeLeaf, survivesReboot: true, stalls: true, everyPort: true, onPort: linkDown},
	{name: "leaf-flap", scope: wholeLeaf, survivesReboot: true, speed: slowsTo(0.9, 0.6), onPort: flapping},
	{name: "rail-down", scope: wholeCluster, survivesReboot: true, stalls: true, onPort: linkDown},
	{name: "rack-power", scope: wholeLeaf, survivesReboot: true, everyGPU: true, speed: slowsTo(0.5, 0.05), onGPU: func(f *fault, g gpuView) {
		powerBrake(f, g)
		g.set(cluster.ClockReasons, float64(cluster.ReasonHWSlowdown|cluster.ReasonPowerBrake))
	}},

	{name: "stale-mount", stalls: true, onHost: stallScratch},
	{name: "storage-stall", scope: wholeCluster, survivesReboot: true, stalls: true, onHost: stallScratch},
	{name: "disk-full", onHost: func(f *fault, s *cluster.System, o *cluster.Origin) {
		s.Mounts[0].Readings[cluster.AvailableBytes] = o.Read(max(0, f.between(2e10, -2e10)))
	}},

	{name: "hang", scope: wholeJob, stalls: true},
	{name: "slow-storage", scope: wholeJob, starves: func(f *fault, l *load) { l.cpu, l.iowait = 15, f.between(14, 45) }},
	{name: "slow-loader", scope: wholeJob, starves: func(_ *fault, l *load) { l.cpu = 98 }},
	{name: "idle-hog", scope: wholeJob, begin: func(s *Sim, f *fault) {
		f.job.pastPhases = append(f.job.pastPhases, f.job.phase(s.now))
		f.job.tensor = 0
	}},

	{name: "old-driver", survivesReboot: true, everyGPU: true, onGPU: func(_ *fault, g gpuView) { g.Driver = "570.124.06" }},
	{name: "lemon", begin: func(s *Sim, f *fault) {
		for i := range int(f.between(3, 7)) {
			start := s.now.Add(-time.Duration(50+70*i) * time.Hour)
			s.outages = append(s.outages, cluster.Outage{
				Node: f.nodes[0].name, Start: start, End: start.Add(2 * time.Hour), Reason: "Not responding", Failure: true, Automatic: true,
			})
		}
	}},

	{name: "nan-loss", scope: wholeJob, begin: func(s *Sim, f *fault) {
		f.job.divergedAt = s.now
		s.spoilLog(f.job)
	}},
	{name: "no-checkpoint", scope: wholeJob, begin: func(s *Sim, f *fault) {
		f.job.neverSaves = true
		s.spoilLog(f.job)
	}},

	{name: "blip-link", onPort: func(_ *fault, p portView) { p.flap(24 * time.Hour) }},
	{name: "blip-brake", onGPU: func(_ *fault, g gpuView) {
		if g.age < 25*time.Second {
			g.slow(0.5, cluster.ReasonHWSlowdown)
		}
	}},
	{name: "blip-xid", xids: []xidLine{{code: 43}, {code: 45}}},
	{name: "blip-old-xid", begin: func(s *Sim, f *fault) { // the Xid is from before the last reboot
		s.logXids(f.nodes[0], f.gpu, s.now.Sub(f.nodes[0].bootedAt)+time.Hour, xidLine{code: 79})
	}},
}
