//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A screenSession runs gpuctl on a pseudo-terminal, and keeps what an emulator would show.
type screenSession struct {
	t   testing.TB
	cmd *exec.Cmd
	pty *os.File

	mu       sync.Mutex
	emulator *vt.Emulator
	modes    map[ansi.Mode]bool // the latest value of each mode
}

func (u *user) open(args ...string) *screenSession {
	u.t.Helper()
	const width, height = 160, 45
	term := &screenSession{t: u.t, cmd: u.command(args...), emulator: vt.NewEmulator(width, height)}
	term.modes = map[ansi.Mode]bool{}
	term.emulator.SetCallbacks(vt.Callbacks{
		EnableMode: func(m ansi.Mode) { term.modes[m] = true }, DisableMode: func(m ansi.Mode) { term.modes[m] = false },
	})
	var err error
	term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: width, Rows: height})
	expect.OK(u.t, err)
	go func() { _, _ = io.Copy(term.pty, term.emulator) }() // This sends the emulator's answers to gpuctl's queries.
	go func() { _, _ = io.Copy(term, term.pty) }()
	u.t.Cleanup(func() {
		if u.t.Failed() {
			u.t.Logf("the screen was:\n%s", term.screen())
		}
		_, _ = term.cmd.Wait(), term.pty.Close()
	})
	return term
}

func (term *screenSession) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.Write(p)
}

func (term *screenSession) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String()
}

func (term *screenSession) press(keys string) *screenSession {
	term.t.Helper()
	_, err := term.pty.WriteString(keys)
	expect.OK(term.t, err)
	return term
}

// await waits until the screen matches the pattern, and returns its groups. A space in the pattern matches one or more spaces.
func (term *screenSession) await(pattern string) (groups []string) {
	term.t.Helper()
	re := regexp.MustCompile(strings.ReplaceAll(pattern, " ", " +"))
	lab.Await(term.t, "the screen to show "+pattern, func() bool {
		groups = re.FindStringSubmatch(term.screen())
		return groups != nil
	})
	return groups[1:]
}

func TestTheDemoInATerminal(t *testing.T) {
	u := newUser(t)
	term := u.open("demo", "--speed", "10", "--nodes", "16")
	term.await("SIMULATION")
	node := term.await(`> ✖ critical (gpu\d+) GPU \d fell off`)[0]
	term.press("D").await(node + " is draining")
	expect.OK(t, term.press("q").cmd.Wait())

	left, err := os.ReadDir(u.home)
	expect.OK(t, err)
	expect.Equal(t, len(left), 0)
}

func TestCtrlCEndsAUsersCommandAndNotTheCockpit(t *testing.T) {
	u := newUser(t).configure("nodes: {via: none}\ncommands:\n  nap: {run: 'echo napping on $NODE; exec sleep 600', key: N, needs: node}")
	term := u.open("--hosts", "n1")
	term.await("1 node")
	term.press("2").await("> n1")
	term.press("N").await("napping on n1")
	term.press("\x03").await("Press Enter")
	term.press("\r").await("Nap ended with signal: interrupt")
	expect.OK(t, term.press("q").cmd.Wait())
}

func TestALargeDrainAsksForItsCount(t *testing.T) {
	for answer, code := range map[string]int{"y": 1, "3": 0} {
		term := newUser(t, "--demo", "--nodes", "8").open("drain", "gpu[0001-0003]", "--reason", "x")
		term.await("Type the number of nodes, 3")
		expect.Equal(t, exitCode(term.press(answer+"\r").cmd.Wait()), code)
	}
}
