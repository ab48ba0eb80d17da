//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A follower is a running gpuctl events --follow.
type follower struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout io.Closer
	lines  *bufio.Scanner
	seen   []string // the kind and the subject of each event so far
}

func follow(t *testing.T, u *user, args ...string) *follower {
	t.Helper()
	cmd := u.command(append([]string{"events", "--follow", "-o", "json"}, args...)...)
	stdout, err := cmd.StdoutPipe()
	expect.OK(t, err)
	expect.OK(t, cmd.Start())
	return &follower{t: t, cmd: cmd, stdout: stdout, lines: bufio.NewScanner(stdout)}
}

// await reads events up to one with this kind and subject.
func (f *follower) await(event string) {
	f.t.Helper()
	for f.lines.Scan() {
		var e struct{ Kind, Subject string }
		expect.OK(f.t, json.Unmarshal(f.lines.Bytes(), &e))
		f.seen = append(f.seen, e.Kind+" "+e.Subject)
		if strings.HasPrefix(e.Kind+" "+e.Subject, event) {
			return
		}
	}
	f.t.Fatalf("the output ended without %q: %q", event, f.seen)
}

func TestFollowingEventsEndsCleanly(t *testing.T) {
	for name, end := range map[string]func(*follower) error{
		"Ctrl+C":        func(f *follower) error { return f.cmd.Process.Signal(os.Interrupt) },
		"a closed pipe": func(f *follower) error { return f.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			f := follow(t, newUser(t, "--demo", "--nodes", "8"), "--filter", "kind=xid")
			f.await("xid")
			expect.OK(t, end(f))
			expect.OK(t, f.cmd.Wait())
			expect.Equal(t, len(f.seen), 1)
		})
	}
}

func TestFollowingAReplayListsItsEventsOldestFirst(t *testing.T) {
	u, args := newUser(t), strings.Fields(storedFiles.Replace("@demo events -o csv"))
	listed, _ := u.run(0, args...)
	followed, _ := u.run(0, append(args, "--follow")...)
	want := slices.Collect(strings.Lines(listed))
	slices.Reverse(want[1:])
	expect.Equal(t, slices.Collect(strings.Lines(followed)), want)
}

func TestFollowingEventsOnTheLab(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	drain := func(node string) {
		l.Run(t, "root", "scontrol", "update", "nodename="+node, "state=drain", "reason=fan")
	}
	drain("gpu0001")
	u := sshUser(t, l, "olga")
	f := follow(t, u, "--filter", "gpu[0001-0003]")
	f.await("drain gpu0001")
	u.run(0, "drain", "gpu0002", "--reason", "cable", "--yes", "--force") // both the journal and the scheduler report this one
	f.await("drain gpu0002")
	drain("gpu0003")
	f.await("drain gpu0003")
	expect.OK(t, f.cmd.Process.Signal(os.Interrupt))
	expect.OK(t, f.cmd.Wait())
	expect.Equal(t, f.seen, []string{"drain gpu0001", "drain gpu0002", "drain gpu0003"})
}
