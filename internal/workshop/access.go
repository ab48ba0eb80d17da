package workshop

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"charm.land/ssh"
	gossh "golang.org/x/crypto/ssh"
)

// newPassword returns 60 random bits, in a form that is easy to copy from a slide.
func newPassword() string {
	text := strings.ToLower(rand.Text())
	return text[:4] + "-" + text[4:8] + "-" + text[8:12]
}

func (s *Server) checkPassword(_ ssh.Context, password string) bool {
	if subtle.ConstantTimeCompare([]byte(password), []byte(s.password)) == 1 {
		return true
	}
	time.Sleep(s.limits.passwordDelay) // with the limit on logins, this limits the rate of guesses
	return false
}

// restrict allows only what a cockpit needs: one session with a terminal. The server has no handler for anything else, so it refuses it.
func (s *Server) restrict(server *ssh.Server) error {
	const passwordTries = 3
	server.ServerConfigCallback = func(ssh.Context) *gossh.ServerConfig { return &gossh.ServerConfig{MaxAuthTries: passwordTries} }
	server.ConnCallback = s.admit
	server.ChannelHandlers = map[string]ssh.ChannelHandler{"session": openSession}
	server.RequestHandlers = map[string]ssh.RequestHandler{}
	server.SubsystemHandlers = map[string]ssh.SubsystemHandler{}
	return nil
}

// A connection is one client, from the moment that it connects.
type connection struct {
	net.Conn
	endLogin   func() // stops the login's timer, and frees its place; it may be called more than once
	hasSession atomic.Bool
}

type connectionKey struct{}

func connectionOf(ctx ssh.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// admit accepts a new connection, unless too many are logging in. It closes the connection if no cockpit is opened in time.
func (s *Server) admit(ctx ssh.Context, conn net.Conn) net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logins >= s.limits.logins {
		return nil
	}
	s.logins++
	timer := time.AfterFunc(s.limits.loginTime, func() { _ = conn.Close() })
	c := &connection{Conn: conn, endLogin: sync.OnceFunc(func() {
		timer.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logins--
	})}
	ctx.SetValue(connectionKey{}, c)
	context.AfterFunc(ctx, c.endLogin)
	return conn
}

func openSession(server *ssh.Server, conn *gossh.ServerConn, channel gossh.NewChannel, ctx ssh.Context) {
	if connectionOf(ctx).hasSession.Swap(true) {
		_ = channel.Reject(gossh.ResourceShortage, "the workshop allows one session on each connection")
		return
	}
	ssh.DefaultSessionHandler(server, conn, terminalOnly{channel}, ctx)
	connectionOf(ctx).closeSoon()
}

// closeSoon gives the client a moment to read what was sent, and to disconnect by itself.
func (c *connection) closeSoon() {
	const grace = 3 * time.Second
	time.AfterFunc(grace, func() { _ = c.Close() })
}

// terminalOnly is a session that refuses all requests but those of an interactive terminal.
// So a command, a subsystem, an environment variable or agent forwarding never reaches the SSH library.
type terminalOnly struct{ gossh.NewChannel }

func (t terminalOnly) Accept() (gossh.Channel, <-chan *gossh.Request, error) {
	channel, requests, err := t.NewChannel.Accept()
	if err != nil {
		return nil, nil, err
	}
	allowed := make(chan *gossh.Request)
	go func() {
		defer close(allowed)
		started := false // before the start, nothing reads a new window size, and the library would block on it
		for r := range requests {
			if r.Type == "pty-req" || r.Type == "shell" || r.Type == "window-change" && started {
				started = started || r.Type == "shell"
				allowed <- r
			} else {
				_ = r.Reply(false, nil)
			}
		}
	}()
	return channel, allowed, nil
}
