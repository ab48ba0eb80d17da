package workshop

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"charm.land/ssh"
	gossh "golang.org/x/crypto/ssh"

	"gpuctl/internal/connect"
	"gpuctl/test/expect"
	"gpuctl/tui"
)

// TestMain lets the test binary stand in for gpuctl as a guest's process. Its argument can make that process crash or stall.
func TestMain(m *testing.M) {
	switch {
	case !IsGuestProcess():
		m.Run()
	case os.Args[1] == "crash":
		panic(fmt.Sprint("environment ", os.Environ()))
	case os.Args[1] == "stall":
		time.Sleep(time.Hour)
	default:
		if err := RunCockpit(context.Background(), os.Stdin, os.Stdout); err != nil {
			panic(err)
		}
		os.Exit(0)
	}
}

// A host runs a workshop on loopback, and types at its console.
type host struct {
	invitation
	*display
	commands io.Writer
	done     chan struct{} // closed when Serve has returned
}

func startWorkshop(t *testing.T, adjust func(*Server)) *host {
	program, err := os.Executable()
	expect.OK(t, err)
	input, commands := io.Pipe()
	h := &host{display: newConsole(t), commands: commands, done: make(chan struct{})}
	s, err := Listen(t.Context(), Options{
		Address: "0", HostKeyPath: filepath.Join(t.TempDir(), "state", "key"), MaxGuests: 3, Console: h.display,
		Demo: connect.Demo{Scenario: "healthy", Nodes: 4, Seed: 1, Speed: 10}, GuestCommand: []string{program, "cockpit"},
	})
	expect.OK(t, err)
	s.limits.passwordDelay = 0
	adjust(s)
	go func() {
		defer close(h.done)
		if err := s.Serve(t.Context(), input); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		commands.Close()
		<-h.done
	})
	h.invitation = readInvitation(h.display)
	return h
}

func unchanged(*Server) {}

func (h *host) run(command string) *host {
	fmt.Fprintln(h.commands, command)
	return h
}

func TestTheHostRunsALesson(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, unchanged)
	h.run("list").await("There are no guests")
	ana := h.join(t, "ana", 80, 24)
	ana.await("A quiet day")

	h.run("inject fire").await(`There is no fault "fire". Choose from xid, straggler`)
	h.run("inject storage-stall").await("Injected storage-stall for 1 guest")
	ana.await("Everything has stopped")
	late := h.join(t, "late\x1b[2J", 80, 24)
	late.await("Everything has stopped")

	ana.press(":call storage\r").await("Debrief: storage-stall")
	h.await(`ana, storage-stall: solved in \d`)
	h.run("list").await(`ana +storage-stall +solved in \S+\nlate\\x1b\[2J +storage-stall +working\nGuests who have solved it: 1 of 2`)
	late.press(":debrief\r")
	h.await("asked for the answer")
	late.press(":call storage\r")
	h.await("after seeing the answer")
	expect.OK(t, late.press("q").session.Wait())

	h.run("start job-died").await("Started job-died")
	ana.await("Your job has died")
	expect.OK(t, ana.session.WindowChange(10, 40))
	ana.await("too small")
	h.run("quit")
	ana.await("the workshop has ended")
	<-h.done
}

func TestAGuestReachesNothingOutsideTheSimulation(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, unchanged)
	marker := filepath.Join(t.TempDir(), "ran")

	client := h.logIn(t, "bo")
	session, err := client.NewSession()
	expect.OK(t, err)
	expect.Fails(t, session.Start("touch "+marker), "failed")
	expect.Fails(t, session.RequestSubsystem("sftp"), "failed")
	expect.Fails(t, session.Setenv("TMUX", marker), "failed")
	accepted, err := session.SendRequest("auth-agent-req@openssh.com", true, nil)
	expect.OK(t, err)
	expect.Equal(t, accepted, false)
	_, err = client.NewSession()
	expect.Fails(t, err, "one session")
	_, err = client.Dial("tcp", h.address)
	expect.Fails(t, err, "unsupported channel type")
	_, err = client.Listen("tcp", "127.0.0.1:0")
	expect.Fails(t, err, "denied")

	session, err = h.logIn(t, "bo").NewSession()
	expect.OK(t, err)
	printed := newConsole(t)
	session.Stderr = printed
	expect.OK(t, session.Shell())
	printed.await("needs a terminal")

	theme := filepath.Join(t.TempDir(), "theme.yaml")
	expect.OK(t, os.WriteFile(theme, []byte("background: '#000000'\n"), 0o600))
	term := h.join(t, "bo", 200, 40)
	term.await("A quiet day")
	term.press("2!").await("need a live cluster")
	term.press(":theme " + theme + "\r").await("no theme")
	if _, err := os.Stat(marker); err == nil {
		t.Error("a guest ran a command")
	}
}

