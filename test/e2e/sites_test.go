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
)

// These tests configure Slurm as other sites do, so they have their own lab.
func TestLabSites(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	// Each GPU of gpu0001 has four shards, and each of gpu0002 a hundred MPS shares.
	l.Edit(t, "etc/slurm.conf", "GresTypes=gpu", "GresTypes=gpu,shard,mps", "AccountingStorageTRES=", "AccountingStorageTRES=gres/shard,gres/mps,")
	divideGPUs(t, l, map[string]string{"gpu0001": "shard:32", "gpu0002": "mps:800"})
	l.RestartSlurm(t)

	tests := map[string]func(*testing.T, *lab.Lab){
		"shards and MPS":                     testShares,
		"a node's name does not resolve":     testOtherNames,
		"what is free":                       testFree,
		"a runaway job":                      testRunaway,
		"requeue beside waiting tasks":       testRequeueBesideWaitingTasks,
		"hosts with an ssh config, no login": testHostsWithConfig,
	}
	if l.AtLeast(t, "23.02") {
		tests["a rate limit"] = testRateLimit
	}
	if l.AtLeast(t, "26.05") {
		tests["SLUIDs"] = testSLUIDs
		tests["several topologies"] = testTopologies
	}
	l.Each(t, tests)
}

// divideGPUs gives each node its own line in slurm.conf, and adds shards or MPS shares to some of them.
func divideGPUs(t *testing.T, l *lab.Lab, more map[string]string) {
	t.Helper()
	all := l.Run(t, "root", "grep", "^NodeName=", l.SlurmConf)
	spec := strings.SplitN(all, " ", 3)[2]
	var nodes, gres strings.Builder
	for i, node := range l.Nodes {
		fmt.Fprintf(&nodes, "NodeName=%s Port=%d %s", node, l.SSHPort+11+i, spec)
		if name, count, ok := strings.Cut(more[node], ":"); ok {
			fmt.Fprintf(&nodes, ",%s", more[node])
			fmt.Fprintf(&gres, "NodeName=%s Name=%s Count=%s\n", node, name, count)
		}
		nodes.WriteString("\n")
	}
	l.Edit(t, "etc/slurm.conf", all+"\n", nodes.String())
	l.Edit(t, "etc/gres.conf", "Name=gpu", gres.String()+"Name=gpu")
}

func overREST(t *testing.T, l *lab.Lab, name string) *user {
	t.Helper()
	url, err := l.StartREST()
	expect.OK(t, err)
	u := newUser(t).configure("slurmrestd: {url: " + url + "}")
	u.env = append(u.env, "SLURM_JWT="+l.Token(t, name, time.Hour))
	return u
}

func byField(e envelope, key, field string) map[any]any {
	values := map[any]any{}
	for _, item := range e.Items {
		values[item[key]] = item[field]
	}
	return values
}

func testShares(t *testing.T, l *lab.Lab) {
	for _, job := range [][]string{
		{"half", "gpu0001", "shard:2"},
		{"quarter", "gpu0001", "shard:1"},
		{"most", "gpu0001", "shard:3"},
		{"whole", "gpu0001", "gpu:2"},
		{"mps", "gpu0002", "mps:30"},
	} {
		l.AwaitJob(t, l.Submit(t, "alice", "-J", job[0], "-w", job[1], "--gres="+job[2]), "RUNNING")
	}
	held := map[any]any{"half": 0.5, "quarter": 0.25, "most": 0.75, "whole": 2.0, "mps": 0.3}
	for _, u := range []*user{sshUser(t, l, "olga"), overREST(t, l, "olga")} {
		expect.Equal(t, byField(u.report("jobs"), "name", "held_gpus"), held)
		// The first two jobs fit on one GPU, and the third does not fit beside them.
		expect.Equal(t, column(u.report("nodes"), "gpus_allocated"), []any{4.0, 1.0, 0.0, 0.0})
		expect.Equal(t, byField(u.report("queue", "--free", "1"), "partition", "free_gpus")["batch"], 27.0)
	}
	u := sshUser(t, l, "olga")
	jobsOnGPUs := map[int]int{}
	for _, jobs := range column(u.report("gpus"), "jobs") {
		ids, _ := jobs.([]any)
		jobsOnGPUs[len(ids)]++
	}
	expect.Equal(t, jobsOnGPUs, map[int]int{0: 27, 1: 4, 2: 1})
	expect.Equal(t, len(u.report("findings").Items), 0)

	// Accounting bills an hour of half a GPU as half a GPU-hour.
	id := finishedJob(t, l, "sam", "-w", "gpu0001", "--gres=shard:2")
	rewriteRecord(t, l, id, "time_submit=time_end-3600, time_eligible=time_end-3600, time_start=time_end-3600")
	expect.Equal(t, byField(u.report("usage"), "name", "allocated_gpu_hours")["sam"], 0.5)
}

