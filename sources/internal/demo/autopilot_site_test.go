package demo_test

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/engine"
	"gpuctl/internal/server/autopilot"
	"gpuctl/internal/server/notify"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/sources/internal/demo"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A site is a simulated cluster with people who fix each outage in the time that a trace gives.
type site struct {
	nodes      int
	autopilot  bool
	partsAbove time.Duration // no reset or reboot fixes the fault of a longer outage
	log        *slog.Logger
}

// A tally is what a site's outages came to.
type tally struct {
	LostGPUHours  float64 // all the GPUs of a node, from its fault until it is back in service
	DelayGPUHours float64 // the part of that loss that came after people would have returned the node

	Trips    int            // of the breaker
	Outcomes map[string]int // what the autopilot did about each outage that has a simulated fault
}

// The outcomes.
const (
	leftAlone     = "left-alone"
	stillDraining = "still-draining" // people returned the node before its jobs had ended
	returned      = "returned"
	neededHands   = "needed-hands" // it stopped, and no reset or reboot would have ended the fault
	gaveUp        = "gave-up"      // it stopped, although one would have
)

// A siteRun plays outages on a site. The engine, the scoring, the executor and the autopilot are the real ones.
type siteRun struct {
	site
	tally
	t   testing.TB
	now time.Time
	sim *demo.Sim

	view     *engine.Subscription
	executor *action.Executor
	pilot    *autopilot.Autopilot

	open      map[string]cluster.Outage // by node
	repairs   []*cluster.RepairStatus   // the unfinished ones, as of the autopilot's last round
	readAll   bool                      // the next poll reads every node, and not only those with an outage
	trippedAt time.Time                 // zero unless the breaker has tripped
}

// play returns what the outages cost. They must be oldest first.
func (s site) play(tb testing.TB, outages []cluster.Outage) tally {
	tb.Helper()
	r := &siteRun{site: s, t: tb, now: clustertest.Noon(), open: map[string]cluster.Outage{}}
	r.Outcomes = map[string]int{}
	r.connect()
	for len(outages) > 0 || len(r.open) > 0 {
		next := r.nextStep()
		if len(outages) > 0 && outages[0].Start.Before(next) {
			next = outages[0].Start
		}
		r.now = next
		r.sim.SkipTo(r.now)
		for ; len(outages) > 0 && !outages[0].Start.After(r.now); outages = outages[1:] {
			r.begin(outages[0])
		}
		if r.autopilot && r.pollInterval() > 0 {
			r.runAutopilot()
		}
		r.runPeople()
	}
	return r.tally
}

func (r *siteRun) Poll(_ context.Context, req cluster.PollRequest) (cluster.Update, error) {
	defer func() { r.readAll = false }()
	return r.sim.ReadSome(req.Now, func(node string) bool { return r.readAll || r.isSimulated(node) }), nil
}

func (r *siteRun) isSimulated(node string) bool { return simulatedFaults[r.open[node].Reason] != "" }

func (r *siteRun) connect() {
	set, err := sources.OpenDemo(sources.DemoConfig{Scenario: "healthy", Nodes: r.nodes, Seed: 1, Start: r.now, Now: r.now})
	expect.OK(r.t, err)
	r.sim, set.Past = set.Drainer.(*demo.Sim), nil
	set.Feeds = slices.DeleteFunc(set.Feeds, func(f sources.Feed) bool { return f.Role != cluster.SchedulerRole })
	set.Feeds = append(set.Feeds, sources.Feed{Source: r, Name: "telemetry", Role: cluster.TelemetryRole, Interval: time.Minute, Timeout: time.Minute})

	journal := &action.Journal{InMemory: true}
	settings := scoring.DefaultSettings()
	settings.ScorecardEvery = anyLength
	e := engine.New(set, engine.Options{
		Settings: settings, Journal: journal.ReadIfChanged, Clock: engine.NewManualClock(func() time.Time { return r.now }),
	})
	r.view = e.Subscribe()
	r.executor = action.New(action.Options{
		Drainer: set.Drainer, Tasks: set.Tasks, Journal: journal, User: cluster.Autopilot,
		Assessment: r.view.Latest, Now: e.Now, Observe: e.Observe,
		ReadHealth: func(context.Context, []string) {}, SaveTests: func([]cluster.TestResult) {},
	})
	r.pilot = autopilot.New(autopilot.Options{
		Act: true, Drain: true, Repair: true, Requeue: true, MaxPercent: config.Default().Auto.MaxPercent,
		Executor: r.executor, Assessment: r.view.Latest, Log: r.log, Announce: func(notify.Notice) {},
	})
}

