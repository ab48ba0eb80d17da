package workshop

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"time"

	"gpuctl/internal/connect"
	"gpuctl/sources"
	"gpuctl/themes"
	"gpuctl/tui"
)

// guestVariable is set only in the environment of a guest's process.
const guestVariable = "GPUCTL_WORKSHOP_GUEST"

// IsGuestProcess reports whether a [Server] started this process, which must then call [RunCockpit].
func IsGuestProcess() bool { return os.Getenv(guestVariable) != "" }

// RunCockpit is the whole work of one guest's process. It talks to the [Server] through in and out.
// It returns when the guest quits or in ends, and the process must then exit.
func RunCockpit(ctx context.Context, in io.Reader, out io.Writer) error {
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	var s setup
	if err := requests.Decode(&s); err != nil {
		return fmt.Errorf("read the workshop's setup: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// The connector has no flags, so it reads no config, and writes no recording.
	connector := connect.Connector{Demo: &s.Demo, Console: connect.Console{Notef: func(string, ...any) {}, Progress: func(string) {}}}
	cfg, err := connector.Config()
	if err != nil {
		return err
	}
	pool := connector.NewPool(ctx)
	defer pool.Close()
	c, err := pool.OpenFirst(cfg, "")
	if err != nil {
		return err
	}
	// Until the simulation has named its user, the executor would use the name of the host's account.
	for c.View.Latest().Snapshot.Site.User == "" {
		select {
		case <-c.View.Changed():
		case <-ctx.Done():
			return nil
		}
	}

	keys, typed := io.Pipe()
	sizes := make(chan tui.Size)
	go func() {
		defer stop()
		readRequests(requests, typed, sizes, c.Sources.Workshop)
	}()
	go reportProgress(ctx, c.Sources.Workshop, replies)
	return tui.Run(ctx, tui.Options{
		Seat:     tui.Seat{Cluster: c.View, Executor: c.Executor()}, // with no Launcher, the cockpit can start no program
		Look:     tui.Look{Theme: themes.Auto, Depth: themes.Colors256},
		Workshop: c.Sources.Workshop,
		Tour:     s.Tour,
		Remote:   &tui.Remote{Input: keys, Output: screenWriter{replies}, Size: s.Size, Resized: sizes},
	})
}

func readRequests(requests *gob.Decoder, typed io.Writer, sizes chan<- tui.Size, w sources.Workshop) {
	for {
		var r request
		switch err := requests.Decode(&r); {
		case err != nil:
			return
		case r.Size != nil:
			sizes <- *r.Size
		case r.Fault != "":
			_ = w.Inject(r.Fault) // the server has checked the name
		default:
			_, _ = typed.Write(r.Keys) // the pipe is never closed
		}
	}
}

// reportProgress tells the server whenever the guest's progress has changed.
func reportProgress(ctx context.Context, w sources.Workshop, replies *gob.Encoder) {
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for reported := (progress{}); ; {
		if p := progressOf(w.Exercise()); p != reported {
			reported = p
			_ = replies.Encode(reply{Progress: &p}) // if the server has gone, the requests end too
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// A screenWriter sends what the cockpit draws to the server.
type screenWriter struct{ replies *gob.Encoder }

func (w screenWriter) Write(p []byte) (int, error) {
	if err := w.replies.Encode(reply{Screen: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}
