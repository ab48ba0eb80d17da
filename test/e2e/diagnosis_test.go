//go:build unix

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

const fallenOffBus = "pid='<unknown>', name=<unknown>, GPU has fallen off the bus."

func testXid(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:8", "--job-name=llama")
	l.AwaitJob(t, id, "RUNNING")
	expect.OK(t, l.DenyKernelLog("gpu0002", "dmesg"))
	expect.OK(t, errors.Join(l.DenyKernelLog("gpu0004", "dmesg"), l.DenyKernelLog("gpu0004", "journalctl")))
	u := sshUser(t, l, "olga")
	term := u.open()
	term.await("No problems found on 32 GPUs. Xids .the kernel log. not read on 1 node")
	expect.OK(t, l.LogXid("gpu0002", 5, 79, fallenOffBus))
	term.await(`> ✖ critical gpu0002 GPU 5 fell off the bus \(Xid 79\) stalls 8 GPUs ` + id)
	term.press("D").await("Q to requeue it")
	_, reason := l.NodeState(t, "gpu0002")
	expect.Equal(t, reason, "gpuctl: Xid 79 on GPU 5")
	expect.OK(t, term.press("q").cmd.Wait())

	expect.Equal(t, column(u.report("events", "--filter", "gpu0002"), "kind")[:2], []any{"drain", "xid"})
	ticket, _ := u.run(0, "node", "gpu0002")
	expect.Contains(t, ticket, "1650000000005", "GPU-00000002-0000-4000-8000-000000000005", "570.124.06", "96.00.A5.00.01", "28.39.1002", fallenOffBus, "leaf1")
	expect.Equal(t, strings.Contains(ticket, "alice") || strings.Contains(ticket, "llama"), false)
	out := u.report("nodes", "--out-of-service").Items[0]
	expect.Equal(t, []any{out["name"], out["reason_by"], out["drain"]}, []any{"gpu0002", "olga", "draining"})
}

// BenchmarkXidToScreen measures how long an Xid takes from a node's log to the Overview, at the default settings.
func BenchmarkXidToScreen(b *testing.B) {
	l := lab.Start(b)
	var slowest time.Duration
	for b.Loop() {
		b.StopTimer()
		l.Reset(b)
		term := newUser(b, "--ssh", "login", "--ssh-config", l.SSHConfig).open()
		// Every node has then just been read, which is the worst time for an Xid to appear.
		term.await("32 have a current reading|No problems found on 32 GPUs")
		b.StartTimer()
		began := time.Now()
		expect.OK(b, l.LogXid("gpu0003", 5, 79, fallenOffBus))
		term.await("Xid 79")
		slowest = max(slowest, time.Since(began))
		expect.OK(b, term.press("q").cmd.Wait())
	}
	b.ReportMetric(slowest.Seconds(), "s-at-most")
}

func testAgent(t *testing.T, l *lab.Lab) {
	nvml := l.InstallAgent(t, "gpu0003")
	expect.OK(t, l.SetGPUs("gpu0003", lab.Eight(lab.BusyGPU(50, 1830))))
	firstGPU := func(u *user) []any {
		g := u.report("gpus", "--filter", "node=gpu0003").Items[0]
		// Only the agent reports the thermal headroom.
		return []any{g["sources"].(map[string]any)["power_watts"], g["mfu_percent"], g["thermal_headroom_celsius"]}
	}
	u := sshUser(t, l, "olga")
	expect.Equal(t, firstGPU(u), []any{"agent", 50.0, 23.0})
	expect.Equal(t, column(u.report("ports", "--filter", "node=gpu0003"), "rate_gbps"), []any{400.0, 400.0})

	// While the node's page is open, its agent keeps running. So it receives an Xid that appears in no log.
	term := u.open()
	term.await("No problems found on 32 GPUs")
	term.press("2").await("gpu0004")
	term.press("jj\r").await("Nodes › gpu0003")
	streaming := func() bool { return l.Run(t, "root", "sh", "-c", "pgrep -fc 'gpuctl-agent$' || true") != "0" }
	lab.Await(t, "a stream", streaming)
	lab.Await(t, "the event", func() bool {
		expect.OK(t, nvml.RaiseXid(2, 119))
		return strings.Contains(term.screen(), "GPU 2 had a firmware (GSP) timeout (Xid 119)")
	})
	expect.OK(t, term.press("q").cmd.Wait())
	lab.Await(t, "the stream to end with gpuctl", func() bool { return !streaming() })

	server := exec.CommandContext(t.Context(), "ssh", "-F", l.SSHConfig, "gpu0003", "gpuctl-agent --listen "+l.AgentAddr("gpu0003")+" & read _; kill $!")
	stdin, err := server.StdinPipe()
	expect.OK(t, err)
	expect.OK(t, server.Start())
	defer func() { _, _ = stdin.Close(), server.Wait() }()
	monitored := newUser(t, "--prometheus", l.Prometheus, "--hosts", "gpu0003").configure("nodes: {via: none}")
	lab.Await(t, "a scrape of the agent", func() bool { return slices.Equal(firstGPU(monitored), []any{"prometheus", 50.0, 23.0}) })
	expectPauseForAReset(t, l, nvml, sshUser(t, l, "olga"), monitored) // u has the earlier Xid in its history
	expect.OK(t, nvml.RaiseXid(6, 79))
	lab.Await(t, "the Xid to be scraped", func() bool {
		return slices.Contains(column(monitored.report("findings"), "summary"), "GPU 6 fell off the bus (Xid 79)")
	})
}

