//go:build linux

package connect

import (
	"context"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/engine"
	"gpuctl/internal/history/store"
	"gpuctl/internal/server/socket"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A scheduler has one node, whose reason tells which scheduler was asked.
type scheduler struct {
	reason, address string
	polls           atomic.Int32
}

func (s *scheduler) Poll(_ context.Context, req cluster.PollRequest) (cluster.Update, error) {
	s.polls.Add(1)
	m, o := clustertest.Machine("n1"), clustertest.Origin("slurm", req.Now)
	m.Reason = s.reason
	return cluster.Update{
		Site:      &cluster.Site{Name: "atlas", NativeName: "atlas", Scheduler: "slurm", Address: "atlas@" + s.address, Operator: true},
		Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{m}}, Queue: &cluster.Queue{Origin: o},
	}, nil
}

// A setup describes a connection. Its socket is the default one, unless the config names another.
type setup struct {
	scheduler *scheduler
	location  string
	opts      Options
	config    config.Config
	dial      func() (net.Conn, error)
	clockOff  time.Duration
}

func (s setup) open(t *testing.T) *Connection {
	t.Helper()
	c := &Connection{Config: &s.config, console: Console{Notef: t.Logf}, journal: &action.Journal{InMemory: true}, Sources: &sources.Set{
		Mode:       cluster.Live,
		Feeds:      []sources.Feed{{Source: s.scheduler, Name: "slurm", Role: cluster.SchedulerRole, Interval: time.Second, Timeout: time.Minute}},
		Location:   func(context.Context) string { return s.location },
		DialSocket: func(context.Context, string) (net.Conn, error) { return s.dial() },
	}}
	c.start(t.Context(), s.opts, engine.Options{
		Name: s.config.Cluster, Settings: scoring.DefaultSettings(), Journal: c.journal.ReadIfChanged,
		Clock: engine.NewWallClock(func() time.Time { return time.Now().Add(s.clockOff) }),
	})
	if !s.opts.longRunning {
		t.Cleanup(c.Close)
		return c
	}
	var running sync.WaitGroup
	running.Go(func() { c.pollAndClose(t.Context()) })
	t.Cleanup(running.Wait)
	return c
}

func listen(t *testing.T) (*socket.Listener, func() (net.Conn, error)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	l, err := socket.Listen(t.Context(), path)
	expect.OK(t, err)
	return l, func() (net.Conn, error) { return new(net.Dialer).DialContext(t.Context(), "unix", path) }
}

func serve(t *testing.T) (dial func() (net.Conn, error), stop func()) {
	t.Helper()
	opts := Options{serves: true, broadcast: new(socket.Broadcast)}
	c := setup{scheduler: &scheduler{reason: "server"}, location: "here", opts: opts}.open(t)
	c.View.Once(t.Context())
	l, dial := listen(t)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { expect.OK(t, c.serveSocket(ctx, l, opts, slog.New(slog.DiscardHandler))) })
	t.Cleanup(running.Wait)
	return dial, stop
}

func reasonOf(a *scoring.Assessment) string {
	if n := a.Node("n1"); n != nil {
		return n.Reason
	}
	return ""
}

func statusOf(a *scoring.Assessment, name string) cluster.SourceStatus {
	if at := slices.IndexFunc(a.Snapshot.Sources, func(s cluster.SourceStatus) bool { return s.Name == name }); at >= 0 {
		return a.Snapshot.Sources[at]
	}
	return cluster.SourceStatus{}
}

func TestWhoseSchedulerAReportShows(t *testing.T) {
	dial, _ := serve(t)
	for name, c := range map[string]struct {
		setup
		want  string
		polls int32
	}{
		"reached in the same way":        {setup{scheduler: &scheduler{}, location: "here"}, "server", 0},
		"reached in another way":         {setup{scheduler: &scheduler{}, location: "there"}, "server", 1},
		"another cluster of one name":    {setup{scheduler: &scheduler{address: "other"}, location: "there"}, "own", 1},
		"a change reads afresh":          {setup{scheduler: &scheduler{}, location: "here", opts: Options{ownRoles: Scheduler}}, "own", 1},
		"also after it has had to check": {setup{scheduler: &scheduler{}, opts: Options{ownRoles: Scheduler}}, "own", 2},
		"turned off":                     {setup{scheduler: &scheduler{}, location: "here", config: config.Config{Server: NoServer}}, "own", 1},
	} {
		t.Run(name, func(t *testing.T) {
			c.dial, c.scheduler.reason = dial, "own"
			a := c.open(t).View.Once(t.Context())
			expect.Equal(t, reasonOf(a), c.want)
			expect.Equal(t, c.scheduler.polls.Load(), c.polls)
			expect.Equal(t, statusOf(a, serverSource).Error, "")
		})
	}
}

