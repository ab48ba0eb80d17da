package kubernetes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
	"gpuctl/test/lab/kubelab"
)

func testCounting(t *testing.T, l *kubelab.Lab) {
	const a100 = "nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB"
	const mi300x = "amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM"
	for _, c := range []struct {
		node kubelab.Node
		pods []string
	}{
		{
			kubelab.Node{Name: "amd", Labels: mi300x + ", amd.com/gpu.compute-memory-partition: spx_nps1", Capacity: "amd.com/gpu: 8"},
			[]string{"amd.com/gpu: 2"},
		},
		{kubelab.Node{Name: "amd-cpx", Labels: "amd.com/gpu.product-name: MI300X", Capacity: "amd.com/cpx_nps4: 64"}, []string{"amd.com/cpx_nps4: 3"}},
		{kubelab.Node{Name: "cpu", Capacity: "nvidia.com/hostdev: 8"}, []string{"nvidia.com/hostdev: 1"}},
		{kubelab.Node{
			Name: "gke", Labels: `cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-max-shared-clients-per-gpu: "4"`,
			Capacity: "nvidia.com/gpu: 4",
		}, nil},
		{kubelab.Node{Name: "lagging", Labels: a100 + `, nvidia.com/gpu.count: "8", nvidia.com/gpu.replicas: "4"`, Capacity: "nvidia.com/gpu: 8"}, nil},
		{
			kubelab.Node{Name: "mixed", Labels: a100 + `, nvidia.com/gpu.count: "2"`, Capacity: "nvidia.com/gpu: 1, nvidia.com/mig-1g.5gb: 7"},
			[]string{"nvidia.com/mig-1g.5gb: 2"},
		},
		{kubelab.Node{Name: "no-plugin", Labels: a100 + `, nvidia.com/gpu.count: "8"`, Capacity: "nvidia.com/gpu: 0"}, nil},
		{
			kubelab.Node{Name: "renamed", Labels: a100 + `, nvidia.com/gpu.count: "2"`, Capacity: "nvidia.com/gpu: 0, nvidia.com/gpu.shared: 1k"},
			[]string{"nvidia.com/gpu.shared: 1"},
		},
		{
			kubelab.Node{Name: "shared", Labels: a100 + `-SHARED, nvidia.com/gpu.count: "8", nvidia.com/gpu.replicas: "4"`, Capacity: "nvidia.com/gpu: 32"},
			[]string{"nvidia.com/gpu: 1", "nvidia.com/gpu: 4"},
		},
		{kubelab.Node{Name: "single", Labels: a100 + `-MIG-1g.5gb, nvidia.com/gpu.count: "56"`, Capacity: "nvidia.com/gpu: 56"}, []string{"nvidia.com/gpu: 1"}},
		{kubelab.Node{Name: "unlabelled", Capacity: "nvidia.com/gpu.shared: 16"}, nil},
	} {
		l.AddNode(t, c.node)
		for i, limits := range c.pods {
			l.AddPod(t, kubelab.Pod{Name: fmt.Sprint(c.node.Name, "-", i), Node: c.node.Name, Limits: limits, Age: time.Hour})
		}
	}
	l.AddNode(t, kubelab.Node{Name: "whole"})
	l.Patch(t, "/api/v1/nodes/whole/status", "status: {allocatable: {nvidia.com/gpu: 7}}")
	l.AddPod(t, kubelab.Pod{Name: "whole-0", Node: "whole", GPUs: 2, Age: time.Hour, Spec: `initContainers: [
 {name: check, image: none, resources: {limits: {nvidia.com/gpu: 2}}},
		{name: sidecar, image: none, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}}]`})

	s := open(t, l.Admin).read()
	var got []string
	for _, n := range s.Nodes {
		got = append(got, fmt.Sprintf("%s %d/%d-%d %v %s", n.Name, n.GPUsAllocated, n.GPUsTotal, n.GPUsWithheld, n.TotalUnknown, n.GPUType))
	}
	for _, j := range s.Jobs() {
		got = append(got, fmt.Sprintf("%s %d %.3f %v %s", j.ID, j.GPUs, j.HeldGPUs(), j.SharesGPUs, j.GPUType))
	}
	expect.Equal(t, got, []string{
		"amd 2/8-0 false AMD_Instinct_MI300X_OAM",
		"amd-cpx 1/8-0 false MI300X-cpx_nps4",
		"cpu 0/0-0 false ",
		"gke 0/1-0 false nvidia-l4",
		"lagging 0/8-0 false NVIDIA-A100-SXM4-40GB",
		"mixed 2/8-0 false NVIDIA-A100-SXM4-40GB,NVIDIA-A100-SXM4-40GB-MIG-1g.5gb",
		"no-plugin 0/8-8 false NVIDIA-A100-SXM4-40GB",
		"renamed 1/2-0 false NVIDIA-A100-SXM4-40GB",
		"shared 5/8-0 false NVIDIA-A100-SXM4-40GB",
		"single 1/56-0 false NVIDIA-A100-SXM4-40GB-MIG-1g.5gb",
		"unlabelled 0/0-0 true ",
		"whole 3/8-1 false NVIDIA-H100-80GB-HBM3",
		"ml/amd-0 2 2.000 false AMD_Instinct_MI300X_OAM",
		"ml/amd-cpx-0 1 0.375 true MI300X-cpx_nps4",
		"ml/mixed-0 2 2.000 false NVIDIA-A100-SXM4-40GB-MIG-1g.5gb",
		"ml/renamed-0 1 0.002 true NVIDIA-A100-SXM4-40GB",
		"ml/shared-0 1 0.250 true NVIDIA-A100-SXM4-40GB",
		"ml/shared-1 1 1.000 true NVIDIA-A100-SXM4-40GB",
		"ml/single-0 1 1.000 false NVIDIA-A100-SXM4-40GB-MIG-1g.5gb",
		"ml/whole-0 3 3.000 false NVIDIA-H100-80GB-HBM3",
	})
}

