package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"gpuctl/cluster/textfmt"
	"gpuctl/sources/internal/shell"
)

const keepaliveEvery = 10 * time.Second

// A nativeDialer connects without OpenSSH.
type nativeDialer struct {
	settings *resolver
	keys     *keyring
	ask      func(question string, echo bool) (string, error) // nil if nobody can answer
	notices  io.Writer
	toNode   bool // the host is a compute node, which may hang up because it is booting or the tunnel dropped
}

func (d *nativeDialer) dial(ctx context.Context, host *settings) (*link, error) {
	l, err := d.hop(ctx, host, 0)
	if err != nil {
		return nil, err
	}
	done, stop := make(chan struct{}), l.stop
	go keepAlive(l.Client, done)
	l.stop = func() { close(done); stop() }
	return l, nil
}

// hop connects to host, through its ProxyJump or ProxyCommand if it has one.
func (d *nativeDialer) hop(ctx context.Context, host *settings, depth int) (*link, error) {
	if host.proxyJump == "" && host.proxyCommand != "" {
		return d.viaCommand(ctx, host)
	}
	transport, stop, err := d.openTransport(ctx, host, depth)
	if err != nil {
		return nil, err
	}
	client, err := d.handshake(ctx, transport, host)
	if err != nil {
		stop()
		return nil, err
	}
	return &link{Client: client, stop: stop}, nil
}

// openTransport opens the network connection to host. The caller must call stop when it has finished with it.
func (d *nativeDialer) openTransport(ctx context.Context, host *settings, depth int) (transport net.Conn, stop func(), err error) {
	dial := new(net.Dialer).DialContext
	stop = func() {}
	if host.proxyJump != "" {
		jump, err := d.jump(ctx, host.proxyJump, depth)
		if err != nil {
			return nil, nil, err
		}
		dial, stop = jump.DialContext, jump.close
	}
	ctx, cancel := context.WithTimeout(ctx, host.connectTimeout)
	defer cancel()
	transport, err = dial(ctx, "tcp", host.addr())
	if err != nil {
		stop()
		return nil, nil, unreachable(host.alias, err.Error())
	}
	return transport, stop, nil
}

// jump connects to the last host of a ProxyJump list, through the ones before it.
func (d *nativeDialer) jump(ctx context.Context, list string, depth int) (*link, error) {
	const maxJumps = 10
	if depth >= maxJumps {
		return nil, fmt.Errorf("ProxyJump %s forms a loop; correct the SSH config", list)
	}
	comma := strings.LastIndexByte(list, ',')
	resolved, err := d.settings.resolve(ctx, "ssh://"+strings.TrimPrefix(list[comma+1:], "ssh://"))
	if err != nil {
		return nil, err
	}
	host := *resolved
	if comma >= 0 {
		host.proxyJump = list[:comma]
	}
	return d.hop(ctx, &host, depth+1)
}

// handshake logs in over transport, which it closes on failure. It times out if the server accepts the connection and then stays
// silent. The timeout is paused while the user types.
func (d *nativeDialer) handshake(ctx context.Context, transport net.Conn, host *settings) (*ssh.Client, error) {
	var silent atomic.Bool
	deadline := time.AfterFunc(host.connectTimeout, func() { silent.Store(true); _ = transport.Close() })
	defer deadline.Stop()
	defer context.AfterFunc(ctx, func() { silent.Store(true); _ = transport.Close() })()

	var ask func(string, bool) (string, error)
	if d.ask != nil && !host.batchMode {
		ask = func(question string, echo bool) (string, error) {
			const approval = time.Minute // an answer may trigger a push notification to a phone
			deadline.Stop()
			defer deadline.Reset(approval)
			return d.ask(question, echo)
		}
	}
	config := &ssh.ClientConfig{User: host.user, Auth: d.keys.methods(ctx, host, ask)}
	hangUpIsFinal := !d.toNode
	config.BannerCallback = func(text string) error {
		hangUpIsFinal = hangUpIsFinal || strings.Contains(text, shell.AccessDenied)
		d.showBanner(text)
		return nil
	}
	var authenticating, secondFactor bool // how far the login has progressed
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		authenticating, secondFactor = true, len(state.PartialSuccessMethods) > 0
		return nil, nil // go on with config.Auth
	}
	var err error
	config.HostKeyCallback, config.HostKeyAlgorithms, err = checkHostKey(host, ask)
	if err != nil {
		_ = transport.Close()
		return nil, err
	}

	conn, channels, requests, err := ssh.NewClientConn(transport, host.addr(), config)
	switch {
	case err == nil:
		return ssh.NewClient(conn, channels, requests), nil
	case errors.Is(err, shell.ErrRefused):
		return nil, errors.Unwrap(err)
	case silent.Load() && secondFactor: // do not retry, because each try may ring a phone
		return nil, loginRefused(host.alias, "the second factor was not approved in time")
	case silent.Load():
		return nil, unreachable(host.alias, "it accepted the connection but did not answer")
	case authFailed(err):
		return nil, loginRefused(host.alias, "it accepted none of the credentials of "+host.user)
	case authenticating && hangUpIsFinal:
		return nil, loginRefused(host.alias, hungUpCause)
	default:
		return nil, unreachable(host.alias, err.Error())
	}
}

// authFailed reports whether the server rejected every credential. x/crypto/ssh has no error value for that, only messages.
func authFailed(err error) bool {
	return strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "authentication failures")
}

func (d *nativeDialer) showBanner(text string) {
	if d.notices != nil {
		for line := range strings.Lines(text) {
			fmt.Fprintln(d.notices, textfmt.Printable(strings.TrimRight(line, "\r\n")))
		}
	}
}

// keepAlive closes the connection if the server stops answering.
func keepAlive(client *ssh.Client, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(keepaliveEvery):
		}
		silent := time.AfterFunc(2*keepaliveEvery, func() { _ = client.Close() })
		_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) // any reply shows that it is alive
		silent.Stop()
	}
}
