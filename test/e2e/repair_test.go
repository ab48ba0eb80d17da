//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabRepair(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"a reset through sudo, and the same fault again": testRepairByReset,
		"a reset that fails, and a reboot":               testRepairByReboot,
		"tests that do not pass":                         testRepairWithoutAPass,
		"kill -9 at every stage":                         testRepairSurvivesKills,
		"holds and claims":                               testRepairRespectsOthers,
	})
}

const gpu3OfNode2 = "GPU-00000002-0000-4000-8000-000000000003"

// needReset gives GPU 3 of gpu0002 an uncorrectable memory error, which a reset fixes.
func needReset(t *testing.T, l *lab.Lab) {
	t.Helper()
	const node = "gpu0002"
	l.InstallRepairTools(t, node)
	gpus := lab.Eight(lab.IdleGPU())
	gpus[3].ECCUncorrected = 1
	expect.OK(t, l.SetGPUs(node, gpus))
	expect.OK(t, l.LogXid(node, 3, 48, "An uncorrectable double bit error (DBE) has been detected on GPU"))
}

// finishReboot waits until Slurm has told a node to reboot, and then restarts its slurmd with healthy GPUs and an empty kernel log.
func finishReboot(t *testing.T, l *lab.Lab, node string) {
	t.Helper()
	awaitRebootIssued(t, l, node)
	l.ShowReboot(t, node)
	expect.OK(t, l.SetGPUs(node, lab.Eight(lab.IdleGPU())))
	l.FinishReboot(t, node)
}

func awaitRebootIssued(t *testing.T, l *lab.Lab, node string) {
	t.Helper()
	lab.Await(t, "the reboot of "+node, func() bool {
		return strings.Contains(l.Run(t, "root", "scontrol", "show", "node", node), "REBOOT_ISSUED")
	})
}

// A background is a gpuctl that runs while its test does something else.
type background struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout bytes.Buffer
	log    string // the file that gets its standard error
}

func (u *user) start(t *testing.T, args ...string) *background {
	t.Helper()
	b := &background{t: t, cmd: u.command(append(args, "--yes", "-o", "json")...), log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(b.log)
	expect.OK(t, err)
	defer log.Close()
	b.cmd.Stdout, b.cmd.Stderr = &b.stdout, log
	expect.OK(t, b.cmd.Start())
	t.Cleanup(func() {
		_ = b.cmd.Wait() // The test's context has killed it, if it was still running.
		if t.Failed() {
			t.Logf("gpuctl %q printed:\n%s", args, b.printed())
		}
	})
	return b
}

func (b *background) printed() string {
	text, _ := os.ReadFile(b.log)
	return string(text)
}

func (b *background) await(text string) *background {
	b.t.Helper()
	lab.Await(b.t, "gpuctl to print "+text, func() bool { return strings.Contains(b.printed(), text) })
	return b
}

func (b *background) kill() {
	b.t.Helper()
	expect.OK(b.t, b.cmd.Process.Kill())
	_ = b.cmd.Wait() // It was killed.
}

// wait waits for the exit code, and returns what was printed about each node.
func (b *background) wait(code int) (e envelope) {
	b.t.Helper()
	ended := make(chan error, 1)
	go func() { ended <- b.cmd.Wait() }()
	lab.Await(b.t, "gpuctl to end", func() bool { return len(ended) > 0 })
	if err := <-ended; exitCode(err) != code {
		b.t.Fatalf("gpuctl ended with %v; want exit code %d\n%s", err, code, &b.stdout)
	}
	expect.OK(b.t, json.Unmarshal(b.stdout.Bytes(), &e))
	return e
}

func readFile(t *testing.T, folder any, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder.(string), name))
	expect.OK(t, err)
	return string(text)
}

func expectState(t *testing.T, l *lab.Lab, node, want string) {
	t.Helper()
	state, _ := l.NodeState(t, node)
	expect.Equal(t, state, want)
}

