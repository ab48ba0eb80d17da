//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabProgress(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"ended jobs are listed":             testEndedJobs,
		"an array":                          testArray,
		"waiting through a requeue":         testWaitThroughRequeue,
		"waiting through outages":           testWaitThroughOutages,
		"waiting for a finding":             testWaitForFinding,
		"waiting asks for only the one job": testWaitIsLight,
	})
}

// untilReleased runs until [release] is called with its id.
const untilReleased = `--wrap=until [ -e release.$SLURM_JOB_ID ]; do sleep 0.2; done`

func release(t *testing.T, l *lab.Lab, id string) {
	t.Helper()
	l.Run(t, "alice", "touch", l.Path("home/alice/release."+id))
}

// training returns a job that logs 30 of 5000 steps. Each takes a tenth of a second. The loss is a shell expression of $i.
func training(loss, then string) string {
	return `--wrap=for i in $(seq 30); do sleep 0.1; echo " iteration $i/ 5000 | elapsed time per iteration (ms): 100.0 |` +
		` throughput per GPU (TFLOP/s/GPU): 421.6 | lm loss: ` + loss + ` |"; done; ` + then
}

// A waiting is a `gpuctl job --wait` that runs in the background.
type waiting struct {
	cmd            *exec.Cmd
	stdout, stderr string // the paths of its output
}

func (u *user) startWaiting(args ...string) *waiting {
	u.t.Helper()
	dir := u.t.TempDir()
	w := &waiting{cmd: u.command(append([]string{"job"}, args...)...), stdout: filepath.Join(dir, "out"), stderr: filepath.Join(dir, "err")}
	create := func(path string) *os.File {
		f, err := os.Create(path)
		expect.OK(u.t, err)
		u.t.Cleanup(func() { _ = f.Close() })
		return f
	}
	w.cmd.Stdout, w.cmd.Stderr = create(w.stdout), create(w.stderr)
	expect.OK(u.t, w.cmd.Start())
	return w
}

func contentsOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// awaitNote waits until the command has said something for the nth time. It must not have said that the job has ended.
func (w *waiting) awaitNote(t *testing.T, text string, nth int) {
	t.Helper()
	lab.Await(t, "the note "+text, func() bool {
		notes := contentsOf(w.stderr)
		if strings.Contains(notes, "has ended") {
			t.Fatalf("the wait ended early:\n%s", notes)
		}
		return strings.Count(notes, text) >= nth
	})
}

func (w *waiting) expectExit(t *testing.T, code int, note string) {
	t.Helper()
	lab.Await(t, "the wait to end", func() bool { return contentsOf(w.stdout) != "" })
	if err := w.cmd.Wait(); exitCode(err) != code {
		t.Errorf("%v; want exit code %d\n%s", err, code, contentsOf(w.stderr))
	}
	expect.Contains(t, contentsOf(w.stderr), note)
}

func quickUser(t *testing.T, l *lab.Lab) *user {
	t.Helper()
	return sshUser(t, l, "alice").configure("poll: {scheduler: 1s, logs: 1s}")
}

func testEndedJobs(t *testing.T, l *lab.Lab) {
	trained := l.Submit(t, "alice", "-J", "listed", "--gres=gpu:8", "--output=slurm-%j.out", training("2.4", "true"))
	failed := l.Submit(t, "bob", "-J", "listed", "--wrap=exit 7")
	running := l.Submit(t, "alice", "-J", "listed")
	awaitAccounting(t, l, trained, "COMPLETED")
	awaitAccounting(t, l, failed, "FAILED")
	u := quickUser(t, l)
	u.run(0, "job", trained, "--wait")
	_, stderr := u.run(3, "job", failed, "--wait")
	expect.Contains(t, stderr, "has ended: failed")
	_, stderr = u.run(1, "job", "99999", "--wait")
	expect.Contains(t, stderr, "has no job 99999")

	expect.Equal(t, column(u.report("jobs", "--filter", "listed"), "id"), []any{running})
	got := u.report("jobs", "--since", "1h", "--filter", "listed")
	expect.Equal(t, column(got, "id"), []any{running, trained, failed})
	expect.Equal(t, column(got, "state"), []any{"running", "completed", "failed"})
	expect.Equal(t, column(got, "step"), []any{nil, 30.0, nil})
	expect.Equal(t, column(u.report("jobs", "--since", "1h", "--mine", "--filter", "listed"), "id"), []any{running, trained})
}

