//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A gate is a wrapper of scontrol that pauses before and after each update, until the test lets it continue.
type gate struct {
	t   *testing.T
	dir string
}

const gatedScontrol = `#!/bin/sh
[ "$1" = update ] || exec /usr/bin/scontrol "$@"
hold() { echo >>"${0%/*}/at-$1"; until [ -e "${0%/*}/pass-$1" ]; do sleep 0.1; done; }
hold before; /usr/bin/scontrol "$@"; code=$?
hold after; exit $code
`

// gated returns an administrator whose changes go through a gate.
func gated(t *testing.T, l *lab.Lab, config string) (*user, gate) {
	t.Helper()
	const name = "olga"
	g := gate{t, l.Run(t, name, "mktemp", "-d", "-p", l.Path("home/"+name))}
	expect.OK(t, os.WriteFile(filepath.Join(g.dir, "scontrol"), []byte(gatedScontrol), 0o755))
	return sshUser(t, l, name).configure(fmt.Sprintf("slurm: {bin_dir: %s}\nnodes: {via: none}\n%s", g.dir, config)), g
}

func (g gate) arrivals(where string) int {
	lines, _ := os.ReadFile(filepath.Join(g.dir, "at-"+where)) // The file does not exist before the first update.
	return len(lines)
}

func (g gate) await(where string) {
	g.t.Helper()
	lab.Await(g.t, "an update to be held "+where+" it is sent", func() bool { return g.arrivals(where) > 0 })
}

func (g gate) pass(where string) gate {
	g.t.Helper()
	expect.OK(g.t, os.WriteFile(filepath.Join(g.dir, "pass-"+where), nil, 0o644))
	return g
}

// A drainProcess is a running `gpuctl drain gpu0001`.
type drainProcess struct {
	*exec.Cmd
	output bytes.Buffer
}

func (u *user) startDrain(reason string) *drainProcess {
	u.t.Helper()
	d := &drainProcess{Cmd: u.command("drain", "gpu0001", "--reason", reason, "--yes")}
	d.Stdout, d.Stderr = &d.output, &d.output
	expect.OK(u.t, d.Start())
	return d
}

func (d *drainProcess) expectExit(t *testing.T, code int, wantOutput ...string) {
	t.Helper()
	if got := exitCode(d.Wait()); got != code {
		t.Errorf("the drain exited with %d; want %d\n%s", got, code, &d.output)
	}
	expect.Contains(t, d.output.String(), wantOutput...)
}

func (u *user) journalResults() string {
	u.t.Helper()
	return fmt.Sprint(column(u.report("journal"), "result"))
}

func firstNodeState(t *testing.T, l *lab.Lab) string {
	t.Helper()
	state, reason := l.NodeState(t, "gpu0001")
	return state + ": " + reason
}

// slurmctld finds the request on its socket when it resumes, after scontrol has timed out.
func testDrainUnanswered(t *testing.T, l *lab.Lab) {
	u, g := gated(t, l, "")
	d := u.startDrain("fan")
	g.await("before")
	l.Freeze(t, lab.Controller)
	g.pass("before").await("after")

	l.RestoreDaemons(t)
	g.pass("after")
	d.expectExit(t, 0, "done")
	expect.Equal(t, []any{firstNodeState(t, l), u.journalResults(), g.arrivals("before")}, []any{"drained: fan", "[done]", 1})
}

func testDrainCutOff(t *testing.T, l *lab.Lab) {
	u, g := gated(t, l, "")
	d := u.startDrain("fan")
	g.pass("before").await("after")
	l.Stop(t, lab.LoginSSH)
	d.expectExit(t, 1, "the outcome is unknown", "check it before trying again")
	expect.Equal(t, []any{firstNodeState(t, l), u.journalResults(), g.arrivals("before")}, []any{"drained: fan", "[unknown]", 1})
}

func testDrainKilled(t *testing.T, l *lab.Lab) {
	for _, c := range []struct{ held, want string }{{"before", "idle: none"}, {"after", "drained: fan"}} {
		u, g := gated(t, l, "")
		d := u.startDrain("fan")
		if c.held == "after" {
			g.pass("before")
		}
		g.await(c.held)
		expect.OK(t, d.Process.Kill())
		d.expectExit(t, -1)
		lab.Await(t, "the held update to end", func() bool { return !strings.Contains(fmt.Sprint(l.Processes(t, "olga")), g.dir) })

		// The next gpuctl reports the unknown outcome, and does not retry the drain.
		g.pass("before").pass("after")
		handover, _ := u.run(0, "handover")
		expect.Contains(t, handover, "gpu0001", "unknown")
		expect.Equal(t, []any{firstNodeState(t, l), u.journalResults(), g.arrivals("before")}, []any{c.want, "[unknown]", 1})
	}
}

