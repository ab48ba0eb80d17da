package socket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/time/rate"
)

// These limit what one account can cost the server.
const (
	maxConnections    = 64
	requestsPerSecond = 10
	requestBurst      = 4 * maxConnections
)

// A Listener accepts the connections of any local account, up to a limit for each.
type Listener struct {
	*net.UnixListener

	mu       sync.Mutex
	accounts map[uint32]*account // by uid
}

// An account is a uid that has connected.
type account struct {
	uid         uint32
	connections int // guarded by the listener's mu
	requests    *rate.Limiter
	busy        chan struct{} // has a value while a costly request of the account runs

	mu   sync.Mutex
	name string // empty until it has been looked up
}

// Listen creates the socket. It replaces one that a server has left behind.
func Listen(ctx context.Context, path string) (*Listener, error) {
	if !hasPeerCredentials {
		return nil, errors.New("--socket needs Linux, because it asks the kernel which user is connecting")
	}
	const longestPath = 107
	if len(path) > longestPath {
		return nil, fmt.Errorf("--socket: the path of a socket may have at most %d bytes, and this one has %d", longestPath, len(path))
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), removeStale(ctx, path)); err != nil {
		return nil, fmt.Errorf("--socket: %w", err)
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, fmt.Errorf("--socket: %w", err)
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(fmt.Errorf("--socket: %w", err), l.Close())
	}
	return &Listener{UnixListener: l, accounts: map[uint32]*account{}}, nil
}

func removeStale(ctx context.Context, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // listening reports whatever is wrong with the path
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists, and is not a socket", path)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	switch {
	case err == nil:
		return errors.Join(fmt.Errorf("another server is listening at %s", path), conn.Close())
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	default:
		return err
	}
}

// Accept returns the next connection of an account that is within its limit.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if uid, err := peerUID(conn); err == nil {
			if a := l.admit(uid); a != nil {
				return &accountConn{Conn: conn, account: a, leave: sync.OnceFunc(func() { l.leave(a) })}, nil
			}
		}
		_ = conn.Close() // the client polls by itself
	}
}

// admit returns nil if the account has too many connections.
func (l *Listener) admit(uid uint32) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[uid]
	if a == nil {
		a = &account{uid: uid, requests: rate.NewLimiter(requestsPerSecond, requestBurst), busy: make(chan struct{}, 1)}
		l.accounts[uid] = a
	}
	if a.connections >= maxConnections {
		return nil
	}
	a.connections++
	return a
}

// leave forgets the account's name with its last connection, since a uid may be given to someone else.
func (l *Listener) leave(a *account) {
	l.mu.Lock()
	a.connections--
	last := a.connections == 0
	l.mu.Unlock()
	if last {
		a.forgetName()
	}
}

// An accountConn is a connection with the account that made it.
type accountConn struct {
	net.Conn
	account *account
	leave   func()

	mu    sync.Mutex
	focus func(nodes []string) // sets the focus of the connection's stream; nil without one
}

func (c *accountConn) Close() error {
	c.leave()
	return c.Conn.Close()
}
