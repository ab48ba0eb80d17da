package demo

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

// emptyNode returns a simulation whose first node is drained and empty, and has a fault of a kind on its GPU 3 or its port 3.
func emptyNode(t *testing.T, kind string) (*observer, *node) {
	t.Helper()
	o := observe(t, 8, 1)
	o.watch(time.Minute, nil)
	n := o.nodes[0]
	n.drain("test", operator, o.now)
	for i := range n.gpuJobs {
		if j := n.gpuJobs[i]; j != nil {
			o.end(j, cluster.Cancelled)
		}
	}
	if kind != "" {
		o.inject(faultKindNamed(kind), &fault{nodes: []*node{n}, gpu: 3, port: 3, severity: 0.9})
	}
	return o, n
}

// runTask starts a task, and runs the simulation until the task is over.
func (o *observer) runTask(t *testing.T, task cluster.Task) cluster.TaskStatus {
	t.Helper()
	expect.OK(t, Tasks{o.Sim}.Start(t.Context(), task))
	for {
		o.at = o.at.Add(30 * time.Second)
		o.advance(o.at)
		status, err := Tasks{o.Sim}.Status(t.Context(), task)
		expect.OK(t, err)
		if status.State != cluster.TaskRunning {
			return status
		}
	}
}

// failedTests runs a test task, and returns the verdict of each test that the real judges do not pass.
func (o *observer) failedTests(t *testing.T, task cluster.Task) map[string]cluster.TestVerdict {
	t.Helper()
	task.ID, task.Kind, task.Limit = "test", cluster.TestTask, task.Tests.Limit()
	status := o.runTask(t, task)
	results := o.watch(time.Minute, nil).JudgeTests(cluster.TestRun{Task: task, Status: status, At: o.at})
	if len(results) == 0 {
		t.Fatal("no test has a result")
	}
	failed := map[string]cluster.TestVerdict{}
	for _, r := range results {
		if r.Verdict != cluster.TestPass {
			t.Log(r.Test, r.Detail)
			failed[r.Test] = r.Verdict
		}
	}
	return failed
}

func TestTheRealJudgesFindEachFaultInTheToolsOutput(t *testing.T) {
	type verdicts = map[string]cluster.TestVerdict
	const fail, unknown = cluster.TestFail, cluster.TestUnknown
	for kind, want := range map[string]verdicts{
		"":             {},
		"double-bit":   {cluster.DiagTest: fail, cluster.NCCLTest: fail, cluster.BurnTest: fail},
		"fallen-off":   {cluster.DiagTest: unknown, cluster.NCCLTest: unknown, cluster.BurnTest: unknown},
		"remap-failed": {cluster.DiagTest: fail},
		"pcie-narrow":  {cluster.DiagTest: fail},
		"slow-gpu":     {cluster.NCCLTest: fail, cluster.BurnTest: fail},
		"nvlink-down":  {cluster.NCCLTest: fail},
		"dirty-fibre":  {cluster.RailTest: unknown},
	} {
		t.Run(kind, func(t *testing.T) {
			o, n := emptyNode(t, kind)
			expect.Equal(t, o.failedTests(t, cluster.Task{Node: n.name, Tests: cluster.TestPlan{Level: cluster.QuickTests}}), want)
		})
	}
}

func TestAHealthyNodePassesTheFullTests(t *testing.T) {
	o, n := emptyNode(t, "")
	expect.Equal(t, len(o.failedTests(t, cluster.Task{Node: n.name, Tests: cluster.TestPlan{Level: cluster.FullTests}})), 0)
}

func TestAPairIsAsSlowAsItsSlowerEnd(t *testing.T) {
	o, slow := emptyNode(t, "link-slow")
	client := o.nodes[1].name
	task := cluster.Task{Node: client, Tests: cluster.TestPlan{Pair: &cluster.TestPair{Server: slow.name, Client: client}}}
	expect.Equal(t, o.failedTests(t, task), map[string]cluster.TestVerdict{cluster.PairTest: cluster.TestFail})
}

