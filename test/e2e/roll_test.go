//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabRollAndAutopilot(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"a roll that is killed":         testRoll,
		"a roll that fails":             testFailingRoll,
		"autopilot from Xid to service": testAutopilot,
	})
}

func testRoll(t *testing.T, l *lab.Lab) {
	for _, node := range l.Nodes {
		l.InstallTests(t, node)
	}
	job := l.Submit(t, "alice", "-w", "gpu0001", "--gres=gpu:8")
	l.AwaitJob(t, job, "RUNNING")
	ran, gate := l.Path("home/root/rolled"), l.Path("home/root/gate")
	command := fmt.Sprintf(`uname -n >>%s; until [ -e %s ]; do sleep 0.1; done; echo "it's upgraded"`, ran, gate)
	args := []string{"roll", "gpu[0001-0003]", "--run", command, "--max", "1", "--reason", "driver 580"}
	rolled := func() []string {
		text, _ := os.ReadFile(ran) // It is missing at first.
		return strings.Fields(string(text))
	}

	root := sshUser(t, l, "root")
	first := root.start(t, args...)
	lab.Await(t, "the command", func() bool { return len(rolled()) > 0 })
	first.kill()
	expect.Equal(t, l.Run(t, "root", "sinfo", "-h", "-p", "batch", "-t", "drain", "-o", "%N"), "gpu0002")
	expect.OK(t, os.WriteFile(gate, nil, 0o644))
	second := root.start(t, args...).await("gpu0001: draining")
	expect.Equal(t, rolled(), []string{"gpu0002", "gpu0003"})
	l.Run(t, "root", "scancel", job)
	done := second.wait(0)
	expect.Equal(t, column(done, "stage"), []any{"returned", "returned", "returned"})
	expect.Equal(t, readFile(t, done.Items[1]["folder"], "run.txt"), "it's upgraded\n")

	root.start(t, args...).wait(0)
	expect.Equal(t, rolled(), []string{"gpu0002", "gpu0003", "gpu0001"})
	expect.Equal(t, []int{l.TestRuns("gpu0001"), l.TestRuns("gpu0002"), l.TestRuns("gpu0003")}, []int{1, 1, 1})
}

func testFailingRoll(t *testing.T, l *lab.Lab) {
	root := sshUser(t, l, "root")
	args := []string{"roll", "gpu[0001-0004]", "--run", "echo no such package >&2; exit 100", "--max", "2", "--reason", "driver 580"}
	_, refusal := root.run(1, append(args, "--yes")...)
	expect.Contains(t, refusal, "more than 10%")
	stopped := root.start(t, append(args, "--force")...).wait(3)
	expect.Equal(t, column(stopped, "stage"), []any{"needs-person", "needs-person", nil, nil})
	expect.Contains(t, fmt.Sprint(column(stopped, "detail")), "exit status 100: no such package", "the roll stopped after 2 failures")
	expect.Equal(t, l.Run(t, "root", "sinfo", "-h", "-p", "batch", "-t", "drain", "-o", "%N"), "gpu[0001-0002]")
}

func testAutopilot(t *testing.T, l *lab.Lab) {
	const node = "gpu0002"
	l.InstallTests(t, node)
	chat := startChat(t)
	root := sshUser(t, l, "root").configure(fmt.Sprintf("%sauto: {repair: true}\nnotify: {webhook: %q}", quickPolls, chat.url))
	awaitLog := func(s *service, text string) {
		t.Helper()
		lab.Await(t, "serve to log "+text, func() bool { return strings.Contains(s.logged(), text) })
	}

	watching := root.serve(t)
	loseGPU(t, l)
	awaitLog(watching, "Autopilot would repair a node")
	watching.stop()
	expectState(t, l, node, "idle")

	acting := root.serve(t, "--act")
	finishReboot(t, l, node)
	chat.await("Autopilot returned gpu0002 to service")
	expect.Contains(t, chat.all(), "Autopilot drained gpu0002", "Autopilot is rebooting gpu0002")
	expectState(t, l, node, "idle")
	journal := root.report("journal")
	expect.Equal(t, column(journal, "action"), []any{"repair", "collect", "reboot", "test", "undrain"})
	expect.Equal(t, journal.Items[0]["user"], any("autopilot"))
	acting.stop()

	for _, other := range []string{"gpu0001", "gpu0003", "gpu0004"} {
		expect.OK(t, l.LogXid(other, 5, 79, fallenOffBus))
	}
	burst := root.serve(t, "--act")
	chat.await("Autopilot has stopped, because")
	burst.stop()
	awaitLog(root.serve(t, "--act"), "until a person runs")
	root.run(3, "autopilot")
	root.run(0, "autopilot", "reset")
	root.run(0, "autopilot")
}

// BenchmarkXidToDrain measures the autopilot with the default polling.
func BenchmarkXidToDrain(b *testing.B) {
	l := lab.Start(b)
	var slowest time.Duration
	for b.Loop() {
		b.StopTimer()
		l.Reset(b)
		s := newUser(b, "--ssh", "login", "--ssh-config", l.SSHConfig).configure("auto: {drain: true}").serve(b, "--act")
		// Every node has then just been read, which is the worst time for an Xid to appear.
		s.await(`gpuctl_source_gpus_read\S+ 32`)
		b.StartTimer()
		began := time.Now()
		expect.OK(b, l.LogXid("gpu0003", 5, 79, fallenOffBus))
		lab.Await(b, "the drain", func() bool {
			state, _ := l.NodeState(b, "gpu0003")
			return state == "drained"
		})
		slowest = max(slowest, time.Since(began))
		s.stop()
	}
	b.ReportMetric(slowest.Seconds(), "s-at-most")
}
