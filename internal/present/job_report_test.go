package present_test

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestAJobsPageShowsSharesAndRunaways(t *testing.T) {
	share := func(j *cluster.Job) { j.GPUs, j.SharesGPUs, j.Shares = 1, true, 3 }
	for want, edit := range map[string]func(*cluster.Job){
		"Runs on n1, with 8 GPUs":                     func(*cluster.Job) {},
		"Runs on n1, with shares worth 0.75 of 1 GPU": func(j *cluster.Job) { share(j); j.SharesPerGPU = 4 },
		"Asks for 3 GPU shares":                       func(j *cluster.Job) { share(j); j.State, j.Start, j.Nodes = cluster.Pending, time.Time{}, nil },

		"State runaway: accounting lists it as running for 1h,": func(j *cluster.Job) { j.State, j.End = cluster.Runaway, j.Start },
	} {
		s, j := readAtNoon(), clustertest.Job("1", "n1")
		edit(j)
		o, jobs := s.Queue.Origin, []*cluster.Job{j}
		u := cluster.Update{At: o.At, Queue: &cluster.Queue{Origin: o}, Accounting: &cluster.Accounting{Origin: o, Attempts: jobs}}
		if j.End.IsZero() {
			u.Queue.Jobs = jobs
		}
		a := assess(s.Merge(u))
		var page strings.Builder
		for _, f := range present.JobFields(a, a.Dossier("1", "", scoring.JobDescription{})) {
			page.WriteString(f.Label + " " + f.Text + "\n")
		}
		expect.Contains(t, page.String(), want)
	}
}

func TestAFewGPUSecondsDoNotShowAsZero(t *testing.T) {
	expect.Equal(t, []string{present.Hours(0), present.Hours(0.0001)}, []string{"0", "0.001"})
}
