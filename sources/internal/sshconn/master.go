package sshconn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/crypto/ssh"

	"gpuctl/sources/internal/shell"
)

// dialMaster connects through a running ControlMaster: the user's own, or one that an earlier run left open. If there is none,
// it starts one.
func dialMaster(ctx context.Context, opts Options, host *settings) (*link, error) {
	persistent := persistentSocket(opts, host)
	for _, socket := range []string{host.controlPath, persistent} {
		if socket == "" {
			continue
		}
		if client, err := dialControlSocket(ctx, socket); err == nil {
			return &link{Client: client, stop: func() {}, socket: socket}, nil
		}
	}
	dir, remove, err := socketDir(ctx, persistent)
	if err != nil {
		return nil, fmt.Errorf("make a folder for ssh's control socket: %w", err)
	}
	socket := filepath.Join(dir, "master")
	output, err := startMaster(ctx, opts, host, socket)
	if err != nil {
		remove()
		return nil, err
	}
	stop := func() {
		// If this fails, the master has already exited, or will exit by itself within seconds.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-S", socket, "-O", "exit", "gpuctl").Run()
		remove()
		output.close()
	}
	client, err := dialControlSocket(ctx, socket)
	if err != nil {
		stop()
		return nil, fmt.Errorf("use ssh's control socket (set ssh.client to native to avoid it): %w", err)
	}
	// Renaming the socket replaces that of a dead master, and lets two runs start at the same time.
	if persistent != "" && os.Rename(socket, persistent) == nil {
		remove()
		return &link{Client: client, stop: output.close, socket: persistent}, nil
	}
	return &link{Client: client, stop: stop, socket: socket}, nil
}

// persistentSocket returns the socket of a master that outlives gpuctl, or "" if persistence is off.
func persistentSocket(opts Options, host *settings) string {
	if opts.Persist <= 0 || opts.PersistDir == "" {
		return ""
	}
	here, _ := os.Hostname() // machines may share a home directory, but must not share a socket
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{here, opts.ConfigFile, host.user, host.addr(), host.proxyJump, host.proxyCommand}))
	return filepath.Join(opts.PersistDir, "ssh", fmt.Sprintf("%x", sum[:8]))
}

// socketDir creates a private directory. It is beside the persistent socket if there is one, and otherwise at a path that is
// short enough for a socket address.
func socketDir(ctx context.Context, persistent string) (dir string, remove func(), err error) {
	if persistent != "" {
		if err := os.MkdirAll(filepath.Dir(persistent), 0o700); err != nil {
			return "", nil, err
		}
		return privateDir(ctx, filepath.Dir(persistent), "")
	}
	const maxParentLength = 50
	parent := os.TempDir()
	if len(parent) > maxParentLength {
		parent = "/tmp"
	}
	return privateDir(ctx, parent, "gpuctl-")
}

// startMaster returns after ssh has logged in and moved to the background. ControlPersist ends the master after gpuctl
// disconnects, even if gpuctl is killed.
func startMaster(ctx context.Context, opts Options, host *settings, socket string) (*transcript, error) {
	interactive := opts.Notices != nil
	cmd := exec.CommandContext(ctx, "ssh", masterArgs(opts, host, socket, interactive)...)
	if !interactive {
		shell.Detach(cmd)
	}
	if !interactive && host.proxied() {
		done, err := refusePrompts(ctx, cmd)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	output, err := startWithTranscript(cmd, opts.Notices)
	if err != nil {
		return nil, fmt.Errorf("run ssh (install OpenSSH, or set ssh.client to native): %w", err)
	}
	err = cmd.Wait()
	if err == nil {
		output.finish()
		return output, nil
	}
	defer output.close()
	if ctx.Err() != nil {
		return nil, unreachable(opts.Target, shell.NoAnswer(ctx).Error())
	}
	return nil, output.failure(opts.Target, host, "ssh: "+err.Error())
}

func masterArgs(opts Options, host *settings, socket string, interactive bool) []string {
	// Without -v, ControlPersist discards a jump host's messages, so its refusal would look like an outage.
	args := []string{"-v", "-f", "-N", "-T", "-S", socket}
	if opts.ConfigFile != "" {
		args = append(args, "-F", opts.ConfigFile)
	}
	linger := 5 * time.Second
	if persistentSocket(opts, host) != "" {
		linger = max(linger, opts.Persist)
	}
	options := []string{
		"ControlMaster=yes", "ControlPersist=" + shell.Seconds(linger), "ClearAllForwardings=yes",
		"ConnectTimeout=" + shell.Seconds(host.greetingTimeout(interactive)),
		// A keepalive sent through the control socket would close it, so the master sends them.
		"ServerAliveInterval=" + shell.Seconds(keepaliveEvery), "ServerAliveCountMax=3",
	}
	if host.acceptNew {
		options = append(options, "StrictHostKeyChecking=accept-new") // "no" would accept a changed key too
	}
	if !interactive {
		options = append(options, "BatchMode=yes")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return append(args, "--", opts.Target)
}

func dialControlSocket(ctx context.Context, socket string) (*ssh.Client, error) {
	transport, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	stuck := time.AfterFunc(5*time.Second, func() { _ = transport.Close() })
	defer stuck.Stop()
	conn, channels, requests, err := ssh.NewControlClientConn(transport)
	if err != nil {
		_ = transport.Close()
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}
