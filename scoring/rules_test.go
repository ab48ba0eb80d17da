package scoring_test

import (
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// watch assesses the world every 30 seconds for the duration d.
func (w *world) watch(d time.Duration) (a *scoring.Assessment) {
	for range d / (30 * time.Second) {
		a = w.look(30 * time.Second)
	}
	return a
}

func TestWhatIsNormalAndWhatIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		values readings
		gpus   []int
		want   []string
	}{
		"at the power cap, with application clocks": {readings{cluster.ClockReasons: 0x7}, all, nil},
		"idle at the first generation":              {readings{cluster.UtilPercent: 0, cluster.PCIeGen: 1, cluster.PCIeMaxGen: 5}, all, nil},
		"all at half width":                         {readings{cluster.PCIeWidth: 8}, all, nil},
		"a little slower than its job":              {readings{cluster.ClockMHz: 1700}, []int{3}, nil},
		"no tensor activity, but working":           {readings{cluster.TensorRatio: 0}, all, nil},
		"loaded at a lower generation":              {readings{cluster.PCIeGen: 3, cluster.PCIeMaxGen: 5}, []int{3}, []string{"watch pcie-degraded/n2"}},
		"software thermal slowdown":                 {readings{cluster.ClockReasons: 0x20}, []int{3}, []string{"watch gpu-hot/n2"}},
		"much slower than its job":                  {readings{cluster.ClockMHz: 1500}, []int{3}, []string{"watch straggler/n2"}},
		"slow because it is hot":                    {readings{cluster.ClockMHz: 1100, cluster.ClockReasons: 0x20}, []int{3}, []string{"watch gpu-hot/n2"}},
		"no fabric, for a while":                    {readings{cluster.SwitchFabric: 1}, all, []string{"drain nvswitch-fabric/n2"}},
		"braked, with a remap pending": {readings{
			cluster.RemapPending: 1, cluster.ClockReasons: 0x88,
		}, []int{3}, []string{"drain hw-slowdown/n2", "drain remap-pending/n2"}},
		"one GPU hung": {readings{cluster.Hung: 1}, []int{3}, []string{"drain driver-hung/n2"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(clustertest.Job("1", "n1", "n2"))
			w.set("n2", c.values, c.gpus...)
			expect.Equal(t, found(w.watch(12*time.Minute)), c.want)
		})
	}
}

func TestCountersAreJudgedByTheirGrowth(t *testing.T) {
	gpu := func(m cluster.GPUMetric) func(gpus, _ *cluster.Report) *cluster.Reading {
		return func(gpus, _ *cluster.Report) *cluster.Reading { return &gpus.GPUs[0].Readings[m] }
	}
	port := func(m cluster.PortMetric) func(_, ports *cluster.Report) *cluster.Reading {
		return func(_, ports *cluster.Report) *cluster.Reading { return &ports.Ports[0].Readings[m] }
	}
	for _, c := range []struct {
		counter      func(gpus, ports *cluster.Report) *cluster.Reading
		inTenMinutes float64
		want         string
	}{
		{gpu(cluster.ECCCorrected), 20, ""},
		{gpu(cluster.ECCCorrected), 200, "watch ecc-corrected/n1"},
		{gpu(cluster.PCIeReplays), 250, ""},
		{gpu(cluster.PCIeReplays), 400, "watch pcie-replays/n1"},
		{gpu(cluster.NVLinkRetries), 1, "watch nvlink-errors/n1"},
		{gpu(cluster.NVLinkRetries), 100, "drain nvlink-errors/n1"},
		{gpu(cluster.NVLinkCRCErrors), 1000, ""},
		{gpu(cluster.NVLinkCRCErrors), 1e5, "drain nvlink-errors/n1"},
		{port(cluster.LinkDowned), 1, "watch port-flapping/n1"},
		{port(cluster.LinkDowned), 3, "drain port-flapping/n1"},
		{port(cluster.SymbolErrors), 50, "watch port-errors/n1"},
		{port(cluster.SymbolErrors), 130, "drain port-errors/n1"},
		{port(cluster.IntegrityErrors), 1, "drain port-errors/n1"},
		{port(cluster.BufferOverruns), 1, "drain port-errors/n1"},
		{port(cluster.LinkRecoveries), 60, "watch port-errors/n1"},
		{port(cluster.ReceiveErrors), 7000, "watch port-errors/n1"},
		{port(cluster.AckTimeouts), 700, "watch port-errors/n1"},
		{port(cluster.NotReadyRetries), 5000, ""},
		{port(cluster.TransmitDiscards), 5000, ""},
		{port(cluster.TransmitDiscards), 61000, "watch port-errors/n1"},
		{port(cluster.LinkDowned), 0, ""},
		{port(cluster.LinkDowned), -5, ""}, // an old total, and a reset
	} {
		w := newWorld()
		w.alter["n1"] = func(gpus, ports *cluster.Report) {
			*c.counter(gpus, ports) = gpus.Origin.Read(5 + float64(int(c.inTenMinutes*gpus.Origin.At.Sub(clustertest.Noon()).Minutes()/10)))
		}
		w.look(0)
		expect.Equal(t, append(found(w.watch(10*time.Minute)), "")[0], c.want)
	}
}