func testDrainOutlastsCockpit(t *testing.T, l *lab.Lab) {
	u, g := gated(t, l, "")
	term := u.open()
	term.await("4 nodes")
	term.press("2").await("> gpu0001")
	term.press("d").await("scontrol update")
	term.press("fan").await("reason=fan")
	term.press("\r")
	g.await("before")
	expect.OK(t, term.cmd.Process.Signal(syscall.SIGTERM))
	term.await("waiting for the current change")
	g.pass("before").pass("after")
	term.await("the drain of gpu0001 is done")
	expect.OK(t, term.cmd.Wait())
	expect.Equal(t, []any{firstNodeState(t, l), u.journalResults()}, []any{"drained: fan", "[done]"})
}

func testTwoOperators(t *testing.T, l *lab.Lab) {
	root := sshUser(t, l, "root").configure("nodes: {via: none}")
	olga, g := gated(t, l, "")

	// One operator acts while the other is at the confirmation prompt.
	term := olga.open("drain", "gpu0001", "--reason", "fan")
	term.await("Go ahead")
	root.startDrain("DIMM").expectExit(t, 0)
	term.press("y\r").await(`nothing was changed: gpu0001 has changed in the meantime.*\(root: DIMM\)`)
	expect.Equal(t, []any{exitCode(term.cmd.Wait()), firstNodeState(t, l), g.arrivals("before")}, []any{1, "drained: DIMM", 0})

	// One operator acts after the other's command, but before the other has read the node's state back.
	d := olga.startDrain("fan")
	g.pass("before").await("after")
	root.startDrain("PSU").expectExit(t, 0, "old reason: gpu0001: DIMM; fan (olga")
	g.pass("after")
	d.expectExit(t, 0)
	expect.Equal(t, []any{firstNodeState(t, l), olga.journalResults()}, []any{"drained: DIMM; fan; PSU", "[done]"})

	// The same happens, but the second operator uses scontrol, which replaces the reason.
	olga, g = gated(t, l, "")
	d = olga.startDrain("cable")
	g.pass("before").await("after")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0001", "state=drain", "reason=RMA")
	g.pass("after")
	d.expectExit(t, 1, "(root: RMA)")
	expect.Equal(t, []any{firstNodeState(t, l), olga.journalResults()}, []any{"drained: RMA", "[failed]"})
}

func testFullDisk(t *testing.T, l *lab.Lab) {
	disk := l.NewDisk(t)
	u, g := gated(t, l, fastPolls)
	u.env = append(u.env, "XDG_STATE_HOME="+disk.Dir, "XDG_CACHE_HOME="+disk.Dir, "TMPDIR="+disk.Dir)
	term := u.open("--record", filepath.Join(disk.Dir, "night.rec"))
	term.await("4 nodes")

	disk.Fill(t)
	u.startDrain("fan").expectExit(t, 1, "nothing was changed", "no space left")
	expect.Equal(t, g.arrivals("before"), 0)
	term.press("9").await("the recording to .* has stopped: no space left")
	term.awaitSources("slurm ok").expectResponsive()

	// The disk has room for the journal's intent record, but not for its outcome record.
	disk.Free(t)
	term.press("2").await("> gpu0001")
	term.press("d").await("scontrol update")
	term.press("fan").await("reason=fan")
	term.press("\r")
	g.await("before")
	fillLastBlock(t, filepath.Join(disk.Dir, "gpuctl", "journal.jsonl"))
	disk.Fill(t)
	g.pass("before").pass("after")
	term.await("gpu0001 is drained.*But the outcome is missing from the journal")
	expect.Equal(t, u.journalResults(), "[unknown]")

	disk.Free(t)
	lab.Await(t, "the outcome", func() bool { return u.journalResults() == "[done]" })
	term.quit()
	replay := newUser(t, "--replay", filepath.Join(disk.Dir, "night.rec"))
	expect.Equal(t, replay.report("status").Mode, "replay")
}

func fillLastBlock(t *testing.T, journal string) {
	t.Helper()
	text, err := os.ReadFile(journal)
	expect.OK(t, err)
	blanks := bytes.Repeat([]byte{'\n'}, os.Getpagesize()-len(text)%os.Getpagesize())
	expect.OK(t, os.WriteFile(journal, append(text, blanks...), 0o600))
}
