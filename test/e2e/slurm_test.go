//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/fakerest"
)

func TestADrainThroughSlurmrestd(t *testing.T) {
	s := fakerest.Start(t, "v0.0.44")
	token := fakerest.Token("olga", time.Now().Add(time.Hour))
	u := newUser(t).configure("slurmrestd: {url: " + s.URL + "}")
	u.env = append(u.env, "SLURM_JWT="+token)

	const request = `/slurm/v0.0.44/node/n2 {"state":["DRAIN"],"reason":"fan 3"}`
	out, stderr := u.run(0, "drain", "n2", "--reason", "fan 3", "--dry-run")
	expect.Contains(t, out+stderr, "POST "+s.URL+request)
	u.run(0, "drain", "n2", "--reason", "fan 3", "--yes")
	expect.Equal(t, fmt.Sprint(column(u.report("nodes"), "reason")), "[ fan 3]")
	u.run(0, "undrain", "n2", "--yes")
	_, stderr = u.run(1, "reboot", "n2", "--reason", "stuck", "--yes")
	expect.Contains(t, stderr, "slurmrestd cannot reboot")
	expect.Equal(t, s.Requests("POST"), []string{"POST " + request, `POST /slurm/v0.0.44/node/n2 {"state":["UNDRAIN"]}`})

	journal, err := os.ReadFile(u.home + "/.local/state/gpuctl/journal.jsonl")
	expect.OK(t, err)
	expect.Contains(t, string(journal), `"cluster":"north"`, `"user":"olga"`)
	expect.Equal(t, strings.Contains(string(journal), token), false)
}

// The subtests run in order, because the last one joins the two clusters permanently.
func TestSlurmBeyondTheLoginNode(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	expect.OK(t, l.StartWest())
	// Each cluster has a job 1 on a node gpu0001, and a job 2 that waits.
	for name, gpus := range map[string]string{"lab": "8", "west": "3"} {
		l.Submit(t, "alice", "-M", name, "-J", "on-"+name, "-w", "gpu0001", "--gres=gpu:"+gpus)
		l.Submit(t, "bob", "-M", name, "-J", "next-on-"+name, "-w", "gpu0001", "--gres=gpu:"+gpus)
		awaitQueue(t, l, name, "next-on-"+name+" PENDING", "on-"+name+" RUNNING")
	}
	t.Run("slurmrestd", func(t *testing.T) { testSlurmrestd(t, l) })
	t.Run("reads with -M", func(t *testing.T) { testRemoteReads(t, l) })
	t.Run("changes with -M", func(t *testing.T) { testRemoteChanges(t, l) })
	t.Run("a federation", func(t *testing.T) { testFederation(t, l) })
}

func onSlurmCluster(t *testing.T, l *lab.Lab, user, name, more string) *user {
	t.Helper()
	return sshUser(t, l, user).configure(fmt.Sprintf("slurm: {cluster: %q}\n%s", name, more))
}

// awaitQueue waits until a cluster has each of the jobs, given by name and state.
func awaitQueue(t *testing.T, l *lab.Lab, name string, jobs ...string) {
	t.Helper()
	for _, job := range jobs {
		lab.Await(t, job+" on "+name, func() bool {
			return strings.Contains(l.Run(t, "root", "squeue", "-M", name, "-a", "-h", "-o", "<%j %T>"), "<"+job+">")
		})
	}
}

