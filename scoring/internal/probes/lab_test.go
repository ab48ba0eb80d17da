package probes

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// askLab runs probes as alice over SSH, on the login node and on two workers under different switches.
func askLab(t *testing.T, l *lab.Lab, probes []cluster.Probe) *cluster.Snapshot {
	login, nodes := map[string]cluster.Answer{}, map[string]map[string]cluster.Answer{"gpu0001": {}, "gpu0004": {}}
	ssh := func(host string, p cluster.Probe) cluster.Answer {
		return run(exec.CommandContext(t.Context(), "ssh", "-F", l.SSHConfig, "-o", "ControlMaster=auto", "-o", "ControlPersist=5",
			"-o", "ControlPath="+l.Path("ssh/%C"), "alice@"+host, "LC_ALL=C timeout -k 1 10 sh -c "+quote(p.Command)))
	}
	for _, p := range probes {
		switch p.On {
		case cluster.OnNodes:
			for name := range nodes {
				nodes[name][p.Name] = ssh(name, p)
			}
		case cluster.OnLogin:
			login[p.Name] = ssh("login", p)
		case cluster.OnPrometheus:
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, l.Prometheus+p.Command, nil)
			expect.OK(t, err)
			response, err := http.DefaultClient.Do(request)
			expect.OK(t, err)
			body, err := io.ReadAll(response.Body)
			expect.OK(t, err)
			expect.OK(t, response.Body.Close())
			login[p.Name] = cluster.Answer{Out: string(body), Code: response.StatusCode}
		case cluster.OnGrafana:
			login[p.Name] = cluster.Answer{Problem: "no Grafana is configured"}
		}
	}
	return probed(login, nodes)
}

// The test only logs the criteria that depend on what is installed on the lab's host.
func TestLab(t *testing.T) {
	l, declared := lab.Start(t), fullyDeclared()
	write := func(name, text string) {
		expect.OK(t, os.MkdirAll(l.Path(name[:strings.LastIndex(name, "/")]), 0o755))
		expect.OK(t, os.WriteFile(l.Path(name), []byte(text+"\n"), 0o755))
	}
	check := func(want map[string]scenario) {
		t.Helper()
		start := time.Now()
		outcomes := judged(askLab(t, l, All(declared)), declared)
		t.Log("probing took", time.Since(start))
		for _, r := range rules(declared) {
			o := outcomes[r.id]
			t.Logf("%-34s %-8s %s", r.id, o.Result, o.Evidence)
			if w, ok := want[r.id]; ok && (o.Result != w.want || !strings.Contains(o.Evidence, w.evidence)) {
				t.Errorf("%s is %s (%s), want %s (%s)", r.id, o.Result, o.Evidence, w.want, w.evidence)
			}
		}
	}
	is := func(want judge.Result, evidence string) scenario { return scenario{want: want, evidence: evidence} }
	check(map[string]scenario{
		"security.ib-partitions": is(unknown, "pkeys"), "security.nic-firmware-floor": is(fail, "28.39.1002 is below the minimum version, 28.39.8002"),
		"lifecycle.login-node": is(pass, ""), "lifecycle.drivers-ready": is(pass, ""),
		"orchestration.chargeback": is(pass, ""), "orchestration.slurm-commands": is(pass, ""),
		"orchestration.slurm-defaults": is(fail, "no DefCpuPerGPU"), "orchestration.pyxis-enroot": is(fail, "no --container-image"),
		"networking.topology": is(pass, ""), "networking.rdma-fabric": is(pass, ""), "networking.adapter-names": is(pass, ""),
		"networking.roce-gid": is(exempt, ""), "networking.nccl-untouched": is(pass, ""),
		"monitoring.alerts": is(unknown, "elsewhere"), "monitoring.dashboards": is(unknown, "no Grafana"),
		"monitoring.job-accounting": is(unknown, "no GPU job"), "monitoring.scheduler-health-hook": is(fail, "no HealthCheckProgram"),
	})

	write("etc/health", "#!/bin/sh\ndcgmi health -g 0 -c || true")
	l.Configure(t, "DefCpuPerGPU=8\nHealthCheckInterval=60\nHealthCheckProgram="+l.Path("etc/health"))
	l.AwaitJob(t, l.Submit(t, "bob", "--gpus=1"), "RUNNING")
	lab.Await(t, "the job's record", func() bool { return strings.Contains(l.Run(t, "alice", "sacct", "-anPX", "-o", "AllocTRES"), "gpu") })
	write("home/alice/.profile", "echo Welcome; export NCCL_ALGO=Ring")
	for _, node := range l.Nodes {
		write("nodes/"+node+"/bin/dcgmi", "#!/bin/sh\necho '| PCIe | Off |'")
		write("nodes/"+node+"/sys/class/infiniband/mlx5_0/ports/1/pkeys/0", "0xffff")
		write("nodes/"+node+"/sys/class/infiniband/mlx5_1/ports/1/pkeys/0", "0xffff")
	}
	expect.OK(t, l.SetGPUs("gpu0004", lab.Eight(lab.IdleGPU())[:7]))
	loadAlerts(t, l, write)
	check(map[string]scenario{
		"security.ib-partitions": is(fail, "full member"), "reliability.pkey-agreement": is(pass, ""),
		"lifecycle.drivers-ready": is(fail, "gpu0004: nvidia-smi lists 7"), "orchestration.slurm-defaults": is(pass, ""),
		"networking.nccl-untouched": is(fail, "Ring"), "monitoring.alerts": is(fail, "no Alertmanager"),
		"monitoring.job-accounting": is(pass, "1 recent job"), "monitoring.scheduler-health-hook": is(pass, ""), "monitoring.passive-checks": is(pass, ""),
	})
}

func loadAlerts(t *testing.T, l *lab.Lab, write func(name, text string)) {
	conf, err := os.ReadFile(l.Path("etc/prometheus.yml"))
	expect.OK(t, err)
	write("etc/alerts.yml",
		`groups: [{name: site, rules: [{alert: Xid, expr: "DCGM_FI_DEV_XID_ERRORS > 0"}, {alert: Link, expr: "node_infiniband_state_id != 4"}]}]`)
	write("etc/prometheus.yml", string(conf)+"rule_files: [alerts.yml]")
	pid := l.Run(t, "root", "pgrep", "-f", "^prometheus --config.file="+l.Path("etc/prometheus.yml"))
	l.Run(t, "root", "sh", "-c", "kill -HUP "+pid) // makes Prometheus reload
	lab.Await(t, "the rules to load", func() bool {
		return strings.Contains(askLab(t, l, []cluster.Probe{alertRules}).ProbeResults.Login.ByProbe[alertRules.Name].Out, "Xid")
	})
}
