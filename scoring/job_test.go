package scoring_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/trainlog"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// logs gives job 1 a log whose last step is now.
func (w *world) logs(comment, text string) {
	parser := new(trainlog.Formats).NewParser()
	_, _ = parser.Write([]byte(text))
	w.snapshot = w.snapshot.Merge(cluster.Update{Logs: map[string]*cluster.JobLog{"1": {
		TrainingLog: *parser.Log(), Comment: comment, Origin: &cluster.Origin{At: w.now, TTL: time.Minute}, ModifiedAt: w.now, SteppedAt: w.now,
	}}})
}

func stepLines(n int, fields func(step int) string) (text string) {
	for i := 1; i <= n; i++ {
		text += fmt.Sprintf("gpuctl: step=%d %s\n", i, fields(i))
	}
	return text
}

func same(fields string) func(int) string { return func(int) string { return fields } }

func TestMFUPrefersALogThenAModelThenCounters(t *testing.T) {
	const model = "gpuctl: params=10B tokens_per_second=52773.33"
	w := newWorld(clustertest.Job("1", "n1"))
	w.set("n1", readings{cluster.TensorRatio: 0.45, cluster.ClockMHz: 1830}, all...)
	basis := func(after time.Duration) string {
		j := w.look(after).Jobs[0]
		return fmt.Sprintf("%s %.1f", j.MFUBasis, j.MFUPercent.Value)
	}
	expect.Equal(t, basis(0), "counters 45.0")
	w.logs(model, "")
	expect.Equal(t, basis(0), "model 40.0")
	w.logs(model, stepLines(5, same("seconds=1 tflops_per_gpu=415.59")))
	expect.Equal(t, basis(0), "log 42.0")
	expect.Equal(t, basis(5*time.Minute), "counters 45.0") // the log has gone stale
}

func TestAnUnknownGPUGetsNoMFU(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.alter["n1"] = func(gpus, _ *cluster.Report) {
		for i := range gpus.GPUs {
			gpus.GPUs[i].Model = "NVIDIA X900"
		}
	}
	w.logs("", stepLines(5, same("tflops_per_gpu=400")))
	a := w.look(0)
	d := a.Dossier("1", "", scoring.JobDescription{})
	expect.Equal(t, d.MFUPercent.Known, false)
	expect.Contains(t, d.MFU.Err.Error(), "X900", "--peak-tflops")
	expect.Near(t, a.Dossier("1", "", scoring.JobDescription{PeakTFLOPS: 2000}).MFUPercent.Value, 20)
}

func TestAdviceCitesItsEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		values readings
		log    string
		want   string
	}{
		"all is well": {nil, stepLines(50, same("seconds=1 loss=2")), ""},
		"waiting for data": {readings{
			cluster.TensorRatio: 0.1, cluster.ClockMHz: 1830, cluster.UtilPercent: 55,
		}, "", "MFU is only 10% according to its counters, and its GPUs are only 55% busy"},
		"in a save": {readings{cluster.TensorRatio: 0, cluster.ClockMHz: 1830}, stepLines(5, same("seconds=1 tflops_per_gpu=400")), ""},
		"one GPU of eight": {readings{
			cluster.UtilPercent: 0, cluster.TensorRatio: 0, cluster.MemoryUsedBytes: 0, cluster.MemoryTotalBytes: 8e10,
		}, "", "it uses only 1 of its 8 GPUs"},
		"diverged": {nil, stepLines(5, same("seconds=1 loss=nan")), "the loss has been NaN since step 1"},
		"slowing down": {
			nil, stepLines(60, func(step int) string { return fmt.Sprint("seconds=", 1+step/31) }),
			"a step now takes 2 s, but it took 1 s at first",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(clustertest.Job("1", "n1"))
			w.set("n1", c.values, all...)
			if name == "one GPU of eight" {
				w.set("n1", c.values, all[1:]...)
			}
			w.logs("", c.log)
			var got []string
			for _, advice := range w.look(0).Dossier("1", "", scoring.JobDescription{}).Advice {
				got = append(got, advice.Evidence)
			}
			expect.Equal(t, strings.Join(got, "; "), c.want)
		})
	}
}

