//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLab(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"every way to the GPUs":            testRoutes,
		"each value names its source":      testBothSources,
		"faults":                           testFaults,
		"trouble costs only its columns":   testFailingSources,
		"hostile text":                     testHostileText,
		"a user without the right is told": testNoPermission,
		"a login shell that is not sh":     testTcshLogin,
		"nodes without a scheduler":        testHosts,
		"an Xid in the kernel log":         testXid,
		"the agent":                        testAgent,
		"a switch":                         testSwitch,
		"reboot":                           testReboot,
		"others' holds, and faulty nodes":  testHolds,
		"requeue":                          testRequeue,
		"cancel":                           testCancel,
		"tell":                             testTell,
		"doctor on repairs":                testDoctorOnRepairs,
		"snooze, check and handover":       testSnoozeCheckAndHandover,
		"doctor":                           testDoctor,
		"the scorecard":                    testScore,
		"a drain raises the score":         testScoreFollowsADrain,
		"serve":                            testServe,
		"notifications":                    testNotifications,
		"serve without slurmctld":          testServeWithoutController,
		"accept":                           testAccept,
	})
}

// sshUser returns a user who reaches the lab through its login node.
func sshUser(t *testing.T, l *lab.Lab, name string, flags ...string) *user {
	t.Helper()
	return newUser(t, append(flags, "--ssh", name+"@login", "--ssh-config", l.SSHConfig)...).configure("")
}

// column returns one field of every item.
func column(e envelope, field string) (values []any) {
	for _, item := range e.Items {
		values = append(values, item[field])
	}
	return values
}

func testRoutes(t *testing.T, l *lab.Lab) {
	gpus := lab.Eight(lab.BusyGPU(20, 1830))
	gpus[0], gpus[1] = lab.BusyGPU(60, 1830), lab.BusyGPU(50, 1830)
	expect.OK(t, l.SetGPUs("gpu0002", gpus))
	l.AwaitJob(t, l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:2"), "RUNNING")
	l.AwaitJob(t, l.Submit(t, "bob", "-w", "gpu0002", "--gres=gpu:3"), "RUNNING")

	local := newUser(t).configure(fmt.Sprintf("slurm: {conf: %s}\nnodes: {via: none}\nprometheus: {url: %s}", l.SlurmConf, l.Prometheus))
	local.env = append(local.env, "PATH="+l.Clients(t)+":"+os.Getenv("PATH"))
	lab.Await(t, "a scrape", func() bool { return fmt.Sprint(column(local.report("jobs"), "mfu_percent")) == "[20 55]" })
	for _, config := range []string{
		"nodes: {via: login}", "nodes: {via: direct}", "ssh: {client: native}", "ssh: {client: native}\nnodes: {via: direct}",
		"nodes: {via: none}\nprometheus: {via: ssh, url: " + l.Prometheus + "}",
	} {
		got := column(sshUser(t, l, "alice").configure(config).report("jobs"), "mfu_percent")
		expect.Equal(t, append(got, config), []any{20.0, 55.0, config})
	}
}

func testBothSources(t *testing.T, l *lab.Lab) {
	expect.OK(t, os.WriteFile(l.Path("nodes/gpu0001/bin/state/dmon.txt"), nil, 0o644))
	u := sshUser(t, l, "root", "--prometheus", l.Prometheus)
	var sources map[string]any
	lab.Await(t, "a scrape", func() bool {
		sources, _ = u.report("gpus").Items[0]["sources"].(map[string]any)
		return sources["tensor_active_ratio"] == "prometheus"
	})
	expect.Equal(t, sources["temp_celsius"], "nvidia-smi")
}

func testFaults(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "root")
	expect.Equal(t, u.report("findings").Items, nil)
	for node, g := range map[string]lab.GPU{
		"gpu0001": {Missing: true}, "gpu0002": {ECCUncorrected: 2}, "gpu0003": {RemapPending: true}, "gpu0004": {ClockReasons: 0x88},
	} {
		gpus := lab.Eight(lab.IdleGPU())
		gpus[3] = g
		expect.OK(t, l.SetGPUs(node, gpus))
	}
	expect.OK(t, l.SetPort("gpu0001", "mlx5_0", lab.Port{Down: true}))
	expect.OK(t, l.SetPort("gpu0002", "mlx5_1", lab.Port{RateGbps: 100}))

	const want = "[ecc-uncorrectable/gpu0002 gpu-missing/gpu0001 port-down/gpu0001 port-slow/gpu0002 remap-pending/gpu0003 hw-slowdown/gpu0004]"
	expect.Equal(t, fmt.Sprint(column(u.report("findings"), "id")), want)
	u.configure("nodes: {via: none}\nprometheus: {url: " + l.Prometheus + "}")
	lab.Await(t, "the same from Prometheus", func() bool { return fmt.Sprint(column(u.report("findings"), "id")) == want })
}

