package workshop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"charm.land/ssh"
	"charm.land/wish/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/time/rate"

	"gpuctl/cluster/textfmt"
	"gpuctl/tui"
)

// These are shown to the guest.
var (
	errEnded   = errors.New("the workshop has ended")
	errCrashed = errors.New("your cockpit has crashed, and the host has the details; connect again to get a new one")
)

// restoreTerminal undoes the modes that a cockpit sets, for one that could not do so itself.
const restoreTerminal = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr + ansi.ResetModeBracketedPaste + ansi.ResetModifyOtherKeys +
	ansi.DisableKittyKeyboard + ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor + ansi.ResetStyle

// A session connects one guest's terminal to their cockpit. It outlives the cockpit when the host starts another scenario.
type session struct {
	server *Server
	guest  *guest
	screen io.Writer
	keys   chan []byte
	sizes  <-chan tui.Size
	size   tui.Size // the latest from sizes
}

// serveGuest runs a guest's cockpit until they quit, disconnect or stay idle, or until the workshop's context ends.
func (s *Server) serveGuest(workshop context.Context, terminal ssh.Session) {
	conn := connectionOf(terminal.Context())
	_, windows, hasTerminal := terminal.Pty()
	if !hasTerminal {
		wish.Fatalln(terminal, "gpuctl: the workshop needs a terminal; run ssh with -t")
		return
	}
	sizes := latestSizes(windows)
	if !s.addGuest() {
		wish.Fatalln(terminal, "gpuctl:", errEnded)
		return
	}
	defer s.guests.Done()
	ctx, end := context.WithCancelCause(terminal.Context())
	defer end(nil)
	defer context.AfterFunc(workshop, func() { end(errEnded) })()
	context.AfterFunc(ctx, conn.closeSoon) // this also ends a write to a guest who has stopped reading

	g := s.room.join(terminal.User())
	if g == nil {
		s.logf("A guest was refused, because the workshop is full. --guests sets the limit.")
		wish.Fatalln(terminal, "gpuctl: the workshop is full; it has room for", textfmt.Count(s.room.capacity, "guest"))
		return
	}
	conn.endLogin()
	s.logf("%s joined.", g.name)
	session := &session{server: s, guest: g, screen: terminal, keys: make(chan []byte), sizes: sizes, size: <-sizes}
	go func() { end(session.readKeys(ctx, terminal, end)) }()
	err := session.run(ctx)
	s.room.leave(g)
	s.logf("%s left.", g.name)
	if err != nil {
		wish.Fatalln(terminal, "gpuctl:", err)
	}
}

// run shows one cockpit for each round. It returns nil if the guest quit, and otherwise an error to show to the guest.
func (s *session) run(ctx context.Context) error {
	for {
		r := s.server.room.currentRound()
		s.server.room.setProgress(s.guest, progress{})
		fmt.Fprintln(s.screen, "Starting your simulated cluster...")
		err := s.runProcess(ctx, r)
		if err != nil {
			fmt.Fprint(s.screen, restoreTerminal)
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case s.server.room.currentRound().number != r.number:
		case err != nil:
			s.server.logf("The cockpit of %s crashed: %v", s.guest.name, err)
			return errCrashed
		default:
			return nil
		}
	}
}

// readKeys passes on what the guest types, at a limited rate, until their input ends. It calls end if they stay idle for too long.
func (s *session) readKeys(ctx context.Context, terminal io.Reader, end func(error)) error {
	const bytesPerSecond = 2048 // far more than a held key or a mouse wheel sends
	limiter := rate.NewLimiter(bytesPerSecond, bytesPerSecond)
	idleTime := s.server.limits.idleTime
	idle := time.AfterFunc(idleTime, func() {
		end(fmt.Errorf("you were disconnected after %s without a key press", textfmt.Duration(idleTime)))
	})
	defer idle.Stop()
	buffer := make([]byte, bytesPerSecond)
	for {
		n, err := terminal.Read(buffer)
		if err != nil {
			return errors.New("your terminal's input has ended")
		}
		idle.Reset(idleTime)
		if err := limiter.WaitN(ctx, n); err != nil {
			return err
		}
		select {
		case s.keys <- append([]byte(nil), buffer[:n]...):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// latestSizes returns a channel that holds the window's newest size. It reads all the windows, because the SSH library blocks otherwise.
func latestSizes(windows <-chan ssh.Window) <-chan tui.Size {
	sizes := make(chan tui.Size, 1)
	go func() {
		for w := range windows {
			select {
			case <-sizes:
			default:
			}
			sizes <- sizeOf(w)
		}
	}()
	return sizes
}

// sizeOf limits a window's size, because a cockpit's memory grows with it. A client that does not know its size sends zeros.
func sizeOf(w ssh.Window) tui.Size {
	const maxWidth, maxHeight = 300, 100
	if w.Width <= 0 || w.Height <= 0 {
		return tui.Size{Width: 80, Height: 24}
	}
	return tui.Size{Width: min(w.Width, maxWidth), Height: min(w.Height, maxHeight)}
}
