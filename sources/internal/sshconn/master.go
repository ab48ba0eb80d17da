package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"gpuctl/sources/internal/shell"
)

// dialMaster rides the user's own ControlMaster if one is up, and otherwise starts one.
func dialMaster(ctx context.Context, opts Options, host *settings) (*link, error) {
	if host.controlPath != "" {
		if client, err := ride(ctx, host.controlPath); err == nil {
			return &link{Client: client, stop: func() {}, socket: host.controlPath}, nil
		}
	}
	dir, err := socketDir()
	if err != nil {
		return nil, fmt.Errorf("make a folder for ssh's control socket: %w", err)
	}
	socket := filepath.Join(dir, "master")
	stop := func() {
		// If this fails the master is gone, or leaves by itself within seconds.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-S", socket, "-O", "exit", "gpuctl").Run()
		_ = os.RemoveAll(dir)
	}
	if err := startMaster(ctx, opts, host, socket); err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	client, err := ride(ctx, socket)
	if err != nil {
		stop()
		return nil, fmt.Errorf("use ssh's control socket (set ssh.client to native to do without): %w", err)
	}
	return &link{Client: client, stop: stop, socket: socket}, nil
}

// socketDir makes a private folder whose path leaves room in a socket address.
func socketDir() (string, error) {
	const longest = 50
	parent := os.TempDir()
	if len(parent) > longest {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "gpuctl-")
}

// startMaster returns once ssh has logged in and gone into the background.
// ControlPersist then ends it shortly after gpuctl lets go, however gpuctl ends.
func startMaster(ctx context.Context, opts Options, host *settings, socket string) error {
	args := []string{"-f", "-N", "-T", "-S", socket}
	if opts.ConfigFile != "" {
		args = append(args, "-F", opts.ConfigFile)
	}
	options := []string{
		"ControlMaster=yes", "ControlPersist=5", "ClearAllForwardings=yes", "ConnectTimeout=" + shell.Seconds(host.connectTimeout),
		// A keepalive sent through the control socket would close it, so the master sends them.
		"ServerAliveInterval=" + shell.Seconds(keepaliveEvery), "ServerAliveCountMax=3",
	}
	if host.acceptNew {
		options = append(options, "StrictHostKeyChecking=accept-new") // "no" would accept a changed key too
	}
	if opts.Notices == nil {
		options = append(options, "BatchMode=yes")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}

	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", opts.Target)...)
	stderr := newTranscript(opts.Notices)
	defer stderr.close()
	cmd.Stderr = stderr
	cmd.WaitDelay = 50 * time.Millisecond // a jump host's ssh keeps standard error open
	if opts.Notices == nil {
		shell.Detach(cmd) // BatchMode does not reach that ssh
		cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	}
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return unreachable(opts.Target, shell.NoAnswer(ctx).Error())
	case cmd.ProcessState == nil:
		return fmt.Errorf("run ssh (install OpenSSH, or set ssh.client to native): %w", err)
	default:
		return masterError(opts.Target, host, stderr.String())
	}
}

func masterError(target string, host *settings, stderr string) error {
	switch {
	case strings.Contains(stderr, "IDENTIFICATION HAS CHANGED"):
		name, file := host.knownAs(), host.userKnownHosts()
		// The culprit may be a jump host, so prefer what ssh itself names.
		if _, rest, ok := strings.Cut(stderr, "Host key for "); ok {
			name, _, _ = strings.Cut(rest, " ")
		}
		return keyChanged(name, file)
	case strings.Contains(stderr, "Host key verification failed"):
		return keyUnknown(target)
	case strings.Contains(stderr, "Permission denied"), strings.Contains(stderr, "Too many authentication failures"):
		lines := strings.Split(strings.TrimSpace(stderr), "\n")
		return loginRefused(target, shell.Summary(lines[len(lines)-1]))
	default:
		return unreachable(target, strings.TrimPrefix(shell.Summary(stderr), "ssh: "))
	}
}

func ride(ctx context.Context, socket string) (*ssh.Client, error) {
	wire, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	stuck := time.AfterFunc(5*time.Second, func() { _ = wire.Close() })
	defer stuck.Stop()
	conn, channels, requests, err := ssh.NewControlClientConn(wire)
	if err != nil {
		_ = wire.Close()
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// A transcript keeps what ssh prints. A quick failure is then reported once, in
// gpuctl's words. A login that takes longer is probably waiting for the user,
// who may need to read a banner or an MFA instruction, so from then on the text
// is shown as well.
type transcript struct {
	timer *time.Timer

	mu   sync.Mutex
	text strings.Builder
	live io.Writer
}

func newTranscript(show io.Writer) *transcript {
	t := &transcript{}
	t.timer = time.AfterFunc(2*time.Second, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.live = show; show != nil {
			_, _ = io.WriteString(show, t.text.String())
		}
	})
	return t
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live != nil {
		_, _ = t.live.Write(p)
	}
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (t *transcript) close() { t.timer.Stop() }
