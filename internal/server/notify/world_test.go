package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A receiver is a poster that keeps the bodies that it accepts.
type receiver struct {
	mu       sync.Mutex
	bodies   [][]byte
	attempts int
	err      error
	delay    time.Duration
}

func (r *receiver) post(_ context.Context, _ string, body any) error {
	time.Sleep(r.delay)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts++
	if r.err != nil {
		return r.err
	}
	text, err := json.Marshal(body)
	r.bodies = append(r.bodies, text)
	return err
}

func (r *receiver) failWith(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
}

// takeAttempts returns the number of requests since the last call.
func (r *receiver) takeAttempts() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, r.attempts = r.attempts, 0
	return n
}

// take decodes the bodies that have arrived since the last call.
func take[T any](t *testing.T, r *receiver) []T {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	decoded := make([]T, len(r.bodies))
	for i, body := range r.bodies {
		expect.OK(t, json.Unmarshal(body, &decoded[i]))
	}
	r.bodies = nil
	return decoded
}

// A world is a cluster with a real engine, and both routes. It lives in a synctest bubble.
type world struct {
	t             *testing.T
	dir           string
	chat, manager receiver

	nodes         []*node
	jobs          []*cluster.Job
	journal       cluster.Journal
	past          *cluster.Past
	schedulerDown bool

	engine   *engine.Engine
	answered time.Time // when the scheduler last answered in this run
	stop     func()
}

type node struct {
	cluster.Machine
	readings map[cluster.GPUMetric]float64 // what differs from a healthy GPU, on its first GPU
	unread   bool
}

var (
	uncorrectable = map[cluster.GPUMetric]float64{cluster.ECCUncorrected: 2}
	corruptROM    = map[cluster.GPUMetric]float64{cluster.InfoROMValid: 0}
	slowdown      = map[cluster.GPUMetric]float64{cluster.ClockReasons: float64(cluster.ReasonHWSlowdown)}
)

// inWorld runs a test on healthy nodes, named from n1, that have been watched for a few seconds.
func inWorld(t *testing.T, nodes int, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, dir: t.TempDir(), stop: func() {}}
		for i := range nodes {
			w.nodes = append(w.nodes, &node{Machine: clustertest.Machine(fmt.Sprint("n", i+1))})
		}
		w.restart()
		defer func() { w.stop() }()
		w.pass(5 * time.Second)
		test(t, w)
	})
}

// restart begins a new run, which has only the state file and w.past.
func (w *world) restart() {
	w.stop()
	w.engine, w.answered = engine.New(&sources.Set{Name: "login"}, engine.Options{Settings: scoring.DefaultSettings()}), time.Time{}
	w.engine.Observe(cluster.Update{Status: &cluster.SourceStatus{Name: "slurm", State: cluster.SourceLoading}})
	log := slog.New(slog.DiscardHandler)
	n := &notifier{latest: w.engine.Latest, log: log, store: newStore(w.dir, "login", log)}
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.keepUpdating(ctx, "webhook", newWebhook(&w.chat, log)) })
	running.Go(func() { n.keepUpdating(ctx, "alertmanager", &alertmanager{poster: &w.manager}) })
	w.stop = func() { cancel(); running.Wait() }
}

// pass lets time pass, and reads the cluster meanwhile.
func (w *world) pass(d time.Duration) {
	const readEvery = 30 * time.Second
	for ; d > 0; d -= readEvery {
		w.read()
		time.Sleep(min(d, readEvery))
		synctest.Wait()
	}
}

func (w *world) read() {
	now := time.Now()
	u := cluster.Update{At: now, Journal: new(w.journal), Status: &cluster.SourceStatus{Name: "slurm", State: cluster.SourceOK, LastOK: now}}
	if w.schedulerDown {
		u.Status.State, u.Status.Error, u.Status.LastOK = cluster.SourceFailed, "slurmctld does not answer", w.answered
		w.engine.Observe(u)
		return
	}
	o := clustertest.Origin("slurm", now)
	u.Site, u.Inventory, u.Queue = &cluster.Site{Name: "atlas", Scheduler: "slurm"}, &cluster.Inventory{Origin: o}, &cluster.Queue{Origin: o, Jobs: w.jobs}
	u.Past, w.past, w.answered = w.past, nil, now
	for _, n := range w.nodes {
		u.Inventory.Machines = append(u.Inventory.Machines, n.Machine)
		if n.unread {
			continue
		}
		report := clustertest.GPUs(n.Name, clustertest.Origin("nvidia-smi", now))
		report.GPUs[0].Readings[cluster.InfoROMValid] = report.Origin.Read(1)
		for metric, value := range n.readings {
			report.GPUs[0].Readings[metric] = report.Origin.Read(value)
		}
		u.Reports = append(u.Reports, report)
	}
	w.engine.Observe(u)
}

func (w *world) snooze(id string, d time.Duration) {
	w.journal.Records = append(slices.Clone(w.journal.Records), cluster.JournalRecord{
		Time: time.Now(), Cluster: "atlas", Action: cluster.Snooze, Finding: id, Effect: cluster.Done, StateBefore: "drain", Until: time.Now().Add(d),
	})
}

type message struct {
	Text, Cluster string
	Findings      []struct{ Event, Severity, ID string }
}

// expectChat checks the changes that the webhook has got since the last call. Each is written as "event severity id".
func (w *world) expectChat(want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range take[message](w.t, &w.chat) {
		for _, f := range m.Findings {
			got = append(got, f.Event+" "+f.Severity+" "+f.ID)
		}
	}
	expect.Equal(w.t, got, want)
}

// expectAlerts checks each alert that Alertmanager has got since the last call. Each is written as "firing severity id", or with "resolved".
func (w *world) expectAlerts(want ...string) {
	w.t.Helper()
	var got []string
	latest := map[string]postableAlert{}
	for _, a := range slices.Concat(take[[]postableAlert](w.t, &w.manager)...) {
		latest[a.Labels["severity"]+" "+a.Labels["id"]] = a
	}
	for name, a := range latest {
		if a.EndsAt.After(time.Now()) {
			got = append(got, "firing "+name)
		} else {
			got = append(got, "resolved "+name)
		}
	}
	slices.Sort(got)
	expect.Equal(w.t, got, want)
}
