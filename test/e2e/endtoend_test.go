//go:build unix

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A jobTimes holds a job's times from sacct, in Unix seconds.
type jobTimes struct{ eligible, start, end float64 }

// awaitAccounting waits until accounting has the job in the given state.
func awaitAccounting(t *testing.T, l *lab.Lab, id, state string) (r jobTimes) {
	t.Helper()
	lab.Await(t, "job "+id+" to be "+state+" in accounting", func() bool {
		var got string
		_, _ = fmt.Sscan(l.Run(t, "root", "sacct", "-X", "-n", "-j", id, "-o", "State,Eligible,Start,End"), &got, &r.eligible, &r.start, &r.end)
		return got == state
	})
	return r
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(text, 64)
	expect.OK(t, err)
	return v
}

func TestFromLoginToDrain(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)

	// Three jobs each take the whole cluster, so each waits for the one before.
	whole := []string{"--nodes=4", "--gres=gpu:8"}
	ids := []string{
		l.Submit(t, "alice", append(whole, "--job-name=first", "--wrap=sleep 3")...),
		l.Submit(t, "bob", append(whole, "--job-name=second", "--wrap=sleep 6; exit 1")...),
		l.Submit(t, "alice", append(whole, "--job-name=llama")...),
	}
	for _, node := range l.Nodes {
		expect.OK(t, l.SetGPUs(node, lab.Eight(lab.BusyGPU(50, 1755))))
	}
	completed := awaitAccounting(t, l, ids[0], "COMPLETED")
	failed := awaitAccounting(t, l, ids[1], "FAILED")
	running := awaitAccounting(t, l, ids[2], "RUNNING")

	// Accounting is read once, at some time between opened and seen.
	u := newUser(t, "--ssh", "olga@login", "--ssh-config", l.SSHConfig).configure("poll: {accounting: 1h}\ngoodput: {checkpoint_interval: 8s}")
	opened := time.Now()
	term := u.open()
	goodput := number(t, term.await(`│ ~[\d.]+%.*│ ~([\d.]+)%`)[0])
	seen := time.Now()

	// The failed job lost half a checkpoint interval. All three jobs have the same size.
	goodputAt := func(now time.Time) float64 {
		allocated := completed.end - completed.start + failed.end - failed.start + float64(now.UnixMilli())/1000 - running.start
		return 100 * (allocated - 4) / allocated
	}
	if low, high := goodputAt(opened)-0.05, goodputAt(seen)+0.05; goodput < low || goodput > high {
		t.Errorf("goodput is %v; want from %v to %v", goodput, low, high)
	}

	term.await(regexp.QuoteMeta(fmt.Sprintf("│ ~%.1f%%", 50.0*1755/1830)))
	term.await("known for 100% of busy GPUs")

	waits := []float64{completed.start - completed.eligible, failed.start - failed.eligible, running.start - running.eligible}
	slices.Sort(waits)
	term.await(fmt.Sprintf("median %vs p90 %vs", waits[1], waits[2]))

	// In the availability category, an H100 passes the criterion for modern GPUs and fails the one for the newest GPUs.
	catalogue, err := os.ReadFile("../../scoring/internal/clustermax/criteria.tsv")
	expect.OK(t, err)
	criteria := strings.Count(string(catalogue), "\navailability.")
	term.press("7").await(fmt.Sprintf("Availability 1 of 2 1 %d %d%% %d 0", criteria-2, 200/criteria, 100/criteria))

	term.press("1").await("No problems found on 32 GPUs")
	gpus := lab.Eight(lab.BusyGPU(0, 1980))
	gpus[5].Lost = true
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	term.await("> ✖ critical gpu0003 GPU 5: lost stalls 32 GPUs " + ids[2])

	term.press("D").await("gpu0003 is draining")
	state, reason := l.NodeState(t, "gpu0003")
	expect.Equal(t, []string{state, reason}, []string{"draining", "gpuctl: GPU 5: lost"})

	term.press("u").await("gpu0003 is back in service")
	state, reason = l.NodeState(t, "gpu0003")
	expect.Equal(t, []string{state, reason}, []string{"mixed", "none"})

	expect.OK(t, term.press("q").cmd.Wait())
	journal, _ := u.run(0, "journal")
	expect.Equal(t, regexp.MustCompile(`olga +(\w+) +gpu0003 +done`).FindAllString(journal, -1),
		[]string{"olga  drain   gpu0003  done", "olga  undo    gpu0003  done"})
}