func finishedJob(t *testing.T, l *lab.Lab, user string, options ...string) string {
	t.Helper()
	id := l.Submit(t, user, append(options, "--wrap=true")...)
	awaitAccounting(t, l, id, "COMPLETED")
	return id
}

// rewriteRecord changes a job in slurmdbd's database, which is the only way to move it far into the past.
func rewriteRecord(t *testing.T, l *lab.Lab, id, assignments string) {
	t.Helper()
	l.Run(t, "root", "mariadb", "--no-defaults", "--socket="+l.Path("run/db.sock"), "slurm_acct_db", "-e",
		"UPDATE lab_job_table SET "+assignments+" WHERE id_job="+id)
}

func testRunaway(t *testing.T, l *lab.Lab) {
	const began = "unix_timestamp()-40*86400"
	id := finishedJob(t, l, "bob", "--gres=gpu:8")
	rewriteRecord(t, l, id, "id_job=7777, state=1, time_end=0, time_submit="+began+", time_eligible="+began+", time_start="+began)
	defer rewriteRecord(t, l, "7777", "state=3, time_end=time_start")
	expect.Contains(t, l.Run(t, "root", "sh", "-c", "echo n | sacctmgr show runawayjobs; true"), "7777")
	running := l.Submit(t, "alice", "--gres=gpu:1")
	awaitAccounting(t, l, running, "RUNNING")

	for _, u := range []*user{sshUser(t, l, "alice"), overREST(t, l, "olga")} {
		_, stderr := u.run(0, "usage")
		expect.Contains(t, stderr, "warning: accounting: 1 runaway job not counted (7777)", "sacctmgr show runawayjobs")
		hours, _ := byField(u.report("usage"), "name", "allocated_gpu_hours")["bob"].(float64)
		expect.Equal(t, hours < 1, true)
		expect.Equal(t, column(u.report("job", "7777"), "state"), []any{"runaway"})
	}
}

func testOtherNames(t *testing.T, l *lab.Lab) {
	// gpu0002's host name resolves but has no known host key, so only its address works. gpu0003's host name works.
	defer l.RestartSlurm(t) // slurmctld cannot reach these nodes while they have other names.
	l.Edit(t, "etc/hosts", "gpu0002", "vm-4f2a", "gpu0003", "gpu-vm3", "gpu0004", "nameless")
	defer l.Edit(t, "etc/hosts", "vm-4f2a", "gpu0002", "gpu-vm3", "gpu0003", "nameless", "gpu0004")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0002", "nodehostname=vm-4f2a", "nodeaddr=127.0.0.12")
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0003", "nodehostname=gpu-vm3")
	defer l.Run(t, "root", "scontrol", "update", "nodename=gpu[0002-0003]", "nodehostname=localhost,localhost", "nodeaddr=127.0.0.1,127.0.0.1")

	for _, config := range []string{"nodes: {via: login}", "nodes: {via: direct}"} {
		u := sshUser(t, l, "olga").configure(config)
		read := map[any]int{}
		for _, node := range column(u.report("gpus"), "node") {
			read[node]++
		}
		// gpu0004 shares its host name and address with gpu0001, so they would lead to the wrong machine.
		expect.Equal(t, read, map[any]int{"gpu0001": 8, "gpu0002": 8, "gpu0003": 8})
	}
}

func testFree(t *testing.T, l *lab.Lab) {
	for name, args := range map[string][]string{"repair": {"nodes=gpu0003", "flags=maint"}, "course": {"nodes=gpu0004"}} {
		l.Run(t, "root", append([]string{"scontrol", "create", "reservation", "reservation=" + name, "starttime=now", "duration=60", "users=root"}, args...)...)
		defer l.Run(t, "root", "scontrol", "delete", "reservation="+name)
	}
	u := sshUser(t, l, "alice")
	status := u.report("status").Items[0]
	expect.Equal(t, []any{status["gpus_free"], status["gpus_set_aside"], status["gpus_out_of_service"]}, []any{16.0, 8.0, 8.0})
	expect.Equal(t, byField(u.report("queue", "--free", "1"), "partition", "free_gpus")["batch"], status["gpus_free"])
}

