package main

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/internal/terminal"
	"gpuctl/scoring"
)

// followEvents prints events as they happen, until it is interrupted or nobody reads its output any more.
func followEvents(ctx context.Context, a *app, r *readResult, flags *reportFlags) error {
	columns := present.Events(r.now)
	keep, err := parseFilter(columns, *flags.filter)
	if err != nil {
		return err
	}
	stream := newStream(*flags.format, columns)
	ctx, stop := terminal.WhileRead(ctx, os.Stdout)
	defer stop()
	err = a.connector.FollowEvents(ctx, time.Duration(flags.since), func(assessment *scoring.Assessment, events []scoring.Event) error {
		if r.Assessment == nil {
			noteIfSimulated(assessment.Snapshot)
		}
		r.Assessment = assessment
		return stream(filterRows(events, keep))
	})
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func newStream[T any](f format, columns []table.Column[T]) table.Stream[T] {
	switch f {
	case formatJSON:
		return table.JSONStream(os.Stdout, columns)
	case formatCSV:
		return table.CSVStream(os.Stdout, columns)
	default:
		return table.TextStream(os.Stdout, columns)
	}
}
