package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"gpuctl/internal/cluster"
)

// readBack believes the nodes, not the command: one that timed out may have
// worked, and one that failed may have worked for some.
func (e *Executor) readBack(ctx context.Context, plan cluster.Plan, applyErr error) []cluster.Result {
	return untilSure(ctx, func(ctx context.Context) []cluster.Result {
		after, readErr := e.read(ctx, plan.Names())
		results, standings := make([]cluster.Result, len(plan.Changes)), map[string]cluster.Standing{}
		for i, c := range plan.Changes {
			m, found := after[c.Node]
			results[i] = cluster.Result{Node: c.Node, Effect: cluster.Unconfirmed, Detail: unread("node", cmp.Or(readErr, errors.New("it is no longer listed")))}
			if found {
				results[i], standings[c.Node] = judge(c, m.Standing, applyErr), m.Standing
			}
		}
		e.opts.Observe(cluster.Update{Standings: standings})
		return results
	})
}

// untilSure looks again while a result is in doubt, for about as long as a
// dropped connection takes to come back. It never repeats the action.
func untilSure(ctx context.Context, look func(context.Context) []cluster.Result) []cluster.Result {
	const looks, pause = 4, 2 * time.Second
	lastBy := time.Now().Add(stepTimeout)
	for n := 1; ; n++ {
		results := look(ctx)
		inDoubt := slices.ContainsFunc(results, func(r cluster.Result) bool { return r.Effect == cluster.Unconfirmed })
		if !inDoubt || n == looks || time.Now().After(lastBy) {
			return results
		}
		time.Sleep(pause) // nothing ends ctx once an action has been sent
	}
}

// brokeOff reports whether a request failed once it had a connection.
func brokeOff(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

func judge(c cluster.Change, after cluster.Standing, applyErr error) cluster.Result {
	r := cluster.Result{Node: c.Node, Effect: cluster.NotDone, After: after}
	switch {
	case c.Action == cluster.Undrain && c.Before.Drain && !after.Drain && after.Down:
		r.Detail = "it is no longer drained, but is still down, and takes work again as soon as it is up"
	case achieved(c, after) && changed(c.Before, after):
		r.Effect = cluster.Done
	case achieved(c, after):
		r.Effect, r.Detail = cluster.Unchanged, "it was already drained for that reason"
	case errors.Is(applyErr, cluster.ErrUnanswered):
		r.Effect, r.Detail = cluster.Unconfirmed, notYet("node", applyErr)
	case applyErr != nil:
		r.Detail = applyErr.Error()
	case after.Reason != "" && after.Reason != c.Before.Reason: // by someone else, in the same moment
		r.Detail = "the scheduler accepted the command, but " + changedSince("the node", after)
	default:
		r.Detail = "the scheduler accepted the command, but the node is " + after.Native
	}
	return r
}

func unread(what string, err error) string {
	return fmt.Sprintf("the outcome is unknown: the command was sent, but the %s could not be read back (%v); check it before trying again", what, err)
}

func notYet(what string, err error) string {
	return fmt.Sprintf("the outcome is unknown: the command got no answer (%v), and may yet take effect; check the %s before trying again", err, what)
}

func achieved(c cluster.Change, s cluster.Standing) bool {
	switch c.Action {
	case cluster.Drain:
		return s.Drain && says(s.Reason, c.Reason)
	case cluster.Reboot:
		return s.Reboot
	case cluster.Undo:
		return s.Drain == c.Target.Drain && s.Failing == c.Target.Failing && (c.Target.Reason == "" || says(s.Reason, c.Target.Reason))
	default:
		return s.InService() && !s.Reboot
	}
}

// says reports whether a node's reason is the one given. A scheduler may tidy its white
// space, or add a note behind a mark, as in "fan : Not responding". More words are another person's.
func says(held, given string) bool {
	tidy := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	added, begins := strings.CutPrefix(tidy(held), tidy(given))
	return begins && strings.IndexFunc(strings.TrimSpace(added), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) != 0
}