func testRequeueBesideWaitingTasks(t *testing.T, l *lab.Lab) {
	array := l.Submit(t, "alice", "--array=0-5%2", "--gres=gpu:8")
	l.AwaitJob(t, array+"_1", "RUNNING")
	u := sshUser(t, l, "alice")
	_, stderr := u.run(1, "requeue", array+"_4", "--yes")
	expect.Contains(t, stderr, array+"_4 is pending")
	// Every waiting task then has the same reason, so squeue folds them into one line.
	l.Run(t, "root", "scontrol", "update", "partition=batch", "state=down")
	defer l.Run(t, "root", "scontrol", "update", "partition=batch", "state=up")
	u.run(0, "requeue", array+"_1", "--yes")
	expect.Equal(t, column(u.report("journal"), "result"), []any{"done"})
	lab.Await(t, "squeue to fold the task", func() bool {
		return strings.Contains(l.Run(t, "root", "squeue", "-h", "-j", array, "-o", "%i"), array+"_[1")
	})
	_, stderr = u.run(1, "requeue", array+"_1", "--yes")
	expect.Contains(t, stderr, array+"_1 is pending")
}

func testHostsWithConfig(t *testing.T, l *lab.Lab) {
	u := newUser(t, "--hosts", "gpu0002", "--ssh-config", l.SSHConfig).configure("")
	u.env = append(u.env, "PATH="+sshThatNeedsAConfig(t)+":"+os.Getenv("PATH"))
	expect.Equal(t, len(u.report("gpus").Items), 8)
}

// sshThatNeedsAConfig returns a folder with an ssh that fails without -F, so that it never uses this machine's settings.
func sshThatNeedsAConfig(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	expect.OK(t, os.WriteFile(dir+"/ssh", []byte("#!/bin/sh\ncase \" $* \" in *' -F '*) exec /usr/bin/ssh \"$@\" ;; esac\nexit 255\n"), 0o755))
	return dir
}

func testRateLimit(t *testing.T, l *lab.Lab) {
	l.Configure(t, "SlurmctldParameters=rl_enable,rl_bucket_size=1,rl_refill_rate=1,rl_refill_period=1")
	lab.Await(t, "scontrol to print the config and fail", func() bool {
		return l.Run(t, "alice", "sh", "-c", `out=$(scontrol show config) || echo "$out" | grep -c ^ClusterName; true`) == "1"
	})
	u := sshUser(t, l, "olga").configure("nodes: {via: none}")
	_, stderr := u.run(0, "jobs", "-o", "csv")
	expect.Equal(t, stderr, "")
	expect.Equal(t, u.report("drain", "gpu0004", "--reason", "x", "--dry-run").Cluster, "lab")
}

func testSLUIDs(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "-w", "gpu0003", "--gres=gpu:1", "--output=%S-%N.log", "--wrap=echo started; sleep 3000")
	awaitAccounting(t, l, id, "RUNNING")
	sluid := l.Run(t, "root", "squeue", "-h", "-j", id, "-O", "SLUID:")
	log := l.Path("home/alice/" + sluid + "-gpu0003.log")
	lab.Await(t, "the job's log", func() bool { _, err := os.Stat(log); return err == nil })
	for _, u := range []*user{sshUser(t, l, "alice"), overREST(t, l, "alice")} {
		job := u.report("job", strings.ToLower(sluid)).Items[0]
		expect.Equal(t, []any{job["id"], job["state"], job["log_path"]}, []any{id, "running", log})
	}

	// Once slurmctld has forgotten a job, only accounting knows its SLUID.
	ended := finishedJob(t, l, "alice", "--gres=gpu:1")
	sluid = strings.TrimSpace(l.Run(t, "root", "sacct", "-X", "-n", "-j", ended, "-o", "SLUID"))
	l.Configure(t, "MinJobAge=2")
	lab.Await(t, "slurmctld to forget the job", func() bool {
		return !strings.Contains(l.Run(t, "root", "squeue", "-h", "-t", "all", "-O", "SLUID:"), sluid)
	})
	for _, u := range []*user{sshUser(t, l, "alice"), overREST(t, l, "alice")} {
		expect.Equal(t, column(u.report("job", sluid), "id"), []any{ended})
	}
}

func testTopologies(t *testing.T, l *lab.Lab) {
	expect.OK(t, os.WriteFile(l.Path("etc/topology.yaml"), []byte(`
- topology: fabric
  cluster_default: true
  tree: {switches: [{switch: spine, children: "leaf[1-2]"}, {switch: leaf1, nodes: "gpu[0001-0003]"}, {switch: leaf2, nodes: gpu0004}]}
- topology: nvlink
  block: {block_sizes: [2, 4], blocks: [{block: rack1, nodes: "gpu[0001-0002]"}, {block: rack2, nodes: "gpu[0003-0004]"}]}
`), 0o644))
	l.RestartSlurm(t)
	nodes := sshUser(t, l, "alice").report("nodes")
	expect.Equal(t, column(nodes, "switch"), []any{"leaf1", "leaf1", "leaf1", "leaf2"})
	expect.Equal(t, column(nodes, "nvlink_domain"), []any{"rack1", "rack1", "rack2", "rack2"})
}