func testSlurmrestd(t *testing.T, l *lab.Lab) {
	url, err := l.StartREST()
	expect.OK(t, err)
	u := newUser(t).configure(fmt.Sprintf("slurmrestd: {url: %s, token_command: SLURM_CONF=%s %s/scontrol token}", url, l.SlurmConf, l.Clients(t)))
	ssh := onSlurmCluster(t, l, "root", "", "nodes: {via: none}")
	for report, fields := range map[string][]string{"nodes": {"name", "state", "gpus_allocated"}, "jobs": {"id", "name", "state", "gpus"}} {
		got, want := u.report(report), ssh.report(report)
		for _, field := range fields {
			expect.Equal(t, column(got, field), column(want, field))
			expect.Equal(t, column(got, field)[0] != nil, true)
		}
	}
	out, _ := u.run(0, "job", "1")
	expect.Contains(t, out, "1 on lab", "on-lab (user alice", "8 GPUs")
	if l.AtLeast(t, "23.02") {
		expect.Equal(t, column(u.report("drain", "gpu0002", "--reason", "hot", "--yes"), "drain"), []any{"drained"})
		expect.Equal(t, column(u.report("undrain", "gpu0002", "--yes"), "drain"), []any{"none"})
	} else {
		_, stderr := u.run(1, "drain", "gpu0002", "--reason", "hot", "--yes")
		expect.Contains(t, stderr, "needs slurmrestd's API v0.0.39", "uses v0.0.38")
	}

	held, array := l.Submit(t, "alice", "--hold"), l.Submit(t, "alice", "--hold", "--array=0-1")
	expect.Equal(t, column(u.report("cancel", held, "--yes"), "state"), []any{"cancelled"})
	_, refusal := u.run(1, "cancel", array+"_1", "--yes")
	expect.Contains(t, refusal, "scancel "+array+"_1")
	l.Run(t, "alice", "scancel", array)

	u.configure("slurmrestd: {url: " + url + "}")
	u.env = append(u.env, "SLURM_JWT="+fakerest.Token("root", time.Now().Add(time.Hour)))
	out, stderr := u.run(1, "nodes")
	expect.Equal(t, out, "")
	expect.Contains(t, stderr, "refused the token in SLURM_JWT")
}

func testRemoteReads(t *testing.T, l *lab.Lab) {
	west := onSlurmCluster(t, l, "olga", "west", "")
	nodes := west.report("nodes")
	expect.Equal(t, fmt.Sprint(column(nodes, "name"), column(nodes, "gpus_allocated")), "[gpu0001 west0002] [3 0]")
	expect.Equal(t, column(nodes, "temp_celsius")[0], nil) // SSH to that name would reach the other cluster's node.
	expect.Contains(t, fmt.Sprint(nodes.Sources), "the cluster lab has a node of that name too")

	west = onSlurmCluster(t, l, "alice", "west", "nodes: {via: none}")
	expect.Equal(t, fmt.Sprint(column(west.report("jobs"), "name")), "[on-west next-on-west]")
	lab.Await(t, "the job to reach accounting", func() bool {
		out, _ := west.run(0, "goodput")
		expect.Equal(t, strings.Contains(out, "on-lab"), false)
		return strings.Contains(out, "on-west")
	})
	out, _ := west.run(0, "job", "1", "--srun")
	expect.Contains(t, out, "1 on west", "on-west (user alice", "3 GPUs")
	steps := func(name string) string {
		return l.Run(t, "root", "sacct", "-M", name, "-j", "1", "-n", "-o", "JobName")
	}
	lab.Await(t, "the step to reach accounting", func() bool { return strings.Contains(steps("west"), "gpuctl") })
	expect.Equal(t, strings.Contains(steps("lab"), "gpuctl"), false)
	out, stderr := west.run(0, "job", "2")
	expect.Contains(t, out, "next-on-west", "Fair share")
	expect.Equal(t, stderr, "")

	for _, name := range []string{"east", "all", "lab,west"} {
		_, stderr := onSlurmCluster(t, l, "olga", name, "").run(1, "drain", "gpu0001", "--reason", "hot", "--yes")
		expect.Equal(t, stderr, fmt.Sprintf("gpuctl: Slurm knows no cluster %q here; it knows lab, west\n", name))
	}
	own := onSlurmCluster(t, l, "olga", "lab", "").report("nodes")
	expect.Equal(t, column(own, "temp_celsius"), []any{31.0, 31.0, 31.0, 31.0})
}

// checkDrainsReachOneCluster drains a node name that both clusters have, and checks that only the chosen cluster changes.
func checkDrainsReachOneCluster(t *testing.T, l *lab.Lab) {
	t.Helper()
	for _, c := range []struct{ user, cluster, more, reasons string }{
		{"olga", "west", "", "none hot"}, {"olga", "", "", "hot none"}, {"sam", "west", "drain: {sudo: true}", "none hot"},
	} {
		u := onSlurmCluster(t, l, c.user, c.cluster, "nodes: {via: none}\n"+c.more)
		u.run(0, "drain", "gpu0001", "--reason", "hot", "--yes")
		expect.Equal(t, sharedNode(t, l, "%E"), c.reasons)
		u.run(0, "undrain", "gpu0001", "--yes")
		expect.Equal(t, sharedNode(t, l, "%E"), "none none")
	}
}

