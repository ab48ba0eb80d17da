package main

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/terminal"
	"gpuctl/scoring"
)

// eventName is the column of an event that -o name prints.
const eventName = "subject"

// followEvents prints events as they happen, until it is interrupted or nobody reads its output any more.
func followEvents(ctx context.Context, a *app, r *readResult, flags *reportFlags) error {
	if flags.sort != "" {
		return connect.Usagef("--follow prints events as they happen, so it cannot be used with --sort")
	}
	v, err := newView(present.Events(r.now), eventName, flags)
	if err != nil {
		return err
	}
	stream := v.stream()
	ctx, stop := terminal.WhileRead(ctx, os.Stdout)
	defer stop()
	err = a.connector.FollowEvents(ctx, time.Duration(flags.since), func(assessment *scoring.Assessment, events []scoring.Event) error {
		if r.Assessment == nil {
			noteIfSimulated(assessment.Snapshot)
		}
		r.Assessment = assessment
		return stream(v.arrange(events))
	})
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}
