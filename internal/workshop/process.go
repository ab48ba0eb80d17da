package workshop

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster/textfmt"
)

// runProcess runs the guest's cockpit for one round. It returns when the guest quits, the round changes or ctx ends.
// An error means that the process did not end in order, and has what the process printed.
func (s *session) runProcess(ctx context.Context, r round) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command := s.server.opts.GuestCommand
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	// The host's environment stays out. The runtime's settings keep a process small, so that a whole room fits in a laptop's memory.
	process.Env = []string{guestVariable + "=1", "GOGC=40", "GOMAXPROCS=2"}
	var stderr strings.Builder
	process.Stderr = &stderr
	requests, err := process.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	process.Cancel, process.WaitDelay = requests.Close, 2*time.Second // ask it to exit, and then kill it
	if err := process.Start(); err != nil {
		return err
	}

	var sending sync.WaitGroup
	sending.Go(func() {
		defer stop()
		_ = s.sendRequests(ctx, gob.NewEncoder(requests), r) // it fails only when the process has gone, which Wait reports
	})
	s.readReplies(replies)
	stop()
	sending.Wait()
	err = process.Wait()
	if process.ProcessState.Success() {
		return nil
	}
	for line := range strings.Lines(stderr.String()) {
		err = fmt.Errorf("%w\n    %s", err, textfmt.Printable(strings.TrimSpace(line)))
	}
	return err
}

// sendRequests sets a process up, and passes on the guest's input and the host's faults until the round changes.
func (s *session) sendRequests(ctx context.Context, process *gob.Encoder, r round) error {
	first := setup{Demo: s.server.opts.Demo, Tour: s.server.opts.Tour && r.number == 0, Size: s.size}
	first.Demo.Scenario = r.scenario
	if err := process.Encode(first); err != nil {
		return err
	}
	injected := max(0, len(r.faults)-1) // a guest who joins late gets only the fault that the others are working on
	for number := r.number; r.number == number; {
		var next request
		if injected < len(r.faults) {
			next.Fault = r.faults[injected]
			injected++
		} else {
			select {
			case next.Keys = <-s.keys:
			case s.size = <-s.sizes:
				next.Size = &s.size
			case <-s.guest.changed:
				r = s.server.room.currentRound()
				continue
			case <-ctx.Done():
				return nil
			}
		}
		if err := process.Encode(next); err != nil {
			return err
		}
	}
	return nil
}

// readReplies passes the cockpit's screen to the guest, and its progress to the host, until the process exits.
func (s *session) readReplies(process io.Reader) {
	for replies := gob.NewDecoder(process); ; {
		var r reply
		if replies.Decode(&r) != nil {
			return
		}
		if r.Progress == nil {
			_, _ = s.screen.Write(r.Screen) // if the guest has gone, the session's context ends the process
			continue
		}
		if g := s.server.room.setProgress(s.guest, *r.Progress); g.progress.Outcome > working {
			s.server.logf("%s, %s: %s.", g.name, g.progress.Exercise, g.result())
		}
	}
}
