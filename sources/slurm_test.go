package sources_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/sources/internal/conformance"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/fakerest"
)

func openSlurm(t *testing.T, cfg sources.Config) *sources.Set {
	t.Helper()
	const often = time.Minute
	cfg.Poll.Scheduler, cfg.Poll.Accounting, cfg.Poll.Prometheus, cfg.Poll.Nodes, cfg.Poll.Focus, cfg.Poll.Logs = often, often, often, often, often, often
	cfg.Nodes.Via, cfg.Nodes.Concurrency, cfg.Nodes.Timeout, cfg.Nodes.MountTimeout = cmp.Or(cfg.Nodes.Via, "none"), 4, often, often
	cfg.Nodes.Rate = 4
	set, err := sources.Open(t.Context(), cfg)
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, set.Close()) })
	return set
}

func overSSH(l *lab.Lab, user string) sources.Config {
	return sources.Config{SSH: sources.SSH{Host: user + "@login", Config: l.SSHConfig, Client: "native"}}
}

func overREST(t *testing.T, url, token string) sources.Config {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	expect.OK(t, os.WriteFile(file, []byte(token), 0o600))
	return sources.Config{SlurmREST: sources.SlurmREST{URL: url, TokenFile: file}}
}

func labREST(t *testing.T, l *lab.Lab) string {
	t.Helper()
	url, err := l.StartREST()
	expect.OK(t, err)
	return url
}

func TestTheDemoConforms(t *testing.T) {
	now := time.Now()
	set, err := sources.OpenDemo(sources.DemoConfig{Scenario: "healthy", Nodes: 16, Seed: 1, Start: now, Now: now, History: time.Hour})
	expect.OK(t, err)
	for range set.Past { //nolint:revive // it has only to be run to its end
	}
	known := conformance.Sources(t, set)
	expect.Equal(t, len(known.Nodes), 16)
	conformance.Drainer(t, set.Drainer, known.Nodes[0].Name)
}

func checkRESTDrains(t *testing.T, s *fakerest.Server) {
	t.Helper()
	open := func(user string, lasts time.Duration) (*sources.Set, string) {
		token := fakerest.Token(user, time.Now().Add(lasts))
		return openSlurm(t, overREST(t, s.URL, token)), token
	}
	set, token := open("olga", time.Hour)
	nodes := conformance.Sources(t, set, token).Nodes
	node := nodes[slices.IndexFunc(nodes, func(n *cluster.Node) bool { return n.InService() })].Name
	conformance.Drainer(t, set.Drainer, node)
	set, _ = open("alice", time.Hour)
	conformance.ReadOnly(t, set.Drainer, node, "AdminLevel=Administrator")
	set, token = open("olga", -time.Hour)
	conformance.Refused(t, set, "expired", token)
}

func TestSlurmRESTDrains(t *testing.T) {
	for _, version := range []string{"v0.0.39", "v0.0.45"} {
		checkRESTDrains(t, fakerest.Start(t, version))
	}
}

func TestSlurmRESTDrainsACapturedCluster(t *testing.T) {
	clustertest.EachSample(t, "slurm/rest/*-v4?-nodes.json", func(t *testing.T, nodes clustertest.Sample) {
		s := fakerest.Start(t, "v0.0."+nodes.Name[len("25.11-v"):][:2])
		s.Set("slurm/nodes", nodes.Text)
		checkRESTDrains(t, s)
	})
}

func TestSlurmLab(t *testing.T) {
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"SSH conforms":                 testSlurmConforms,
		"slurmrestd agrees with SSH":   testRESTAgrees,
		"slurmrestd changes things":    testRESTChanges,
		"slurmrestd's clock":           testRESTClock,
		"slurmrestd's tokens":          testRESTTokens,
		"slurmrestd under PrivateData": testRESTPrivateData,
		"a cluster beside it conforms": testRemoteConforms,
	})
}

func testSlurmConforms(t *testing.T, l *lab.Lab) {
	l.AwaitJob(t, l.Submit(t, "alice", "--gres=gpu:2"), "RUNNING")
	l.Submit(t, "bob", "--hold", "--array=1-9")
	cfg := overSSH(l, "olga")
	cfg.Nodes.Via, cfg.Prometheus.URL, cfg.Prometheus.Via = "login", l.Prometheus, "direct"
	set := openSlurm(t, cfg)
	known := conformance.Sources(t, set)
	expect.Equal(t, []int{len(known.Nodes), len(known.Jobs()), len(known.Nodes[0].GPUs)}, []int{4, 2, 8})
	conformance.Drainer(t, set.Drainer, "gpu0002")
	conformance.ReadOnly(t, openSlurm(t, overSSH(l, "alice")).Drainer, "gpu0002", "AdminLevel=Administrator")
}

