package e2e

import (
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabOutages(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"an unreadable kernel log is unknown": testUnreadKernelLog,
		"every port is down":                  testFabricDown,
		"maintenance does not page":           testMaintenance,
		"drained nodes are known about":       testDrainedNodes,
	})
}

func testUnreadKernelLog(t *testing.T, l *lab.Lab) {
	expect.OK(t, l.DenyKernelLog("gpu0002", "dmesg"))
	expect.OK(t, l.DenyKernelLog("gpu0002", "journalctl"))
	out, _ := sshUser(t, l, "olga").run(3, "status", "--check")
	expect.Contains(t, out, "GPUCTL UNKNOWN - Xids (the kernel log) not read on gpu0002", "list kernel-log in check.ignore")
	out, _ = sshUser(t, l, "olga").configure("check: {ignore: [kernel-log]}").run(0, "status", "--check")
	expect.Contains(t, out, "GPUCTL OK", "not checked yet: flapping links")
}

func testFabricDown(t *testing.T, l *lab.Lab) {
	l.AwaitJob(t, l.Submit(t, "alice", "-N2", "--gres=gpu:8"), "RUNNING")
	u := sshUser(t, l, "olga")
	for _, p := range u.report("ports").Items {
		expect.OK(t, l.SetPort(p["node"].(string), p["device"].(string), lab.Port{Down: true}))
	}
	out, _ := u.run(2, "status", "--check")
	expect.Contains(t, out, "GPUCTL CRITICAL - fabric: every port is down on 4 nodes")
}

func testMaintenance(t *testing.T, l *lab.Lab) {
	gpus := lab.Eight(lab.IdleGPU())
	gpus[2].NVLinksDown = 2
	expect.OK(t, l.SetGPUs("gpu0004", gpus))
	u := sshUser(t, l, "olga")
	u.run(2, "status", "--check")
	l.Run(t, "root", "scontrol", "create", "reservation", "reservation=repair", "starttime=now", "duration=60", "users=root", "flags=maint", "nodes=gpu0004")
	defer l.Run(t, "root", "scontrol", "delete", "reservation=repair")
	out, _ := u.run(0, "status", "--check")
	expect.Contains(t, out, "gpus_out_of_service=8")
}

func testDrainedNodes(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "olga")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu000[1-3]", "state=drain", "reason=new BIOS")
	out, _ := u.run(0, "status", "--check")
	expect.Contains(t, out, "24 GPUs out of service")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu000[1-3]", "state=undrain")
	u.run(0, "status", "--check")
}

// expectCounts checks the figures of status, and that the nodes' allocated GPUs add up to them.
func expectCounts(t *testing.T, u *user, want map[string]float64) {
	t.Helper()
	status, allocated := u.report("status").Items[0], 0.0
	for key, n := range want {
		expect.Equal(t, map[string]any{key: status[key]}, map[string]any{key: n})
	}
	for _, n := range u.report("nodes").Items {
		allocated += n["gpus_allocated"].(float64)
	}
	expect.Equal(t, allocated, want["gpus_allocated"])
}

// When the nodes go down the first time, Slurm 22.05 keeps the job's submit time. The second time, it keeps the nodes' GresUsed.
// That survives a reset of the lab, so this test has its own lab.
func TestLabAJobsNodesGoDownTwice(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	u := sshUser(t, l, "olga")
	id := l.Submit(t, "alice", "-N2", "-w", "gpu000[1-2]", "--gres=gpu:8", "--requeue")
	l.AwaitJob(t, l.Submit(t, "bob", "-w", "gpu0004", "--gres=gpu:4"), "RUNNING")
	for round := range 2 {
		l.AwaitJob(t, id, "RUNNING")
		lab.Await(t, "the job to reach accounting", func() bool { return l.Run(t, "root", "sacct", "-nX", "-s", "running", "-j", id) != "" })
		l.Run(t, "root", "scontrol", "update", "nodename=gpu000[1-3]", "state=down", "reason=power")
		l.AwaitJob(t, id, "PENDING")
		t.Log(l.Run(t, "root", "sinfo", "-hN", "-O", "NodeList,StateLong,GresUsed:40"))
		expectCounts(t, u, map[string]float64{"gpus_allocated": 4, "gpus_free": 4, "gpus_out_of_service": 24, "pending_jobs": 1})
		out, _ := u.run(2, "status", "--check")
		expect.Contains(t, out, "3 nodes down: gpu[0001-0003]; 24 GPUs out of service")
		if round == 1 {
			l.Run(t, "root", "scancel", id)
		}
		l.Run(t, "root", "scontrol", "update", "nodename=gpu000[1-3]", "state=resume")
	}
	expectCounts(t, u, map[string]float64{"gpus_allocated": 4})
}

func TestLabAJobsNodesStopResponding(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	l.Configure(t, "SlurmdTimeout=10")
	id := l.Submit(t, "alice", "-N2", "-w", "gpu000[1-2]", "--gres=gpu:8", "--requeue")
	l.AwaitJob(t, id, "RUNNING")
	l.Stop(t, "slurmd-gpu0001.out", "slurmd-gpu0002.out")
	l.AwaitJob(t, id, "PENDING")
	lab.Await(t, "both nodes to be down", func() bool { return l.Run(t, "root", "sinfo", "-h", "-t", "down", "-o", "%D") == "2" })
	u := sshUser(t, l, "olga")
	expectCounts(t, u, map[string]float64{"gpus_allocated": 0, "gpus_free": 16, "gpus_out_of_service": 16, "pending_jobs": 1})
	u.run(2, "status", "--check")
	if health := u.report("nodes").Items[0]["health"]; health == "ok" {
		t.Error("a node that went down by itself is ok")
	}
}
