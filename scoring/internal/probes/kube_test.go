package probes

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
	"gpuctl/test/expect"
)

// replies holds the answers of the API and of Prometheus, by probe name without its prefix.
type replies map[string]string

const forbidden, notServed = "403", "404"

func items(objects ...string) string { return `{"items": [` + strings.Join(objects, ",") + `]}` }

func groups(names ...string) string {
	return `{"groups": [{"name": "` + strings.Join(names, `"}, {"name": "`) + `"}]}`
}

func seriesOf(nodes ...string) string {
	for i, node := range nodes {
		nodes[i] = `{"metric": {"node": "` + node + `"}}`
	}
	return `{"data": {"result": [` + strings.Join(nodes, ",") + `]}}`
}

func ago(d time.Duration) string { return today().Add(-d).Format(time.RFC3339) }

func daemonSet(name string, desired, ready int) string {
	return fmt.Sprintf(`{"metadata": {"name": %q}, "status": {"desiredNumberScheduled": %d, "numberReady": %d}}`, name, desired, ready)
}

// nodeWith returns a list of one node, after applying old and new pairs of replacements.
func nodeWith(pairs ...string) string {
	return items(strings.NewReplacer(pairs...).Replace(`{"metadata": {"name": "n1"},
		"status": {"allocatable": {"cpu": "96", "nvidia.com/gpu": "8", "rdma/ib": "63"},
		"conditions": [{"type": "Ready"}, {"type": "KernelDeadlock", "lastHeartbeatTime": "` + ago(time.Minute) + `"}]}}`))
}

func tenantPod(namespace, node, runtime string) string {
	return fmt.Sprintf(`{"metadata": {"namespace": %q, "labels": {%q: "vc"}}, "spec": {"nodeName": %q, "runtimeClassName": %q}}`,
		namespace, tenantLabel, node, runtime)
}

func balancer(age time.Duration, addresses string) string {
	return items(`{"spec": {"type": "ClusterIP"}}`,
		`{"metadata": {"creationTimestamp": "`+ago(age)+`"}, "spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": [`+addresses+`]}}}`)
}

// kubeCluster returns a cluster of one node that passes every rule, with the edits applied.
func kubeCluster(edits replies) *cluster.Snapshot {
	output := replies{
		"may-deploy": `{"allowed": true, "namespace": "ml"}`, "may-keep-secrets": `{"allowed": true, "namespace": "ml"}`,
		"groups": groups("apps", "kueue.x-k8s.io"), "mpi-operator": `{"resources": [{"name": "mpijobs"}]}`, "training-operator": notServed,
		"ingress-classes": items(`{"metadata": {"name": "nginx"}}`), "services": balancer(time.Hour, `{"ip": "192.0.2.1"}`),
		"storage-classes": items(`{"metadata": {"name": "shared", "annotations": {"` + defaultClass + `": "true"}}}`),
		"volume-claims":   items(`{"spec": {"accessModes": ["ReadWriteMany"]}, "status": {"phase": "Bound"}}`),
		"daemonsets": items(daemonSet("nvidia-device-plugin-daemonset", 2, 1), daemonSet("rdma-shared-dp-ds", 1, 1),
			daemonSet("node-problem-detector", 1, 1)),
		"nodes": nodeWith(), "device-classes": notServed, "tenant-pods": items(),
		"state-series": seriesOf("n1"), "container-series": seriesOf("n1.example:10250"), "busy-gpus": seriesOf("n1"), "gpus-of-pods": seriesOf("n1"),
	}
	maps.Copy(output, edits)
	answers := map[string]cluster.Answer{}
	for name, out := range output {
		a := cluster.Answer{Out: out, Code: 200}
		switch out {
		case forbidden:
			a = cluster.Answer{Problem: "this account may not"}
		case notServed:
			a = cluster.Answer{Code: 404}
		}
		answers["kube-"+name] = a
	}
	scraped := origin(today())
	scraped.Monitored = true
	return probed(answers, map[string]map[string]cluster.Answer{"n1": nil}).Merge(cluster.Update{
		Site: &cluster.Site{Scheduler: "kubernetes"},
		Reports: []cluster.Report{
			{Node: "n1", Subsystem: cluster.GPUSubsystem, Origin: scraped},
			{Node: "n1", Subsystem: cluster.HostSubsystem, Origin: scraped},
		},
	})
}