func testRepairByReset(t *testing.T, l *lab.Lab) {
	const node = "gpu0002"
	l.InstallTests(t, node)
	needReset(t, l)
	l.SetQuirk(t, node, lab.ResetNeedsPersistenceOff)
	sam := sshUser(t, l, "sam").configure("drain: {sudo: true}")
	_, preview := sam.run(0, "repair", node, "--dry-run")
	expect.Contains(t, preview, "reset 1 GPU", "nvidia-smi --gpu-reset -i "+gpu3OfNode2)
	expectState(t, l, node, "idle")

	done := sam.start(t, "repair", node).wait(0).Items[0]
	expect.Equal(t, []any{done["stage"], done["attempts"]}, []any{"returned", 1.0})
	expect.Equal(t, l.Resets(node), []string{gpu3OfNode2})
	expectState(t, l, node, "idle")
	expect.Contains(t, readFile(t, done["folder"], "kernel-log.txt"), "Xid (PCI:0000:48:00): 48")
	expect.Contains(t, readFile(t, done["folder"], "nvidia-bug-report.log.gz"), "\x1f\x8b")
	expect.Contains(t, readFile(t, done["folder"], "reset.txt"), "successfully reset", "Enabled persistence mode")
	expect.Equal(t, len(sam.report("findings").Items), 0) // The Xid is still in the kernel log.

	needReset(t, l)
	again := sam.start(t, "repair", node, "--ticket", "RMA-7").wait(3).Items[0]
	expect.Contains(t, again["detail"].(string), "already had a reset for this fault")
	expect.Contains(t, readFile(t, again["folder"], "ticket.txt"), gpu3OfNode2, "Xid 48", "nvidia-bug-report.log.gz")
	expect.Equal(t, len(l.Resets(node)), 1)
	listed := sam.report("repairs").item("node", node)
	expect.Equal(t, []any{listed["stage"], listed["owner"], listed["ticket"]}, []any{"needs-person", "sam", "RMA-7"})
}

func testRepairByReboot(t *testing.T, l *lab.Lab) {
	const node = "gpu0002"
	l.InstallTests(t, node)
	needReset(t, l)
	l.SetQuirk(t, node, lab.ResetFails)
	root := sshUser(t, l, "root")
	first := root.start(t, "repair", node)
	awaitRebootIssued(t, l, node)
	first.kill()
	second := root.start(t, "repair", node).await("waiting for the node to reboot")
	expect.Equal(t, l.TestRuns(node), 0)
	finishReboot(t, l, node)
	done := second.wait(0).Items[0]
	expect.Equal(t, []any{done["stage"], done["attempts"]}, []any{"returned", 2.0})
	expect.Equal(t, column(root.report("journal"), "action"), []any{"repair", "collect", "reset", "reboot", "test", "undrain"})
	expectState(t, l, node, "idle")
}

func testRepairWithoutAPass(t *testing.T, l *lab.Lab) {
	l.InstallTests(t, "gpu0001")
	l.InstallTests(t, "gpu0002")
	expect.OK(t, l.SetDiag("gpu0001", lab.DiagFail))
	expect.OK(t, l.SetDiag("gpu0002", lab.DiagSkip))
	l.InstallFabricTools(t, "gpu0004")
	expect.OK(t, l.SetPort("gpu0004", "mlx5_1", lab.Port{Down: true}))
	root := sshUser(t, l, "root")
	for range 2 { // The second run repeats nothing.
		stopped := root.start(t, "repair", "gpu[0001-0004]", "--force").wait(3)
		expect.Equal(t, column(stopped, "stage"), []any{"needs-person", "needs-person", "needs-person", "needs-person"})
		for i, why := range []string{"the dcgmi test failed", "the result of the dcgmi test is unknown", "no active test", "a person must check the hardware"} {
			expect.Contains(t, stopped.Items[i]["detail"].(string), why)
			expectState(t, l, l.Nodes[i], "drained")
		}
		expect.Contains(t, readFile(t, stopped.Items[3]["folder"], "ticket.txt"), "mlx5_1", "GUID")
		expect.Equal(t, l.TestRuns("gpu0001"), 1)
	}

	expect.OK(t, l.SetDiag("gpu0001", lab.DiagPass))
	root.start(t, "repair", "gpu0001", "--remedy", "none").wait(0)
	expectState(t, l, "gpu0001", "idle")
}