// sharedNode returns a field of gpu0001, on lab and then on west.
func sharedNode(t *testing.T, l *lab.Lab, field string) string {
	t.Helper()
	on := func(name string) string {
		return l.Run(t, "root", "sinfo", "-M", name, "-h", "-p", "batch", "-n", "gpu0001", "-o", field)
	}
	return on("lab") + " " + on("west")
}

func testRemoteChanges(t *testing.T, l *lab.Lab) {
	checkDrainsReachOneCluster(t, l)
	west := onSlurmCluster(t, l, "olga", "west", "nodes: {via: none}")
	out, stderr := west.run(0, "reboot", "gpu0001", "--reason", "stuck", "--dry-run")
	expect.Contains(t, out+stderr, "scontrol -M west reboot")
	west.run(0, "reboot", "gpu0001", "--reason", "stuck", "--yes")
	expect.Equal(t, sharedNode(t, l, "%E"), "none stuck")
	west.run(0, "undrain", "gpu0001", "--yes")

	west.run(0, "requeue", "1", "--yes")
	restarts := func(name string) string {
		return l.Run(t, "root", "squeue", "-M", name, "-h", "-j", "1", "-O", "RestartCnt:")
	}
	expect.Equal(t, []string{restarts("lab"), restarts("west")}, []string{"0", "1"})
}

func testFederation(t *testing.T, l *lab.Lab) {
	l.Run(t, "root", "scancel", "-M", "west", "-p", "batch")
	l.Reset(t)
	l.Configure(t, "FederationParameters=fed_display")
	l.Run(t, "root", "sacctmgr", "-i", "add", "federation", "both", "clusters=lab,west")
	for _, name := range []string{"lab", "west"} {
		lab.Await(t, name+" to join", func() bool {
			return strings.Contains(l.Run(t, "root", "scontrol", "-M", name, "show", "federation"), "PersistConnSend/Recv:Yes/Yes Synced:Yes")
		})
	}
	l.Submit(t, "alice", "-J", "stays", "-M", "lab", "--gres=gpu:2")
	l.Submit(t, "alice", "-J", "waits", "--begin=now+1day")
	awaitQueue(t, l, "lab", "stays RUNNING")
	l.Run(t, "root", "scontrol", "update", "partition=batch", "state=down")
	moved := l.Submit(t, "bob", "-J", "moves", "--gres=gpu:1")
	awaitQueue(t, l, "west", "waits PENDING", "moves RUNNING")
	awaitQueue(t, l, "lab", "moves REVOKED")

	url, err := l.StartREST()
	expect.OK(t, err)
	rest := newUser(t).configure("slurmrestd: {url: " + url + "}")
	rest.env = append(rest.env, "SLURM_JWT="+l.Token(t, "olga", time.Hour))
	west := onSlurmCluster(t, l, "olga", "west", "nodes: {via: none}")
	for _, c := range []struct {
		u                  *user
		nodes              int
		jobs, ran, another string
	}{
		{onSlurmCluster(t, l, "olga", "", "nodes: {via: none}"), 4, "[stays waits]", "stays", "moves"},
		{rest, 4, "[stays waits]", "stays", "moves"},
		{west, 2, "[moves]", "moves", "stays"},
	} {
		expect.Equal(t, len(c.u.report("nodes").Items), c.nodes)
		expect.Equal(t, fmt.Sprint(column(c.u.report("jobs"), "name")), c.jobs)
		lab.Await(t, "the job to reach accounting", func() bool {
			out, _ := c.u.run(0, "goodput")
			expect.Equal(t, strings.Contains(out, c.another), false)
			return strings.Contains(out, c.ran)
		})
	}
	checkDrainsReachOneCluster(t, l)

	_, stderr := onSlurmCluster(t, l, "olga", "", "nodes: {via: none}").run(1, "requeue", moved, "--yes")
	expect.Contains(t, stderr, "is revoked")
	west.run(0, "requeue", moved, "--yes")
}