func TestAJobReportNamesTheOutlier(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1", "n2"))
	expect.Equal(t, w.look(0).Dossier("1", "", scoring.JobDescription{}).Odd.Why, "")
	w.set("n2", readings{cluster.UtilPercent: 40}, 6)
	odd := w.look(time.Second).Dossier("1", "", scoring.JobDescription{}).Odd
	expect.Equal(t, []any{odd.GPU.Node.Name, odd.GPU.Index}, []any{"n2", 6})
	expect.Contains(t, odd.Why, "its utilisation is 40%")
}

func TestIdleAndStalledTimeIsWhatWasSeen(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.attempts = w.jobs
	phase := func(d time.Duration, values readings) {
		w.set("n1", values, all...)
		w.watch(d)
	}
	idle, spinning := readings{cluster.UtilPercent: 0, cluster.TensorRatio: 0}, readings{cluster.TensorRatio: 0}
	phase(15*time.Minute, spinning) // the job has not used its tensor cores yet
	phase(time.Minute, nil)
	phase(4*time.Minute, idle) // too short to count
	phase(time.Minute, nil)
	phase(12*time.Minute+30*time.Second, spinning)
	phase(6*time.Minute+30*time.Second, idle)
	w.wait(time.Hour) // nothing is read
	phase(time.Minute, idle)
	hours := w.look(0).Goodput.Tallies[0].Hours
	expect.Near(t, hours[scoring.ClassStalled], 8*12.0/60)
	expect.Near(t, hours[scoring.ClassIdle], 8*6.0/60)
}

func TestUsage(t *testing.T) {
	first, second := clustertest.Job("1", "n1"), clustertest.Job("2", "n2")
	w := newWorld()
	first.User, first.State, first.Start, first.End = "ana", cluster.Completed, w.now.Add(-3*time.Hour), w.now.Add(-time.Hour)
	second.User, second.State, second.Start, second.End, second.GPUs = "kai", cluster.Failed, w.now.Add(-2*time.Hour), w.now.Add(-time.Hour), 2
	w.attempts = []*cluster.Job{first, second}
	busy, idle := cluster.Period{PeakUtilPercent: 100, Watts: 600}, cluster.Period{Watts: 100}
	w.snapshot = w.snapshot.Merge(cluster.Update{Activity: &cluster.Activity{
		From: w.now.Add(-3 * time.Hour), Period: time.Hour, Nodes: map[string][]cluster.Period{"n1": {busy, idle, busy}},
	}})
	a := w.look(0)
	var got []string
	for _, u := range a.Usage(scoring.UsageRequest{By: "user", From: a.Goodput.From, To: w.now, Prices: map[string]float64{"nvidia h100 80gb hbm3": 2}}) {
		got = append(got, fmt.Sprintf("%s: %.1f held, %.1f wasted, %.1f kWh in %.0f, at most %.1f; costs %.0f",
			u.Name, u.Hours.Allocated(), u.Hours.Wasted(), u.KWh, u.MeteredHours, u.CeilingKWh, u.Cost))
	}
	expect.Equal(t, got, []string{
		": 18.0 held, 9.0 wasted, 5.6 kWh in 16, at most 12.6; costs 36",
		"ana: 16.0 held, 8.0 wasted, 5.6 kWh in 16, at most 11.2; costs 32",
		"kai: 2.0 held, 1.0 wasted, 0.0 kWh in 0, at most 1.4; costs 4",
	})
}