func testDRA(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1", Labels: "pool: dra"})
	slice := func(name, driver string, generation int, devices ...string) {
		var list strings.Builder
		for _, d := range devices {
			fmt.Fprintf(&list, "{name: %s, attributes: {type: {string: %s}, productName: {string: NVIDIA B200}}},", d, d[:len(d)-2])
		}
		l.Create(t, fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
 spec: {driver: %s, nodeName: gpu-1, pool: {name: gpu-1, generation: %d, resourceSliceCount: 1}, devices: [%s]}}`, name, driver, generation, &list))
	}
	slice("old", "gpu.nvidia.com", 1, "gpu-7")
	slice("new", "gpu.nvidia.com", 2, "gpu-0", "gpu-1", "gpu-2", "gpu-3", "vfio-0")
	slice("imex", "compute-domain.nvidia.com", 1, "gpu-9")
	claim := func(name string, count int, status string) {
		l.Create(t, fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s, namespace: ml},
 spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.nvidia.com, count: %d}}]}}, status: {%s}}`, name, count, status))
	}
	granted := func(device string) string {
		return "{request: r, driver: gpu.nvidia.com, pool: gpu-1, device: " + device + "}"
	}
	claim("own", 2, "allocation: {devices: {results: ["+granted("gpu-0")+","+granted("gpu-1")+"]}}")
	claim("both", 1, "allocation: {devices: {results: ["+granted("gpu-2")+"]}}, "+
		"reservedFor: [{resource: pods, name: a, uid: a}, {resource: pods, name: b, uid: b}]")
	claim("later", 4, "")
	for _, p := range [][3]string{{"train", "own", "gpu-1"}, {"a", "both", "gpu-1"}, {"b", "both", "gpu-1"}, {"wait", "later", ""}} {
		l.AddPod(t, kubelab.Pod{Name: p[0], Node: p[2], Age: time.Hour, Spec: "resourceClaims: [{name: gpus, resourceClaimName: " + p[1] + "}]"})
	}
	r := open(t, l.Admin)
	r.await(nodes, "gpu-1 mixed 3/4")
	r.await(jobs, "ml/a running 1 [gpu-1]", "ml/b running 1 [gpu-1]", "ml/train running 2 [gpu-1]", "ml/wait pending 4 []")
	expect.Near(t, r.snapshot.Job("ml/a").HeldGPUs(), 0.5)
	expect.Equal(t, r.snapshot.Nodes[0].GPUType, "NVIDIA B200")

	blind := open(t, l.User(t, "blind", kubelab.Grant{Resources: "nodes,pods,jobs,workloads"})).read()
	expect.Contains(t, blind.Site.Hidden, "claimed through DRA")
}