func (r *siteRun) begin(o cluster.Outage) {
	if _, stillOut := r.open[o.Node]; stillOut { // the autopilot was slower than the people in the trace
		r.end(o.Node)
		r.sim.Return(o.Node)
	}
	kind := simulatedFaults[o.Reason]
	if kind == "" {
		r.open[o.Node] = o
		r.sim.TakeOut(o.Node)
		return
	}
	if r.autopilot && r.pollInterval() == 0 { // gpuctl would have read the whole cluster just before
		r.readAll = true
		r.poll()
	}
	r.open[o.Node] = o
	r.sim.Break(o.Node, kind, o.End.Sub(o.Start) > r.partsAbove)
}

func (r *siteRun) end(node string) {
	const gpus = 8
	o := r.open[node]
	r.LostGPUHours += gpus * r.now.Sub(o.Start).Hours()
	r.DelayGPUHours += gpus * max(0, r.now.Sub(o.End).Hours())
	if r.isSimulated(node) {
		r.Outcomes[r.outcome(o)]++
	}
	delete(r.open, node)
	r.readAll = true
}

func (r *siteRun) outcome(o cluster.Outage) string {
	var workflows []*cluster.RepairStatus
	if j := r.view.Latest().Snapshot.Journal; j != nil {
		workflows = cluster.Workflows(j.Records, "demo")[o.Node]
	}
	at := slices.IndexFunc(workflows, func(w *cluster.RepairStatus) bool { return !w.Began.Before(o.Start) })
	switch {
	case at < 0:
		return leftAlone
	case workflows[at].Stage == cluster.Returned:
		return returned
	case workflows[at].Stage != cluster.NeedsPerson:
		return stillDraining
	case r.sim.HasLastingFault(o.Node):
		return neededHands
	default:
		r.log.Debug("The autopilot gave up", "node", o.Node, "why", workflows[at].Detail)
		return gaveUp
	}
}

// pollInterval returns how often the autopilot must run now, or 0 if it has nothing to do.
func (r *siteRun) pollInterval() (interval time.Duration) {
	const often, rarely = 30 * time.Second, 4 * time.Minute
	if !r.autopilot || !r.trippedAt.IsZero() {
		return 0
	}
	for node := range r.open {
		if state, _ := r.sim.StateOf(node); state.InService() {
			return often
		}
	}
	for _, repair := range r.repairs {
		if repair.Stage != cluster.Draining || r.now.Sub(repair.Began) < 10*time.Minute {
			return often
		}
		interval = rarely // it waits for a job that the fault has not stalled
	}
	return interval
}

// nextStep returns the next time at which the autopilot or the people have something to do.
func (r *siteRun) nextStep() time.Time {
	times := []time.Time{r.now.Add(anyLength), r.now.Add(r.pollInterval()), r.trippedAt.Add(resetBreakerAfter)}
	for _, o := range r.open {
		times = append(times, o.Start.Add(takeOutAfter), o.End)
	}
	return slices.MinFunc(slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(r.now) }), time.Time.Compare)
}

func (r *siteRun) poll() {
	r.view.Reread(r.t.Context(), cluster.SchedulerRole, cluster.TelemetryRole)
}

func (r *siteRun) runAutopilot() {
	r.poll()
	r.pilot.Tick(r.t.Context())
	r.repairs = r.executor.Unfinished()
	for _, repair := range r.repairs {
		state, _ := r.sim.StateOf(repair.Node)
		if _, faulty := r.open[repair.Node]; !faulty && !state.InService() {
			r.t.Fatalf("the autopilot took out %s, which has no fault: %s", repair.Node, repair.Summary)
		}
	}
	repairs := r.view.Latest().Snapshot.Repairs()
	for node, o := range r.open {
		repair := repairs[node]
		if repair == nil || repair.Stage != cluster.Returned || repair.Began.Before(o.Start) {
			continue
		}
		if _, faulty := r.sim.StateOf(node); faulty {
			r.t.Fatalf("the autopilot returned %s with its fault: %s", node, o.Reason)
		}
		r.end(node)
	}
	breaker, err := r.executor.Breaker()
	expect.OK(r.t, err)
	if breaker.Trip != nil {
		r.Trips++
		r.trippedAt = r.now
	}
}

// runPeople does what people would do by now. They do not interrupt the autopilot once it has emptied a node.
func (r *siteRun) runPeople() {
	if !r.trippedAt.IsZero() && r.now.Sub(r.trippedAt) >= resetBreakerAfter {
		expect.OK(r.t, r.executor.ResetBreaker(""))
		r.trippedAt = time.Time{}
	}
	working := map[string]bool{}
	for _, repair := range r.repairs {
		working[repair.Node] = repair.Stage != cluster.Draining && r.trippedAt.IsZero()
	}
	for _, node := range slices.Sorted(maps.Keys(r.open)) {
		o := r.open[node]
		switch state, _ := r.sim.StateOf(node); {
		case working[node]:
		case !r.now.Before(o.End):
			r.end(node)
			r.sim.Return(node)
		case state.InService() && r.now.Sub(o.Start) >= takeOutAfter:
			r.sim.TakeOut(node)
		}
	}
}
