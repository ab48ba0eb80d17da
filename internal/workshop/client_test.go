package workshop

import (
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	gossh "golang.org/x/crypto/ssh"

	"gpuctl/test/expect"
)

// A display collects what is written to it, and lets a test wait for some text.
type display struct {
	t testing.TB

	mu     sync.Mutex
	target interface {
		io.Writer
		String() string
	}
	changed chan struct{}
}

func newConsole(t testing.TB) *display {
	t.Helper()
	return &display{t: t, target: new(strings.Builder), changed: make(chan struct{}, 1)}
}

func (d *display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	select {
	case d.changed <- struct{}{}:
	default:
	}
	return d.target.Write(p)
}

func (d *display) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.target.String()
}

// find waits for a pattern, and returns the match and its groups. It returns nil if the pattern never shows.
func (d *display) find(pattern string) []string {
	re, timeout := regexp.MustCompile(pattern), time.After(90*time.Second)
	for {
		if groups := re.FindStringSubmatch(d.String()); groups != nil {
			return groups
		}
		select {
		case <-d.changed:
		case <-timeout:
			d.t.Errorf("%q did not show in:\n%s", pattern, d)
			return nil
		}
	}
}

// await is like find, but ends the test if the pattern never shows.
func (d *display) await(pattern string) []string {
	groups := d.find(pattern)
	if groups == nil {
		d.t.FailNow()
	}
	return groups
}

// An invitation is what the host's console tells the guests.
type invitation struct{ address, password, fingerprint string }

func readInvitation(console *display) invitation {
	found := console.await(`ssh -p (\d+) YOUR-NAME@(\S+)\s+Password +(\S+)\s+Host key +(\S+)\n`)
	return invitation{address: found[2] + ":" + found[1], password: found[3], fingerprint: found[4]}
}

func (i invitation) dial(t testing.TB, user string, auth gossh.AuthMethod) (*gossh.Client, error) {
	t.Helper()
	checkKey := func(_ string, _ net.Addr, key gossh.PublicKey) error {
		expect.Equal(t, gossh.FingerprintSHA256(key), i.fingerprint)
		return nil
	}
	client, err := gossh.Dial("tcp", i.address, &gossh.ClientConfig{User: user, Auth: []gossh.AuthMethod{auth}, HostKeyCallback: checkKey})
	if err == nil {
		t.Cleanup(func() { client.Close() })
	}
	return client, err
}

func (i invitation) logIn(t testing.TB, user string) *gossh.Client {
	t.Helper()
	client, err := i.dial(t, user, gossh.Password(i.password))
	expect.OK(t, err)
	return client
}

// A terminal is a guest's window.
type terminal struct {
	*display
	session *gossh.Session
	keys    io.Writer
}

func (i invitation) join(t testing.TB, user string, width, height int) *terminal {
	t.Helper()
	session, err := i.logIn(t, user).NewSession()
	expect.OK(t, err)
	emulator := vt.NewEmulator(width, height)
	term := &terminal{display: newConsole(t), session: session}
	term.target = emulator
	session.Stdout, session.Stderr = term.display, term.display
	term.keys, err = session.StdinPipe()
	expect.OK(t, err)
	go func() { _, _ = io.Copy(io.Discard, emulator) }() // it blocks on a query unless its answers are read
	expect.OK(t, session.RequestPty("xterm-256color", height, width, nil))
	expect.OK(t, session.Shell())
	return term
}

func (term *terminal) press(keys string) *terminal {
	if _, err := io.WriteString(term.keys, keys); err != nil {
		term.t.Errorf("press %q: %v", keys, err)
	}
	return term
}
