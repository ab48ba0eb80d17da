package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"gpuctl/cluster"
)

// send makes one call that changes the cluster. Its error matches [cluster.ErrUnanswered] if the call may still take effect.
func send(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := call(ctx)
	if err != nil && ctx.Err() != nil || interrupted(err) {
		return cluster.Marked(cluster.ErrUnanswered, err.Error())
	}
	return err
}

// interrupted reports whether a request failed after its connection was established.
func interrupted(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// verifyWithRetries repeats the verification while any result is unconfirmed, for about as long as a dropped connection takes
// to recover. It never repeats the action.
func verifyWithRetries(ctx context.Context, verify verifier) []cluster.Result {
	const tries, pause = 4, 2 * time.Second
	deadline := time.Now().Add(stepTimeout)
	for n := 1; ; n++ {
		results := verify(ctx)
		unconfirmed := slices.ContainsFunc(results, func(r cluster.Result) bool { return r.Effect == cluster.Unconfirmed })
		if !unconfirmed || n == tries || time.Now().After(deadline) {
			return results
		}
		time.Sleep(pause) // ctx cannot be cancelled after the action is sent
	}
}

func unverifiedDetail(what string, err error) string {
	return fmt.Sprintf("the outcome is unknown: the command was sent, but the %s could not be read back (%v); check it before trying again", what, err)
}

func unansweredDetail(what string, err error) string {
	return fmt.Sprintf("the outcome is unknown: the command got no answer (%v), and may still take effect; check the %s before trying again", err, what)
}