func testRemoteConforms(t *testing.T, l *lab.Lab) {
	expect.OK(t, l.StartWest())
	cfg := overSSH(l, "olga")
	cfg.Slurm.Cluster = "west"
	set := openSlurm(t, cfg)
	site := conformance.Sources(t, set).Site
	expect.Equal(t, []string{site.Name, site.Remote}, []string{"west", "west"})
	conformance.Drainer(t, set.Drainer, "gpu0001")
	expect.Contains(t, strings.Join(set.Login("gpu0001"), " "), "the cluster lab has a node of that name too")
}

// fillQueue gives the lab every kind of job, and returns one that has been requeued.
func fillQueue(t *testing.T, l *lab.Lab) (requeued string) {
	t.Helper()
	requeued = l.Submit(t, "alice", "-w", "gpu0004", "--gres=gpu:8")
	l.AwaitJob(t, requeued, "RUNNING")
	started := time.Now()
	for _, options := range [][]string{
		{"-w", "gpu0001", "--gres=gpu:3", "-J", clustertest.Hostile},
		{"-w", "gpu[0001-0002]", "--gres=gpu:h100:2", "--time=90", "--no-requeue"},
		{"-w", "gpu0002", "--gres=gpu:1", "--array=0-1"},
		{"-w", "gpu0002", "--gres=gpu:1", ":", "-w", "gpu0003", "--gres=gpu:4"},
	} {
		l.AwaitJob(t, l.Submit(t, "bob", options...), "RUNNING")
	}
	l.Submit(t, "alice", "--array=1-9,20%2", "--hold", "--gpus=2")
	l.Run(t, "root", "scancel", l.Submit(t, "alice", "--array=3-7,9", "--hold", "--gpus=2"))
	l.AwaitJob(t, l.Submit(t, "alice", "-w", "gpu0003", "--gres=gpu:1", "--wrap=exit 3"), "FAILED")
	lab.Await(t, "a second to pass, which gives the next attempt its own submit time", func() bool { return time.Since(started) > 2*time.Second })
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0004", "state=down", "reason=fan 3 \"dead\"")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0003", "state=drain", "reason=hot")
	l.AwaitJob(t, requeued, "PENDING")
	return requeued
}

func testRESTAgrees(t *testing.T, l *lab.Lab) {
	expect.OK(t, l.StartWest()) // with two clusters, gpuctl must work out which one this is
	l.Run(t, "root", "scontrol", "create", "reservation",
		"reservation=firmware", "starttime=now+20days", "duration=60", "users=root", "flags=maint", "nodes=gpu0001")
	defer l.Run(t, "root", "scontrol", "delete", "reservation=firmware")
	requeued, token := fillQueue(t, l), l.Token(t, "olga", time.Hour)

	type view struct {
		Site           cluster.Site
		Machines       []cluster.Machine
		Jobs, Attempts []*cluster.Job
		Layout         *cluster.Layout
	}
	read := func(cfg sources.Config) view {
		s := conformance.Sources(t, openSlurm(t, cfg), token)
		v := view{Site: s.Site, Jobs: s.Jobs(), Attempts: s.Accounting.Attempts, Layout: s.Layout}
		for _, n := range s.Nodes {
			v.Machines = append(v.Machines, n.Machine)
		}
		return v
	}
	unknown := []gocmp.Option{cmpopts.IgnoreFields(cluster.Layout{}, "Switches")} // the API does not give switches
	unknown = append(unknown, cmpopts.IgnoreFields(cluster.Site{}, "Address"))    // each has the host that it talks to
	if !l.AtLeast(t, "23.02") {
		unknown = append(unknown, cmpopts.IgnoreFields(cluster.Job{}, "Exit")) // this API gives a failed job the exit code 0
	} else if !l.AtLeast(t, "26.05") {
		unknown = append(unknown, cmpopts.IgnoreFields(cluster.Partition{}, "Default"))
	}
	var rest view
	var diff string
	defer func() {
		if diff != "" {
			t.Errorf("-SSH +slurmrestd:\n%s", diff)
		}
	}()
	lab.Await(t, "two readings between which nothing changed", func() bool {
		rest = read(overREST(t, labREST(t, l), token))
		diff = gocmp.Diff(read(overSSH(l, "olga")), rest, cmpopts.EquateEmpty(),
			cmpopts.SortSlices(func(a, b *cluster.Job) bool { return a.ID+a.Submit.String() < b.ID+b.Submit.String() }),
			gocmp.Options(unknown))
		return diff == "" && slices.ContainsFunc(rest.Attempts, func(j *cluster.Job) bool { return j.ID == requeued && j.State == cluster.NodeFail })
	})
	placed := slices.DeleteFunc(slices.Clone(rest.Jobs), func(j *cluster.Job) bool { return j.Placed == nil })
	expect.Equal(t, []any{rest.Site.Name, len(rest.Jobs), len(placed), len(rest.Layout.Reservations)}, []any{"lab", 8, 6, 1})
}