func testFailingSources(t *testing.T, l *lab.Lab) {
	expect.OK(t, l.HangDriver("gpu0002"))
	u := sshUser(t, l, "root", "--prometheus", "http://127.0.0.1:1").configure("nodes: {timeout: 3s}")
	e := u.report("nodes")
	expect.Equal(t, column(e, "health"), []any{"ok", "watch", "ok", "ok"})
	expect.Equal(t, column(e, "temp_celsius"), []any{31.0, nil, 31.0, 31.0})
	expect.Contains(t, fmt.Sprint(e.Sources), "gpu0002: nvidia-smi did not answer in 3s", "cannot reach http://127.0.0.1:1")

	_, stderr := sshUser(t, l, "root").configure("slurm: {bin_dir: /nowhere}").run(1, "nodes")
	expect.Equal(t, stderr, "gpuctl: slurm: there is no scontrol in /nowhere; correct slurm.bin_dir\n")
	_, stderr = sshUser(t, l, "nobody-here").run(1, "status")
	expect.Equal(t, strings.Count(stderr, "\n"), 1)
	expect.Contains(t, stderr, "refused the login")
}

func testHostileText(t *testing.T, l *lab.Lab) {
	l.AwaitJob(t, l.Submit(t, "alice", "--gres=gpu:1", "-J", clustertest.Hostile), "RUNNING")
	u := sshUser(t, l, "root")
	out, stderr := u.run(0, "drain", "gpu0004", "--reason", clustertest.Hostile, "--yes")
	jobs, _ := u.run(0, "jobs")
	expect.Equal(t, strings.ContainsAny(out+stderr+jobs, "\x1b\a"), false)
	expect.Equal(t, []any{u.report("jobs").Items[0]["name"], u.report("nodes").Items[3]["reason"], u.report("journal").Items[0]["reason"]},
		[]any{clustertest.Hostile, clustertest.Hostile, clustertest.Hostile})
	expect.Equal(t, l.Run(t, "root", "find", l.Path("home"), "-name", "pwned"), "")
}

func testNoPermission(t *testing.T, l *lab.Lab) {
	_, stderr := sshUser(t, l, "alice").run(1, "drain", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, stderr, "you do not have permission", "AdminLevel=Administrator")

	u := sshUser(t, l, "sam").configure("drain: {sudo: true}")
	expect.Equal(t, column(u.report("drain", "gpu0001", "--reason", "x", "--yes"), "drain"), []any{"drained"})
	expect.Equal(t, column(u.report("undrain", "gpu0001", "--yes"), "drain"), []any{"none"})
}

func testTcshLogin(t *testing.T, l *lab.Lab) {
	passwd, err := os.ReadFile(l.Path("etc/passwd"))
	expect.OK(t, err)
	expect.OK(t, os.WriteFile(l.Path("etc/passwd"), []byte(strings.Replace(string(passwd), "olga:/bin/bash", "olga:/usr/bin/tcsh", 1)), 0o644))
	expect.OK(t, os.WriteFile(l.Path("home/olga/.cshrc"), []byte("echo -n 'Quota: 91%'\n"), 0o644))
	expect.Equal(t, column(sshUser(t, l, "olga").report("nodes"), "health"), []any{"ok", "ok", "ok", "ok"})
}

func testHosts(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "alice", "--hosts", "gpu[0001-0002]")
	e := u.report("nodes")
	expect.Equal(t, [][]any{column(e, "gpus_total"), column(e, "state")}, [][]any{{8.0, 8.0}, {nil, nil}})
	_, stderr := u.run(1, "drain", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, stderr, "no scheduler")
}

// startPrometheus starts a real Prometheus, separate from the lab's, and returns its URL.
func startPrometheus(t *testing.T, config string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.OK(t, err)
	expect.OK(t, listener.Close())
	cmd := exec.CommandContext(t.Context(), "prometheus",
		"--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address="+listener.Addr().String())
	cmd.Dir = t.TempDir()
	expect.OK(t, os.WriteFile(filepath.Join(cmd.Dir, "config.yml"), []byte(config), 0o600))
	expect.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The context kills it when the test ends.
	return "http://" + listener.Addr().String()
}
