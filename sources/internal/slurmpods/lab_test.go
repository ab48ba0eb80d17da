//go:build unix

package slurmpods_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/sources/internal/conformance"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/fakerest"
	"gpuctl/test/lab/kubelab"
)

type labs struct {
	slurm *lab.Lab
	kube  *kubelab.Lab
}

// An operator simulates how a real operator puts a Slurm node on a new machine.
type operator struct {
	command string // a drain reason that it acts on
	cordon  string // the expected message about a cordon
	place   func(t *testing.T, l *kubelab.Lab, node, machine string)
}

func operators() map[string]operator {
	return map[string]operator{
		"SUNK": {"fan (sunk:verify-undrain)", "SUNK will drain its Slurm node too", func(t *testing.T, l *kubelab.Lab, node, machine string) {
			l.AddNode(t, kubelab.Node{
				Name: machine, Capacity: `nvidia.com/gpu: "8"`,
				Labels: "sunk.coreweave.com/nodeset: h100, sunk.coreweave.com/namespace: slurm, sunk.coreweave.com/pod: " + node,
			})
			l.AddPod(t, kubelab.Pod{Name: node, Namespace: "slurm", Node: machine, GPUs: 8})
		}},
		"Slinky": {"slurm-operator: fan", "Slinky will drain its Slurm node too", func(t *testing.T, l *kubelab.Lab, node, machine string) {
			l.AddNode(t, kubelab.Node{Name: machine})
			l.AddPod(t, kubelab.Pod{
				Name: "worker-" + node, Namespace: "slurm", Node: machine, GPUs: 8, Spec: "hostname: " + node,
				Labels: "nodeset.slinky.slurm.net/scaling-mode: StatefulSet, nodeset.slinky.slurm.net/pod-name: worker-" + node,
			})
		}},
		"soperator": {"Kill task failed", "would keep taking jobs", func(t *testing.T, l *kubelab.Lab, node, machine string) {
			l.AddNode(t, kubelab.Node{Name: machine})
			l.AddPod(t, kubelab.Pod{Name: node, Namespace: "slurm", Node: machine, GPUs: 8, Labels: `slurm.nebius.ai/worker: "true"`})
		}},
	}
}

// seed puts Slurm's four nodes on the machines m1 to m4, beside m5, which serves a model.
func (l labs) seed(t *testing.T, o operator) {
	t.Cleanup(func() { l.kube.Reset(t) })
	for i, node := range l.slurm.Nodes {
		o.place(t, l.kube, node, fmt.Sprint("m", i+1))
	}
	l.kube.AddNode(t, kubelab.Node{Name: "m5"})
	l.kube.AddNode(t, kubelab.Node{Name: "control", Labels: "role: control"})
	l.kube.AddPod(t, kubelab.Pod{Name: "serve", Node: "m5", GPUs: 2})
}

func (l labs) open(t *testing.T, user, kubeconfig string) *sources.Set {
	t.Helper()
	cfg := sources.Config{Kubernetes: sources.Kubernetes{Config: kubeconfig}}
	if user != "" {
		cfg.SSH.Host, cfg.SSH.Config = user+"@login", l.slurm.SSHConfig
	}
	return openSet(t, cfg)
}

func (l labs) openREST(t *testing.T, url, token string) *sources.Set {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	expect.OK(t, os.WriteFile(file, []byte(token), 0o600))
	return openSet(t, sources.Config{Kubernetes: sources.Kubernetes{Config: l.kube.Admin}, SlurmREST: sources.SlurmREST{URL: url, TokenFile: file}})
}

func openSet(t *testing.T, cfg sources.Config) *sources.Set {
	t.Helper()
	cfg.Nodes.Via = "none"
	cfg.Poll.Scheduler, cfg.Poll.Accounting, cfg.Poll.Logs, cfg.Poll.Focus = time.Second, time.Second, time.Second, time.Second
	set, err := sources.Open(t.Context(), cfg)
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, set.Close()) })
	return set
}