func resetTask(o *observer, n *node, gpu int) cluster.Task {
	var g cluster.GPU
	o.readNow(n).readGPU(&g, gpu)
	return cluster.Task{ID: "reset", Kind: cluster.ResetTask, Node: n.name, Limit: time.Minute, GPUs: []string{g.UUID}}
}

func TestAResetClearsOnlySomeFaults(t *testing.T) {
	type outcome struct{ Code, FaultsLeft int }
	for _, c := range []struct {
		kind string
		gpu  int
		want outcome
	}{
		{"double-bit", 3, outcome{0, 0}},
		{"double-bit", 4, outcome{0, 1}},
		{"remap-failed", 3, outcome{0, 1}},
		{"fallen-off", 3, outcome{smiUnreachable, 1}},
		{"vanished", 3, outcome{smiNotFound, 1}},
	} {
		o, n := emptyNode(t, c.kind)
		status := o.runTask(t, resetTask(o, n, c.gpu))
		expect.Equal(t, outcome{status.Outputs[0].Code, len(n.faults)}, c.want)
	}
}

func TestAGPUWithAJobCannotBeReset(t *testing.T) {
	o, _ := emptyNode(t, "")
	n := o.running[0].allocations[0]
	expect.Equal(t, o.runTask(t, resetTask(o, n.node, n.gpus[0])).Outputs[0].Code, smiRefused)
}

func TestATaskRunsOnceAndARebootInterruptsIt(t *testing.T) {
	o, n := emptyNode(t, "")
	tasks, ctx := Tasks{o.Sim}, t.Context()
	task := cluster.Task{ID: "run", Kind: cluster.CommandTask, Node: n.name, Limit: time.Hour}
	before, err := tasks.Inspect(ctx, n.name)
	expect.OK(t, err)
	expect.OK(t, tasks.Start(ctx, task))
	expect.Fails(t, tasks.Start(ctx, resetTask(o, n, 0)), "another test or repair")

	expect.OK(t, o.Apply(ctx, []cluster.Change{{Node: n.name, Action: cluster.Reboot, Reason: "test"}}))
	o.watch(time.Minute, nil)
	_, err = tasks.Status(ctx, task)
	expect.Fails(t, err, "does not answer")

	o.watch(5*time.Minute, nil)
	after, err := tasks.Inspect(ctx, n.name)
	expect.OK(t, err)
	expect.Equal(t, after.BootID != before.BootID, true)
	expect.Equal(t, o.runTask(t, task).State, cluster.TaskInterrupted)
}

func TestATestJobNeverSharesItsNode(t *testing.T) {
	o, _ := emptyNode(t, "")
	busy := o.running[0].Nodes[0]
	task := cluster.Task{Node: busy, Job: new(cluster.TaskJob), Tests: cluster.TestPlan{Level: cluster.QuickTests}}
	expect.Equal(t, o.failedTests(t, task), map[string]cluster.TestVerdict{cluster.AllTests: cluster.TestUnknown})
}

func TestTheDebriefRepeatsAReset(t *testing.T) {
	o, _ := playOpening(t, "repair", 16, 1)
	n, ctx := o.exercise.nodes[0], t.Context()
	expect.OK(t, o.Apply(ctx, []cluster.Change{{Node: n.name, Action: cluster.Drain, Reason: "Xid 48"}}))
	expect.OK(t, o.Requeue(ctx, &o.exercise.job.Job))
	o.runTask(t, resetTask(o, n, o.exercise.fault.gpu))
	expect.OK(t, o.Apply(ctx, []cluster.Change{{Node: n.name, Action: cluster.Undrain}}))
	o.watch(30*time.Second, nil)
	d := o.Exercise().Debrief
	o.advance(o.start.Add(d.Took + debriefHorizon))
	expect.Near(t, d.LostGPUHours, o.waste.gpuHours)
	expect.Near(t, d.HealthyGPUHours, 0)
}