func TestAJobReportDoesNotModifyItsAssessment(t *testing.T) {
	ended, requeued, other := clustertest.Job("1", "n1"), clustertest.Job("1"), clustertest.Job("2")
	w := newWorld(requeued, other, clustertest.Job("3", "n2"))
	ended.State, ended.End = cluster.NodeFail, w.now.Add(-time.Minute)
	requeued.Key.Submit, requeued.Submit = ended.End.Unix(), ended.End
	for _, j := range []*cluster.Job{requeued, other} {
		j.State, j.Start, j.GPUs = cluster.Pending, time.Time{}, 8
	}
	w.attempts = []*cluster.Job{ended}
	a := w.look(0)
	for _, id := range []string{"1", "3"} {
		expect.Equal(t, a.Dossier(id, "", scoring.JobDescription{TFLOPSPerGPU: 500}).MFUBasis, "model")
	}
	expect.Equal(t, []string{a.Jobs[0].MFUBasis, a.Jobs[1].MFUBasis, a.Jobs[2].MFUBasis}, []string{"", "", "counters"})
}

// This test is for the race detector. The cockpit derives data from an assessment while it draws it, and while the next one is scored.
func TestAnAssessmentIsSafeToShare(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1", "n2"))
	w.attempts = w.jobs
	w.set("n2", readings{cluster.ClockReasons: 0x20}, 3)
	w.logs("", stepLines(5, same("seconds=1 tflops_per_gpu=400")))
	a := w.look(0)
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			expect.Equal(t, a.Dossier("1", "", scoring.JobDescription{}).Forgotten().MFUBasis, a.Jobs[0].MFUBasis)
			expect.Equal(t, []int{len(a.Events()), len(a.OutOfService()), len(a.Findings[0].Jobs)}, []int{1, 0, 1})
		})
	}
	clear(w.alter)
	expect.Equal(t, w.look(time.Second).Findings[0].Easing, true)
	readers.Wait()
}

func TestAStalledJobHasNoTimeToFinish(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.set("n1", readings{cluster.TensorRatio: 0, cluster.ClockMHz: 1830}, all...)
	w.logs("", training{last: 101, total: 1101}.text(clustertest.Noon()))
	expect.Equal(t, w.look(0).Jobs[0].Progress.ETASeconds.Known, true) // it may only be saving

	w.every = func(gpus, _ *cluster.Report) { gpus.GPUs[3].Readings[cluster.Lost] = gpus.Origin.Read(1) }
	a := w.look(time.Second)
	expect.Equal(t, progressText(a.Jobs[0]), "101 1101 - -")
	expect.Equal(t, progressText(a.Dossier("1", "", scoring.JobDescription{}).Job), "101 1101 - -")
}

func TestTheTimeSinceAJobHungIsNotProductive(t *testing.T) {
	for name, c := range map[string]struct {
		tensor         float64
		silent         time.Duration
		lost           bool
		stalledMinutes float64
	}{
		"its log stopped":           {0, 40 * time.Minute, false, 40},
		"it is in a save":           {0, 5 * time.Minute, false, 0},
		"it went on to other work":  {0.4, 40 * time.Minute, false, 0},
		"it is stuck on a lost GPU": {0, 5 * time.Minute, true, 5},
	} {
		t.Run(name, func(t *testing.T) {
			job := clustertest.Job("1", "n1")
			w := newWorld(job)
			w.set("n1", readings{cluster.TensorRatio: c.tensor, cluster.ClockMHz: 1830}, all...)
			if c.lost {
				w.set("n1", readings{cluster.Lost: 1}, 3)
			}
			w.logs("", stepLines(50, same("seconds=1 tflops_per_gpu=400")))
			w.snapshot.Logs["1"].SteppedAt = w.now.Add(-c.silent)
			d := w.look(0).Dossier("1", "", scoring.JobDescription{})
			expect.Near(t, 60*d.Goodput.Hours[scoring.ClassStalled]/float64(job.GPUs), c.stalledMinutes)
			expect.Equal(t, strings.Contains(fmt.Sprint(d.Advice), "it is stuck."), c.stalledMinutes > 10)
		})
	}
}