func TestKubernetesScenarios(t *testing.T) {
	var (
		synced   = nodeWith(`"n1"}`, `"n1", "labels": {"`+tenantLabel+`": "vc"}}`)
		noRDMA   = nodeWith(`"63"`, `"0"`)
		silent   = nodeWith(ago(time.Minute), ago(time.Hour))
		together = items(tenantPod("a", "n1", ""), tenantPod("b", "n1", ""))
	)
	for i, s := range []struct {
		id       string
		want     judge.Result
		evidence string
		edits    replies
	}{
		{"orchestration.k8s-access", fail, "not the secrets", replies{"may-keep-secrets": `{}`}},
		{"orchestration.k8s-access", unknown, "tenant's kubeconfig", replies{"may-deploy": `{}`, "may-keep-secrets": `{}`}},
		{"orchestration.k8s-batch", pass, "batch.volcano.sh", replies{
			"mpi-operator": notServed, "groups": groups("batch.volcano.sh", "scheduling.volcano.sh"),
		}},
		{"orchestration.k8s-batch", fail, "no MPIJob", replies{"mpi-operator": notServed, "training-operator": `{"resources": [{"name": "pytorchjobs"}]}`}},
		{"orchestration.k8s-batch", unknown, "another scheduler", replies{"groups": groups("apps")}},
		{"orchestration.k8s-exposure", fail, "no ingress class", replies{"ingress-classes": items()}},
		{"orchestration.k8s-exposure", unknown, "Gateway", replies{"ingress-classes": items(), "groups": groups("gateway.networking.k8s.io")}},
		{"orchestration.k8s-exposure", unknown, "as far as", replies{"ingress-classes": items(), "nodes": synced}},
		{"orchestration.k8s-exposure", fail, "has an address", replies{"services": balancer(time.Hour, "")}},
		{"orchestration.k8s-exposure", unknown, "nor has waited", replies{"services": balancer(time.Minute, "")}},
		{"storage.shared-volumes", fail, "the default", replies{"storage-classes": items(`{"metadata": {"name": "local"}}`)}},
		{"storage.shared-volumes", unknown, "as far as", replies{"storage-classes": items(), "nodes": synced}},
		{"storage.shared-volumes", unknown, "no ReadWriteMany", replies{
			"volume-claims": items(`{"spec": {"accessModes": ["ReadWriteMany"]}, "status": {"phase": "Pending"}}`),
		}},
		{"orchestration.k8s-operators", pass, "", replies{"nodes": nodeWith(`"nvidia.com/gpu": "8"`, `"nvidia.com/gpu": "0", "nvidia.com/mig-1g.10gb": "56"`)}},
		{"orchestration.k8s-operators", fail, "no allocatable RDMA", replies{"nodes": noRDMA}},
		{"orchestration.k8s-operators", unknown, "DRA", replies{"nodes": noRDMA, "device-classes": items(`{}`)}},
		{"orchestration.k8s-operators", unknown, "under a name", replies{"nodes": nodeWith("rdma/ib", "example.com/rail0")}},
		{"orchestration.k8s-operators", fail, "no pod of", replies{"daemonsets": items(daemonSet("amdgpu-device-plugin", 1, 0))}},
		{"orchestration.k8s-operators", unknown, "placeholder", replies{"nodes": nodeWith(`"n1"}`, `"n1", "labels": {"`+fakeNodeLabel+`": "true"}}`)}},
		{"reliability.k8s-node-checks", pass, "", replies{"daemonsets": forbidden}},
		{"reliability.k8s-node-checks", pass, "", replies{"nodes": silent}},
		{"reliability.k8s-node-checks", unknown, "not been written", replies{"nodes": silent, "daemonsets": items()}},
		{"reliability.k8s-node-checks", fail, "no pod of", replies{"nodes": silent, "daemonsets": items(daemonSet("node-problem-detector", 1, 0))}},
		{"reliability.k8s-node-checks", fail, "no condition", replies{"nodes": nodeWith("KernelDeadlock", "DiskPressure")}},
		{"reliability.k8s-node-checks", unknown, "Mystery", replies{"nodes": nodeWith("KernelDeadlock", "Mystery")}},
		{"monitoring.k8s-metrics", fail, "no series of cAdvisor", replies{"container-series": seriesOf()}},
		{"monitoring.k8s-metrics", unknown, "name no node", replies{"state-series": seriesOf("elsewhere")}},
		{"monitoring.k8s-metrics", fail, "name no pod", replies{"gpus-of-pods": seriesOf("elsewhere")}},
		{"monitoring.k8s-metrics", unknown, "keeps busy", replies{"gpus-of-pods": seriesOf(), "busy-gpus": seriesOf()}},
		{"orchestration.chargeback", pass, "namespace", nil},
		{"orchestration.chargeback", fail, "name no pod", replies{"gpus-of-pods": seriesOf()}},
		{"security.tenant-boundary", fail, "n1 runs the pods of a/vc and b/vc", replies{"tenant-pods": together}},
		{"security.tenant-boundary", unknown, "2 vClusters share no node", replies{
			"tenant-pods": items(tenantPod("a", "n1", ""), tenantPod("a", "n1", ""), tenantPod("b", "n2", "")),
		}},
		{"security.tenant-boundary", unknown, "share no node", replies{
			"tenant-pods": items(tenantPod("a", "n1", "kata-qemu"), tenantPod("b", "n1", "kata-qemu")),
		}},
		{"security.tenant-boundary", unknown, "only its host", replies{"nodes": synced}},
	} {
		if o := judged(kubeCluster(s.edits), fullyDeclared())[s.id]; o.Result != s.want || !strings.Contains(o.Evidence, s.evidence) {
			t.Errorf("story %d, of %s: %s (%s), want %s (%s)", i, s.id, o.Result, o.Evidence, s.want, s.evidence)
		}
	}
	o := judged(kubeCluster(replies{"tenant-pods": together}), new(judge.Declared))["security.tenant-boundary"]
	expect.Equal(t, o.Result, unknown)
	expect.Contains(t, o.Evidence, "vClusters share 1 node", "profile.tenants")
}

