//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func resultsByID(e envelope) map[any]any {
	byID := map[any]any{}
	for _, item := range e.Items {
		byID[item["id"]] = item["result"]
	}
	return byID
}

// testScore checks the results that depend on how the lab is built, and not on the machine that runs it.
func testScore(t *testing.T, l *lab.Lab) {
	u := sshUser(t, l, "alice", "--prometheus", l.Prometheus).configure("nodes: {visit: all}")
	got := resultsByID(u.report("score", "--criteria"))
	for id, want := range map[string]string{
		"security.driver-floor": "fail", "security.nic-firmware-floor": "fail", "security.ib-partitions": "unknown",
		"orchestration.slurm-commands": "pass", "orchestration.chargeback": "pass", "orchestration.slurm-defaults": "fail",
		"orchestration.k8s-access": "not_applicable",
		"networking.topology":      "pass", "networking.rdma-fabric": "pass", "reliability.missing-gpu": "pass", "reliability.xid-capture": "pass",
		"reliability.network-steady": "unknown", "monitoring.scheduler-health-hook": "fail", "monitoring.dashboards": "unknown",
		"availability.modern-gpus": "pass",
	} {
		expect.Equal(t, fmt.Sprint(id, " ", got[id]), id+" "+want)
	}

	if !l.AtLeast(t, "25.05") { // A release that still gets fixes may meet the floor.
		expect.Equal(t, got["security.slurm-floor"], "fail")
	}

	// The cluster registered minutes ago, and slurmdbd says so.
	uptime := u.report("score", "--criteria", "--filter", "measured-uptime").Items[0]["evidence"]
	if !regexp.MustCompile(`reach back only [1-9]`).MatchString(fmt.Sprint(uptime)) {
		t.Errorf("measured-uptime: %s", uptime)
	}

	// A change appears only when the probes run again.
	l.Configure(t, "DefCpuPerGPU=8")
	expect.Equal(t, resultsByID(u.report("score", "--criteria"))["orchestration.slurm-defaults"], "fail")
	expect.Equal(t, resultsByID(u.report("score", "--criteria", "--reprobe"))["orchestration.slurm-defaults"], "pass")

	// An ordinary account reads only the nodes on which it has a job.
	expect.Equal(t, resultsByID(sshUser(t, l, "bob").report("score", "--criteria"))["networking.nccl-untouched"], "unknown")
}

func testScoreFollowsADrain(t *testing.T, l *lab.Lab) {
	gpus := lab.Eight(lab.IdleGPU())
	gpus[5].Lost = true
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	term := sshUser(t, l, "olga").open()
	term.await("> ✖ critical gpu0003")
	term.press("7").await("probed .* ago")
	before := term.await(`Reliability (\d+) of \d+`)[0]
	term.press("1").await("> ✖ critical gpu0003")
	term.press("D").await("gpu0003 is drained")
	term.press("7")
	lab.Await(t, "Reliability to rise", func() bool { return number(t, term.await(`Reliability (\d+) of \d+`)[0]) > number(t, before) })
	expect.OK(t, term.press("q").cmd.Wait())
}
