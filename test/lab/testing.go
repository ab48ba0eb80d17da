package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
)

// Start starts a lab of four nodes that lasts until the test ends. It skips the test
// unless GPUCTL_LAB is set, and then fails it if the lab cannot start.
func Start(t testing.TB) *Lab { t.Helper(); return startFor(t, 4) }

func startFor(t testing.TB, nodes int) *Lab {
	t.Helper()
	if os.Getenv("GPUCTL_LAB") == "" {
		t.Skip("needs the lab; scripts/test runs it")
	}
	l, err := Up(t.Context(), nodes)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		down := l.Down
		if t.Failed() {
			t.Logf("the lab's logs are kept in %s", l.Path("log"))
			down = l.stop
		}
		if err := down(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// Each runs the tests, in random order, and resets the lab after each.
func (l *Lab) Each(t *testing.T, tests map[string]func(*testing.T, *Lab)) {
	t.Helper()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			defer l.Reset(t)
			test(t, l)
		})
	}
}

// Run runs a command on the login node as the user, and returns its output without the final newline.
func (l *Lab) Run(t testing.TB, user string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute) // cleanups call this too, after the test's context has ended
	defer cancel()
	cmd, err := l.Command(ctx, user, args...)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q as %s: %v: %s%s", args, user, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Submit submits a job and returns its id. The job sleeps, unless the options include --wrap.
func (l *Lab) Submit(t testing.TB, user string, options ...string) string {
	t.Helper()
	return l.Run(t, user, append([]string{"sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 3000"}, options...)...)
}

// Token returns a JWT for the user, with the given lifetime.
func (l *Lab) Token(t testing.TB, user string, lasts time.Duration) string {
	t.Helper()
	return strings.TrimSpace(strings.TrimPrefix(l.Run(t, user, "scontrol", "token", fmt.Sprint("lifespan=", int(lasts.Seconds()))), "SLURM_JWT="))
}

// AwaitJob waits until squeue shows a job in the given state.
func (l *Lab) AwaitJob(t testing.TB, id, state string) {
	t.Helper()
	Await(t, "job "+id+" to be "+state, func() bool {
		return strings.HasPrefix(l.Run(t, "root", "squeue", "-h", "-t", "all", "-j", id, "-o", "%T"), state)
	})
}

// NodeState returns a node's state, in sinfo's long form, and its reason.
func (l *Lab) NodeState(t testing.TB, node string) (state, reason string) {
	t.Helper()
	state, reason, _ = strings.Cut(l.Run(t, "root", "sinfo", "-h", "-p", "batch", "-n", node, "-o", "%T|%E"), "|")
	return strings.TrimSuffix(state, "*"), reason // * means "not responding", which shows briefly after a resume
}

// Configure adds a line to slurm.conf until the test ends.
func (l *Lab) Configure(t testing.TB, line string) {
	t.Helper()
	conf, err := os.ReadFile(l.SlurmConf)
	write := func(text string) {
		if err := cmp.Or(err, os.WriteFile(l.SlurmConf, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
		l.Run(t, "root", "scontrol", "reconfigure")
	}
	write(string(conf) + line + "\n")
	t.Cleanup(func() { write(string(conf)) })
}

// AtLeast reports whether the lab's Slurm is the given release, such as "24.11", or a later one.
func (l *Lab) AtLeast(t testing.TB, release string) bool {
	t.Helper()
	_, version, _ := strings.Cut(l.Run(t, "root", "scontrol", "--version"), " ")
	return version >= release
}

// Clients returns a folder with Slurm's commands, for use outside the lab. The installed ones may be too old for the lab's servers.
func (l *Lab) Clients(t testing.TB) string {
	t.Helper()
	pid, err := l.pid()
	expect.OK(t, err)
	for _, name := range []string{"scontrol", "squeue", "sacct", "sacctmgr"} {
		expect.OK(t, l.write("clients/"+name, fmt.Sprintf("#!/bin/sh\nexec nsenter --target %s --mount /usr/bin/%s \"$@\"\n", pid, name), 0o755))
	}
	return l.Path("clients")
}

// Edit replaces text in one of the lab's files. It writes in place, since the file may be mounted.
func (l *Lab) Edit(t testing.TB, name string, oldNew ...string) {
	t.Helper()
	text, err := os.ReadFile(l.Path(name))
	expect.OK(t, err)
	expect.OK(t, os.WriteFile(l.Path(name), []byte(strings.NewReplacer(oldNew...).Replace(string(text))), 0o644))
}

// RestartSlurm restarts slurmctld and each slurmd, for settings that scontrol reconfigure does not apply.
func (l *Lab) RestartSlurm(t testing.TB) {
	t.Helper()
	l.Stop(t, Controller)
	for _, node := range l.Nodes {
		l.Stop(t, "slurmd-"+node+".out")
	}
	l.Reset(t)
}

// Reset cancels every job, returns every node to service and restores the daemons and the hardware.
func (l *Lab) Reset(t testing.TB) {
	t.Helper()
	l.RestoreDaemons(t)
	if err := l.ResetHardware(); err != nil {
		t.Fatal(err)
	}
	l.Run(t, "root", "sh", "-c", "scancel -p batch; scancel -p debug; scontrol update nodename=ALL state=resume; true")
	Await(t, "idle nodes", func() bool {
		// A slurmd that has just been restarted may register once more, which Slurm takes for an unexpected reboot.
		if down := l.Run(t, "root", "sinfo", "-h", "-p", "batch", "-t", "down", "-o", "%N"); down != "" {
			l.Run(t, "root", "sh", "-c", `scontrol update nodename="$0" state=resume; true`, down)
		}
		return l.Run(t, "root", "sinfo", "-h", "-p", "batch", "-o", "%t") == "idle" && l.Run(t, "root", "squeue", "-h") == ""
	})
}

// Await polls until done returns true. Its deadline is long, because it only ends a test that has failed and does not check speed.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