func TestGrowthOverAGapIsNotARate(t *testing.T) {
	w := newWorld()
	w.look(0)
	w.setPort("n1", cluster.SymbolErrors, 500)
	expect.Equal(t, found(w.look(8*time.Hour)), nil)
}

func TestPCIeCardsMayDifferInTheirNVLinks(t *testing.T) {
	w := newWorld()
	links := []float64{12, 12, 0, 0, 0, 0, 0, 0}
	w.alter["n1"] = func(gpus, _ *cluster.Report) {
		for i := range gpus.GPUs {
			gpus.GPUs[i].Model, gpus.GPUs[i].Readings[cluster.NVLinksUp] = "NVIDIA H100 PCIe", gpus.Origin.Read(links[i])
		}
	}
	expect.Equal(t, found(w.look(0)), nil)
	links[1] = 8
	expect.Equal(t, found(w.look(time.Minute)), []string{"drain nvlink-down/n1"})
}

func TestAnIntermittentFindingDoesNotFlicker(t *testing.T) {
	w := newWorld()
	for i := range 12 {
		w.set("n1", readings{cluster.HeadroomCelsius: float64(4 + i%3*2)}, 0)
		a := w.look(20 * time.Second)
		expect.Equal(t, []any{found(a), a.Findings[0].Easing}, []any{[]string{"watch gpu-hot/n1"}, i%3 != 0})
	}
	a := w.watch(2 * time.Minute)
	expect.Equal(t, found(a), nil)
	expect.Equal(t, []string{a.Events()[0].Kind, a.Events()[1].Kind}, []string{"cleared", "finding"})
}

func TestAReplacedGPUIsNotMissing(t *testing.T) {
	w := newWorld()
	w.look(0)
	w.source = "prometheus" // Prometheus sees the new GPU first
	w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.GPUs[7].UUID = "GPU-new" }
	expect.Equal(t, found(w.look(time.Second)), nil)
	w.source = "nvidia-smi"
	a := w.look(time.Second)
	expect.Equal(t, []any{found(a), len(a.Node("n1").GPUs), a.Node("n1").GPUs[7].UUID}, []any{[]string(nil), 8, "GPU-new"})
}

func TestANodeWithNoWorkingGPU(t *testing.T) {
	w := newWorld()
	w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.GPUs = nil }
	w.alter["n2"] = func(gpus, _ *cluster.Report) { gpus.Problem, gpus.DriverDown = "version mismatch", true }
	expect.Equal(t, found(w.look(0)), []string{"drain driver-down/n2"})
	w.site.Operator = true
	expect.Equal(t, found(w.look(0)), []string{"drain driver-down/n2", "drain gpu-missing/n1"})
}

func TestAHypervisorNeedNotSeeItsGPUs(t *testing.T) {
	w := newWorld()
	w.site.Operator, w.machines[0].Hypervisor, w.machines[1].Hypervisor = true, true, true
	w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.GPUs = gpus.GPUs[:1] }
	w.alter["n2"] = func(gpus, _ *cluster.Report) { gpus.Problem, gpus.DriverDown = "no driver", true }
	expect.Equal(t, found(w.look(0)), nil)
}

