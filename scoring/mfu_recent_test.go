package scoring_test

import (
	"math"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// lookFor reads the world every 20 seconds, and returns the last assessment.
func (w *world) lookFor(d time.Duration) (a *scoring.Assessment) {
	const interval = 20 * time.Second
	for range d / interval {
		a = w.look(interval)
	}
	return a
}

// trainingWorld returns a world in which a job on n1 has trained at an MFU of 40% for a few minutes, and then stops computing.
func trainingWorld() *world {
	w := newWorld(clustertest.Job("1", "n1"))
	w.look(0)
	w.lookFor(3 * time.Minute)
	w.set("n1", map[cluster.GPUMetric]float64{cluster.TensorRatio: 0}, all...)
	return w
}

func TestOneReadingHasNoMean(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.look(0)
	a := w.wait(time.Minute)
	expect.Equal(t, a.Jobs[0].MFUPercent.Stale, false)
	expect.Equal(t, a.Jobs[0].Recent, scoring.Recent{})
	expect.Equal(t, a.Nodes[0].Recent, scoring.Recent{})
}

func TestAPauseLowersTheMeanByItsShareOfTheTime(t *testing.T) {
	w := trainingWorld()
	a := w.lookFor(time.Minute)
	expect.Equal(t, a.Jobs[0].MFUPercent.Value, 0)
	for _, recent := range []scoring.Recent{a.Jobs[0].Recent, a.Nodes[0].Recent} {
		expect.Equal(t, math.Round(recent.MFUPercent.Value), 30)
		expect.Equal(t, recent.Over, 4*time.Minute)
		expect.Equal(t, recent.Activity, "")
	}

	clear(w.alter)
	expect.Equal(t, math.Round(w.lookFor(scoring.RecentSpan).Jobs[0].Recent.MFUPercent.Value), 40)
	expect.Equal(t, w.wait(2 * time.Minute).Jobs[0].Recent, scoring.Recent{}) // the readings are stale
}

func TestAJobThatWritesAndDoesNotComputeIsSaving(t *testing.T) {
	w := trainingWorld()
	w.written = 1e9
	a := w.lookFor(time.Minute)
	expect.Equal(t, math.Round(a.Jobs[0].Recent.MFUPercent.Value), 40)
	expect.Equal(t, math.Round(a.Nodes[0].Recent.MFUPercent.Value), 40)
	expect.Equal(t, a.Jobs[0].Recent.Activity, scoring.ActivitySaving)
	expect.Equal(t, a.Nodes[0].Recent.Activity, scoring.ActivitySaving)

	clear(w.alter) // an asynchronous save
	expect.Equal(t, w.lookFor(time.Minute).Jobs[0].Recent.Activity, "")
}

func TestAJobWhoseLogEndsInASaveIsSaving(t *testing.T) {
	w := trainingWorld()
	activity := func(lastStep int64, kind cluster.MarkKind) scoring.Activity {
		log := &cluster.JobLog{Origin: clustertest.Origin("log", w.now), SteppedAt: w.now}
		log.Steps, log.Marks = []cluster.Step{{Number: lastStep}}, []cluster.Mark{{Kind: kind, Step: 100}}
		w.snapshot = w.snapshot.Merge(cluster.Update{Logs: map[string]*cluster.JobLog{"1": log}})
		return w.look(time.Second).Jobs[0].Recent.Activity
	}
	expect.Equal(t, activity(100, cluster.Saving), scoring.ActivitySaving)
	expect.Equal(t, activity(100, cluster.Saved), "")
	expect.Equal(t, activity(101, cluster.Saving), "")
}

func TestALongPauseIsAStallOrIdleness(t *testing.T) {
	w := trainingWorld()
	expect.Equal(t, w.lookFor(11 * time.Minute).Jobs[0].Recent.Activity, scoring.ActivityStalled)

	w.set("n1", map[cluster.GPUMetric]float64{cluster.TensorRatio: 0, cluster.UtilPercent: 0}, all...)
	expect.Equal(t, w.lookFor(6 * time.Minute).Jobs[0].Recent.Activity, scoring.ActivityIdle)
}

func TestANodeWithoutAJobSaysSoUnlessItComputes(t *testing.T) {
	w := newWorld()
	w.set("n1", map[cluster.GPUMetric]float64{cluster.TensorRatio: 0}, all...)
	a := w.look(0)
	expect.Equal(t, a.Nodes[0].Recent.Activity, scoring.ActivityNoJob)
	expect.Equal(t, a.Nodes[1].Recent.Activity, "")
}
