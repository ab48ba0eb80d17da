//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabTeam(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	l.Run(t, "root", "sacctmgr", "-i", "modify", "user", "bob", "set", "AdminLevel=Operator")
	l.Each(t, map[string]func(*testing.T, *lab.Lab){
		"reports remember across a reboot":  testReportsRemember,
		"an ended job keeps its figures":    testEndedJobIsRemembered,
		"a night with the cockpit closed":   testNight,
		"two operators with separate homes": testSeparateHomes,
		"the server restarts":               testServerRestarts,
		"each kind of account":              testAccounts,
		"a full disk":                       testHistoryOnAFullDisk,
	})
}

const (
	quickPolls = "poll: {scheduler: 2s, accounting: 2s, nodes: 2s, focus: 2s}\n"
	// noNodes shows that readings came from the server.
	noNodes = "nodes: {via: none}\n"
)

// loseGPU makes GPU 5 of gpu0002 fall off the bus.
func loseGPU(t *testing.T, l *lab.Lab) {
	t.Helper()
	const node = "gpu0002"
	gpus := lab.Eight(lab.IdleGPU())
	gpus[5].Lost = true
	expect.OK(t, l.LogXid(node, 5, 79, "GPU has fallen off the bus."))
	expect.OK(t, l.SetGPUs(node, gpus))
}

// item returns the first item whose field has a value, or nil.
func (e envelope) item(field string, value any) map[string]any {
	if at := slices.Index(column(e, field), value); at >= 0 {
		return e.Items[at]
	}
	return nil
}

func testReportsRemember(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "root")
	gpus := lab.Eight(lab.IdleGPU())
	gpus[3].RemapFailed = true
	expect.OK(t, l.SetGPUs("gpu0001", gpus))
	loseGPU(t, l)
	first := u.report("findings")
	expect.Equal(t, column(first, "id"), []any{"gpu-lost/gpu0002", "remap-failed/gpu0001"})

	expect.OK(t, l.SetPort("gpu0003", "mlx5_1", lab.Port{RateGbps: 400, LinkDowned: 4}))
	out, _ := u.run(2, "status", "--check")
	expect.Contains(t, out, "gpu0003", "went down 4 times")

	l.ShowReboot(t, "gpu0002")
	expect.OK(t, l.SetGPUs("gpu0002", lab.Eight(lab.IdleGPU())))
	var after envelope
	lab.Await(t, "the reboot to end the fault", func() bool {
		after = u.report("findings")
		return after.item("id", "gpu-lost/gpu0002") == nil
	})
	expect.Equal(t, after.item("id", "remap-failed/gpu0001")["first_seen_time"], first.item("id", "remap-failed/gpu0001")["first_seen_time"])
	expect.Equal(t, after.item("id", "port-flapping/gpu0003")["verdict"], "drain")

	out, _ = u.run(0, "node", "gpu0002")
	expect.Contains(t, out, "Earlier findings", "GPU 5 fell off the bus", "(before the last boot)")
	expect.Equal(t, strings.Count(out, "Xid 79  0000"), 1)
	expect.Equal(t, u.report("events").item("kind", "cleared")["subject"], "gpu0002")
	expect.Equal(t, u.report("lemons").item("node", "gpu0001")["faults"], 1.0)

	files, err := filepath.Glob(filepath.Join(u.home, ".local/state/gpuctl/*.db"))
	expect.OK(t, err)
	expect.Equal(t, len(files), 1)
	expect.OK(t, os.WriteFile(files[0], []byte(strings.Repeat("not a database\n", 100)), 0o600))
	_, stderr := u.run(0, "findings")
	expect.Contains(t, stderr, "the history was damaged", files[0]+".damaged-")
	_, stderr = u.run(0, "findings")
	expect.Equal(t, strings.Contains(stderr, "damaged"), false)
}