func TestPortsThatFailTogether(t *testing.T) {
	down := func(nodes ...string) *scoring.Assessment {
		w := newWorld()
		w.switches = []cluster.NodeGroup{{Name: "leaf1", Nodes: []string{"n1", "n2", "n3"}}, {Name: "leaf2", Nodes: []string{"n4"}}}
		w.look(0)
		for _, node := range nodes {
			w.setPort(node, cluster.PortState, 1)
		}
		return w.watch(time.Minute)
	}
	expect.Equal(t, found(down("n1", "n4")), []string{"drain port-down/n1", "drain port-down/n4"})
	a := down("n1", "n2", "n3")
	expect.Equal(t, found(a), []string{"watch switch-fault/leaf1/mlx5_1/1"})
	expect.Equal(t, []any{a.Findings[0].Nodes(), a.Node("n2").Health}, []any{[]string{"n1", "n2", "n3"}, scoring.HealthWatch})

	// Half of the ports were down from the first reading. They may have been built that way, but they must not be reported as healthy.
	w := newWorld()
	w.setPort("n1", cluster.PortState, 1)
	w.setPort("n2", cluster.PortState, 1)
	expect.Equal(t, found(w.look(0)), []string{"watch port-down/n1", "watch port-down/n2"})
}

func TestASevereFaultIsNotHiddenByMinorOnes(t *testing.T) {
	w := newWorld()
	w.switches = []cluster.NodeGroup{{Name: "leaf1", Nodes: []string{"n1", "n2", "n3", "n4"}}}
	w.look(0)
	for _, node := range []string{"n1", "n2", "n3", "n4"} {
		w.setPort(node, cluster.LinkDowned, 1)
	}
	w.watch(time.Hour)
	w.setPort("n3", cluster.PortState, 1)
	expect.Equal(t, found(w.watch(5*time.Minute)), []string{"watch switch-fault/leaf1/mlx5_1/1", "drain port-down/n3"})

	w = newWorld()
	w.set("n1", readings{cluster.ClockReasons: 0x88}, 3)
	w.set("n2", readings{cluster.HeadroomCelsius: 4}, 0)
	w.set("n3", readings{cluster.HeadroomCelsius: 4}, 0)
	expect.Equal(t, found(w.watch(5*time.Minute)), []string{"drain hw-slowdown/n1", "watch gpu-hot/n2", "watch gpu-hot/n3"})
}

func TestADeadNVSwitchShowsAgainstOtherNodes(t *testing.T) {
	w := newWorld()
	for node, links := range map[string]float64{"n1": 14, "n2": 18, "n3": 18, "n4": 18} {
		w.set(node, readings{cluster.NVLinksUp: links}, all...)
	}
	expect.Equal(t, found(w.look(0)), []string{"drain nvlink-down/n1"})
}

func TestAnAdapterThatVanishes(t *testing.T) {
	w := newWorld()
	w.look(0)
	w.alter["n1"] = func(_, ports *cluster.Report) { ports.Ports = ports.Ports[:1] }
	expect.Equal(t, found(w.look(time.Second)), []string{"drain port-down/n1"})
}

func TestOneNVLinkDomainIsOneFinding(t *testing.T) {
	w := newWorld()
	for _, node := range []string{"n1", "n2", "n3"} {
		w.alter[node] = func(gpus, _ *cluster.Report) {
			gpus.GPUs[0].Domain, gpus.GPUs[0].Readings[cluster.SwitchFabric] = "rack.2", gpus.Origin.Read(float64(cluster.FabricUnhealthy))
		}
	}
	expect.Equal(t, found(w.look(0)), []string{"watch switch-fault/rack.2"})
}

func TestOnlyABatchJobThatMovesNothingIsHung(t *testing.T) {
	hung := []string{"watch job-hung/1"}
	for name, c := range map[string]struct {
		change func(*world)
		after  time.Duration
		want   []string
	}{
		"hung":    {func(*world) {}, 6 * time.Minute, hung},
		"not yet": {func(*world) {}, 4 * time.Minute, nil},
		"light, uneven work": {func(w *world) {
			w.alter["n2"] = func(gpus, _ *cluster.Report) {
				for i := range gpus.GPUs {
					r := &gpus.GPUs[i].Readings
					r[cluster.TensorRatio], r[cluster.PowerWatts] = cluster.Reading{}, gpus.Origin.Read(float64(150+80*((gpus.Origin.At.Minute()+i)%2)))
				}
			}
		}, time.Hour, nil},
		"interactive":          {func(w *world) { w.jobs[0].Interactive = true }, time.Hour, nil},
		"serving":              {func(w *world) { w.jobs[0].Name = "llama-vllm-2" }, time.Hour, nil},
		"starting":             {func(w *world) { w.jobs[0].Start = w.now }, 14 * time.Minute, nil},
		"saving":               {func(w *world) { w.written = 3e8 }, time.Hour, nil},
		"storage unseen":       {func(w *world) { w.written = -1 }, 14 * time.Minute, nil},
		"storage unseen, long": {func(w *world) { w.written = -1 }, 16 * time.Minute, hung},
		"because a GPU is lost": {func(w *world) {
			w.set("n2", readings{
				cluster.Lost: 1, cluster.UtilPercent: 0,
			}, all...)
		}, 6 * time.Minute, []string{"drain gpu-lost/n2"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(clustertest.Job("1", "n1", "n2"))
			for _, node := range []string{"n1", "n2"} {
				w.set(node, readings{cluster.PowerWatts: 125, cluster.TensorRatio: 0}, all...)
			}
			c.change(w)
			expect.Equal(t, found(w.watch(c.after)), c.want)
		})
	}
}

