package kubernetes_test

import (
	"testing"

	"gpuctl/internal/expect"
	"gpuctl/internal/lab/kubelab"
	"gpuctl/sources/internal/kubernetes"
)

func TestClient(t *testing.T) {
	l := kubelab.Start(t, "lab")
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddPod(t, kubelab.Pod{Name: "serve", Node: "gpu-1", GPUs: 2, Labels: "app: serve"})
	l.AddBudget(t, "ml", "serve", 1)
	l.Define(t, "kueue.x-k8s.io/v1beta2", "Workload")
	open := func(file string) *kubernetes.Client {
		c, err := kubernetes.Open(file, "")
		expect.OK(t, err)
		return c
	}
	nodes, cordon := kubernetes.Core("nodes"), map[string]any{"spec": map[string]any{"unschedulable": true}}
	viewer := open(l.Viewer(t))
	listed, err := kubernetes.List[struct{ Metadata kubernetes.Meta }](t.Context(), viewer, nodes, kubernetes.Selection{})
	expect.OK(t, err)
	expect.Equal(t, listed[0].Metadata.Name, "gpu-1")
	expect.Fails(t, viewer.Patch(t.Context(), nodes, "", "gpu-1", cordon), "may not patch nodes")
	may, err := viewer.Can(t.Context(), "list", nodes, "")
	expect.Equal(t, []any{may, err}, []any{true, nil})
	expect.Fails(t, open(l.Expired(t)).Get(t.Context(), nodes, "", "gpu-1", nil), "log in again")
	expect.OK(t, open(l.Admin).Patch(t.Context(), nodes, "", "gpu-1", cordon))
	expect.Equal(t, l.Get(t, "/api/v1/nodes/gpu-1").Text("spec", "unschedulable"), "true")
	l.Reset(t)
	expect.Equal(t, l.Get(t, "/api/v1/namespaces/ml/pods/serve") == nil, true)
}