// expectPauseForAReset needs an agent that serves metrics on gpu0003. Each viewer reads that node in another way.
func expectPauseForAReset(t *testing.T, l *lab.Lab, nvml lab.NVML, viewers ...*user) {
	t.Helper()
	awaitReport := func(u *user, text string) (report string) {
		lab.Await(t, "the node's report to say "+text, func() bool {
			report, _ = u.run(0, "node", "gpu0003")
			return strings.Contains(report, text)
		})
		return report
	}
	marker := l.Path("nodes/gpu0003/shm/gpuctl-reset.0")
	expect.OK(t, os.WriteFile(marker, nil, 0o600))
	defer os.Remove(marker)
	lab.Await(t, "the agent to let go of the GPUs", func() bool { return !nvml.HoldsGPUs(t) })
	for _, u := range viewers {
		expect.Contains(t, awaitReport(u, "gpuctl is resetting a GPU"), "Health      unknown", "No problems found in the data that could be read.")
	}
	expect.OK(t, os.Remove(marker))
	for _, u := range viewers {
		awaitReport(u, "Health      ok")
	}
}

func testSwitch(t *testing.T, l *lab.Lab) {
	term := sshUser(t, l, "olga").configure("poll: {nodes: 1s}").open()
	term.await("No problems found on 32 GPUs")
	for _, node := range l.Nodes[:3] {
		expect.OK(t, l.SetPort(node, "mlx5_1", lab.Port{Down: true}))
	}
	term.await("> (?:▲ warning|✖ critical) leaf1 mlx5_1/1 switch fault: 3 ports down on 3 nodes")
	term.press("D").await("not about one node")
	expect.OK(t, term.press("q").cmd.Wait())
	expect.Equal(t, l.Run(t, "root", "sinfo", "-h", "-R"), "")
}

