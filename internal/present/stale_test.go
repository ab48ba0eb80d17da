package present_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// readAtNoon returns a snapshot of one node that runs one job. Everything in it was read at noon.
func readAtNoon() *cluster.Snapshot {
	o, m, j := clustertest.Origin("nvidia-smi", clustertest.Noon()), clustertest.Machine("n1"), clustertest.Job("1", "n1")
	m.GPUsAllocated = 8
	return new(cluster.Snapshot).Merge(cluster.Update{
		At: o.At, Site: &cluster.Site{Scheduler: "slurm"}, Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{m}},
		Queue: &cluster.Queue{Origin: o, Jobs: []*cluster.Job{j}}, Accounting: &cluster.Accounting{Origin: o, Attempts: []*cluster.Job{j}},
		Reports: []cluster.Report{clustertest.GPUs("n1", o), {Node: "n1", Subsystem: cluster.KernelSubsystem, Origin: o}},
	})
}

func assess(s *cluster.Snapshot) *scoring.Assessment {
	a, _ := scoring.Assess(scoring.State{}, s, scoring.DefaultSettings())
	return a
}

func TestSentencesMarkWhatIsStale(t *testing.T) {
	textAfter := func(after time.Duration) string {
		a := assess(readAtNoon().Merge(cluster.Update{At: clustertest.Noon().Add(after)}))
		var out strings.Builder
		expect.OK(t, table.WriteRecord(&out, present.Status(), a))
		d := a.Dossier("1", "", scoring.JobDescription{})
		return out.String() + present.HardwareFields(d)[0].Text
	}
	expect.Contains(t, textAfter(0), "8 in jobs,", "~40.0% (", "~100.0% over", "median 0s, p90 0s;", "100% busy now")
	expect.Contains(t, textAfter(time.Hour),
		"8 (stale) in jobs,", "~40.0% (stale) (", "~100.0% (stale) over", "median 0s (stale), p90 0s (stale);", "100% (stale) busy now")
}

func TestAKernelLogThatIsNoLongerReadIsUnmonitored(t *testing.T) {
	expect.Equal(t, present.UnmonitoredSignals(assess(readAtNoon())), nil)
	later := clustertest.Origin("prometheus", clustertest.Noon().Add(time.Hour))
	s := readAtNoon().Merge(cluster.Update{At: later.At, Reports: []cluster.Report{clustertest.GPUs("n1", later)}})
	expect.Equal(t, present.UnmonitoredSignals(assess(s)), []string{"Xids (the kernel log) not read on 1 node"})
}

func TestANodeOfUnknownSizeHasNoCountOfGPUs(t *testing.T) {
	hosts := &cluster.Inventory{Origin: clustertest.Origin("hosts", clustertest.Noon()), Machines: []cluster.Machine{{Name: "n1"}}}
	s := new(cluster.Snapshot).Merge(cluster.Update{Inventory: hosts})
	var out strings.Builder
	expect.OK(t, table.WriteText(&out, present.Nodes(), assess(s).Nodes))
	expect.Contains(t, out.String(), " –/– ")
}

func TestAJobsMapLeavesOutStaleReadings(t *testing.T) {
	share := func(after time.Duration) float64 {
		a := assess(readAtNoon().Merge(cluster.Update{At: clustertest.Noon().Add(after)}))
		nodes, _ := present.JobMap(a.Dossier("1", "", scoring.JobDescription{}), 1)
		return nodes[0].Cells[0].Share
	}
	expect.Near(t, share(0), 40.0/present.GoodMFU)
	expect.Equal(t, math.IsNaN(share(time.Hour)), true)
}
