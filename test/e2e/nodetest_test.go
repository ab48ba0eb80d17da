//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabNodeTests(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"in jobs and over SSH":      testEveryTool,
		"what is not a pass":        testNoPass,
		"pairs find the slow node":  testPairs,
		"tests that must not go on": testStoppedTests,
	})
}

// verdicts runs gpuctl test. It returns "node test" for each result that passed, and also the verdict and the detail of each other.
func (u *user) verdicts(code int, args ...string) (passed []string, others string) {
	u.t.Helper()
	out, _ := u.run(code, append([]string{"test", "--yes", "-o", "json"}, args...)...)
	var e envelope
	expect.OK(u.t, json.Unmarshal([]byte(out), &e))
	for _, r := range e.Items {
		expect.Equal(u.t, slices.Sorted(maps.Keys(r)), slices.Sorted(slices.Values(keysOf(fieldsOf("test")))))
		if r["result"] == "pass" {
			passed = append(passed, fmt.Sprint(r["node"], " ", r["test"]))
		} else {
			others += fmt.Sprintln(r["node"], r["test"], r["result"], r["detail"])
		}
	}
	return passed, others
}

func drainByHand(t *testing.T, l *lab.Lab, nodes string) {
	t.Helper()
	l.Run(t, "root", "scontrol", "update", "nodename="+nodes, "state=drain", "reason=check")
}

func testEveryTool(t *testing.T, l *lab.Lab) {
	l.InstallTests(t, "gpu0001")
	l.InstallTests(t, "gpu0002")
	expect.OK(t, l.SetDCGMVersion("gpu0002", "3.3.9"))
	drainByHand(t, l, "gpu0002")
	u := sshUser(t, l, "alice").configure(`tests: {where: {run: 'echo "$GPUCTL_TEST_LEVEL in ${SLURM_JOB_NAME:-no job}"'}}`)

	u.run(1, "test", "gpu0001", "--yes", "--read-only")
	u.run(1, "test", "gpu0001") // there is no terminal to confirm on
	_, plan := u.run(0, "test", "gpu[0001-0002]", "--dry-run")
	expect.Contains(t, plan, "in jobs: gpu0001", "over ssh: gpu0002", "dcgmi diag -r 2 -j")
	expect.Equal(t, l.TestRuns("gpu0001"), 0)

	passed, _ := u.verdicts(0, "gpu[0001-0002]", "--level", "full")
	var want []string
	for _, node := range []string{"gpu0001", "gpu0002"} {
		for _, test := range []string{"health", "dcgmi", "nccl-tests", "gpu-burn", "ib_write_bw", "where"} {
			want = append(want, node+" "+test)
		}
	}
	expect.Equal(t, passed, want)
	inJob, _ := u.run(0, "node", "gpu0001")
	expect.Contains(t, inJob, "480.0 GB/s", "460.0 GB/s (Azure's published limit)", "full in gpuctl-test")
	overSSH, _ := u.run(0, "node", "gpu0002")
	expect.Contains(t, overSSH, "full in no job")
	journal := u.report("journal")
	expect.Equal(t, [][]any{column(journal, "action"), column(journal, "result")}, [][]any{{"test", "test"}, {"done", "done"}})

	testExec(t, u)
}

// testExec runs commands on two nodes over SSH, as alice.
func testExec(t *testing.T, u *user) {
	t.Helper()
	login := u.flags // These flags must come before "--".
	u.flags = nil
	exec := func(code int, args ...string) string {
		out, _ := u.run(code, slices.Concat(login, []string{"exec", "gpu[0001-0002]", "--yes"}, args)...)
		return out
	}
	expect.Equal(t, exec(0, "--", "id", "-un"), "gpu[0001-0002] (2 nodes): exit status 0\n  alice\n")
	expect.Equal(t, exec(3, "--", `echo "it's" broken >&2; exit 7`), "gpu[0001-0002] (2 nodes): exit status 7\n  it's broken\n")

	var e envelope
	expect.OK(t, json.Unmarshal([]byte(exec(3, "--timeout", "1s", "-o", "json", "--", "sleep 60")), &e))
	expect.Equal(t, column(e, "result"), []any{"timed-out"})
	expect.Equal(t, slices.Sorted(maps.Keys(e.Items[0])), slices.Sorted(slices.Values(keysOf(fieldsOf("exec")))))

	u.flags = login
	journal := u.report("journal", "--filter", "action=exec")
	expect.Equal(t, column(journal, "detail"), []any{"gpu[0001-0002]: exit status 0", "gpu[0001-0002]: exit status 7", "gpu[0001-0002]: timed-out"})
}

