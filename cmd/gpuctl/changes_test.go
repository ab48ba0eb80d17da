//go:build unix

package main

import (
	"strings"
	"testing"

	"gpuctl/internal/expect"
	"gpuctl/internal/lab"
)

func testReboot(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "-w", "gpu[0001-0002]", "-N2", "--gres=gpu:8")
	l.AwaitJob(t, id, "RUNNING")
	node := func(name string) string { return l.Run(t, "root", "scontrol", "show", "node", name) }
	_, said := loggingIn(t, l, "alice").run(1, "reboot", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, said, "AdminLevel=Administrator")

	u := loggingIn(t, l, "sam").configure("drain: {sudo: true}")
	u.run(0, "reboot", "gpu0001", "--reason", `new "driver"`, "--yes")
	expect.Contains(t, node("gpu0001"), "REBOOT_REQUESTED", "NextState=RESUME", `Reason=new "driver"`)
	l.AwaitJob(t, id, "RUNNING")
	u.run(0, "undrain", "gpu0001", "--yes")
	expect.Equal(t, strings.Contains(node("gpu0001"), "REBOOT"), false)

	// A node that somebody else took out does not come back by itself, and reboots only once it is empty.
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "state=drain", "reason=DIMM")
	_, said = u.run(0, "reboot", "gpu0002", "--reason", "DIMM", "--yes")
	expect.Contains(t, said+node("gpu0002"), "will stay out", "NextState=DOWN", "REBOOT_REQUESTED")
	l.Run(t, "root", "scancel", id)
	lab.Await(t, "the reboot", func() bool { return strings.Contains(node("gpu0002"), "REBOOT_ISSUED") })
	expect.Equal(t, column(u.report("journal"), "action"), []any{"reboot", "undrain", "reboot"})
}

func testRequeue(t *testing.T, l *lab.Lab) {
	array, pinned, done := l.Submit(t, "alice", "--array=0-1", "--gres=gpu:8"), l.Submit(t, "alice", "--no-requeue"), l.Submit(t, "alice", "--wrap=true")
	for id, state := range map[string]string{array + "_0": "RUNNING", array + "_1": "RUNNING", pinned: "RUNNING", done: "COMPLETED"} {
		l.AwaitJob(t, id, state)
	}
	u := loggingIn(t, l, "alice")
	for id, why := range map[string]string{done: "is completed", pinned: "--no-requeue", array: "name one such as " + array + "_", "99999": "no job 99999", "1,2": "not the id of one job"} {
		_, said := u.run(1, "requeue", id, "--yes")
		expect.Contains(t, said, why)
	}
	_, said := loggingIn(t, l, "bob").run(1, "requeue", array+"_1", "--yes")
	expect.Contains(t, said, "its owner")
	_, said = u.run(1, "requeue", array+"_1")
	expect.Contains(t, said, "it will lose all since its last checkpoint", "add --yes")

	u.run(0, "requeue", array+"_1", "--yes")
	l.AwaitJob(t, array+"_1", "PENDING")
	l.AwaitJob(t, array+"_0", "RUNNING")
	record := u.report("journal").Items[0]
	expect.Equal(t, []any{record["job"], record["result"], record["state_before"]}, []any{array + "_1", "done", "running"})
}