func testNodeState(t *testing.T, l *kubelab.Lab) {
	for _, name := range []string{"gpu-1", "gpu-2"} {
		l.AddNode(t, kubelab.Node{Name: name})
	}
	l.Patch(t, "/api/v1/nodes/gpu-2/status", "status: {conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting node status.}]}")
	daemons := kubelab.Object{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": map[string]any{"name": "agent", "uid": "1"}}
	l.AddPod(t, kubelab.Pod{Name: "agent", Node: "gpu-1", Owner: daemons})
	l.Create(t, "{apiVersion: v1, kind: Node, metadata: {name: new}}")
	r := open(t, l.Admin)
	expect.Equal(t, r.read().Node("new").InService(), false)
	down := r.read().Node("gpu-2").NodeState
	expect.Equal(t, down, cluster.NodeState{
		State: "down", Native: "NotReady", Down: true, NotResponding: true, Reason: "Kubelet stopped posting node status.", ReasonBy: "kubelet",
	})
	expect.Fails(t, r.Drainer.Apply(t.Context(), []cluster.Change{{Node: "gpu-2", Action: cluster.Undrain, Before: down}}), "is not cordoned")

	read := func() cluster.NodeState {
		machines, err := r.Drainer.Read(t.Context(), []string{"gpu-1"})
		expect.OK(t, err)
		return machines[0].NodeState
	}
	read()
	expect.OK(t, r.Drainer.Apply(t.Context(), []cluster.Change{{Node: "gpu-1", Action: cluster.Drain, Reason: "fan"}}))
	drained := read()
	expect.Equal(t, []any{drained.DrainState(), drained.Reason, drained.ReasonBy, drained.ReasonAt.IsZero()}, []any{"drained", "fan", "admin", false})

	time.Sleep(time.Until(drained.ReasonAt.Add(time.Second))) // the server's timestamps have a resolution of one second
	l.Patch(t, "/api/v1/nodes/gpu-1?fieldManager=kubectl", "spec: {unschedulable: null}")
	expect.Equal(t, []any{read().Drain, read().Reason}, []any{false, ""})
	l.Patch(t, "/api/v1/nodes/gpu-1?fieldManager=kubectl", "spec: {unschedulable: true}")
	expect.Equal(t, []any{read().Drain, read().Reason}, []any{true, ""})
}

func testConfined(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	l.AddNode(t, kubelab.Node{Name: "gpu-2"})
	for namespace, node := range map[string]string{"ml": "gpu-1", "vision": "gpu-1", "others": "gpu-2"} {
		l.AddPod(t, kubelab.Pod{Name: "train", Namespace: namespace, Node: node, GPUs: 2})
	}
	member := l.User(t, "member", kubelab.Grant{Namespace: "ml"}, kubelab.Grant{Namespace: "vision"})
	s := open(t, member).read()
	expect.Equal(t, jobs(s), []string{"ml/train running 2 [gpu-1]"})
	expect.Equal(t, []any{nodes(s), s.Nodes[0].TotalUnknown}, []any{[]string{"gpu-1 unknown 2/0"}, true})
	expect.Contains(t, s.Site.Hidden, "the nodes", "pods outside ml.", "kubernetes.namespaces")
	expect.Equal(t, len(open(t, member, "ml", "vision").read().Jobs()), 2)
	expect.Equal(t, open(t, l.Admin, "ml").read().Site.Hidden, "kubernetes.namespaces in the config leaves out the pods outside ml.")
	_, err := open(t, member, "ml", "others").poll(cluster.SchedulerRole)
	expect.Fails(t, err, "may not list pods in the namespace others")
	_, err = open(t, member, "ml", "").poll(cluster.SchedulerRole)
	expect.Fails(t, err, `"" is not the name of a namespace`)

	s = open(t, l.User(t, "wider", kubelab.Grant{Resources: "nodes,namespaces"}, kubelab.Grant{Namespace: "vision", Resources: "pods"})).read()
	expect.Equal(t, jobs(s), []string{"vision/train running 2 [gpu-1]"})
	expect.Equal(t, []any{nodes(s), s.Nodes[1].UseUnknown}, []any{[]string{"gpu-1 ready 2/8", "gpu-2 ready 0/8"}, true})
	expect.Contains(t, s.Site.Hidden, "pods outside vision", "pending Kueue Workloads")

	u, err := open(t, l.User(t, "nodes-only", kubelab.Grant{Resources: "nodes"})).poll(cluster.SchedulerRole)
	expect.Fails(t, err, "may not list pods")
	expect.Equal(t, []any{len(u.Inventory.Machines), u.Queue == nil}, []any{2, true})
	u, err = open(t, l.User(t, "nobody")).poll(cluster.SchedulerRole)
	expect.Fails(t, err, "may not list pods")
	expect.Equal(t, u.Empty(), true)
}
