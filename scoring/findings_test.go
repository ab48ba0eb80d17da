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

type readings = map[cluster.GPUMetric]float64

func TestAHealthyClusterRaisesNothing(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1", "n2"))
	w.set("n1", readings{cluster.ECCCorrected: 900, cluster.RemappedRows: 2, cluster.PCIeReplays: 170}, all...)
	w.look(0)
	a := w.look(time.Hour)
	expect.Equal(t, found(a), nil)
	expect.Equal(t, a.Node("n1").Health, scoring.HealthOK)
	expect.Equal(t, w.wait(time.Hour).Node("n1").Health, scoring.HealthUnknown)
}

func TestGPUFaults(t *testing.T) {
	for want, values := range map[string]readings{
		"drain gpu-lost/n2":          {cluster.Lost: 1},
		"drain ecc-uncorrectable/n2": {cluster.ECCUncorrected: 2, cluster.RemapPending: 1, cluster.NeedsReset: 1},
		"drain remap-failed/n2":      {cluster.RemapFailed: 1},
		"drain remap-pending/n2":     {cluster.RemapPending: 1},
		"drain gpu-needs-reset/n2":   {cluster.NeedsReset: 1},
		"watch hw-slowdown/n2":       {cluster.ClockReasons: 0x88},
	} {
		w := newWorld(clustertest.Job("1", "n1", "n2"))
		w.set("n2", values, 5)
		a := w.look(0)
		expect.Equal(t, found(a), []string{want})
		f := a.Findings[0]
		expect.Contains(t, f.Summary+f.Evidence[0].Text, "GPU 5:", "0000:50:00.0")
		expect.Equal(t, f.Jobs[0].ID, "1")
	}
}

func TestFindingsRankByGPUsAtStake(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"), clustertest.Job("2", "n2", "n3", "n4"))
	w.set("n1", readings{cluster.Lost: 1}, 0)
	w.set("n4", readings{cluster.ClockReasons: 0x48}, 0)
	a := w.look(0)
	expect.Equal(t, found(a), []string{"watch hw-slowdown/n4", "drain gpu-lost/n1"})
	expect.Equal(t, []int{a.Findings[0].GPUsAtStake, a.Findings[1].GPUsAtStake}, []int{24, 8})
}

func TestOnASharedNodeOnlyTheHolderIsBlamed(t *testing.T) {
	share := func(id string, indices ...int) *cluster.Job {
		j := clustertest.Job(id, "n1")
		j.GPUs, j.Placed = len(indices), map[string][]int{"n1": indices}
		return j
	}
	w := newWorld(share("1", 0, 1), share("2", 2, 3, 4))
	w.set("n1", readings{cluster.Lost: 1}, 1)
	expect.Equal(t, w.look(0).Findings[0].Cost, "stalls 2 GPUs: job 1 train-1")
}

func TestAMissingGPUIsNamed(t *testing.T) {
	w := newWorld()
	w.look(0)
	w.alter["n3"] = func(gpus, _ *cluster.Report) { gpus.GPUs = slices.Delete(gpus.GPUs, 6, 7) }
	a := w.look(time.Second)
	expect.Equal(t, found(a), []string{"drain gpu-missing/n3"})
	expect.Equal(t, a.Findings[0].Summary, "GPU 6: missing")
}

func TestGPUsHiddenByACgroupAreNotMissing(t *testing.T) {
	w := newWorld()
	w.alter["n3"] = func(gpus, _ *cluster.Report) { gpus.GPUs, gpus.Partial = gpus.GPUs[:2], true }
	expect.Equal(t, found(w.look(0)), nil)
}

func TestASlowdownMustBeSeenToLast(t *testing.T) {
	w := newWorld()
	w.set("n1", readings{cluster.ClockReasons: 0x8}, 0)
	w.look(0)
	a := w.wait(10 * time.Minute)
	expect.Equal(t, []any{found(a), a.Findings[0].Stale}, []any{[]string{"watch hw-slowdown/n1"}, true})
	expect.Equal(t, found(w.look(0)), []string{"drain hw-slowdown/n1"})
}

func TestPortsAreComparedWithTheirPeers(t *testing.T) {
	w := newWorld()
	w.setPort("n2", cluster.PortState, 1)
	expect.Equal(t, found(w.look(0)), []string{"drain port-down/n2"})

	w = newWorld()
	w.setPort("n2", cluster.RateGbps, 100)
	a := w.look(0)
	expect.Equal(t, found(a), []string{"drain port-slow/n2"})
	expect.Contains(t, a.Findings[0].Evidence[0].Text, "runs at 400 Gb/s on 3 of 3 similar nodes")

	w = newWorld()
	for _, m := range w.machines { // an unused port
		w.setPort(m.Name, cluster.PortState, 1)
	}
	expect.Equal(t, found(w.look(0)), nil)
}

func TestGPUsHeldIdle(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.set("n1", readings{cluster.UtilPercent: 0}, 0, 1, 2)
	w.look(0)
	expect.Equal(t, found(w.look(14*time.Minute)), nil)
	a := w.look(time.Minute)
	expect.Equal(t, found(a), []string{"watch gpus-idle/1"})
	expect.Equal(t, []any{a.Findings[0].Summary, a.GPUs.HeldIdle, a.Node("n1").Health}, []any{"3 of 8 GPUs idle for 15m", 3, scoring.HealthOK})
}

func TestAnUnreachableNodeIsNotAFaultButAHungDriverIs(t *testing.T) {
	w := newWorld()
	w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.Problem = "no route" }
	w.alter["n2"] = func(gpus, _ *cluster.Report) { gpus.Problem, gpus.Hung = "hung", true }
	expect.Equal(t, found(w.look(0)), []string{"watch driver-hung/n2"})
	w.look(time.Minute)
	expect.Equal(t, found(w.look(time.Minute)), []string{"drain driver-hung/n2"})
}

func TestDriftNamesBothVersions(t *testing.T) {
	w := newWorld()
	w.every = func(gpus, _ *cluster.Report) {
		for i := range gpus.GPUs {
			gpus.GPUs[i].Driver = "570.124.06"
			if gpus.Node == "n4" {
				gpus.GPUs[i].Driver = "580.65.06"
			}
		}
	}
	f := w.look(0).Findings[0]
	expect.Equal(t, f.Subject()+": "+f.Summary, "driver: 580.65.06 on n4, but 570.124.06 on 3 other nodes")
}