func testEndedJobIsRemembered(t *testing.T, l *lab.Lab) {
	const secret = "hunter2"
	expect.OK(t, l.SetGPUs("gpu0002", lab.Eight(lab.BusyGPU(40, 1830))))
	id := l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:8", "-o", "oom.log",
		"--wrap=while [ ! -e stop ]; do sleep 0.2; done; echo 'torch.OutOfMemoryError: CUDA out of memory. "+secret+"'; exit 1")
	awaitAccounting(t, l, id, "RUNNING")
	u := sshUser(t, l, "alice")
	expect.Equal(t, u.job(id)["mfu_percent"], 40.0)

	l.Run(t, "alice", "touch", "stop")
	awaitAccounting(t, l, id, "FAILED")
	expect.OK(t, l.ResetHardware())
	lab.Await(t, "the cause", func() bool { return u.job(id)["cause_kind"] == "memory" })
	l.Run(t, "alice", "rm", "oom.log", "stop")
	for _, job := range []map[string]any{u.job(id), u.report("jobs", "--since", "1h").item("id", id)} {
		expect.Equal(t, []any{job["mfu_percent"], job["cause_kind"], job["cause_line"]}, []any{40.0, "memory", nil})
	}
	out, _ := u.run(0, "job", id)
	expect.Contains(t, out, "from gpuctl's history")

	files, _ := filepath.Glob(filepath.Join(u.home, ".local/state/gpuctl/*.db"))
	stored, err := os.ReadFile(files[0])
	expect.OK(t, err)
	expect.Equal(t, strings.Contains(string(stored), secret), false)
}

func testNight(t *testing.T, l *lab.Lab) {
	server := startTeamServer(t, l, quickPolls)
	u := sshUser(t, l, "root").configure(noNodes)
	u.awaitAttached()
	evening := u.open()
	evening.await("No problems found on 32 GPUs")
	expect.OK(t, evening.press("q").cmd.Wait())

	time.Sleep(3 * time.Second) // An Xid's time can be as early as the server's last visit to its node.
	watcher := sshUser(t, l, "bob").configure(noNodes)
	loseGPU(t, l)
	// One sweep can read the kernel log before the fault and nvidia-smi after it. The reboot must wait for the Xid.
	lab.Await(t, "the fault's Xid", func() bool {
		return strings.Contains(fmt.Sprint(watcher.report("findings").item("id", "gpu-lost/gpu0002")), "fell off the bus")
	})
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "state=down", "reason=GPU lost")
	lab.Await(t, "the outage", func() bool { return watcher.report("events").item("kind", "down") != nil })
	l.ShowReboot(t, "gpu0002")
	expect.OK(t, l.SetGPUs("gpu0002", lab.Eight(lab.IdleGPU())))
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "state=resume")
	lab.Await(t, "the end of the fault to be saved", func() bool {
		return watcher.report("events", "--since", "2d").item("kind", "cleared") != nil && server.saved("\"end\":")
	})
	server.stop("KILL")
	server.start()

	u.awaitAttached()
	morning := u.open()
	morning.await("Since you last looked")
	morning.press("L").await("gpu0002 GPU 5 fell off the bus")
	morning.await("ended: GPU 5")
	expect.OK(t, morning.press("q").cmd.Wait())
	out, _ := watcher.run(0, "handover")
	expect.Contains(t, out, "gpu0002", "Xid 79")
}

// saved reports whether the server's history file has some text.
func (s *teamServer) saved(text string) bool {
	files, _ := filepath.Glob(s.dir + "/gpuctl/*.db")
	journals, _ := filepath.Glob(s.dir + "/gpuctl/*.db-journal")
	return len(files) == 1 && strings.Contains(s.read("gpuctl/"+filepath.Base(files[0])), text) && journals == nil
}