func rows(s *cluster.Snapshot) string {
	var text []string
	for _, n := range s.Nodes {
		text = append(text, fmt.Sprintf("%s@%s:%d/%d", n.Name, n.RunsOn, n.GPUsAllocated, n.GPUsTotal))
	}
	return strings.Join(text, " ")
}

func ids(s *cluster.Snapshot) (ids []string) {
	for _, j := range s.Jobs() {
		ids = append(ids, j.ID)
	}
	return ids
}

func vet(t *testing.T, set *sources.Set, node, reason string) string {
	t.Helper()
	_, err := set.Drainer.Read(t.Context(), nil)
	expect.OK(t, err)
	return fmt.Sprint(set.Drainer.(sources.Vetter).Vet([]cluster.Change{{Node: node, Action: cluster.Drain, Reason: reason}}))
}

func TestLab(t *testing.T) {
	l := labs{lab.Start(t), kubelab.Start(t, "beneath")}
	job := l.slurm.Submit(t, "alice", "-w", "gpu0001", "--gres=gpu:3")
	l.slurm.AwaitJob(t, job, "RUNNING")

	for name, o := range operators() {
		t.Run(name, func(t *testing.T) {
			l.seed(t, o)
			set := l.open(t, "root", l.kube.Viewer(t))
			s := conformance.Sources(t, set)
			expect.Equal(t, rows(s), "gpu0001@m1:3/8 gpu0002@m2:0/8 gpu0003@m3:0/8 gpu0004@m4:0/8 m5@:2/8")
			expect.Equal(t, []any{ids(s), s.Site.Scheduler, s.Site.Platform, s.Site.Hidden}, []any{[]string{job, "ml/serve"}, "slurm", "kubernetes", ""})
			expect.Contains(t, vet(t, set, "gpu0002", o.command), "gpu0002: "+name+" reads")
			expect.Equal(t, vet(t, set, "gpu0002", "fan"), "[] <nil>")
			_, err := set.Drainer.(sources.Evictor).Evictions(t.Context(), []string{"gpu0001"})
			expect.Fails(t, err, "would kill its jobs")

			alone := l.open(t, "", l.kube.Admin)
			s = conformance.Sources(t, alone, l.kube.Token)
			expect.Equal(t, ids(s), []string{"ml/serve"})
			expect.Equal(t, []any{s.Node("m1").GPUsAllocated, s.Node("m1").UseUnknown, s.Node("m5").UseUnknown}, []any{0, true, false})
			expect.Contains(t, s.Site.Hidden, "Slurm has 4 nodes here")
			expect.Contains(t, vet(t, alone, "m1", "fan"), o.cordon)
			expect.Equal(t, vet(t, alone, "m5", "fan"), "[] <nil>")
			evictions, err := alone.Drainer.(sources.Evictor).Evictions(t.Context(), []string{"m1"})
			expect.OK(t, err)
			expect.Contains(t, evictions[0].Refusal, "its jobs would be killed")
		})
	}

	t.Run("each node is drained through its own scheduler", func(t *testing.T) {
		l.seed(t, operators()["Slinky"])
		conformance.Drainer(t, l.open(t, "root", l.kube.Viewer(t)).Drainer, "gpu0002")
		conformance.Drainer(t, l.open(t, "root", l.kube.Admin).Drainer, "m5")
		conformance.ReadOnly(t, l.open(t, "alice", l.kube.Admin).Drainer, "gpu0002", "you do not have permission")
	})

	t.Run("over slurmrestd", func(t *testing.T) {
		l.seed(t, operators()["soperator"])
		url, err := l.slurm.StartREST()
		expect.OK(t, err)
		token := l.slurm.Token(t, "root", time.Hour)
		set := l.openREST(t, url, token)
		s := conformance.Sources(t, set, token, l.kube.Token)
		expect.Equal(t, rows(s), "gpu0001@m1:3/8 gpu0002@m2:0/8 gpu0003@m3:0/8 gpu0004@m4:0/8 m5@:2/8")
		expect.Equal(t, []any{ids(s), s.Site.Scheduler, s.Site.Platform}, []any{[]string{job, "ml/serve"}, "slurm", "kubernetes"})
		if l.slurm.AtLeast(t, "23.02") {
			expect.Equal(t, vet(t, set, "gpu0002", "fan"), "[] <nil>")
		} else {
			expect.Contains(t, vet(t, set, "gpu0002", "fan"), "needs slurmrestd's API v0.0.39")
		}
		expect.Equal(t, vet(t, set, "m5", "fan"), "[] <nil>")
		expect.OK(t, set.Drainer.Apply(t.Context(), []cluster.Change{{Node: "m5", Action: cluster.Drain, Reason: "fan"}}))
		expect.Equal(t, l.kube.Get(t, "/api/v1/nodes/m5").Text("spec", "unschedulable"), "true")
	})

	t.Run("a drain over slurmrestd", func(t *testing.T) { // a fake, because Slurm 22.05's slurmrestd cannot drain
		defer l.kube.Reset(t)
		rest := fakerest.Start(t, "v0.0.45")
		set := l.openREST(t, rest.URL, fakerest.Token("olga", time.Now().Add(time.Hour)))
		nodes, err := set.Drainer.Read(t.Context(), nil)
		expect.OK(t, err)
		operators()["soperator"].place(t, l.kube, nodes[0].Name, "m1")
		lab.Await(t, "the pod to be seen", func() bool {
			return strings.Contains(vet(t, set, nodes[0].Name, "Kill task failed"), ": soperator reads")
		})
		conformance.Drainer(t, set.Drainer, nodes[0].Name)
		expect.Equal(t, l.kube.Get(t, "/api/v1/nodes/m1").Text("spec", "unschedulable"), "")
	})

	t.Run("pods on Slurm's machines", func(t *testing.T) {
		l.seed(t, operators()["SUNK"])
		l.kube.AddPod(t, kubelab.Pod{Name: "placed", Node: "m1", GPUs: 3, Spec: "schedulerName: tenant-slurm-slurm-scheduler"})
		l.kube.AddPod(t, kubelab.Pod{Name: "guest", Node: "m2", GPUs: 1})
		s := conformance.Sources(t, l.open(t, "root", l.kube.Admin), l.kube.Token)
		expect.Contains(t, rows(s), "gpu0001@m1:3/8 gpu0002@m2:1/8")
		expect.Equal(t, [][]string{ids(s), s.Job("ml/guest").Nodes}, [][]string{{job, "ml/guest", "ml/serve"}, {"gpu0002"}})
		expect.Contains(t, s.Accounting.Limitation, "lacks the jobs that run as pods")
	})

	t.Run("Kubernetes fails alone", func(t *testing.T) {
		l.seed(t, operators()["soperator"])
		var broken atomic.Bool
		set := l.open(t, "root", l.kube.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if broken.Load() {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			server.ServeHTTP(w, r)
		}))
		s := conformance.Sources(t, set)
		broken.Store(true)
		for later, want := range []int{5, 4} {
			u, err := set.Feeds[0].Source.Poll(t.Context(), cluster.PollRequest{Now: s.Time.Add(time.Duration(later) * time.Hour), Snapshot: s})
			expect.Fails(t, err, "the Kubernetes cluster that it runs on", "log in again")
			expect.Equal(t, []any{len(u.Inventory.Machines), len(u.Queue.Jobs), u.Inventory.Machines[0].RunsOn}, []any{want, want - 3, "m1"})
		}
		expect.Contains(t, vet(t, set, "gpu0002", "Kill task failed"), "gpu0002: soperator reads")
	})

	t.Run("an unrelated Kubernetes", func(t *testing.T) {
		defer l.kube.Reset(t)
		l.kube.AddNode(t, kubelab.Node{Name: "m5"})
		u, err := l.open(t, "root", l.kube.Admin).Feeds[0].Source.Poll(t.Context(), cluster.PollRequest{Now: time.Now(), Snapshot: new(cluster.Snapshot)})
		expect.Fails(t, err, "none of Slurm's nodes was found on it")
		expect.Equal(t, []any{len(u.Inventory.Machines), u.Site.Platform}, []any{4, ""})
	})
}
