//go:build unix

package e2e

import (
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func testReboot(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "-w", "gpu[0001-0002]", "-N2", "--gres=gpu:8")
	l.AwaitJob(t, id, "RUNNING")
	node := func(name string) string { return l.Run(t, "root", "scontrol", "show", "node", name) }
	_, stderr := sshUser(t, l, "alice").run(1, "reboot", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, stderr, "AdminLevel=Administrator")

	u := sshUser(t, l, "sam").configure("drain: {sudo: true}")
	u.run(0, "reboot", "gpu0001", "--reason", `new "driver"`, "--yes")
	expect.Contains(t, node("gpu0001"), "REBOOT_REQUESTED", "NextState=RESUME", `Reason=new "driver"`)
	l.AwaitJob(t, id, "RUNNING")
	u.run(0, "undrain", "gpu0001", "--yes")
	expect.Equal(t, strings.Contains(node("gpu0001"), "REBOOT"), false)

	// A node that somebody else drained does not return to service by itself. It reboots only when its jobs have ended.
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "state=drain", "reason=DIMM")
	_, stderr = u.run(0, "reboot", "gpu0002", "--reason", "DIMM", "--yes")
	expect.Contains(t, stderr+node("gpu0002"), "will stay out", "DRAIN", "REBOOT_REQUESTED")
	l.Run(t, "root", "scancel", id)
	lab.Await(t, "the reboot", func() bool { return strings.Contains(node("gpu0002"), "REBOOT_ISSUED") })
	expect.Equal(t, column(u.report("journal"), "action"), []any{"reboot", "undrain", "reboot"})

	// It must come back drained, not down. ReturnToService=2 would resume a node that is down, and being down would count as an outage.
	l.FinishReboot(t, "gpu0002")
	lab.Await(t, "the node to come back drained", func() bool { state, _ := l.NodeState(t, "gpu0002"); return state == "drained" })

	// The NextState of the cancelled reboot must not apply to a later reboot.
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0001", "state=drain", "reason=DIMM")
	u.run(0, "reboot", "gpu0001", "--reason", "DIMM", "--yes", "--force")
	lab.Await(t, "the second reboot", func() bool { return strings.Contains(node("gpu0001"), "REBOOT_ISSUED") })
	l.FinishReboot(t, "gpu0001")
	lab.Await(t, "that node to come back drained", func() bool { state, _ := l.NodeState(t, "gpu0001"); return state == "drained" })
}

func testHolds(t *testing.T, l *lab.Lab) {
	const rma = "RMA-1234 do not resume"
	expectState := func(node, state, reason string) {
		t.Helper()
		gotState, gotReason := l.NodeState(t, node)
		expect.Equal(t, gotState+": "+gotReason, state+": "+reason)
	}
	l.Run(t, "olga", "scontrol", "update", "nodename=gpu0001", "state=drain", "reason="+rma)
	u := sshUser(t, l, "sam").configure("drain: {sudo: true}")
	u.run(0, "drain", "gpu[0001-0003]", "--reason", "firmware", "--yes", "--force")
	expectState("gpu0001", "drained", rma+"; firmware")
	expect.Equal(t, column(u.report("nodes"), "reason_by"), []any{"sam", "sam", "sam", nil})
	_, stderr := u.run(1, "drain", "gpu0004", "--reason", "one more", "--yes")
	expect.Contains(t, stderr, "counting 2 nodes that gpuctl took out of service in the last hour")

	gpus := lab.Eight(lab.BusyGPU(0, 1980))
	gpus[5].Lost = true
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	_, stderr = u.run(1, "undrain", "gpu[0001-0003]", "--yes")
	expect.Contains(t, stderr, "gpu0001 ("+rma+")", "gpu0003: it is still faulty (GPU 5: lost); --force")
	expectState("gpu0001", "drained", rma)
	expectState("gpu0002", "idle", "none")
	expectState("gpu0003", "drained", "firmware")

	_, stderr = u.run(0, "reboot", "gpu0003", "--reason", "lost", "--dry-run")
	expect.Contains(t, stderr, "gpu0003 will stay out of service")
	u.run(0, "undrain", "gpu0003", "--yes", "--force")
	expectState("gpu0003", "idle", "none")

	l.Stop(t, "sshd-gpu0001")
	_, stderr = u.run(0, "undrain", "gpu0001", "--yes")
	expect.Contains(t, stderr, "warning: gpu0001 could not be read")
	expectState("gpu0001", "idle", "none")
}

func testRequeue(t *testing.T, l *lab.Lab) {
	array := l.Submit(t, "alice", "--array=0-1", "--gres=gpu:8")
	pinned := l.Submit(t, "alice", "--no-requeue")
	done := l.Submit(t, "alice", "--wrap=true")
	for id, state := range map[string]string{array + "_0": "RUNNING", array + "_1": "RUNNING", pinned: "RUNNING", done: "COMPLETED"} {
		l.AwaitJob(t, id, state)
	}
	u := sshUser(t, l, "alice")
	for id, why := range map[string]string{
		done: "is completed", pinned: "--no-requeue", array: "name one such as " + array + "_", "99999": "no job 99999", "1,2": "not the id of one job",
	} {
		_, stderr := u.run(1, "requeue", id, "--yes")
		expect.Contains(t, stderr, why)
	}
	_, stderr := sshUser(t, l, "bob").run(1, "requeue", array+"_1", "--yes")
	expect.Contains(t, stderr, "its owner")
	_, stderr = u.run(1, "requeue", array+"_1")
	expect.Contains(t, stderr, "work lost: up to", "add --yes")

	u.run(0, "requeue", array+"_1", "--yes")
	l.AwaitJob(t, array+"_1", "PENDING")
	l.AwaitJob(t, array+"_0", "RUNNING")
	record := u.report("journal").Items[0]
	expect.Equal(t, []any{record["job"], record["result"], record["state_before"]}, []any{array + "_1", "done", "running"})
}