func testSeparateHomes(t *testing.T, l *lab.Lab) {
	const allowed, forbidden = "AuthenticationMethods publickey", "AuthenticationMethods publickey\nDisableForwarding yes"
	restartSSH := func(old, config string) {
		l.Edit(t, "ssh/sshd_config", old, config)
		l.Stop(t, lab.LoginSSH)
		l.RestoreDaemons(t)
	}
	restartSSH(allowed, forbidden)
	defer restartSSH(forbidden, allowed)
	loseGPU(t, l)
	startTeamServer(t, l, "")
	root, bob := sshUser(t, l, "root"), sshUser(t, l, "bob").configure(noNodes+"ssh: {client: native}")
	bob.awaitAttached()

	before := l.RPCs(t, "bob")
	cockpit := bob.open()
	cockpit.await("gpu0002 GPU 5 fell off")
	root.run(0, "claim", "gpu-lost/gpu0002")
	root.run(0, "note", "gpu0002", "reseat the tray")
	cockpit.await(`gpu0002 GPU 5 fell off.* root`)
	bob.run(0, "snooze", "gpu-lost/gpu0002", "--note", "ticket 4411")
	finding := root.report("findings").item("id", "gpu-lost/gpu0002")
	expect.Equal(t, []any{finding["owner"], finding["snoozed_by"]}, []any{"root", "bob"})
	expect.Equal(t, l.RPCs(t, "bob"), before)

	root.run(0, "drain", "gpu0003", "--reason", "fan", "--yes")
	expect.Equal(t, bob.report("nodes").item("name", "gpu0003")["drain"], "drained")
	expect.Equal(t, fmt.Sprint(column(bob.report("journal"), "user")), fmt.Sprint(column(root.report("journal"), "user")))
	expect.Equal(t, len(bob.report("journal").Items), 4)
	expect.OK(t, cockpit.press("q").cmd.Wait())

	_, stderr := sshUser(t, l, "root", "--hosts", "gpu0001", "--server", "/run/gpuctl/gpuctl.sock").run(0, "nodes")
	expect.Contains(t, stderr, "it serves another cluster")
}

func testServerRestarts(t *testing.T, l *lab.Lab) {
	server := startTeamServer(t, l, quickPolls)
	root, bob := sshUser(t, l, "root").configure(quickPolls), sshUser(t, l, "bob").configure(noNodes)
	bob.awaitAttached()
	cockpit := root.open()
	cockpit.await("No problems found on 32 GPUs")
	cockpit.press("9").await("server ✓ ok")

	server.stop("KILL")
	cockpit.await("polls the cluster by itself")
	loseGPU(t, l)
	cockpit.press("1").await("gpu0002 GPU 5 fell off")
	cockpit.press("d").await("Drain gpu0002")
	cockpit.await("scontrol update")
	lab.Await(t, "the drain", func() bool {
		cockpit.press("\r")
		state, _ := l.NodeState(t, "gpu0002")
		return strings.HasPrefix(state, "drain")
	})
	_, stderr := bob.run(0, "nodes")
	expect.Contains(t, stderr, "it is not running, so gpuctl polls the cluster by itself")

	// The node is rebooted before the server is back, so only the cockpit has seen the fault.
	l.ShowReboot(t, "gpu0002")
	expect.OK(t, l.SetGPUs("gpu0002", lab.Eight(lab.IdleGPU())))
	server.start()
	lab.Await(t, "the evidence to reach the other operator", func() bool {
		out, _ := bob.command("node", "gpu0002").Output()
		return strings.Contains(string(out), "Earlier findings") && strings.Contains(string(out), "(before the last boot)")
	})
	lab.Await(t, "the drain to reach the other operator", func() bool {
		bob.run(0, "nodes")
		return bob.report("journal").item("node", "gpu0002")["result"] == "done"
	})
	cockpit.press("9").await("server ✓ ok")
	expect.OK(t, cockpit.press("q").cmd.Wait())
}