func TestAWellRunKubernetesPassesAndWhatIsForbiddenNeverFails(t *testing.T) {
	for _, r := range rules(fullyDeclared()) {
		if !r.kubernetes || r.id == "security.tenant-boundary" {
			continue
		}
		expect.Equal(t, r.id+" "+judged(kubeCluster(nil), fullyDeclared())[r.id].Result.String(), r.id+" pass")
		for _, lost := range []string{forbidden, `{"items": [{"meta`} {
			edits := replies{}
			for _, p := range r.probes {
				name := strings.TrimPrefix(p.Name, "kube-")
				edits[name] = lost
				if judged(kubeCluster(replies{name: lost}), fullyDeclared())[r.id].Result == fail {
					t.Errorf("%s fails for want of %s", r.id, p.Name)
				}
			}
			expect.Equal(t, r.id+" "+judged(kubeCluster(edits), fullyDeclared())[r.id].Result.String(), r.id+" unknown")
		}
	}
}

func TestWithoutSlurmTheHostsAreNotWhatJobsSee(t *testing.T) {
	for _, scheduler := range []string{"kubernetes", "openstack"} {
		outcomes := func(host files) map[string]judge.Outcome {
			answers := host.ask(t, All(fullyDeclared()))
			s := probed(nil, map[string]map[string]cluster.Answer{"n1": answers})
			s.Site.Scheduler = scheduler
			return judged(s, fullyDeclared())
		}
		full, bare := outcomes(wellRun()), outcomes(wellRun().with(files{"bin/vim": gone, "bin/mpirun": gone, "bin/dcgmi": gone, "modules": "gcc/14"}))
		for _, id := range []string{"lifecycle.ml-ready-defaults", "networking.mpi", "monitoring.passive-checks", "monitoring.debug-tools"} {
			expect.Equal(t, fmt.Sprint(id, full[id].Result, bare[id].Result), fmt.Sprint(id, pass, unknown))
		}
	}
}
