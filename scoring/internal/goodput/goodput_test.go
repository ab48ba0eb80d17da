package goodput_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
	"gpuctl/scoring/internal/goodput"
)

var settings = goodput.Settings{CheckpointInterval: time.Hour, RestartTime: 5 * time.Minute, InferLinks: true}

func minute(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * time.Minute) }

func attempt(id, name string, gpus, eligible, start, end int, state cluster.JobState) *cluster.Job {
	return &cluster.Job{
		Key: cluster.JobKey{ID: id, Submit: minute(eligible).Unix()}, ID: id, Name: name, User: "ana", GPUs: gpus, State: state,
		Submit: minute(eligible), Eligible: minute(eligible), Start: minute(start), End: minute(end),
	}
}

func requeuedTwice() []*cluster.Job {
	return []*cluster.Job{
		attempt("1", "a", 256, 0, 30, 630, cluster.NodeFail),
		attempt("1", "a", 256, 632, 660, 1020, cluster.Preempted),
		attempt("1", "a", 256, 1022, 1080, 1560, cluster.Completed),
	}
}

func TestARequeuedRunFromAccountingAlone(t *testing.T) {
	all := goodput.Assess(requeuedTwice(), minute(0), minute(1560), settings).Tallies[0]
	expect.Near(t, all.RuntimePercent(), 95.14)
	expect.Near(t, all.ETTRPercent(), 88.05)
	expect.Near(t, all.FloorPercent(), 32.99)
	expect.Equal(t, []float64{all.LostTo[goodput.NodeFailure], all.LostTo[goodput.Preemption]}, []float64{128, 128})
}

func TestTheSameRunWithMeasuredOverheads(t *testing.T) {
	run := requeuedTwice()
	run[0].Measured = &cluster.Overheads{Startup: 8 * time.Minute, Saves: 9 * time.Minute, Lost: 50 * time.Minute}
	run[1].Measured = &cluster.Overheads{Startup: 6 * time.Minute, Saves: 6 * time.Minute}
	run[2].Measured = &cluster.Overheads{Startup: 6 * time.Minute, Saves: 8 * time.Minute}
	all := goodput.Assess(run, minute(0), minute(1560), settings).Tallies[0]
	expect.Near(t, all.RuntimePercent(), 93.54)
	expect.Near(t, all.ETTRPercent(), 86.57)
}

func TestADayOn64GPUs(t *testing.T) {
	r := goodput.Assess([]*cluster.Job{
		attempt("1", "big", 32, 0, 0, 720, cluster.Timeout),
		attempt("2", "big", 32, 730, 730, 1330, cluster.Completed),
		attempt("3", "c", 16, 0, 0, 1200, cluster.Cancelled),
		attempt("4", "d", 8, 0, 0, 20, cluster.Failed),
		attempt("5", "e", 8, 30, 30, 390, cluster.Preempted),
	}, minute(0), minute(1440), settings)
	all := r.Tallies[0]
	expect.Near(t, all.Allocated, 1074.67)
	expect.Near(t, all.Productive(), 1049.33)
	expect.Near(t, all.RuntimePercent(), 97.64)
	expect.Near(t, all.FloorPercent(), 59.31)
	expect.Near(t, r.ClusterPercent(64), 68.32)
	expect.Equal(t, r.Inferred, 1)
}

func TestLinksAreNotInferredFromAGenericName(t *testing.T) {
	r := goodput.Assess([]*cluster.Job{
		attempt("1", "bash", 8, 0, 0, 60, cluster.Cancelled), attempt("2", "bash", 8, 61, 61, 120, cluster.Completed),
	}, minute(0), minute(120), settings)
	expect.Near(t, r.Tallies[0].RuntimePercent(), 100)
}

func TestWindowsAddUpAndTheFloorIsAFloor(t *testing.T) {
	states := []cluster.JobState{cluster.Completed, cluster.Failed, cluster.NodeFail, cluster.Cancelled, cluster.Timeout}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		jobs := []*cluster.Job{attempt("0", "steady", 1, 0, 0, 1000, cluster.Completed)}
		for range 20 {
			start := random.IntN(900)
			jobs = append(jobs, attempt(strconv.Itoa(1+random.IntN(8)), "a", 1+random.IntN(4), start, start, start+random.IntN(100), states[random.IntN(len(states))]))
		}
		over := func(from, to int) *goodput.Tally {
			return goodput.Assess(jobs, minute(from), minute(to), settings).Tallies[0]
		}
		cut, whole := 1+random.IntN(998), over(0, 1000)
		expect.Near(t, over(0, cut).Productive()+over(cut, 1000).Productive(), whole.Productive())
		if whole.FloorPercent() > whole.RuntimePercent()+1e-9 || whole.RuntimePercent() > 100+1e-9 {
			t.Errorf("seed %d: floor %v, goodput %v", seed, whole.FloorPercent(), whole.RuntimePercent())
		}
	}
}