func TestAClientKeepsItsNameForTheClusterAndTakesTheServersTime(t *testing.T) {
	dial, _ := serve(t)
	c := setup{scheduler: &scheduler{}, location: "here", dial: dial, config: config.Config{Cluster: "prod"}, clockOff: time.Hour}.open(t)
	s := c.View.Once(t.Context()).Snapshot
	expect.Equal(t, s.Site.Name, "prod")
	expect.Equal(t, s.Inventory.Fresh(s.Time), true)
}

func TestACockpitPollsByItselfWhileTheServerIsAway(t *testing.T) {
	dial, stop := serve(t)
	var current atomic.Value
	current.Store(dial)
	c := setup{scheduler: &scheduler{reason: "own"}, location: "here", opts: Options{longRunning: true}, dial: func() (net.Conn, error) {
		return current.Load().(func() (net.Conn, error))()
	}}.open(t)
	await := func(reason string, state cluster.SourceState) {
		lab.Await(t, reason, func() bool {
			return reasonOf(c.View.Latest()) == reason && statusOf(c.View.Latest(), serverSource).State == state
		})
	}
	await("server", cluster.SourceOK)
	stop()
	await("own", cluster.SourcePartial)
	dial, _ = serve(t)
	current.Store(dial)
	await("server", cluster.SourceOK)
}

func TestAServerOfAnotherReleaseIsNamedAndNotFollowed(t *testing.T) {
	l, dial := listen(t)
	old := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(socket.Hello{Release: "0.0.1", Location: "here"})
	})}
	old.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = old.Serve(l) }()
	t.Cleanup(func() { _ = old.Close() })

	a := setup{scheduler: &scheduler{reason: "own"}, location: "here", dial: dial}.open(t).View.Once(t.Context())
	expect.Equal(t, reasonOf(a), "own")
	expect.Contains(t, statusOf(a, serverSource).Error, "it is gpuctl 0.0.1", "polls the cluster by itself")
}

func TestOnlyAServerThatWasAskedForIsMissed(t *testing.T) {
	for _, err := range []error{fs.ErrNotExist, cluster.Absent("the login node does not answer")} {
		for server, want := range map[string]cluster.SourceState{"": "", "/run/team.sock": cluster.SourcePartial} {
			s := setup{scheduler: &scheduler{}, config: config.Config{Server: server}, dial: func() (net.Conn, error) { return nil, err }}
			expect.Equal(t, statusOf(s.open(t).View.Once(t.Context()), serverSource).State, want)
		}
	}
}

func TestACockpitSaysThatItsHistoryWasDamaged(t *testing.T) {
	s := setup{scheduler: &scheduler{}, opts: Options{longRunning: true}, config: config.Config{Server: NoServer}}
	s.config.History.Path, s.config.History.Keep = filepath.Join(t.TempDir(), "history.db"), time.Hour
	expect.OK(t, os.WriteFile(s.config.History.Path, slices.Repeat([]byte("no database "), 100), 0o600))
	c := s.open(t)
	lab.Await(t, "the new history", func() bool { return c.View.Latest().Snapshot.Past != nil })
	expect.Contains(t, statusOf(c.View.Latest(), "store").Error, "the history was damaged")
}

func TestTheResultsOfTestsReachTheOwnHistoryAndTheServers(t *testing.T) {
	withHistory := func() (cfg config.Config) {
		cfg.History.Path, cfg.History.Keep = filepath.Join(t.TempDir(), "history.db"), time.Hour
		return cfg
	}
	opts := Options{serves: true, broadcast: new(socket.Broadcast)}
	server := setup{scheduler: &scheduler{}, location: "here", opts: opts, config: withHistory()}.open(t)
	server.View.Once(t.Context())
	l, dial := listen(t)
	var running sync.WaitGroup
	running.Go(func() { expect.OK(t, server.serveSocket(t.Context(), l, opts, slog.New(slog.DiscardHandler))) })
	t.Cleanup(running.Wait)

	client := setup{scheduler: &scheduler{}, location: "here", dial: dial, config: withHistory()}.open(t)
	now := client.View.Once(t.Context()).Snapshot.Time.UTC()
	failed := cluster.TestResult{Node: "n1", Test: cluster.DiagTest, At: now, Verdict: cluster.TestFail}
	client.saveTests([]cluster.TestResult{failed, {Node: "n1", Test: cluster.AllTests, At: now}})
	for _, c := range []*Connection{client, server} {
		past, err := c.history.store.Load().Load(t.Context(), store.Query{Now: now})
		expect.OK(t, err)
		expect.Equal(t, past.Tests["n1"], []cluster.TestResult{failed})
	}
}