func testArray(t *testing.T, l *lab.Lab) {
	// Slurm 22.05 reports a start every 5 s. It may record a shorter task as a job of its own, with the name "allocation".
	id := l.Submit(t, "alice", "--array=1-6%3",
		"--wrap=sleep 6; until [ -e release.$SLURM_ARRAY_JOB_ID ]; do sleep 0.2; done; [ $((SLURM_ARRAY_TASK_ID / 2)) != 1 ]")
	u := quickUser(t, l)
	lab.Await(t, "three tasks to run", func() bool {
		out, _ := u.run(0, "job", id)
		return strings.Contains(out, "6 tasks: 3 running, 3 pending")
	})
	whole, last := u.startWaiting(id, "--wait"), u.startWaiting(id+"_6", "--wait")
	whole.awaitNote(t, "waiting for job", 1)
	last.awaitNote(t, "waiting for job", 1)
	release(t, l, id)
	last.expectExit(t, 0, "has ended: completed")
	whole.expectExit(t, 3, "has ended: 6 tasks: 4 completed, 2 failed")
	expect.Contains(t, contentsOf(whole.stdout), "sbatch --array=2-3 ")
	expect.Equal(t, column(u.report("job", id), "state"), []any{"completed", "failed", "failed", "completed", "completed", "completed"})

	term := u.open()
	term.await("Ended in the last")
	term.press("A").await("6 tasks: 4 completed, 2 failed")
	expect.OK(t, term.press("q").cmd.Wait())
}

func testWaitThroughRequeue(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--hold", "--gres=gpu:1", untilReleased)
	w := quickUser(t, l).startWaiting(id, "--wait=end")
	w.awaitNote(t, "waiting for job", 1)
	l.Run(t, "alice", "scontrol", "release", id)
	l.AwaitJob(t, id, "RUNNING")
	l.Run(t, "root", "scontrol", "requeuehold", id)
	l.AwaitJob(t, id, "PENDING")

	// Accounting now has only an attempt that ended, and the controller cannot say otherwise.
	l.Stop(t, lab.Controller)
	w.awaitNote(t, "slurmctld does not answer", 1)
	l.RestoreDaemons(t)
	w.awaitNote(t, "slurm answers again", 1)
	release(t, l, id)
	l.Run(t, "root", "sh", "-c", "scontrol release "+id+"; scontrol update jobid="+id+" starttime=now")
	w.expectExit(t, 0, "has ended: completed")
}

func testWaitThroughOutages(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--gres=gpu:1")
	w := quickUser(t, l).startWaiting(id, "--wait=end")
	w.awaitNote(t, "waiting for job", 1)
	l.Freeze(t, lab.Controller)
	w.awaitNote(t, "slurmctld does not answer", 1)
	l.RestoreDaemons(t)
	w.awaitNote(t, "slurm answers again", 1)

	l.Stop(t, lab.LoginSSH)
	w.awaitNote(t, "warning: slurm: ", 2)
	l.Run(t, "alice", "scancel", id)
	l.RestoreDaemons(t)
	w.expectExit(t, 3, "has ended: cancelled")
}

func testWaitForFinding(t *testing.T, l *lab.Lab) {
	const nanFromStep21 = `$([ $i -le 20 ] && echo 2.4 || echo nan)`
	u := quickUser(t, l)
	for rule, options := range map[string][]string{
		"job-loss":       {training(nanFromStep21, "sleep 300")},
		"job-time-limit": {"--time=3", training("2.4", "sleep 300")},
	} {
		id := l.Submit(t, "alice", append(options, "--gres=gpu:1", "--output=slurm-%j.out")...)
		w := u.startWaiting(id, "--wait", "-o", "json")
		w.expectExit(t, 4, "has the finding "+rule)
		var got struct{ Wait struct{ Finding string } }
		expect.OK(t, json.Unmarshal([]byte(contentsOf(w.stdout)), &got))
		expect.Equal(t, got.Wait.Finding, rule+"/"+id)
	}

	// A fault on another job's node does not end the wait. One on its own node does.
	id := l.Submit(t, "alice", "-w", "gpu0003", "--gres=gpu:8")
	l.AwaitJob(t, id, "RUNNING")
	w := u.startWaiting(id, "--wait")
	w.awaitNote(t, "waiting for job", 1)
	expect.OK(t, l.LogXid("gpu0001", 0, 79, "GPU has fallen off the bus."))
	expect.OK(t, l.LogXid("gpu0003", 0, 79, "GPU has fallen off the bus."))
	w.expectExit(t, 4, "/gpu0003: ")
}

func testWaitIsLight(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--gres=gpu:1", "--output=slurm-%j.out", training("2.4", "sleep 300"))
	l.AwaitJob(t, id, "RUNNING")
	w := quickUser(t, l).startWaiting(id, "--wait")
	w.awaitNote(t, "waiting for job", 1)
	requests := func(name string) (count int) {
		_, rest, _ := strings.Cut(l.Run(t, "root", "sdiag"), name+" ")
		_, rest, _ = strings.Cut(rest, "count:")
		_, _ = fmt.Sscan(rest, &count) // sdiag leaves out a request that it has never had
		return count
	}
	awaitPolls := func(n int) {
		from := requests("REQUEST_JOB_INFO_SINGLE")
		lab.Await(t, "more polls", func() bool { return requests("REQUEST_JOB_INFO_SINGLE") >= from+n })
	}
	awaitPolls(6) // the first polls also read the job's record and the path of its log
	others := func() []int {
		return []int{requests("REQUEST_JOB_INFO"), requests("REQUEST_NODE_INFO"), requests("REQUEST_JOB_STEP_INFO")}
	}
	before := others()
	awaitPolls(4)
	expect.Equal(t, others(), before)
	l.Run(t, "alice", "scancel", id)
	w.expectExit(t, 3, "has ended: cancelled")
}
