//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func testCancel(t *testing.T, l *lab.Lab) {
	array := l.Submit(t, "alice", "--array=0-5%2", "--gres=gpu:8")
	done := l.Submit(t, "alice", "--wrap=true")
	mixed := l.Submit(t, "alice", "--hold", "-N1", ":", "-N1")
	for id, state := range map[string]string{array + "_0": "RUNNING", array + "_1": "RUNNING", done: "COMPLETED"} {
		l.AwaitJob(t, id, state)
	}
	const config = "nodes: {via: none}\n"
	u := sshUser(t, l, "alice").configure(config)
	for id, why := range map[string]string{
		done: "is already completed", array: "is an array", mixed: "heterogeneous", mixed + "+1": "heterogeneous", "99999": "no job 99999",
	} {
		_, stderr := u.run(1, "cancel", id, "--yes")
		expect.Contains(t, stderr, why)
	}
	_, stderr := sshUser(t, l, "bob").configure(config).run(1, "cancel", array+"_1", "--yes")
	expect.Contains(t, stderr, "its owner")
	_, stderr = u.run(1, "cancel", array+"_1")
	expect.Contains(t, stderr, "may be doing useful work", "add --yes")

	_, stderr = u.run(0, "cancel", array+"_4", "--yes")
	expect.Contains(t, stderr, "because the job is pending")
	expect.Equal(t, l.Run(t, "root", "squeue", "-h", "-r", "-j", array, "-S", "i", "-t", "PD", "-o", "%K"), "2\n3\n5")
	record := u.report("journal").Items[0]
	expect.Equal(t, fmt.Sprint(record["action"], " ", record["job"], " ", record["result"]), "cancel "+array+"_4 done")

	sam := sshUser(t, l, "sam").configure(config + "drain: {sudo: true}")
	const rule, withScancel = "NOPASSWD: /usr/bin/scontrol update", "NOPASSWD: /usr/bin/scancel [0-9]*, /usr/bin/scontrol update"
	_, stderr = sam.run(1, "cancel", array+"_1", "--yes")
	expect.Contains(t, stderr, "sudo refused")
	l.Edit(t, "etc/sudoers", rule, withScancel)
	defer l.Edit(t, "etc/sudoers", withScancel, rule)
	_, stderr = sam.run(0, "cancel", array+"_1", "--yes")
	expect.Contains(t, stderr, "sudo -n /usr/bin/scancel "+array+"_1")
	l.AwaitJob(t, array+"_1", "CANCELLED")
	l.AwaitJob(t, array+"_0", "RUNNING")
}

func testTell(t *testing.T, l *lab.Lab) {
	job := l.Submit(t, "alice", "--gres=gpu:8", "--job-name=@channel example.org")
	l.AwaitJob(t, job, "RUNNING")
	u := sshUser(t, l, "olga").configure("nodes: {via: none}")
	_, stderr := u.run(1, "tell", job, "--yes")
	expect.Contains(t, stderr, "set notify.webhook or notify.alertmanager")

	chat, alertmanager := startChat(t), startAlertmanager(t)
	u.configure(fmt.Sprintf("nodes: {via: none}\nnotify: {webhook: %q, alertmanager: %q}", chat.url, alertmanager))
	u.run(0, "tell", job, "--dry-run")
	expect.Equal(t, chat.all(), "")
	for range 2 {
		_, stderr = u.run(0, "tell", job, "--yes", "--message", "<!here> by noon?")
	}
	wanted := []string{"alice, does your job " + job + " (＠channel example[.]org) still need its 8 GPUs? It runs on", "From olga: ‹!here› by noon?"}
	expect.Contains(t, chat.all(), append(wanted, "NOTICE in lab (tell): job "+job)...)

	var alerts []struct{ Labels, Annotations map[string]string }
	_, body := get(t, http.DefaultClient, alertmanager+"/api/v2/alerts")
	expect.OK(t, json.Unmarshal([]byte(body), &alerts))
	expect.Equal(t, len(alerts), 2)
	expect.Equal(t, alerts[0].Labels["user"], "alice")
	expect.Contains(t, alerts[0].Annotations["description"], wanted...)

	journal, _ := u.run(0, "journal", "-o", "json")
	expect.Contains(t, journal, `"tell"`, "by noon?")
	expectNoSecret(t, "the output or the journal", stderr+journal)
}

func testDoctorOnRepairs(t *testing.T, l *lab.Lab) {
	l.InstallFabricTools(t, "gpu0001")
	out, _ := sshUser(t, l, "olga").run(0, "doctor")
	expect.Contains(t, out, "missing  right to repair", "you may not reset a GPU on gpu[0001,0003-0004]", "you may not run ibnetdiscover on gpu0001",
		"docs/operate/repair.md#rights", "node tests")
	out, _ = sshUser(t, l, "root").run(0, "doctor")
	expect.Contains(t, out, "ok       right to repair  granted on the nodes checked: gpu[0001,0003-0004]")
}
