//go:build unix

package sshconn

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gpuctl/sources/internal/shell"
	"gpuctl/test/expect"
	"gpuctl/test/lab/sshlab"
)

// listenAndEcho returns the path of a socket that sends back what it gets.
func listenAndEcho(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "gpuctl it's-") //nolint:usetesting // the lab's user must be able to enter it
	expect.OK(t, err)
	path := filepath.Join(dir, "echo.sock")
	l, err := new(net.ListenConfig).Listen(t.Context(), "unix", path)
	expect.OK(t, err)
	expect.OK(t, errors.Join(os.Chmod(dir, 0o755), os.Chmod(path, 0o666)))
	t.Cleanup(func() { expect.OK(t, errors.Join(l.Close(), os.RemoveAll(dir))) })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return path
}

func expectEcho(t *testing.T, conn net.Conn) {
	t.Helper()
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{1, 100, 100_000} {
		sent, received := make([]byte, size), make([]byte, size)
		_, _ = random.Read(sent)
		go func() { _, _ = conn.Write(sent) }()
		_, err := io.ReadFull(conn, received)
		expect.OK(t, err)
		expect.Equal(t, bytes.Equal(sent, received), true)
	}
}

func TestASocketIsReachedWithOrWithoutForwarding(t *testing.T) {
	onlyPython := t.TempDir()
	for _, program := range []string{"sh", "id", "timeout", "pgrep", "python3"} {
		path, err := exec.LookPath("/usr/bin/" + program)
		if err == nil {
			expect.OK(t, os.Symlink(path, filepath.Join(onlyPython, program)))
		}
	}
	expect.OK(t, os.Chmod(filepath.Dir(onlyPython), 0o755))
	for name, config := range map[string][]string{
		"forwarding": {"MaxSessions 1"}, "perl": {"DisableForwarding yes"}, "python": {"DisableForwarding yes", "SetEnv PATH=" + onlyPython},
	} {
		t.Run(name, func(t *testing.T) {
			eachClient(t, func(t *testing.T, u testUser) {
				c, path := u.mustLogin(t, sshlab.Start(t, config...).Host("login")), listenAndEcho(t)
				_, err := c.DialSocket(t.Context(), path+".missing")
				expect.Equal(t, errors.Is(err, fs.ErrNotExist), true)

				conn, err := c.DialSocket(t.Context(), path)
				expect.OK(t, err)
				defer conn.Close()
				_, err = shell.Capture(t.Context(), c, "true")
				expect.OK(t, err)
				expectEcho(t, conn)

				expect.OK(t, os.Chmod(path, 0o600))
				_, err = c.DialSocket(t.Context(), path)
				expect.Fails(t, err, "Permission denied")
			})
		})
	}
}

func TestARelayGivesUpTheOnlySession(t *testing.T) {
	eachClient(t, func(t *testing.T, u testUser) {
		c := u.mustLogin(t, sshlab.Start(t, "DisableForwarding yes", "MaxSessions 1").Host("login"))
		conn, err := c.DialSocket(t.Context(), listenAndEcho(t))
		expect.OK(t, err)
		defer conn.Close()
		expectEcho(t, conn)
		_, err = shell.Capture(t.Context(), c, "true")
		expect.OK(t, err)
		_, err = conn.Read(make([]byte, 1))
		expect.Equal(t, errors.Is(err, io.EOF), true)
	})
}
