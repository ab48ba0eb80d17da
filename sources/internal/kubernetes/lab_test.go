package kubernetes_test

import (
	"fmt"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/sources/internal/conformance"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/kubelab"
)

func TestLab(t *testing.T) {
	l := kubelab.Start(t, "lab")
	l.Define(t, "kueue.x-k8s.io/v1beta2", "Workload")
	l.Each(t, map[string]func(*testing.T, *kubelab.Lab){
		"conformance":                 testConformance,
		"GPUs are counted rightly":    testCounting,
		"shared GPUs":                 testSharing,
		"DRA":                         testDRA,
		"a node's state":              testNodeState,
		"pods are grouped":            testGrouping,
		"why a pod waits":             testWaiting,
		"Kueue":                       testKueue,
		"Kueue's finer reasons":       testKueueReasons,
		"Kueue's jobs count once":     testQueuedOnce,
		"restarts":                    testRestarts,
		"a gang fails once":           testGang,
		"a deleted pod is remembered": testDeleted,
		"a confined account":          testConfined,
		"pages, and then a watch":     testPages,
		"a broken watch":              testBrokenWatch,
		"a watch ends, or stalls":     testWatchDuration,
		"bad replies":                 testBadReplies,
		"a renewed token":             testRenewal,
		"Kueue fails alone":           testKueueFails,
		"an eviction names its pod":   testEvictionUID,
		"inside a vCluster":           testInsideVCluster,
		"clocks that disagree":        testClocks,
		"logs":                        testLogs,
	})
}

// A reader polls one set, as the engine would.
type reader struct {
	*sources.Set
	t          *testing.T
	snapshot   *cluster.Snapshot
	job        string        // the job that the user has open
	clockError time.Duration // how far this machine's clock is ahead
}

func open(t *testing.T, kubeconfig string, namespaces ...string) *reader {
	t.Helper()
	set, err := sources.Open(t.Context(), sources.Config{
		Kubernetes: sources.Kubernetes{Config: kubeconfig, Namespaces: namespaces},
		Poll:       sources.Poll{Scheduler: time.Second, Accounting: time.Second},
	})
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, set.Close()) })
	return &reader{Set: set, t: t, snapshot: new(cluster.Snapshot)}
}

func (r *reader) poll(role cluster.Role) (u cluster.Update, err error) {
	for _, feed := range r.Feeds {
		if feed.Role == role {
			u, err = feed.Source.Poll(r.t.Context(), cluster.PollRequest{
				Now: time.Now().Add(r.clockError), Snapshot: r.snapshot, History: 48 * time.Hour, Job: r.job,
			})
			r.snapshot = r.snapshot.Merge(u)
		}
	}
	return u, err
}

func (r *reader) read() *cluster.Snapshot {
	r.t.Helper()
	for _, role := range []cluster.Role{cluster.SchedulerRole, cluster.AccountingRole} {
		_, err := r.poll(role)
		expect.OK(r.t, err)
	}
	return r.snapshot
}

// await polls until describe returns want, because a watch takes a moment to see a change.
func (r *reader) await(describe func(*cluster.Snapshot) []string, want ...string) {
	r.t.Helper()
	var got []string
	defer func() { expect.Equal(r.t, got, want) }() // shows the difference if the wait times out
	lab.Await(r.t, "the source to catch up", func() bool {
		got = describe(r.read())
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func nodes(s *cluster.Snapshot) (lines []string) {
	for _, n := range s.Nodes {
		lines = append(lines, fmt.Sprintf("%s %s %d/%d", n.Name, n.State, n.GPUsAllocated, n.GPUsTotal))
	}
	return lines
}

func jobs(s *cluster.Snapshot) (lines []string) {
	for _, j := range s.Jobs() {
		lines = append(lines, fmt.Sprintf("%s %s %d %v", j.ID, j.State, j.GPUs, j.Nodes))
	}
	return lines
}

func testConformance(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddNode(t, kubelab.Node{Name: "gpu-2"})
	l.AddPod(t, kubelab.Pod{Name: "train", Node: "gpu-1", GPUs: 4, Age: time.Hour})
	l.AddPod(t, kubelab.Pod{Name: "wait", GPUs: 8})
	l.AddPod(t, kubelab.Pod{Name: "done", Node: "gpu-2", GPUs: 8, Status: "phase: Succeeded"})
	l.AddPod(t, kubelab.Pod{Name: "web", Node: "gpu-2"})

	admin := open(t, l.Admin)
	s := conformance.Sources(t, admin.Set, l.Token)
	expect.Equal(t, s.Site.Address != "", true)
	expect.Equal(t, s.Site, cluster.Site{
		Name: "lab", Address: s.Site.Address, Scheduler: "kubernetes", Version: l.Get(t, "/version").Text("gitVersion")[1:],
		User: "admin", Operator: true, Ownerless: true,
	})
	admin.await(nodes, "gpu-1 mixed 4/8", "gpu-2 idle 0/8")
	admin.await(jobs, "ml/train running 4 [gpu-1]", "ml/wait pending 8 []")
	conformance.Drainer(t, admin.Drainer, "gpu-1")

	viewer := open(t, l.Viewer(t))
	s = conformance.Sources(t, viewer.Set)
	expect.Equal(t, []any{s.Site.Operator, s.Site.Hidden}, []any{false, ""})
	conformance.ReadOnly(t, viewer.Drainer, "gpu-1", "may not patch nodes")
	conformance.Refused(t, open(t, l.Expired(t)).Set, "log in again", kubelab.ExpiredToken)
}