func testRepairSurvivesKills(t *testing.T, l *lab.Lab) {
	const node = "gpu0002"
	l.InstallTests(t, node)
	job := l.Submit(t, "alice", "-w", node, "--gres=gpu:8")
	l.AwaitJob(t, job, "RUNNING")
	needReset(t, l)
	finishReport, finishReset := l.SetQuirk(t, node, lab.BugReportHangs), l.SetQuirk(t, node, lab.ResetHangs)
	expect.OK(t, l.SetDiag(node, lab.DiagHang))
	root := sshUser(t, l, "root")
	killDuring := func(stage string, begun func() bool) {
		t.Helper()
		running := root.start(t, "repair", node).await(": " + stage + ": ")
		lab.Await(t, "the work of "+stage, begun)
		running.kill()
		expect.Equal(t, root.report("repairs").item("node", node)["stage"], any(stage))
	}

	killDuring("draining", func() bool { return true })
	l.Run(t, "root", "scontrol", "suspend", job)
	root.start(t, "repair", node).await(": draining: waiting until").kill() // Slurm 22.05 now shows the node as idle.
	expect.Equal(t, l.BugReports(node), 0)
	l.Run(t, "root", "scancel", job)
	killDuring("collecting", func() bool { return l.BugReports(node) > 0 })
	finishReport()
	killDuring("fixing", func() bool { return len(l.Resets(node)) > 0 })
	finishReset()
	killDuring("testing", func() bool { return l.TestRuns(node) > 0 })
	expectState(t, l, node, "drained")

	// Two processes resume it at once, and the connection drops under both.
	one, other := root.start(t, "repair", node).await("testing"), root.start(t, "repair", node).await("testing")
	l.Stop(t, lab.LoginSSH)
	one.await("trying again")
	l.RestoreDaemons(t)
	expect.OK(t, l.SetDiag(node, lab.DiagPass))
	one.wait(0)
	other.wait(0)
	expect.Equal(t, []int{l.BugReports(node), len(l.Resets(node)), l.TestRuns(node)}, []int{1, 1, 1})
	expect.Equal(t, column(root.report("journal"), "action"), []any{"repair", "collect", "reset", "test", "undrain"})
	expectState(t, l, node, "idle")
}

func testRepairRespectsOthers(t *testing.T, l *lab.Lab) {
	const node = "gpu0002"
	root, olga := sshUser(t, l, "root"), sshUser(t, l, "olga")
	l.Run(t, "olga", "scontrol", "update", "nodename=gpu0001", "state=drain", "reason=replace DIMM B3")
	held := root.start(t, "repair", "gpu0001", "--remedy", "reboot").wait(3).Items[0]
	expect.Contains(t, held["detail"].(string), "someone else took the node out of service", "replace DIMM B3")
	_, reason := l.NodeState(t, "gpu0001")
	expect.Equal(t, reason, "replace DIMM B3")

	l.InstallTests(t, node)
	expect.OK(t, l.SetDiag(node, lab.DiagHang))
	running := root.start(t, "repair", node)
	lab.Await(t, "the tests", func() bool { return l.TestRuns(node) > 0 })
	_, refusal := olga.run(1, "repair", node, "--yes")
	expect.Contains(t, refusal, "root has claimed it for a repair")
	_, preview := root.run(0, "undrain", node, "--dry-run")
	expect.Contains(t, preview, "this ends a repair")
	expect.Equal(t, olga.report("repairs").item("node", node)["owner"], any("root"))

	l.Run(t, "olga", "scontrol", "update", "nodename="+node, "state=resume")
	expect.Contains(t, running.wait(3).Items[0]["detail"].(string), "someone returned the node to service")
	lab.Await(t, "the tests to be stopped", func() bool { return !strings.Contains(strings.Join(l.Processes(t, "root"), "\n"), "dcgmi") })
}
