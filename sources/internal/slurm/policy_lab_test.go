package slurm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabPolicy(t *testing.T) {
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"a QOS limit":                    testQOSLimit,
		"an association limit":           testAssociationLimit,
		"a dependency that is never met": testDependency,
		"a partition's limit":            testPartitionLimit,
		"a full cluster":                 testFullCluster,
		"PrivateData":                    testPrivatePolicy,
	})
}

// explained waits for a job of alice's to have a reason, and returns what she is then told.
func explained(t *testing.T, l *lab.Lab, id, reason string) string {
	t.Helper()
	number, _, _ := strings.Cut(id, "_")
	lab.Await(t, "job "+id+" to wait for "+reason, func() bool { return l.Run(t, "root", "squeue", "-h", "-j", number, "-o", "%r") == reason })
	u := poll(t, as(l, "alice"))
	var err error
	u.At = time.Now()
	u.Policy, err = NewClient(as(l, "alice"), Options{}).ReadPolicy(t.Context(), job(t, u, id), u.At)
	expect.OK(t, err)
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), scoring.DefaultSettings())
	var reported strings.Builder
	for _, f := range present.ExplanationFields(a, a.Jobs[slices.IndexFunc(a.Jobs, func(j *scoring.Job) bool { return j.ID == id })]) {
		reported.WriteString(f[0] + ": " + f[1] + "\n")
	}
	t.Log("\n" + reported.String())
	return reported.String()
}

func running(t *testing.T, l *lab.Lab, user string, options ...string) string {
	t.Helper()
	id := l.Submit(t, user, options...)
	l.AwaitJob(t, id, "RUNNING")
	return id
}

func testQOSLimit(t *testing.T, l *lab.Lab) {
	running(t, l, "bob", "--qos=small", "--gres=gpu:1")
	running(t, l, "alice", "--qos=small", "--gres=gpu:3")
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "--qos=small", "--gres=gpu:2"), "QOSMaxGRESPerUser"),
		"Limit: MaxTRESPerUser of QOS small: at most 4 GPUs for each user; 3 GPUs in use; this job asks for 2 GPUs.",
		"Outlook: Nobody has to act.", "Position: 1 of 1 eligible job in batch", "Priority: ", "Fair share: ", "Account research has 33.3% of the shares")
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "--qos=small", "--gres=gpu:6"), "QOSMaxGRESPerUser"),
		"this job asks for 6 GPUs.", "Outlook: Someone has to act.")
}

func limitResearch(t *testing.T, l *lab.Lab) {
	t.Helper()
	set := func(gpus string) {
		l.Run(t, "root", "sacctmgr", "-i", "modify", "account", "research", "set", "GrpTRES=gres/gpu="+gpus)
		lab.Await(t, "slurmctld to learn of the limit", func() bool {
			return strings.Contains(l.Run(t, "root", "scontrol", "show", "assoc_mgr", "flags=assoc"), "gres/gpu=10(") == (gpus == "10")
		})
	}
	set("10")
	t.Cleanup(func() { set("-1") })
}

func testAssociationLimit(t *testing.T, l *lab.Lab) {
	limitResearch(t, l)
	running(t, l, "bob", "--gres=gpu:8")
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "--gres=gpu:4"), "AssocGrpGRES"),
		"Limit: GrpTRES of account research: at most 10 GPUs; 8 GPUs in use; this job asks for 4 GPUs.", "Outlook: Nobody has to act.")
}

func testDependency(t *testing.T, l *lab.Lab) {
	first := running(t, l, "alice")
	second := l.Submit(t, "alice", "--dependency=afterok:"+first)
	expect.Contains(t, explained(t, l, second, "Dependency"), "Depends on: Job "+first+" must succeed.", "Outlook: Someone may have to act.")
	l.Run(t, "alice", "scancel", first)
	expect.Contains(t, explained(t, l, second, "DependencyNeverSatisfied"),
		"Depends on: Job "+first+" had to succeed, and did not.", "Outlook: Someone has to act.", "scontrol update jobid="+second+" dependency=")
	l.Run(t, "alice", "scontrol", "update", "jobid="+second, "dependency=")
	l.AwaitJob(t, second, "RUNNING")
}

func testPartitionLimit(t *testing.T, l *lab.Lab) {
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "-p", "debug", "-t", "100"), "PartitionTimeLimit"),
		"Limit: MaxTime of partition debug: at most 30m for each job; this job asks for 1h40m.", "Someone has to act.")
}

func testFullCluster(t *testing.T, l *lab.Lab) {
	running(t, l, "bob", "-N4", "--gres=gpu:8", "-t", "60")
	l.Submit(t, "alice", "-N2", "--gres=gpu:8", "-t", "10")
	id := l.Submit(t, "alice", "--gres=gpu:1", "-t", "10", "--nice=100", "--array=0-2")
	lab.Await(t, "a forecast", func() bool { return l.Run(t, "root", "squeue", "-h", "-j", id, "-o", "%S") != "N/A" })
	expect.Contains(t, explained(t, l, id+"_[0-2]", "Priority"),
		"Position: 2 of 4 eligible jobs in batch, by priority; the jobs ahead ask for 16 GPUs.", "nice -100", "the scheduler's estimate")
}

func testPrivatePolicy(t *testing.T, l *lab.Lab) {
	limitResearch(t, l)
	l.Configure(t, "PrivateData=jobs,usage,users,accounts")

	running(t, l, "alice", "--qos=small", "--gres=gpu:3")
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "--qos=small", "--gres=gpu:2"), "QOSMaxGRESPerUser"),
		"at most 4 GPUs for each user; 3 GPUs in use", "Position: Not known")
	expect.Contains(t, explained(t, l, l.Submit(t, "alice", "--gres=gpu:8"), "AssocGrpGRES"),
		"quota of GPUs", "Outlook: Someone may have to act.", "PrivateData hides the limits of account research")
}
