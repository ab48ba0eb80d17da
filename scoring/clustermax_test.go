package scoring_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/clustertest"
	"gpuctl/internal/expect"
	"gpuctl/scoring"
)

func result(a *scoring.Assessment, id string) string {
	rows := a.Scorecard.Rows
	return rows[slices.IndexFunc(rows, func(r *scoring.Criterion) bool { return r.ID == id })].Result.String()
}

func busyWorld() *world { return newWorld(clustertest.Job("1", "n1", "n2", "n3", "n4")) }

func TestNoInputGivesNoScore(t *testing.T) {
	a := newWorld().wait(0)
	expect.Equal(t, []any{len(a.Scorecard.Rows), len(a.Scorecard.Categories), a.Scorecard.Judged, a.Scorecard.Label}, []any{167, 10, 0, "Not enough evidence"})
}

func TestEachLiveCriterionPassesAndFails(t *testing.T) {
	gpus := func(values readings) func(*world) { return func(w *world) { w.set("n2", values, 0) } }
	port := func(m cluster.PortMetric, v float64) func(*world) { return func(w *world) { w.setPort("n2", m, v) } }
	lacking := func(m cluster.GPUMetric) func(*world) {
		return func(w *world) {
			w.alter["n2"] = func(gpus, _ *cluster.Report) { gpus.GPUs[0].Readings[m] = cluster.Reading{} }
		}
	}
	outage := func(length time.Duration, reason string) []cluster.Outage {
		start := clustertest.Noon().Add(-24 * time.Hour)
		return []cluster.Outage{{Node: "n1", Start: start, End: start.Add(length), Failure: true, Automatic: reason == "Not responding", Reason: reason}}
	}
	for id, breakIt := range map[string]func(*world){
		"networking.link-rate":       port(cluster.RateGbps, 100),
		"reliability.ib-link-state":  port(cluster.PortState, 1),
		"reliability.link-flaps":     port(cluster.LinkDowned, 2),
		"reliability.fabric-errors":  port(cluster.SymbolErrors, 500),
		"reliability.missing-gpu":    gpus(readings{cluster.Lost: 1}),
		"reliability.thermals":       gpus(readings{cluster.ClockReasons: 0x20}),
		"reliability.power-tracking": lacking(cluster.PowerWatts),
		"monitoring.flops-estimate":  lacking(cluster.TensorRatio),
		"monitoring.fresh-metrics":   func(w *world) { w.alter["n2"] = func(gpus, _ *cluster.Report) { gpus.Problem = "gone" } },
		"reliability.repair-time":    func(w *world) { w.outages = outage(2*time.Hour, "Not responding") },
		"monitoring.auto-drain":      func(w *world) { w.outages = outage(time.Minute, cluster.ReasonPrefix+"GPU 0: lost") },
	} {
		t.Run(id, func(t *testing.T) {
			w := busyWorld()
			w.source, w.outages = "prometheus", outage(time.Minute, "Not responding")
			expect.Equal(t, result(w.look(0), id), "pass")
			breakIt(w)
			w.look(time.Minute)
			expect.Equal(t, result(w.look(6*time.Minute), id), "fail")
		})
	}
}

func TestCriteriaOnTheHardwareAtHand(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1", "n2", "n3"))
	w.set("n4", readings{cluster.UtilPercent: 0, cluster.PowerWatts: 70, cluster.TempCelsius: 30}, all...)
	a := w.look(0)
	for id, want := range map[string]string{
		"availability.modern-gpus": "pass", "availability.newest-gpus": "fail", "reliability.idle-baseline": "pass",
		"monitoring.fresh-metrics": "unknown", "monitoring.k8s-metrics": "not_applicable", "security.pentest": "unknown",
	} {
		expect.Equal(t, id+" "+result(a, id), id+" "+want)
	}

	w.set("n4", readings{cluster.UtilPercent: 0, cluster.PowerWatts: 200}, all...)
	w.set("n1", readings{cluster.ECCUncorrected: 1}, 0)
	w.look(time.Second)
	a = w.look(6 * time.Minute)
	for _, id := range []string{"reliability.idle-baseline", "reliability.memory-errors", "reliability.detection-time"} {
		expect.Equal(t, id+" "+result(a, id), id+" fail")
	}
}

func TestABrokenGPUPassesOnceItsNodeIsDrained(t *testing.T) {
	w := busyWorld()
	w.look(0)
	w.set("n2", readings{cluster.Lost: 1}, 0)
	expect.Equal(t, result(w.look(10*time.Second), "reliability.missing-gpu"), "fail")
	w.machines[1].Drain = true
	a := w.look(10 * time.Second)
	expect.Equal(t, []string{result(a, "reliability.missing-gpu"), result(a, "reliability.detection-time")}, []string{"pass", "pass"})
}

func TestAnOldPassLapsesAndAnOldFailStays(t *testing.T) {
	w := busyWorld()
	w.setPort("n2", cluster.PortState, 1)
	w.look(0)
	a := w.wait(6 * time.Minute)
	expect.Equal(t, []string{result(a, "reliability.missing-gpu"), result(a, "reliability.ib-link-state")}, []string{"unknown", "fail"})
}

func TestLosingReadingsNeverRaisesAScore(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		whole, blind := busyWorld(), busyWorld()
		for _, m := range whole.machines {
			metric, hidden := cluster.GPUMetric(random.IntN(int(cluster.NumGPUMetrics))), random.IntN(3) == 0
			whole.set(m.Name, readings{metric: float64(random.IntN(2))}, random.IntN(8))
			if blind.alter[m.Name] = whole.alter[m.Name]; hidden {
				blind.alter[m.Name] = func(gpus, ports *cluster.Report) { gpus.Problem, ports.Problem = "lost", "lost" }
			}
		}
		before, after := whole.look(0).Scorecard, blind.look(0).Scorecard
		for i, c := range after.Categories {
			if c.Score() > before.Categories[i].Score() {
				t.Errorf("seed %d: %s rose from %d to %d", seed, c.Name, before.Categories[i].Score(), c.Score())
			}
		}
	}
}
