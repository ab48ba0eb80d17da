package nodetests_test

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
)

const h100 = "NVIDIA H100 80GB HBM3"

// assess returns an assessment of the nodes n1 to n4, which have the same GPUs.
func assess(model string, gpus int, stored ...cluster.TestResult) *scoring.Assessment {
	origin := clustertest.Origin("test", clustertest.Noon())
	u := cluster.Update{At: origin.At, Inventory: &cluster.Inventory{Origin: origin}, Past: &cluster.Past{Tests: map[string][]cluster.TestResult{}}}
	for _, name := range []string{"n1", "n2", "n3", "n4"} {
		u.Inventory.Machines = append(u.Inventory.Machines, cluster.Machine{Name: name, GPUsTotal: gpus})
		report := cluster.Report{Node: name, Origin: origin}
		for i := range gpus {
			report.GPUs = append(report.GPUs, cluster.GPU{Index: i, UUID: fmt.Sprint(name, i), Model: model})
			report.GPUs[i].Readings[cluster.TempCelsius] = origin.Read(30)
		}
		u.Reports = append(u.Reports, report)
	}
	for _, r := range stored {
		u.Past.Tests[r.Node] = append(u.Past.Tests[r.Node], r)
	}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), scoring.DefaultSettings())
	return a
}

// ended returns a quick run that ended with these outputs.
func ended(node string, outputs ...cluster.CommandOutput) cluster.TestRun {
	return cluster.TestRun{
		Task:   cluster.Task{Node: node, Tests: cluster.TestPlan{Level: cluster.QuickTests}},
		Status: cluster.TaskStatus{State: cluster.TaskEnded, Outputs: outputs},
		At:     clustertest.Noon(),
	}
}

// diag4 returns the report of DCGM 4 for two GPUs. Each test is given as its category, its name and the rest of its last GPU's result.
func diag4(tests ...[3]string) string {
	var categories []string
	for _, t := range tests {
		categories = append(categories, fmt.Sprintf(`{"category": %q, "tests": [{"name": %q, "test_summary": {%s}, "results": [
			{"entity_group": "GPU", "entity_id": 0, "status": "Pass"}, {"entity_group": "GPU", "entity_id": 1, %[3]s}]}]}`, t[0], t[1], t[2]))
	}
	return `{"DCGM Diagnostic": {"test_categories": [` + strings.Join(categories, ",") + `]}, "metadata": {"version": "4.6.0"}}`
}

const diag3 = `{"DCGM GPU Diagnostic": {"test_categories": [
	{"category": "Deployment", "tests": [{"name": "Denylist", "results": [{"status": "Pass"}]}, {"name": "Inforom", "results": [{"status": "Skip"}]}]},
	{"category": "Integration", "tests": [{"name": "PCIe", "results": [{"gpu_id": "0", "status": "Pass"}, {"gpu_id": "1", "status": "Pass"}]}]},
	{"category": "Hardware", "tests": [{"name": "GPU Memory", "results": [{"gpu_id": "0", "status": "Pass"}, {"gpu_id": "1", "status": "Pass"}]}]}
]}, "version": "3.3.9"}`

func allReduce(gpus int, gbPerSecond float64) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# nThread 1 nGpus %d minBytes 17179869184 maxBytes 17179869184 step: 4(factor) validation: 1\n", gpus)
	for i := range gpus {
		fmt.Fprintf(&b, "#  Rank  %d Group  0 Pid   4242 on n1 device  %[1]d [0x18] %s\n", i, h100)
	}
	fmt.Fprintf(&b, `#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong
17179869184 4294967296 float sum -1 62000 274 %g 0 62000 274 %[1]g 0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : %[1]g
`, gbPerSecond)
	return b.String()
}

// burn returns the output of gpu_burn for GPUs with these speeds. A GPU with the speed 0 does no work.
func burn(gflops ...int) string {
	var b strings.Builder
	for batch := 1; batch <= 3; batch++ {
		var work, errors []string
		for _, rate := range gflops {
			work, errors = append(work, fmt.Sprintf("%d (%d Gflop/s) ", min(rate, 280*batch), rate)), append(errors, "0 ")
		}
		fmt.Fprintf(&b, "\r50.0%%  proc'd: %s  errors: %s  temps: 60 C ", strings.Join(work, "- "), strings.Join(errors, "- "))
	}
	fmt.Fprintf(&b, "\ndone\n\nTested %d GPUs:\n", len(gflops))
	for i := range gflops {
		fmt.Fprintf(&b, "\tGPU %d: OK\n", i)
	}
	return b.String()
}

func rail(device string, gbps float64) string {
	rule := strings.Repeat("-", 87)
	return fmt.Sprintf(`rail %s 400
                    RDMA_Write BW Test
 Dual-port       : OFF		Device         : %[1]s
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 1048576    20000            %g             %[2]g		   0.046
%s
`, device, gbps, rule)
}
