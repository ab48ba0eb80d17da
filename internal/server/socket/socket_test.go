//go:build linux

package socket

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"gpuctl/cluster"
	"gpuctl/cluster/plain"
	"gpuctl/internal/action"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var noon = clustertest.Noon()

func newEngine(record func(cluster.Update)) *engine.Engine {
	clock := engine.NewManualClock(clustertest.Noon)
	return engine.New(&sources.Set{Mode: cluster.Live}, engine.Options{Settings: scoring.DefaultSettings(), Clock: clock, Record: record})
}

func polled(role cluster.Role, u cluster.Update) cluster.Update {
	u.Status = &cluster.SourceStatus{Name: "source" + strconv.Itoa(int(role)), Role: role, State: cluster.SourceOK}
	return u
}

func scheduled(jobs ...*cluster.Job) cluster.Update {
	o := clustertest.Origin("slurm", noon)
	return polled(cluster.SchedulerRole, cluster.Update{
		Site:      &cluster.Site{Name: "atlas", Scheduler: "slurm", Operator: true},
		Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{clustertest.Machine("n1"), clustertest.Machine("n2")}},
		Queue:     &cluster.Queue{Origin: o, Jobs: jobs},
	})
}

func readings(node string, lost bool) cluster.Update {
	o := clustertest.Origin("nvidia-smi", noon)
	r := clustertest.GPUs(node, o)
	r.GPUs[5].Readings[cluster.Lost] = o.Flag(lost)
	return polled(cluster.TelemetryRole, cluster.Update{Reports: []cluster.Report{r}})
}

type testServer struct {
	*Server
	path string
}

func serve(t *testing.T) testServer {
	t.Helper()
	dir, updates := t.TempDir(), new(Broadcast)
	s := testServer{path: filepath.Join(dir, "s"), Server: &Server{
		Engine: newEngine(updates.Add), Updates: updates, Journal: &action.Journal{Path: filepath.Join(dir, "journal")},
		Location: func(context.Context) string { return "here" }, Log: slog.New(slog.DiscardHandler),
	}}
	l, err := Listen(t.Context(), s.path)
	expect.OK(t, err)
	var running sync.WaitGroup
	running.Go(func() { expect.OK(t, s.Serve(t.Context(), l)) })
	t.Cleanup(running.Wait)
	return s
}

func (s testServer) dial(t *testing.T) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "unix", s.path)
	expect.OK(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s testServer) greet(t *testing.T) *Client {
	t.Helper()
	c, err := Greet(t.Context(), s.dial(t))
	expect.OK(t, err)
	return c
}

func (s testServer) stream(t *testing.T) func() *Message {
	t.Helper()
	next, err := s.greet(t).Stream(t.Context(), false)
	expect.OK(t, err)
	return func() *Message {
		t.Helper()
		m, err := next()
		expect.OK(t, err)
		return m
	}
}

func TestAFollowerSeesWhatTheServerSeesButNoLogs(t *testing.T) {
	s := serve(t)
	_, err := Greet(t.Context(), s.dial(t))
	expect.Fails(t, err, "has not read the cluster yet")

	job := clustertest.Job("7", "n1")
	log := polled(cluster.DetailRole, cluster.Update{Logs: map[string]*cluster.JobLog{"7": {Path: "/home/ana/train.log"}}})
	for _, u := range []cluster.Update{scheduled(job), readings("n1", true), log} {
		s.Engine.Observe(u)
	}
	next, follower := s.stream(t), newEngine(nil)
	follower.Follow(next().Checkpoint)
	s.Engine.Observe(log)
	s.Engine.Observe(readings("n2", true))
	follower.Observe(*next().Update)

	a := follower.Latest()
	expect.Equal(t, a.FindingRecords(), s.Engine.Latest().FindingRecords())
	expect.Equal(t, []int{len(a.Findings), len(a.Jobs), len(a.Snapshot.Logs), len(a.Snapshot.Sources)}, []int{2, 1, 0, 2})
}

func TestAStuckClientCostsOnlyItself(t *testing.T) {
	s := serve(t)
	s.Engine.Observe(scheduled())
	stuck, err := s.greet(t).Stream(t.Context(), false)
	expect.OK(t, err)
	next := s.stream(t)
	next()

	// A name that does not compress fills the stuck client's buffers.
	noise := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for range 2 * maxBacklog {
		s.Engine.Observe(scheduled(&cluster.Job{ID: "7", Name: string(noise), State: cluster.Pending}))
		expect.Equal(t, len(next().Update.Queue.Jobs), 1)
	}
	received := 0
	for ; err == nil; received++ {
		_, err = stuck()
	}
	expect.Equal(t, []bool{errors.Is(err, io.EOF), received < 2*maxBacklog}, []bool{true, true})
}

func TestBadRequestsAreRefusedAndTheServerGoesOn(t *testing.T) {
	s := serve(t)
	s.Engine.Observe(scheduled())
	garbage := s.dial(t)
	_, _ = io.WriteString(garbage, strings.Repeat("\x00\xff not HTTP\r\n", 100))
	_, _ = io.Copy(io.Discard, garbage) // the server hangs up

	c := s.greet(t)
	expect.Fails(t, c.call(t.Context(), http.MethodPut, "/focus", "n1"), "cannot be read")
	expect.Fails(t, c.call(t.Context(), http.MethodPost, "/journal", strings.Repeat("x", maxChangesBytes)), "too large")
	expect.Fails(t, c.call(t.Context(), http.MethodPost, "/drain", nil), "not found")
	err := c.Send(t.Context(), Changes{Entries: []json.RawMessage{[]byte(`{"version":1}`)}})
	expect.Equal(t, errors.Is(err, action.ErrRefused), true)

	for range maxConnections - 1 {
		s.greet(t)
	}
	_, err = Greet(t.Context(), s.dial(t))
	expect.Equal(t, err != nil, true)
	expect.OK(t, c.Focus(t.Context(), []string{"n1", "no such node"}))
}

func TestListenReplacesOnlyADeadSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run", "s")
	first, err := Listen(t.Context(), path)
	expect.OK(t, err)
	_, err = Listen(t.Context(), path)
	expect.Fails(t, err, "another server is listening")
	first.SetUnlinkOnClose(false)
	expect.OK(t, first.Close())
	second, err := Listen(t.Context(), path)
	expect.OK(t, err)
	expect.OK(t, second.Close())

	expect.OK(t, os.WriteFile(path, []byte("notes"), 0o600))
	_, err = Listen(t.Context(), path)
	expect.Fails(t, err, "is not a socket")
	_, err = Listen(t.Context(), "/"+strings.Repeat("long/", 30))
	expect.Fails(t, err, "at most 107 bytes")
}

func TestAnOrdinaryUserMayNotUseTheJournal(t *testing.T) {
	s := new(Server)
	s.operators.Store(&[]string{"olga"})
	for name, want := range map[string]error{"olga": nil, "alice": errNotOperator} {
		c := caller{&accountConn{account: &account{uid: uint32(os.Geteuid() + 1)}}, name}
		got := s.forOperators(func(http.ResponseWriter, *http.Request, caller) error { return nil })(nil, nil, c)
		expect.Equal(t, errors.Is(got, want), true)
	}
}

func TestOwnReadingsHaveNothingOfOtherUsers(t *testing.T) {
	job := func(id, user, node string, gpus ...int) *cluster.Job {
		j := clustertest.Job(id, node)
		j.User, j.GPUs, j.Placed = user, len(gpus), map[string][]int{node: gpus}
		return j
	}
	o := clustertest.Origin("nvidia-smi", noon)
	gpus, ports := clustertest.GPUs("n1", o), clustertest.Ports("n1", o)
	gpus.GPUs[0].Contents = &cluster.Contents{Origin: o, Processes: []cluster.Process{{Name: "own", Job: "1"}, {Name: "secret"}}}
	gpus.GPUs[3].Contents = &cluster.Contents{Origin: o, Processes: []cluster.Process{{Name: "secret", Job: "2"}}}
	ports.Ports[0].Readings[cluster.TxBytes] = o.Read(123)
	xid := func(gpu int, age time.Duration, text string) cluster.Xid {
		return cluster.Xid{At: noon.Add(-age), Code: 13, BusID: gpus.GPUs[gpu].BusID, Text: text, Origin: o}
	}
	kernel := cluster.Report{Node: "n1", Subsystem: cluster.KernelSubsystem, Origin: o, Xids: []cluster.Xid{
		xid(0, time.Minute, "own"), xid(0, 5*time.Hour, "secret"), xid(3, time.Minute, "secret"),
	}}
	host := cluster.Report{Node: "n1", Subsystem: cluster.HostSubsystem, Origin: o, System: &cluster.System{Mounts: []cluster.Mount{{Path: "/home/secret"}}}}
	host.System.Mounts[0].Readings[0] = o.Read(1)
	e := newEngine(nil)
	e.Observe(scheduled(job("1", "alice", "n1", 0, 1), job("2", "bob", "n1", 2, 3), job("3", "bob", "n2", 0)))
	e.Observe(cluster.Update{Reports: []cluster.Report{gpus, ports, kernel, host, clustertest.GPUs("n2", o)}})

	own := ownReadings{user: "alice"}
	reports := own.next(e.Latest())
	sent := string(plain.Encode(&reports))
	expect.Equal(t, []bool{strings.Contains(sent, "own"), strings.Contains(sent, "secret"), strings.Contains(sent, "n2")}, []bool{true, false, false})
	var busy []int
	for _, g := range reports[0].GPUs {
		if g.Readings[cluster.UtilPercent].Known() || g.Readings[cluster.PowerWatts].Known() {
			busy = append(busy, g.Index)
		}
	}
	expect.Equal(t, busy, []int{0, 1})
	expect.Equal(t, reports[1].Ports[0].Readings[cluster.TxBytes].Known(), false)
	expect.Equal(t, own.next(e.Latest()), nil)
	expect.Equal(t, (&ownReadings{user: "carol"}).next(e.Latest()), nil)
}

func TestAUserLearnsOfAFaultFromBeforeTheirJob(t *testing.T) {
	o := clustertest.Origin("nvidia-smi", noon)
	gpus := clustertest.GPUs("n1", o)
	kernel := cluster.Report{Node: "n1", Subsystem: cluster.KernelSubsystem, Origin: o, Xids: []cluster.Xid{
		{At: noon.Add(-2 * time.Hour), Code: 79, BusID: gpus.GPUs[5].BusID, Text: "pid=7, name=secret, x, GPU has fallen off the bus.", Origin: o},
	}}
	job := clustertest.Job("1", "n1")
	server, client := newEngine(nil), newEngine(nil)
	server.Observe(scheduled(job))
	server.Observe(cluster.Update{Reports: []cluster.Report{gpus, kernel}})
	client.Observe(scheduled(job))
	client.Observe(cluster.Update{Reports: (&ownReadings{user: job.User}).next(server.Latest())})

	found := client.Latest().Findings
	expect.Equal(t, []any{len(found), found[0].ID}, []any{1, "gpu-lost/n1"})
	expect.Equal(t, client.Latest().Node("n1").Xids[0].Text, "GPU has fallen off the bus.")
}