func TestTheSchedulersNumbersFindTheRightGPU(t *testing.T) {
	minors := []float64{2, 3, 1, 7, 6, 5, 0, 4} // Slurm's IDX:0 is /dev/nvidia0, which is nvidia-smi's GPU 6
	held := func(numbering string, processOn map[string]int) (indices []int) {
		var jobs []*cluster.Job
		for _, node := range []string{"n1", "n2"} {
			j := clustertest.Job(node, node)
			j.GPUs, j.Placed = 1, map[string][]int{node: {0}}
			jobs = append(jobs, j)
		}
		w := newWorld(jobs...)
		w.settings.GPUNumbering = numbering
		for _, node := range []string{"n1", "n2"} {
			w.alter[node] = func(gpus, _ *cluster.Report) {
				for i := range gpus.GPUs {
					gpus.GPUs[i].Minor = gpus.Origin.Read(minors[i])
				}
				if i, ok := processOn[node]; ok {
					gpus.GPUs[i].Contents = &cluster.Contents{Origin: gpus.Origin, Processes: []cluster.Process{{Job: node}}}
				}
			}
		}
		a := w.look(0)
		for _, g := range slices.Concat(a.Jobs[0].Devices, a.Jobs[1].Devices) {
			indices = append(indices, g.Index)
		}
		return indices
	}
	expect.Equal(t, held("auto", nil), nil)
	expect.Equal(t, held("minor", nil), []int{6, 6})
	expect.Equal(t, held("index", nil), []int{0, 0})
	expect.Equal(t, held("auto", map[string]int{"n1": 6}), []int{6, 6})
	expect.Equal(t, held("auto", map[string]int{"n1": 6, "n2": 0}), []int{6, 0})
}

func TestALoginInsideAJobReadsThatJobsGPU(t *testing.T) {
	j := clustertest.Job("1", "n1")
	j.GPUs, j.Placed = 1, map[string][]int{"n1": {5}}
	w := newWorld(j)
	w.alter["n1"] = func(gpus, _ *cluster.Report) {
		gpus.GPUs, gpus.Partial, gpus.Job = gpus.GPUs[5:6], true, "1"
		gpus.GPUs[0].Index = 0
	}
	expect.Equal(t, w.look(0).Jobs[0].Devices[0].UUID, "GPU-n1-5")
}

func TestASnoozeEndsAtItsTimeOrWhenItsFindingGetsWorse(t *testing.T) {
	w := newWorld()
	w.journal = []cluster.JournalRecord{{Action: cluster.Snooze, Finding: "hw-slowdown/n1", StateBefore: "watch", Until: w.now.Add(time.Hour)}}
	w.set("n1", readings{cluster.ClockReasons: 0x8}, 0)
	expect.Equal(t, w.look(0).Findings[0].Snooze != nil, true)
	expect.Equal(t, w.watch(3 * time.Minute).Findings[0].Snooze != nil, false)
	w.journal[0].StateBefore = "drain"
	expect.Equal(t, w.look(0).Findings[0].Snooze != nil, true)
	expect.Equal(t, w.look(time.Hour).Findings[0].Snooze != nil, false)
}

func TestWhatANodeOutOfServiceHasLost(t *testing.T) {
	j := clustertest.Job("1", "n1") // it started an hour ago
	j.GPUs = 2
	w := newWorld(j)
	w.machines[0].NodeState = cluster.NodeState{State: "mixed", Drain: true, Reason: "fan", ReasonBy: "olga", ReasonAt: w.now.Add(-30 * time.Minute)}
	a := w.look(0)
	out, e := a.OutOfService()[0], a.Events()[0]
	expect.Equal(t, []any{out.Name, out.Lasted, out.LostGPUHours.Value}, []any{"n1", 30 * time.Minute, 6 * 0.5})
	expect.Equal(t, []string{e.Kind, e.Subject, e.By, e.Summary}, []string{"drain", "n1", "olga", "fan"})
}