func testAccounts(t *testing.T, l *lab.Lab) {
	l.Configure(t, "PrivateData=jobs,usage,users")
	gpus := lab.Eight(lab.BusyGPU(20, 1830))
	gpus[0], gpus[1] = lab.BusyGPU(60, 1830), lab.BusyGPU(50, 1830)
	expect.OK(t, l.SetGPUs("gpu0002", gpus))
	own := l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:2")
	l.AwaitJob(t, own, "RUNNING")
	other := l.Submit(t, "sam", "-w", "gpu0002", "--gres=gpu:3", "-J", "secret-project")
	awaitAccounting(t, l, other, "RUNNING")
	expect.OK(t, l.LogXid("gpu0002", 3, 13, "pid=7, name=secret-project, Graphics Exception"))
	server := startTeamServer(t, l, quickPolls)

	for _, name := range []string{"root", "olga", "bob"} {
		u := sshUser(t, l, name).configure(noNodes)
		u.awaitAttached()
		jobs := u.report("jobs")
		expect.Equal(t, []any{name, jobs.item("id", own)["mfu_percent"], jobs.item("id", other)["mfu_percent"]}, []any{name, 55.0, 20.0})
	}
	sshUser(t, l, "root").run(0, "note", "gpu0002", "secret-project is hot")

	alice := sshUser(t, l, "alice").configure(noNodes)
	jobs := alice.report("jobs")
	expect.Equal(t, []any{column(jobs, "id"), column(jobs, "mfu_percent")}, []any{[]any{own}, []any{55.0}})
	expect.Equal(t, column(alice.report("gpus"), "util_percent"), []any{100.0, 100.0, nil, nil, nil, nil, nil, nil})
	expect.Equal(t, alice.report("findings").Items, nil)
	for _, command := range [][]string{{"jobs", "--since", "1h"}, {"node", "gpu0002"}, {"events"}, {"journal"}, {"lemons"}, {"handover"}} {
		out, stderr := alice.run(0, append(command, "-o", "json")...)
		expect.Equal(t, []any{command, strings.Contains(out+stderr, "secret-project"), strings.Contains(out, `"sam"`)}, []any{command, false, false})
	}
	_, stderr := alice.run(0, "note", "gpu0001", "mine")
	expect.Contains(t, stderr, "only you can see this")
	bob := sshUser(t, l, "bob", "--server", "/run/gpuctl/gpuctl.sock")
	expect.Equal(t, column(bob.report("journal"), "user"), []any{"root"})

	// The server has watched both jobs. A user who never did gets the history of their own, and not of the other.
	l.Run(t, "root", "scancel", own, other)
	awaitAccounting(t, l, own, "CANCELLED+")
	server.stop("TERM")
	server.start()
	bob.awaitAttached()
	alice = sshUser(t, l, "alice").configure(noNodes)
	expect.Equal(t, alice.job(own)["mfu_percent"], 55.0)
	expect.Equal(t, bob.job(other)["mfu_percent"], 20.0)
	out, _ := alice.command("job", other, "-o", "json").Output()
	expect.Equal(t, strings.Contains(string(out), `"mfu_percent": 20`), false)
}

func testHistoryOnAFullDisk(t *testing.T, l *lab.Lab) {
	disk := l.NewDisk(t)
	_, inLab, _ := strings.Cut(disk.Dir, "/root")
	l.Run(t, "root", "install", binary, l.Path("gpuctl"))
	expect.OK(t, os.WriteFile(l.Path("full.yaml"), []byte(labFindings+"history: {path: "+inLab+"/}"), 0o644))
	check := func() string {
		return l.Run(t, "root", "sh", "-c", `"$0" status --check --config "$1" 2>&1; true`, l.Path("gpuctl"), l.Path("full.yaml"))
	}
	loseGPU(t, l)
	expect.Contains(t, check(), "CRITICAL")

	// From here on only the history has the Xid, and the node has not been rebooted.
	expect.OK(t, l.ResetHardware())
	disk.Fill(t)
	expect.Contains(t, check(), "CRITICAL", "Xid 79", "this run is missing from the history", "disk is full")
	l.Run(t, "root", "mount", "-o", "remount,ro", inLab) // not even the lock can be written
	expect.Contains(t, check(), "CRITICAL", "Xid 79", "this run is missing from the history")
	l.Run(t, "root", "mount", "-o", "remount,rw", inLab)
	disk.Free(t)
	out := check()
	expect.Contains(t, out, "CRITICAL", "Xid 79")
	expect.Equal(t, strings.Contains(out, "warning:"), false)
}
