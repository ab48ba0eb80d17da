//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A teamServer is the command of the systemd unit, running on the lab's login node as olga. She administers Slurm, and is not root.
type teamServer struct {
	t    testing.TB
	lab  *lab.Lab
	dir  string // has its program, its config, its state and its log
	args []string
	cmd  *exec.Cmd // nil while it is stopped
}

// labFindings is the setting that keeps this machine's uptime and disks from raising findings on the lab's nodes.
const labFindings = "findings: {boot_grace: 1s, full_percent: 101, clear_after: 1s}\n"

func startTeamServer(t testing.TB, l *lab.Lab, config string) *teamServer {
	t.Helper()
	trackSources()
	unit, err := os.ReadFile("../../deploy/gpuctl-serve.service")
	expect.OK(t, err)
	setting := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(string(unit))[1]
	}

	s := &teamServer{t: t, lab: l, dir: l.Run(t, "olga", "mktemp", "-d", l.Path("home/olga/server-XXX"))}
	l.Run(t, "root", "install", "-d", "-o", "olga", "-m", setting("RuntimeDirectoryMode"), "/run/"+setting("RuntimeDirectory"))
	l.Run(t, "root", "install", "-D", "-m", "755", binary, s.dir+"/bin/gpuctl")
	expect.OK(t, os.WriteFile(s.dir+"/config.yaml", []byte(labFindings+config), 0o644))
	command := strings.NewReplacer("/usr", s.dir, "$OPTIONS", "--listen 127.0.0.1:0 --config "+s.dir+"/config.yaml").Replace(setting("ExecStart"))
	script := "echo $$ >" + s.dir + "/pid; exec " + command + " 2>>" + s.dir + "/log"
	s.args = []string{"setpriv", "--no-new-privs", "env", "XDG_STATE_HOME=" + s.dir, "sh", "-c", script}
	t.Cleanup(func() {
		s.stop("TERM")
		if t.Failed() {
			t.Logf("the server's log was:\n%s", s.read("log"))
		}
		l.Run(t, "root", "rm", "-rf", "/run/gpuctl", s.dir)
	})
	s.start()
	return s
}

func (s *teamServer) read(name string) string {
	text, _ := os.ReadFile(s.dir + "/" + name)
	return strings.TrimSpace(string(text))
}

// start returns when the server has read the scheduler.
func (s *teamServer) start() {
	s.t.Helper()
	const ready = "source=slurm state=ok"
	before := strings.Count(s.read("log"), ready)
	var err error
	s.cmd, err = s.lab.Command(context.WithoutCancel(s.t.Context()), "olga", s.args...)
	expect.OK(s.t, err)
	expect.OK(s.t, s.cmd.Start())
	lab.Await(s.t, "the server to read Slurm", func() bool { return strings.Count(s.read("log"), ready) > before })
}

func (s *teamServer) signal(name string) {
	s.t.Helper()
	s.lab.Run(s.t, "root", "sh", "-c", "kill -"+name+" "+s.read("pid"))
}

func (s *teamServer) stop(signal string) {
	s.t.Helper()
	if s.cmd == nil {
		return
	}
	s.signal(signal)
	if err := s.cmd.Wait(); err != nil && signal == "TERM" {
		s.t.Errorf("the server ended with %v", err)
	}
	s.cmd = nil
}

// source returns one field of a source in a report, or nil if the report has no such source.
func (e envelope) source(name, field string) any {
	for _, source := range e.Sources {
		if source["name"] == name {
			return source[field]
		}
	}
	return nil
}

// awaitAttached waits until a user's reports attach to the server, and it has read every node.
func (u *user) awaitAttached() {
	u.t.Helper()
	lab.Await(u.t, "the server to have read every node", func() bool {
		e := u.report("nodes")
		return e.source("server", "state") == "ok" && !strings.Contains(fmt.Sprint(column(e, "health")), "unknown")
	})
}