func testNoPass(t *testing.T, l *lab.Lab) {
	l.InstallTests(t, "gpu0001")
	l.InstallTests(t, "gpu0002")
	expect.OK(t, l.SetDiag("gpu0001", lab.DiagSkip))
	expect.OK(t, l.SetAllReduce("gpu0001", 120))
	expect.OK(t, l.SetFaultyGPU("gpu0001", 3))
	used := lab.Eight(lab.IdleGPU())
	used[0].PID = 1
	expect.OK(t, l.SetGPUs("gpu0002", used))
	drainByHand(t, l, "gpu0002")
	l.AwaitJob(t, l.Submit(t, "bob", "-w", "gpu0004", "--gres=gpu:1"), "RUNNING")

	_, others := sshUser(t, l, "root").verdicts(3, "gpu[0001-0004]")
	expect.Contains(t, others,
		"gpu0001 dcgmi unknown it skipped memory, pcie", "gpu0001 nccl-tests fail 26% of the expected speed", "gpu0001 gpu-burn fail wrong results on GPU 3",
		"gpu0002 dcgmi unknown it did not run: a process is using the GPUs",
		"gpu0003 tests unknown no active test is installed", "gpu0004 tests unknown a job is running on it")
	expect.Equal(t, l.TestRuns("gpu0002"), 0)

	expect.OK(t, l.SetDiag("gpu0001", lab.DiagFail))
	_, others = sshUser(t, l, "alice", "--hosts", "gpu0001").verdicts(3, "gpu0001")
	expect.Contains(t, others, "gpu0001 dcgmi fail memory on GPU 0: A memory mismatch")
}

func testPairs(t *testing.T, l *lab.Lab) {
	for _, node := range l.Nodes {
		l.InstallTests(t, node)
	}
	expect.OK(t, l.SetRailSpeed("gpu0003", 190))
	drainByHand(t, l, "gpu0002")
	u := sshUser(t, l, "root")
	railSpeed := func() map[string]any {
		return u.report("score", "--criteria", "--filter", "networking.rail-speed").Items[0]
	}

	passed, others := u.verdicts(3, "gpu[0001-0004]", "--pairs")
	expect.Equal(t, others, "gpu0003 pairs fail 48% of the expected speed; the slowest of 2 rails is mlx5_0 (with gpu0001)\n")
	expect.Contains(t, strings.Join(passed, ","), "gpu0001 pairs", "gpu0002 pairs", "gpu0004 pairs")
	expect.Equal(t, railSpeed()["result"], "fail")
	drainByHand(t, l, "gpu0003")
	expect.Equal(t, railSpeed()["result"], "pass")
}

func testStoppedTests(t *testing.T, l *lab.Lab) {
	for _, node := range l.Nodes[:2] {
		l.InstallTests(t, node)
		expect.OK(t, l.SetDiag(node, lab.DiagHang))
	}
	drainByHand(t, l, "gpu0002")
	diagnostics := func() string { return l.Run(t, "root", "sh", "-c", "pgrep -c -x dcgmi; :") }
	var out strings.Builder
	cmd := sshUser(t, l, "alice").command("test", "gpu[0001-0002]", "--yes")
	cmd.Stdout = &out
	expect.OK(t, cmd.Start())
	lab.Await(t, "both diagnostics", func() bool { return l.TestRuns("gpu0001")+l.TestRuns("gpu0002") == 2 })

	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "state=resume")
	lab.Await(t, "the test over SSH to stop", func() bool { return diagnostics() == "1" })
	expect.OK(t, cmd.Process.Signal(os.Interrupt))
	expect.Equal(t, exitCode(cmd.Wait()), 1)
	expect.Contains(t, out.String(), "the node has returned to service", "the tests were interrupted")
	lab.Await(t, "the job to end", func() bool { return diagnostics() == "0" && l.Run(t, "root", "squeue", "-h") == "" })
}
