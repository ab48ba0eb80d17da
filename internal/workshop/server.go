// Package workshop serves the demo over SSH, so that the guests of a workshop need only an SSH client.
//
// Each guest's cockpit and simulated cluster run in a process of their own, so a crash or a stall affects only that guest.
// That process has a fixed command line and a fixed environment. All that reaches it from the guest is keys and a window size.
// Its cockpit has no launcher, no config and no file, and its only cluster is the simulation.
package workshop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"sync"
	"time"

	"charm.land/ssh"
	"charm.land/wish/v2"

	"gpuctl/internal/connect"
	"gpuctl/sources"
)

// Options configure a [Server].
type Options struct {
	Address     string // a port, or HOST:PORT; without a host, the server listens on loopback
	HostKeyPath string // the key is created if the file does not exist
	MaxGuests   int

	Demo connect.Demo // the cluster that each guest gets
	Tour bool         // guests begin with the tour, until the host starts another scenario

	// GuestCommand is the program and the arguments of a guest's process. See [IsGuestProcess].
	GuestCommand []string
	// Console gets everything that is printed for the host.
	Console io.Writer
}

// limits protect the server from clients that take up a place and do not use it.
type limits struct {
	logins        int           // how many connections may be logging in at once
	loginTime     time.Duration // from connecting to opening the cockpit
	passwordDelay time.Duration // the wait after a wrong password
	idleTime      time.Duration // without a key press
}

// A Server is a workshop that guests can join.
type Server struct {
	opts     Options
	limits   limits
	listener net.Listener
	ssh      *ssh.Server
	password string
	faults   []string // those that the host can inject
	room     *room
	console  *log.Logger

	mu      sync.Mutex
	logins  int // connections that have not opened a cockpit yet
	closing bool
	guests  sync.WaitGroup
}

// Listen checks the options, chooses a password and opens the port. The caller must call Serve.
func Listen(ctx context.Context, opts Options) (*Server, error) {
	address, err := listenAddress(opts.Address)
	if err != nil {
		return nil, err
	}
	d := opts.Demo
	simulation, err := sources.OpenDemo(sources.DemoConfig{Scenario: d.Scenario, Nodes: d.Nodes, Backlog: d.Backlog})
	if err != nil {
		return nil, connect.Usagef("%w", err)
	}
	s := &Server{
		opts:     opts,
		limits:   limits{logins: 100, loginTime: 2 * time.Minute, passwordDelay: time.Second, idleTime: time.Hour},
		password: newPassword(),
		faults:   simulation.Workshop.Faults(),
		room:     &room{capacity: opts.MaxGuests, round: round{scenario: d.Scenario}},
		console:  log.New(opts.Console, "", 0),
	}
	s.ssh, err = wish.NewServer(wish.WithHostKeyPath(opts.HostKeyPath), wish.WithPasswordAuth(s.checkPassword), s.restrict)
	if err != nil {
		return nil, fmt.Errorf("use the host key %s: %w", opts.HostKeyPath, err)
	}
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("open the workshop's port: %w", err)
	}
	return s, nil
}

// Serve prints how to join, and then serves guests and runs the host's commands until ctx ends or the host quits.
// It keeps serving after the commands have ended. It returns when every guest's process has exited.
func (s *Server) Serve(ctx context.Context, commands io.Reader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.ssh.Handler = func(session ssh.Session) { s.serveGuest(ctx, session) }
	s.printInvitation()
	s.printHelp()
	go s.readCommands(commands, stop) // a read of the terminal cannot be interrupted, so nothing waits for this
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })

	err := s.ssh.Serve(s.listener)
	stop()
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.guests.Wait()
	_ = s.ssh.Close() // the guests have been told, and the listener is already closed
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return fmt.Errorf("accept guests: %w", err)
}

// addGuest makes Serve wait for one more guest. It returns false if the workshop is closing.
func (s *Server) addGuest() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.guests.Add(1)
	}
	return !s.closing
}
