package workflow

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/server/autopilot"
	"gpuctl/internal/server/notify"
)

func (p *process) autopilot(opts autopilot.Options) *autopilot.Autopilot {
	opts.Executor, opts.Assessment = p.Executor, p.assessment
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if opts.Announce == nil {
		opts.Announce = func(notify.Notice) {}
	}
	return autopilot.New(opts)
}

// disturb makes one random thing happen: a job starts or ends, a fault appears, or a person changes a node without gpuctl.
func (w *world) disturb() {
	n := w.nodes[w.random.IntN(len(w.nodes))]
	switch dice := w.random.IntN(100); {
	case dice < 35 && n.InService() && time.Since(n.resumedAt) > 5*time.Second && n.running == "":
		n.Busy = true
	case dice < 85:
		n.Busy = false
		w.reboot(n)
	case dice < 92 && n.fault == noFault && n.InService():
		n.fault = []fault{needsReset, needsReset, needsReboot, needsReboot, needsHands, hiddenFault}[w.random.IntN(6)]
		w.note("fault", n.Name, fmt.Sprint(n.fault))
	case dice < 93 && !n.Reboot:
		n.Drain, n.Reason, n.ReasonBy = true, strings.TrimPrefix(n.Reason+"; replace a DIMM", "; "), "dan"
		w.note("hold", n.Name, "")
	case dice >= 96 && !n.InService():
		n.fault = noFault
		n.resume()
		w.note("resume by hand", n.Name, "")
	}
}

// keepRunning runs one process after another for a user, until ctx ends. It kills each at a random time.
func (w *world) keepRunning(ctx context.Context, user string, work func(context.Context, *process)) {
	var journal []byte
	for ctx.Err() == nil {
		var life time.Duration
		w.do(func() { life = w.upTo(3 * time.Minute) })
		p := w.newProcess(user, journal)
		processCtx, cancel := context.WithCancel(ctx)
		killer := time.AfterFunc(life, func() {
			p.kill()
			cancel()
		})
		work(processCtx, p)
		killer.Stop()
		cancel()
		journal = p.kill()
		sleep(ctx, 10*time.Second)
	}
}

var seeds = flag.Int("seeds", 4, "how many seeds the property test tries")

// The world itself checks that no untested node is returned, that no task starts beside a job, and that the limits hold.
func TestWorkflowsAreSafeUnderFaultsCrashesAndRivals(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*seeds) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed, 10)
			w.flakiness, w.maxRoll, w.maxAuto = 0.02, 2, 1
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
			defer cancel()
			var all sync.WaitGroup
			all.Go(func() {
				for sleep(ctx, 5*time.Second) {
					w.do(w.disturb)
				}
			})
			for _, user := range []string{"ana", "bob"} {
				all.Go(func() { w.keepRunning(ctx, user, repairAnyNode) })
			}
			all.Go(func() { w.keepRunning(ctx, "cat", rollHalf) })
			all.Go(func() { w.keepRunning(ctx, cluster.Autopilot, fly) })
			all.Wait()
			time.Sleep(time.Hour) // The world's timers run out.
			for event, count := range w.counts {
				seen[event] += count
			}
			if t.Failed() {
				t.Fatalf("seed %d", seed)
			}
		})
	}
	for _, event := range []string{"collect", "reset", "reboot", "run", "test", "undrain", "hold", "resume by hand", "limit reached"} {
		if seen[event] < *seeds {
			t.Errorf("%q happened only %d times, so the test shows little", event, seen[event])
		}
	}
}

// repairAnyNode repairs a node that has a fault or a claim. So the operators often want the same node.
func repairAnyNode(ctx context.Context, p *process) {
	sleep(ctx, 20*time.Second) // The autopilot gets some faults first.
	req := cluster.Request{Action: cluster.Repair}
	p.w.do(func() {
		for _, i := range p.w.random.Perm(len(p.w.nodes)) {
			if n := p.w.nodes[i]; n.fault != noFault || n.RepairClaim().ID != "" {
				req.Nodes = []string{n.Name}
			}
		}
		req.Remedy = []cluster.Remedy{"", "", "", "", cluster.ResetRemedy, cluster.RebootRemedy, cluster.NoRemedy}[p.w.random.IntN(7)]
		req.Forced = p.w.random.IntN(4) == 0
	})
	if req.Nodes != nil {
		_, _ = p.run(ctx, req) // Refusals and lost replies are expected.
	}
}

func rollHalf(ctx context.Context, p *process) {
	nodes := []string{"n1", "n2", "n3", "n4", "n5"}
	_, _ = p.run(ctx, cluster.Request{Action: cluster.Roll, Nodes: nodes, Command: "upgrade", Reason: "driver", Max: 2, Reboots: true, Forced: true})
}

func fly(ctx context.Context, p *process) {
	pilot := p.autopilot(autopilot.Options{Act: true, Repair: true, MaxPercent: 2, Announce: func(n notify.Notice) {
		if strings.Contains(n.Text, "reached its limit of nodes") {
			p.w.do(func() { p.w.note("limit reached", n.Subject, "") })
		}
	}})
	for sleep(ctx, 10*time.Second) {
		_ = p.ResetBreaker("") // The faults come in a constant burst, so the breaker would hide a broken limit.
		p.poll()
		pilot.Tick(ctx)
	}
}
