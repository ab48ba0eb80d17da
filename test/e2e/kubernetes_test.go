//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/kubelab"
)

func TestKubernetes(t *testing.T) {
	t.Parallel()
	kubelab.Start(t, "atlas").Each(t, map[string]func(*testing.T, *kubelab.Lab){
		"lists":                 testKubeLists,
		"drain and undrain":     testKubeDrain,
		"repair":                testKubeRepair,
		"evict":                 testKubeEvict,
		"accounts":              testKubeAccounts,
		"Kueue's waits":         testKubeQueue,
		"goodput":               testKubeGoodput,
		"MFU from a pod's log":  testKubeLog,
		"MFU from pods' labels": testKubeCounters,
	})
}

func onKubernetes(t *testing.T, kubeconfig string) *user {
	t.Helper()
	return newUser(t, "--kubeconfig", kubeconfig).configure("")
}

// fieldLines returns one line for each item, with the values of the named fields.
func fieldLines(e envelope, fields string) (lines []string) {
	for _, item := range e.Items {
		var values []string
		for field := range strings.FieldsSeq(fields) {
			values = append(values, fmt.Sprint(item[field]))
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return lines
}

func twoKubeNodes(t *testing.T, l *kubelab.Lab) {
	t.Helper()
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddNode(t, kubelab.Node{Name: "gpu-2"})
	l.AddPod(t, kubelab.Pod{Name: "train", Node: "gpu-1", GPUs: 4, Age: time.Hour})
}

func testKubeLists(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	l.Patch(t, "/api/v1/nodes/gpu-2/status", "status: {allocatable: {nvidia.com/gpu: 7}}")
	u := onKubernetes(t, l.Admin)
	nodes := u.report("nodes")
	expect.Equal(t, nodes.Cluster, "atlas")
	expect.Equal(t, fieldLines(nodes, "name state gpus_allocated gpus_total jobs"), []string{"gpu-1 mixed 4 8 [ml/train]", "gpu-2 idle 0 8 []"})
	expect.Equal(t, fieldLines(u.report("jobs"), "id account state gpus nodes"), []string{"ml/train ml running 4 [gpu-1]"})
	expect.Equal(t, fieldLines(u.report("status"), "gpus_total gpus_free"), []string{"16 11"})
	_, stderr := u.run(1, "job", "train")
	expect.Contains(t, stderr, "ml/train")

	byContext := newUser(t, "--kube-context", "atlas")
	byContext.env = append(byContext.env, "KUBECONFIG="+l.Admin)
	expect.Equal(t, len(byContext.report("nodes").Items), 2)

	recording := filepath.Join(t.TempDir(), "recording")
	u.run(0, "record", recording, "--for", "5s")
	expect.Equal(t, fieldLines(newUser(t, "--replay", recording).report("jobs"), "id gpus"), []string{"ml/train 4"})
}

func testKubeDrain(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	cordon := func() string {
		n := l.Get(t, "/api/v1/nodes/gpu-1")
		return n.Text("spec", "unschedulable") + "|" + n.Text("metadata", "annotations", "gpuctl/drain-reason")
	}
	u := onKubernetes(t, l.Admin)
	_, stderr := u.run(0, "drain", "gpu-1", "--reason", "it's hot", "--dry-run")
	expect.Contains(t, stderr, "jobs: ml/train train (ml, 4 GPUs). Running jobs continue")
	expect.Equal(t, cordon(), "|")

	// The kubectl command that the dry run prints must do the same, even if kubectl's own config has a context of that name.
	_, shown, _ := strings.Cut(stderr, "on atlas: ")
	kubectl := exec.CommandContext(t.Context(), "sh", "-c", strings.SplitN(shown, "\n", 2)[0])
	kubectl.Env = []string{"PATH=" + filepath.Dir(kubelab.Program("kubectl")), "KUBECONFIG=" + l.Expired(t), "HOME=" + t.TempDir()}
	expect.OK(t, kubectl.Run())
	expect.Equal(t, cordon(), "true|it's hot")

	u.run(0, "undrain", "gpu-1", "--yes")
	expect.Equal(t, cordon(), "|")
	u.run(0, "drain", "gpu-1", "--reason", "fan", "--yes")
	expect.Equal(t, cordon(), "true|fan")
	expect.Equal(t, fieldLines(u.report("nodes"), "name drain reason"), []string{"gpu-1 draining fan", "gpu-2 none "})
	expect.Equal(t, l.Get(t, "/api/v1/namespaces/ml/pods/train").Text("metadata", "deletionTimestamp"), "")
	expect.Equal(t, len(u.report("journal").Items), 2)

	_, stderr = u.run(1, "reboot", "gpu-2", "--reason", "fan", "--yes")
	expect.Contains(t, stderr, "no reboot in the Kubernetes API")
	_, stderr = u.run(1, "drain", "gpu-3", "--reason", "fan", "--yes")
	expect.Contains(t, stderr, "atlas has no node gpu-3")
}

func testKubeRepair(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	u := onKubernetes(t, l.Admin)
	out, _ := u.run(3, "repair", "gpu-1", "--remedy", "reboot", "--yes")
	expect.Contains(t, out, "needs-person", "gpuctl evict gpu-1", "reboot it", "gpuctl undrain gpu-1")
	expect.Equal(t, fieldLines(u.report("repairs"), "node stage drain"), []string{"gpu-1 needs-person draining"})
	u.run(0, "undrain", "gpu-1", "--yes")
	expect.Equal(t, len(u.report("repairs").Items), 0)
}

func testKubeEvict(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	for _, p := range []kubelab.Pod{
		{Name: "db", Labels: "app: db"},
		{Name: "serve-0", Labels: "app: serve"},
		{Name: "serve-1", Labels: "app: serve"},
		{Name: "agent", Owner: kubelab.Object{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": map[string]any{"name": "agent", "uid": "1"}}},
	} {
		p.Node = "gpu-1"
		l.AddPod(t, p)
	}
	l.AddPod(t, kubelab.Pod{Name: "elsewhere", Node: "gpu-2"})
	l.AddBudget(t, "ml", "db", 1)
	l.AddBudget(t, "ml", "serve", 1)
	terminating := func() (names []string) {
		for _, name := range []string{"agent", "db", "elsewhere", "serve-0", "serve-1", "train"} {
			if l.Get(t, "/api/v1/namespaces/ml/pods/"+name).Text("metadata", "deletionTimestamp") != "" {
				names = append(names, name)
			}
		}
		return names
	}
	u := onKubernetes(t, l.Admin)
	_, stderr := u.run(1, "evict", "gpu-1", "--yes")
	expect.Contains(t, stderr, "drain it first")
	u.run(0, "drain", "gpu-1", "--reason", "fan", "--yes")

	out, stderr := u.run(1, "evict", "gpu-1", "--dry-run")
	expect.Contains(t, out+stderr, "ml/train", "the disruption budget db needs 1 healthy pods", "the disruption budget serve lets only 1 pod go at a time")
	_, stderr = u.run(1, "evict", "gpu-1")
	expect.Contains(t, stderr, "add --yes")
	_, stderr = onKubernetes(t, l.Viewer(t)).run(1, "evict", "gpu-1", "--yes")
	expect.Contains(t, stderr, "may not evict pods")
	expect.Equal(t, terminating(), nil)

	_, stderr = u.run(1, "evict", "gpu-1", "--yes")
	expect.Contains(t, stderr, "ml/db: the disruption budget db")
	expect.Equal(t, terminating(), []string{"serve-0", "train"})

	l.Delete(t, "/apis/policy/v1/namespaces/ml/poddisruptionbudgets/db")
	l.Delete(t, "/apis/policy/v1/namespaces/ml/poddisruptionbudgets/serve")
	expectFields(t, u.report("evict", "gpu-1", "--dry-run").Items[0], fieldsOf("evict"))
	u.run(0, "evict", "gpu-1", "--yes")
	expect.Equal(t, terminating(), []string{"db", "serve-0", "serve-1", "train"})
	expect.Equal(t, fieldLines(u.report("journal"), "workload state_before state_after")[1], "ml/serve-0 ready,schedulingdisabled ready,schedulingdisabled")
}

func testKubeAccounts(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	viewer := onKubernetes(t, l.Viewer(t))
	expect.Equal(t, len(viewer.report("nodes").Items), 2)
	_, stderr := viewer.run(1, "drain", "gpu-1", "--reason", "fan", "--yes")
	expect.Contains(t, stderr, "may not patch nodes")
	expect.Equal(t, l.Get(t, "/api/v1/nodes/gpu-1").Text("spec", "unschedulable"), "")

	member := onKubernetes(t, l.User(t, "member", kubelab.Grant{Namespace: "ml"}, kubelab.Grant{Resources: "nodes"}))
	expect.Equal(t, fieldLines(member.report("jobs"), "id"), []string{"ml/train"})
	expect.Equal(t, fieldLines(member.report("nodes"), "gpus_allocated gpus_total"), []string{"<nil> 8", "<nil> 8"})

	out, stderr := onKubernetes(t, l.Expired(t)).run(1, "nodes")
	expect.Contains(t, stderr, "401", "log in again")
	expect.Equal(t, strings.Contains(out+stderr, kubelab.ExpiredToken), false)
}

func testKubeQueue(t *testing.T, l *kubelab.Lab) {
	now := time.Now()
	condition := func(kind string, ago time.Duration) string {
		return fmt.Sprintf(`{type: %s, status: "True", lastTransitionTime: %q},`, kind, now.Add(-ago).UTC().Format(time.RFC3339))
	}
	for i, wait := range []time.Duration{5 * time.Minute, 10 * time.Minute, 15 * time.Minute} {
		conditions := condition("Requeued", time.Hour+wait) + condition("Admitted", time.Hour) + condition("Finished", 0)
		l.AddWorkload(t, kubelab.Workload{Name: fmt.Sprint("ran-", i), Pods: 1, Conditions: conditions})
	}
	twoKubeNodes(t, l)
	u := onKubernetes(t, l.Admin)
	expect.Equal(t, fieldLines(u.report("queue", "--filter", "research"), "p50_seconds p90_seconds pending_jobs"), []string{"600 900 0"})

	pending := func(message string) string {
		return `{type: QuotaReserved, status: "False", reason: Pending, message: "couldn't assign flavors to pod set main: ` + message + `"}`
	}
	l.AddWorkload(t, kubelab.Workload{Name: "next", Pods: 2, Conditions: pending("insufficient unused quota for nvidia.com/gpu in flavor h100, 8 more needed")})
	expect.Equal(t, fieldLines(u.report("queue", "--filter", "research"), "pending_jobs pending_gpus"), []string{"1 16"})
	out, _ := u.run(0, "job", "ml/next")
	expect.Contains(t, out, "Its queue has not admitted it yet", "insufficient unused quota")

	// Half of a job runs, and the other half is in the queue.
	for i, node := range []string{"gpu-2", ""} {
		l.AddPod(t, kubelab.Pod{Name: fmt.Sprint("half-", i), Node: node, GPUs: 8, Labels: "jobset.sigs.k8s.io/jobset-name: half"})
	}
	expect.Equal(t, fieldLines(u.report("queue"), "pending_jobs pending_gpus")[0], "2 24")

	// A job that is larger than its quota is held, so it adds no wait.
	l.AddWorkload(t, kubelab.Workload{Name: "too-big", Pods: 4, Conditions: pending("insufficient quota for nvidia.com/gpu in flavor h100, " +
		"previously considered podsets requests (0) + current podset request (32) > maximum capacity (16)")})
	expect.Equal(t, fieldLines(u.report("queue", "--filter", "research"), "pending_jobs held_jobs"), []string{"2 1"})
	out, _ = u.run(0, "job", "ml/too-big")
	expect.Contains(t, out, "ExceedsMaxQuota", "maximum capacity (16)")
}

func testKubeGoodput(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddPod(t, kubelab.Pod{Name: "train", Node: "gpu-1", GPUs: 8, Status: fmt.Sprintf(`phase: Running, startTime: %q,
 containerStatuses: [{name: main, restartCount: 3, lastState: {terminated: {exitCode: 1, startedAt: %q, finishedAt: %q}}}]`,
		kubelab.Ago(10*time.Hour), kubelab.Ago(4*time.Hour), kubelab.Ago(2*time.Hour))})
	u := onKubernetes(t, l.Admin)
	// Each of three restarts loses half an hour on eight GPUs.
	expect.Equal(t, fieldLines(u.report("goodput"), "lost_gpu_hours interruptions")[0], "12 3")
	_, stderr := u.run(0, "goodput")
	expect.Contains(t, stderr, "reach back 10h")
}

func testKubeLog(t *testing.T, l *kubelab.Lab) {
	twoKubeNodes(t, l)
	var logs kubelab.Logs
	for step := range 10 {
		logs.Print("ml/train", fmt.Sprintf("gpuctl: step=%d seconds=1 tflops_per_gpu=494.75", step+1))
	}
	u := onKubernetes(t, l.ViaHandler(t, logs.Serve))
	for _, e := range []envelope{u.report("jobs"), u.report("job", "ml/train")} {
		expect.Equal(t, fieldLines(e, "mfu_percent mfu_basis"), []string{"50 log"})
	}
	copied := filepath.Join(t.TempDir(), "train.log")
	expect.OK(t, os.WriteFile(copied, []byte("gpuctl: step=1 tflops_per_gpu=1\ngpuctl: step=2 tflops_per_gpu=247.375\n"), 0o600))
	expect.Equal(t, fieldLines(u.report("job", "ml/train", "--log", copied), "mfu_percent"), []string{"25"})
}

func testKubeCounters(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddNode(t, kubelab.Node{Name: "gpu-2", Labels: `nvidia.com/gpu.count: "1", nvidia.com/gpu.replicas: "4"`, Capacity: "nvidia.com/gpu: 4"})
	for _, p := range []kubelab.Pod{{Name: "a", Node: "gpu-1", GPUs: 2}, {Name: "b", Node: "gpu-1", GPUs: 1}, {Name: "shares", Node: "gpu-2", GPUs: 1}} {
		p.Age = time.Hour
		l.AddPod(t, p)
	}
	var series strings.Builder
	gpu := func(node string, index int, pod string, tensor float64) {
		labels := fmt.Sprintf(`{gpu="%d",UUID="GPU-%[2]s-%[1]d",modelName="NVIDIA H100 80GB HBM3",Hostname=%[2]q,namespace="ml",pod=%[3]q}`, index, node, pod)
		fmt.Fprintf(&series, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE%[1]s %[2]v\nDCGM_FI_DEV_SM_CLOCK%[1]s 1830\nDCGM_FI_DEV_GPU_TEMP%[1]s 50\n", labels, tensor)
	}
	for index, tensor := range []float64{0, 0.2, 0, 0.6, 0, 0, 0.5, 0} {
		gpu("gpu-1", index, map[int]string{1: "b", 3: "a", 6: "a"}[index], tensor)
	}
	gpu("gpu-2", 0, "shares", 0.9)
	u := newUser(t, "--kubeconfig", l.Admin, "--prometheus", prometheusScraping(t, series.String())).configure("")
	var got []string
	lab.Await(t, "a scrape", func() bool {
		got = fieldLines(u.report("jobs"), "id mfu_percent")
		return !strings.Contains(got[0], "nil")
	})
	expect.Equal(t, got, []string{"ml/a 55", "ml/b 20", "ml/shares <nil>"})
	expect.Equal(t, u.report("findings").Items, nil)
}

// prometheusScraping returns the URL of a real Prometheus that scrapes the series as if from a pod, and so adds the exporter pod's own labels.
func prometheusScraping(t *testing.T, series string) string {
	t.Helper()
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, series) }))
	t.Cleanup(exporter.Close)
	return startPrometheus(t, fmt.Sprintf(`scrape_configs:
- {job_name: dcgm, scrape_interval: 2s, static_configs: [{targets: [%q], labels: {namespace: gpu-operator, pod: dcgm-exporter}}]}`,
		exporter.Listener.Addr()))
}