func testSnoozeCheckAndHandover(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "olga")
	out, _ := u.run(0, "status", "--check")
	expect.Equal(t, out, "GPUCTL OK - nothing needs attention on 32 GPUs; not checked yet: flapping links, rising error counters, hangs and stragglers"+
		" | drain=0 watch=0 gpus_read=32;;;0;32 gpus_out_of_service=0 critical=0 warning=0\n")
	out, _ = sshUser(t, l, "alice").run(3, "status", "--check")
	expect.Contains(t, out, "GPUCTL UNKNOWN - not read: gpu[0001-0004]")

	gpus := lab.Eight(lab.BusyGPU(40, 1830))
	gpus[1].ClockReasons = 0x20
	expect.OK(t, l.SetGPUs("gpu0001", gpus))
	u.run(1, "status", "--check")
	gpus[2].NVLinksDown = 2
	expect.OK(t, l.SetGPUs("gpu0001", gpus))
	out, _ = u.run(2, "status", "--check")
	expect.Contains(t, out, "GPUCTL CRITICAL - needs a drain: gpu0001: GPU 2: 2 of 18 NVLinks down")

	_, stderr := u.run(1, "snooze", "gpu-lost/gpu0001", "--note", "x")
	expect.Contains(t, stderr, "the current findings are: nvlink-down/gpu0001")
	_, stderr = u.run(0, "snooze", "port-flapping/gpu0002", "--note", "x") // gpuctl serve may have found a fault that one reading cannot show.
	expect.Contains(t, stderr, "although gpuctl does not see that finding now")
	u.run(0, "snooze", "nvlink-down/gpu0001", "--for", "2h", "--note", "[see](ticket) <b>|", "--read-only")
	u.run(1, "status", "--check")
	u.run(0, "drain", "gpu0004", "--reason", "fan", "--yes")
	out, _ = u.run(0, "handover")
	expect.Contains(t, out, "# Handover: lab", "**gpu0001, warning:** GPU 1: hot", "## Snoozed",
		`Snoozed by olga, for 1h59m more: \[see\](ticket) \<b\>\|`, "| gpu0004 | drained | 8 |")
	if strings.Contains(out, "| finding |") {
		t.Errorf("the handover dates a fault by its own run:\n%s", out)
	}
	u.run(0, "unsnooze", "nvlink-down/gpu0001")
	u.run(2, "status", "--check")
	u.run(0, "drain", "gpu0001", "--reason", "nvlink", "--yes", "--force")
	out, _ = u.run(0, "handover")
	expect.Contains(t, out, "1 to drain (1 already out of service), 1 to watch")
}

func testDoctor(t *testing.T, l *lab.Lab) {
	missingChecks := func(u *user) (names []string) {
		for _, c := range u.report("doctor").Items {
			if c["state"] != "ok" && c["check"] != "right to repair" && c["check"] != "node tests" { // testDoctorOnRepairs has those
				names = append(names, c["check"].(string))
			}
		}
		return names
	}
	expect.Equal(t, missingChecks(sshUser(t, l, "olga")), nil)
	expect.Equal(t, missingChecks(sshUser(t, l, "sam").configure("drain: {sudo: true}\nnodes: {visit: all}")), nil)
	expect.Equal(t, missingChecks(sshUser(t, l, "alice", "--prometheus", l.Prometheus)),
		[]string{"nodes", "nvlink", "kernel log", "right to drain", "right to reboot"})
	out, _ := sshUser(t, l, "alice", "--prometheus", "http://127.0.0.1:1").configure("drain: {sudo: true}").run(1, "doctor")
	expect.Contains(t, out, "failed   prometheus", "impact: gpuctl gets no readings from it", "NOPASSWD")
}

func testAccept(t *testing.T, l *lab.Lab) {
	order := filepath.Join(t.TempDir(), "order.yaml")
	expect.OK(t, os.WriteFile(order, []byte(`gpus: {model: h100, count: 8, nvlinks: 18, pcie_lanes: 16}
fabric: {rails: 2, rate_gbps: 400}
versions: {driver: 570.124, vbios: 96.00.A5.00.01, adapter_firmware: 28.39}`), 0o600))
	u := sshUser(t, l, "root", "--hosts", "gpu[0001-0004]", "--expect", order)
	_, stderr := u.run(0, "accept")
	expect.Contains(t, stderr, "as ordered: gpu[0001-0004]")

	expect.OK(t, l.SetGPUs("gpu0001", lab.Eight(lab.IdleGPU())[:7]))
	expect.OK(t, l.SetPort("gpu0002", "mlx5_0", lab.Port{RateGbps: 200}))
	expect.OK(t, errors.Join(l.DenyKernelLog("gpu0003", "dmesg"), l.DenyKernelLog("gpu0003", "journalctl")))
	expect.OK(t, l.SetPort("gpu0004", "mlx5_0", lab.Port{RateGbps: 400, LinkDowned: 17}))
	out, stderr := u.run(3, "accept", "-o", "csv")
	expect.Contains(t, out, "gpu0004,error-counters,fail")
	expect.Contains(t, out, "gpu0001,gpu-count,fail,8,7", "gpu0002,rails,fail,2 up at 400 Gb/s,1; mlx5_0/1 is at 200 Gb/s", "gpu0003,health,unknown")
	expect.Contains(t, stderr, "not as ordered: gpu[0001-0002,0004]; not fully checked: gpu0003")
}