func TestAWrongPasswordIsRefusedAfterThreeTries(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, unchanged)
	tries := 0
	guess := gossh.PasswordCallback(func() (string, error) {
		tries++
		return h.password[:len(h.password)-tries], nil
	})
	_, err := h.dial(t, "bo", gossh.RetryableAuthMethod(guess, 10))
	expect.Fails(t, err, "handshake failed")
	if tries > 4 { // the client may ask for one more before it sees that the server has gone
		t.Errorf("the server allowed %d tries", tries)
	}
}

func TestConnectionsThatDoNotLogInAreLimited(t *testing.T) {
	t.Parallel()
	greeting := func(h *host) (net.Conn, string) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", h.address)
		expect.OK(t, err)
		t.Cleanup(func() { conn.Close() })
		text, _ := io.ReadAll(io.LimitReader(conn, 4))
		return conn, string(text)
	}
	h := startWorkshop(t, func(s *Server) { s.limits.logins = 1 })
	_, first := greeting(h)
	_, second := greeting(h)
	expect.Equal(t, []string{first, second}, []string{"SSH-", ""})

	conn, _ := greeting(startWorkshop(t, func(s *Server) { s.limits.loginTime = 10 * time.Millisecond }))
	_, err := io.Copy(io.Discard, conn) // it returns when the server disconnects
	expect.OK(t, err)
}

func TestAFullWorkshopRefusesGuestsUntilOneLeaves(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, func(s *Server) { s.room.capacity = 2 })
	first := h.join(t, "bo", 80, 24)
	h.await("bo joined")
	h.join(t, "bo", 80, 24)
	h.await(`bo \(2\) joined`)
	h.join(t, "cy", 80, 24).await("the workshop is full")
	expect.OK(t, first.session.Close())
	h.await("bo left")
	h.join(t, "cy", 80, 24)
	h.await("cy joined")
}

func TestAStalledCockpitHoldsUpNobodyAndIsKilled(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, func(s *Server) { s.opts.GuestCommand[1] = "stall" })
	stalled := h.join(t, "bo", 80, 24)
	stalled.await("Starting")
	h.run("inject xid").run("inject hang").run("start hang").run("list").await(`bo +- +starting`)
	h.join(t, "cy", 80, 24).await("Starting")
	h.run("quit")
	stalled.await("the workshop has ended")
	<-h.done
}

func TestAnIdleGuestIsDisconnected(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, func(s *Server) { s.limits.idleTime = time.Millisecond })
	h.join(t, "bo", 80, 24).await("without a key press")
	h.await("bo left")
}

func TestACrashEndsOnlyItsOwnSession(t *testing.T) {
	t.Parallel()
	h := startWorkshop(t, func(s *Server) { s.opts.GuestCommand[1] = "crash" })
	for _, name := range []string{"bo", "cy"} {
		term := h.join(t, name, 120, 24)
		term.await("your cockpit has crashed")
		expect.Equal(t, strings.Contains(term.String(), "panic"), false)
		environment := h.await(`The cockpit of ` + name + ` crashed: exit status 2\s+panic: environment \[(.*)\]`)[1]
		expect.Equal(t, environment, "GPUCTL_WORKSHOP_GUEST=1 GOGC=40 GOMAXPROCS=2")
	}
}

func TestARestartKeepsTheHostKeyAndChangesThePassword(t *testing.T) {
	opts := Options{Address: "0", HostKeyPath: filepath.Join(t.TempDir(), "key"), Demo: connect.Demo{Scenario: "xid", Nodes: 4}}
	start := func() invitation {
		console := newConsole(t)
		opts.Console = console
		s, err := Listen(t.Context(), opts)
		expect.OK(t, err)
		expect.OK(t, s.Serve(t.Context(), strings.NewReader("quit\n")))
		return readInvitation(console)
	}
	first, second := start(), start()
	if first.fingerprint != second.fingerprint || first.password == second.password {
		t.Errorf("the invitations were %+v and %+v", first, second)
	}

	expect.OK(t, os.WriteFile(opts.HostKeyPath, []byte("damaged"), 0o600))
	_, err := Listen(t.Context(), opts)
	expect.Fails(t, err, "use the host key "+opts.HostKeyPath)
}

func TestOnlyANamedHostOpensTheWorkshop(t *testing.T) {
	for typed, want := range map[string]string{
		"2222": "127.0.0.1:2222", ":2222": "127.0.0.1:2222", "[]:2222": "127.0.0.1:2222", "0.0.0.0:2222": "0.0.0.0:2222", "[::1]:2222": "[::1]:2222",
	} {
		got, err := listenAddress(typed)
		expect.OK(t, err)
		expect.Equal(t, got, want)
	}
	for _, typed := range []string{"", ":", "0.0.0.0", "ssh", "70000", "-1", "::1"} {
		_, err := listenAddress(typed)
		expect.Fails(t, err, "--listen needs a port")
	}
}

func TestAWindowsSizeIsLimited(t *testing.T) {
	expect.Equal(t, sizeOf(ssh.Window{Width: 1 << 30, Height: 1 << 30}), tui.Size{Width: 300, Height: 100})
	expect.Equal(t, sizeOf(ssh.Window{}), tui.Size{Width: 80, Height: 24})
}
