//go:build unix

package action_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/test/expect"
)

var errNoAnswer = cluster.Marked(cluster.ErrUnanswered, "no answer")

func TestAnUnansweredCommandIsNeitherRepeatedNorCalledFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, stall := range []func(context.Context) error{
			func(context.Context) error { return errNoAnswer },
			func(context.Context) error { return fmt.Errorf("cannot reach it (%w)", io.EOF) },
			func(ctx context.Context) error { <-ctx.Done(); return errors.New("too slow") },
		} {
			r := newFixture(t, false)
			r.refuses, r.afterApply = "n1", stall
			expect.Fails(t, r.do(cluster.Drain, "x", "n1"), "unknown", "may still take effect")
			expect.Equal(t, []any{r.applied, r.journalled()}, []any{1, []string{"drain n1 unknown"}})
		}
	})
}

func TestAnOutcomeThatShowsLateIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture(t, false)
		r.refuses, r.applyErr, r.readErr = "n1", errNoAnswer, errors.New("the connection dropped")
		start := time.Now()
		r.beforeRead = func() {
			if time.Since(start) > time.Second {
				r.readErr = nil
			}
			if time.Since(start) > 3*time.Second {
				r.node("n1").Drain, r.node("n1").Reason = true, "x"
			}
		}
		expect.OK(t, r.do(cluster.Drain, "x", "n1"))
		expect.Equal(t, []any{r.applied, r.journalled()}, []any{1, []string{"drain n1 done"}})
	})
}

func TestAnotherOperatorsDrainIsNotTakenForOurs(t *testing.T) {
	r := newFixture(t, false)
	r.afterApply = func(context.Context) error {
		r.node("n1").Reason, r.node("n1").ReasonBy = "GPU 12", "bo"
		return nil
	}
	expect.Fails(t, r.do(cluster.Drain, "GPU 1", "n1"), "bo: GPU 12")
	expect.Fails(t, r.do(cluster.Undo, ""), "no drain to undo")

	r.afterApply = func(context.Context) error { r.node("n2").Reason += " : Not responding"; return nil }
	expect.OK(t, r.do(cluster.Drain, "GPU 1", "n2"))
}

func TestASharedJournalSerializesChanges(t *testing.T) {
	for held, want := range map[time.Duration]string{time.Second: "first", time.Hour: "second"} {
		synctest.Test(t, func(t *testing.T) {
			first, second := newFixture(t, false), newFixture(t, false)
			second.mu, second.machines, second.journal.Path = first.mu, first.machines, first.journal.Path
			plan, err := second.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "second"})
			expect.OK(t, err)

			ended := make(chan error)
			go func() { time.Sleep(time.Millisecond); _, err := second.Execute(t.Context(), plan); ended <- err }()
			var secondErr error
			first.beforeApply = func() {
				select {
				case secondErr = <-ended:
					first.refuses, ended = "n1", nil
				case <-time.After(held):
				}
			}
			_ = first.do(cluster.Drain, "first", "n1") // the node's reason shows who won
			if ended != nil {
				secondErr = <-ended
			}
			expect.Equal(t, []any{first.node("n1").Reason, secondErr == nil}, []any{want, want == "second"})
		})
	}
}

func TestAnOutcomeIsJournalledOnceItCanBe(t *testing.T) {
	r := newFixture(t, false)
	aside := r.journal.Path + ".aside"
	r.afterApply = func(context.Context) error {
		return errors.Join(os.Rename(r.journal.Path, aside), os.Mkdir(r.journal.Path, 0o700))
	}
	expect.Fails(t, r.do(cluster.Drain, "x", "n1"), "missing from the journal")
	expect.OK(t, errors.Join(os.Remove(r.journal.Path), os.Rename(aside, r.journal.Path)))
	expect.Equal(t, r.journalled(), []string{"drain n1 unknown"})
	expect.Equal(t, r.journal.ReadIfChanged().Records[0].Effect, cluster.Done)
}

func TestACancelledChangeFinishesAndWaitReturnsIt(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "x", "n2"))
	expect.Equal(t, r.Wait(nil), (*action.Outcome)(nil))

	ctx, quit := context.WithCancel(t.Context())
	r.beforeApply = quit
	plan, err := r.Plan(ctx, cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "x"})
	expect.OK(t, err)
	results, err := r.Execute(ctx, plan)
	expect.OK(t, err)
	expect.Equal(t, []any{r.Wait(nil).Results, results[0].Effect}, []any{results, cluster.Done})
}