// testRESTChanges expects a refusal of whatever the lab's release cannot do.
func testRESTChanges(t *testing.T, l *lab.Lab) {
	drainer := openSlurm(t, overREST(t, labREST(t, l), l.Token(t, "olga", time.Hour))).Drainer
	if !l.AtLeast(t, "23.02") {
		conformance.ReadOnly(t, drainer, "gpu0002", "v0.0.39")
		return
	}
	conformance.Drainer(t, drainer, "gpu0002")
	conformance.ReadOnly(t, openSlurm(t, overREST(t, labREST(t, l), l.Token(t, "alice", time.Hour))).Drainer, "gpu0002", "AdminLevel=Administrator")

	task := l.Submit(t, "alice", "--array=0-5%2", "--gres=gpu:8") + "_1"
	l.AwaitJob(t, task, "RUNNING")
	requeuer := drainer.(sources.Requeuer)
	j, err := requeuer.ReadJob(t.Context(), task)
	if !l.AtLeast(t, "26.05") {
		expect.Fails(t, err, "v0.0.45")
		return
	}
	expect.OK(t, err)
	expect.OK(t, requeuer.Requeue(t.Context(), j))
	j, err = requeuer.ReadJob(t.Context(), task)
	expect.OK(t, err)
	expect.Equal(t, j.Restarts, 1)
}

func testRESTClock(t *testing.T, l *lab.Lab) {
	const wrong = 3 * time.Hour
	id := l.Submit(t, "alice", "--gres=gpu:1")
	l.AwaitJob(t, id, "RUNNING")
	set := openSlurm(t, overREST(t, labREST(t, l), l.Token(t, "alice", time.Hour)))
	now := time.Now().Add(wrong)
	u, err := set.Feeds[0].Source.Poll(t.Context(), cluster.PollRequest{Now: now})
	expect.OK(t, err)
	s := new(cluster.Snapshot).Merge(u)
	expect.Equal(t, []time.Duration{s.Site.Skew.Round(time.Minute), now.Sub(s.Job(id).Start).Round(10 * time.Minute)}, []time.Duration{-wrong, 0})
}

func testRESTTokens(t *testing.T, l *lab.Lab) {
	url, brief := labREST(t, l), l.Token(t, "alice", time.Second)
	forged := fakerest.Token("alice", time.Now().Add(time.Hour))
	set := openSlurm(t, overREST(t, url, forged))
	conformance.Refused(t, set, "refused the token", forged)
	u, err := set.Feeds[1].Source.Poll(t.Context(), cluster.PollRequest{Now: time.Now(), History: time.Hour})
	expect.Fails(t, err, "refused the token")
	expect.Equal(t, u.Empty(), true)

	cfg := overREST(t, url, brief)
	set = openSlurm(t, cfg)
	lab.Await(t, "the token to expire", func() bool {
		_, err := set.Drainer.Read(t.Context(), nil)
		return err != nil
	})
	conformance.Refused(t, set, "expired", brief)
	expect.OK(t, os.WriteFile(cfg.SlurmREST.TokenFile, []byte(l.Token(t, "alice", time.Hour)), 0o600))
	expect.Equal(t, len(conformance.Sources(t, set).Nodes), 4)
}

func testRESTPrivateData(t *testing.T, l *lab.Lab) {
	l.AwaitJob(t, l.Submit(t, "bob", "--gres=gpu:1"), "RUNNING")
	hidden := func() bool {
		return conformance.Sources(t, openSlurm(t, overREST(t, labREST(t, l), l.Token(t, "alice", time.Hour)))).Site.OwnJobsOnly
	}
	expect.Equal(t, hidden(), false)
	l.Configure(t, "PrivateData=jobs")
	lab.Await(t, "alice to have no job that has just ended", hidden)
}
