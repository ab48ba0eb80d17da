package nodetests_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// check compares a result's verdict and the start of its detail with want, which is "verdict: detail".
func check(t *testing.T, r cluster.TestResult, want string) {
	t.Helper()
	if got := string(r.Verdict) + ": " + r.Detail; !strings.HasPrefix(got, want) {
		t.Errorf("%s on %s: got %q; want %q", r.Test, r.Node, got, want)
	}
}

type toolCase struct {
	stdout, stderr string
	code           int
	want           string
}

// checkTool judges each case as the only output on a node with two GPUs.
func checkTool(t *testing.T, test string, cases map[string]toolCase) {
	t.Helper()
	a := assess(h100, 2)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			check(t, a.JudgeTests(ended("n1", cluster.CommandOutput{Name: test, Stdout: c.stdout, Stderr: c.stderr, Code: c.code}))[0], c.want)
		})
	}
}

func TestDiag(t *testing.T) {
	const passed, skipped = `"status": "Pass"`, `"status": "Skip"`
	warning := func(status string, id int) string {
		return fmt.Sprintf(`"status": %q, "warnings": [{"warning": "text", "error_id": %d, "error_severity": 1}]`, status, id)
	}
	report := func(software, memory string, more ...[3]string) string {
		usual := [][3]string{{"Deployment", "software", software}, {"Hardware", "memory", memory}, {"Integration", "pcie", passed}}
		return diag4(append(usual, more...)...)
	}
	healthy := report(passed, passed)
	checkTool(t, cluster.DiagTest, map[string]toolCase{
		"DCGM 3":           {stdout: diag3, want: "pass: passed pcie, memory"},
		"DCGM 4":           {stdout: "A message.\n" + healthy, want: "pass: passed memory, pcie"},
		"a failure":        {stdout: report(passed, warning("Fail", 58)), code: 226, want: "fail: memory on GPU 1: text"},
		"a silent failure": {stdout: report(passed, `"status": "Fail"`), want: "fail: memory on GPU 1 failed"},
		"a failed deployment check in DCGM 3": {
			stdout: strings.Replace(diag3, `"status": "Skip"`, `"gpu_id": 1, "status": "Fail", "warnings": [{"warnings": "corrupt", "error_id": 9}]`, 1),
			code:   226, want: "fail: inforom on GPU 1: corrupt",
		},
		"DCGM 3.1": {stdout: strings.ReplaceAll(diag3, "gpu_id", "gpu_ids"), want: "pass"},
		"a failure in DCGM 3.1": {
			stdout: strings.Replace(diag3, `"gpu_id": "1", "status": "Pass"`, `"gpu_ids": "1", "status": "Fail", "warnings": "slow"`, 1),
			code:   226, want: "fail: pcie on GPU 1: slow",
		},
		"isolate, with no report": {code: 205, want: "fail"},
		"one GPU skipped":         {stdout: report(passed, skipped), want: "unknown: it skipped memory"},
		"an optional test skipped": {
			stdout: report(passed, passed, [3]string{"Hardware", "eud", skipped}), want: "pass: passed memory, pcie; skipped the optional eud",
		},
		"only deployment checks":    {stdout: diag4([3]string{"Deployment", "software", passed}), want: "unknown: it did not run memory, pcie"},
		"a GPU left out":            {stdout: strings.ReplaceAll(diag3, `"gpu_id": "1"`, `"gpu_id": "0"`), want: "unknown: pcie covered 1 of"},
		"a pass without its memory": {stdout: report(passed, warning("Pass", 56)), want: "unknown: memory on GPU 1: text"},
		"a bad environment":         {stdout: report(warning("Fail", 28), passed), code: 226, want: "unknown: software on GPU 1: text"},
		"persistence mode off":      {stdout: report(warning("Fail", 29), passed), code: 226, want: "pass: passed memory, pcie; persistence mode is off"},
		"an unexplained exit code":  {stdout: healthy, code: 226, want: "unknown: its report shows no error"},
		"another run":               {stdout: `{"DCGM Diagnostic": {"runtime_error": "busy"}}`, code: 217, want: "unknown: it could not run: busy"},
		"cut short":                 {stdout: healthy[:len(healthy)-9], want: "unknown: its report cannot be read"},
		"timed out":                 {stdout: healthy, code: 124, want: "unknown: it was stopped"},
		"busy GPUs":                 {stderr: "a process", code: cluster.TestDeclined, want: "unknown: it did not run: a process"},
	})

	full := ended("n1", cluster.CommandOutput{Name: cluster.DiagTest, Stdout: healthy})
	full.Task.Tests.Level = cluster.FullTests
	check(t, assess(h100, 2).JudgeTests(full)[0], "unknown: it did not run diagnostic, targeted_stress, targeted_power")
}

func TestNCCL(t *testing.T) {
	healthy := allReduce(2, 300)
	checkTool(t, cluster.NCCLTest, map[string]toolCase{
		"no reference":      {stdout: healthy, want: "pass: all-reduce of 16 GiB on 2 GPUs; the speed was not checked"},
		"wrong values":      {stdout: strings.Replace(healthy, "0 OK", "3 FAILED", 1), code: 7, want: "fail: all-reduce gave wrong results"},
		"an ECC error":      {stdout: "n1: Test CUDA failure common.cu:1 'uncorrectable ECC error encountered'", code: 2, want: "fail"},
		"an old driver":     {stdout: "n1: Test CUDA failure common.cu:1 'driver'", code: 2, want: "unknown: the run did not finish: Test CUDA failure"},
		"a missing library": {stderr: "libnccl.so.2: cannot open", code: 127, want: "unknown: it could not start: libnccl.so.2"},
		"a GPU left out":    {stdout: allReduce(1, 0), want: "unknown: it covered 1 of the node's 2 GPUs"},
		"no bandwidth":      {stdout: allReduce(2, 0), want: "unknown"},
	})
	unread := assess("", 8).JudgeTests(ended("n1", cluster.CommandOutput{Name: cluster.NCCLTest, Stdout: allReduce(8, 100)}))
	check(t, unread[0], "fail: 21% of the expected speed")
	check(t, assess(h100, 1).JudgeTests(ended("n1", cluster.CommandOutput{Name: cluster.NCCLTest, Stdout: allReduce(1, 0)}))[0], "pass")
}

func TestBurn(t *testing.T) {
	healthy := burn(350000, 340000)
	faulty := strings.Replace(healthy, "GPU 1: OK", "GPU 1: FAULTY", 1)
	var hung strings.Builder
	for batch := 1; batch < 10; batch++ {
		fmt.Fprintf(&hung, "proc'd: %d (350000 Gflop/s) - 280 (350000 Gflop/s)   errors: 0 - 0\n", 280*batch)
	}
	checkTool(t, cluster.BurnTest, map[string]toolCase{
		"healthy":              {stdout: healthy, want: "pass: no wrong results; the slowest is GPU 1"},
		"faulty":               {stdout: faulty, want: "fail: wrong results on GPU 1"},
		"a worker died":        {stdout: strings.Replace(healthy, "- 0 ", "- -1  (DIED!)", 1), want: "fail: the worker of a GPU died"},
		"errors, then stopped": {stdout: "proc'd: 1 (1 Gflop/s)   errors: 7  (WARNING!)", code: 124, want: "fail: a GPU gave wrong results"},
		"no kernel file":       {stdout: faulty, stderr: "Couldn't init a GPU test: no file", want: "unknown: Couldn't init"},
		"a worker that hangs":  {stdout: hung.String() + "GPU 0: OK\nGPU 1: OK\n", want: "fail: GPU 1 finished too few batches: 1, and another finished 9"},
		"a GPU did nothing":    {stdout: burn(350000, 0), want: "unknown: GPU 1 finished no work"},
		"a GPU left out":       {stdout: burn(350000), want: "unknown: it covered 1 of the node's 2 GPUs"},
		"cut short":            {stdout: healthy[:200], want: "unknown: it did not finish"},
		"a slow GPU":           {stdout: burn(350000, 340000, 200000), want: "fail: 57% of the expected speed"},
	})
}

func TestRails(t *testing.T) {
	healthy := rail("mlx5_0", 390)
	checkTool(t, cluster.RailTest, map[string]toolCase{
		"healthy":           {stdout: healthy + rail("mlx5_1", 385), want: "pass: the slowest of 2 rails is mlx5_1"},
		"a slow rail":       {stdout: healthy + rail("mlx5_1", 180), want: "fail: 50% of the expected speed; the slowest of 2 rails is mlx5_1"},
		"no server":         {stdout: healthy + "rail mlx5_1 400\nCouldn't connect", want: "unknown: mlx5_1 was not measured: Couldn't connect"},
		"a failed transfer": {stdout: "rail mlx5_1 400\n Completion with error at client\n Failed status 12", want: "fail: a transfer on mlx5_1 failed"},
		"other output":      {stdout: "usage", want: "unknown: its output cannot be read"},
	})
}

func TestWhatAPassOfTheNodeNeeds(t *testing.T) {
	installed := func(names string) cluster.CommandOutput {
		return cluster.CommandOutput{Name: cluster.InstalledOutput, Stdout: names}
	}
	diag := cluster.CommandOutput{Name: cluster.DiagTest, Stdout: diag3}
	site := func(code int) cluster.TestRun {
		run := ended("n1", installed(""), cluster.CommandOutput{Name: "hpl", Code: code})
		run.Task.Tests.Site = []cluster.SiteTest{{Name: "hpl"}}
		return run
	}
	interrupted, refused := ended("n1", installed("dcgmi"), diag), ended("n1")
	interrupted.Status.State, refused.Status.Log = cluster.TaskInterrupted, "srun: error: busy\n"
	for name, c := range map[string]struct {
		run  cluster.TestRun
		want string // of the worst result; empty if all pass
	}{
		"one tool":           {ended("n1", installed("dcgmi"), diag), ""},
		"no active port":     {ended("n1", installed("dcgmi ib_write_bw"), diag, cluster.CommandOutput{Name: cluster.RailTest}), ""},
		"a site's test":      {site(0), ""},
		"its failure":        {site(1), "fail: it exited with 1"},
		"its timeout":        {site(124), "unknown: it was stopped"},
		"no tool":            {ended("n1", installed("")), "unknown: no active test is installed; install dcgmi"},
		"only perftest":      {ended("n1", cluster.CommandOutput{Name: cluster.RailTest, Stdout: rail("mlx5_0", 390)}), "unknown: no active test is installed"},
		"an unfinished test": {ended("n1", installed("dcgmi gpu-burn"), diag), "unknown: it did not finish"},
		"interrupted":        {interrupted, "unknown: the tests were interrupted"},
		"no job":             {refused, "unknown: the tests did not run: srun: error: busy"},
	} {
		t.Run(name, func(t *testing.T) {
			results := assess(h100, 2).JudgeTests(c.run)
			if worst := cluster.WorstResult(results); worst != nil && c.want != "" {
				check(t, *worst, c.want)
			} else if worst != nil || c.want != "" || len(results) == 0 {
				t.Errorf("got %+v; want %q", results, c.want)
			}
		})
	}
}

func TestASpeedIsComparedWithPeersAndPublishedFigures(t *testing.T) {
	runs := func(first int, speeds ...float64) (all []cluster.TestRun) {
		for i, speed := range speeds {
			all = append(all, ended(fmt.Sprint("n", first+i), cluster.CommandOutput{Name: cluster.NCCLTest, Stdout: allReduce(8, speed)}))
		}
		return all
	}
	const published, peers = "460 Azure's published limit", " the median of 2 similar nodes"
	for name, c := range map[string]struct {
		speeds, stored []float64
		age            time.Duration
		want           string
	}{
		"alone":                      {speeds: []float64{470}, want: "pass " + published},
		"alone, and a little slow":   {speeds: []float64{370}, want: "unknown " + published},
		"alone, and far too slow":    {speeds: []float64{200}, want: "fail " + published},
		"as slow as its peers":       {speeds: []float64{370, 371, 372}, want: "pass 372" + peers},
		"slower than its peers":      {speeds: []float64{420, 480, 300}, want: "fail 480" + peers},
		"all far too slow":           {speeds: []float64{200, 200, 200}, want: "fail " + published},
		"slower than stored results": {speeds: []float64{420}, stored: []float64{480, 481}, want: "fail 481" + peers},
		"old results do not count":   {speeds: []float64{420}, stored: []float64{480, 481}, age: 31 * 24 * time.Hour, want: "pass " + published},
	} {
		t.Run(name, func(t *testing.T) {
			stored := assess(h100, 8).JudgeTests(runs(2, c.stored...)...)
			for i := range stored {
				stored[i].At = stored[i].At.Add(-c.age)
			}
			r := assess(h100, 8, stored...).JudgeTests(runs(1, c.speeds...)...)[0]
			expect.Equal(t, fmt.Sprintf("%s %g %s", r.Verdict, r.Expected, r.ExpectedFrom), c.want)
		})
	}
}

func TestSamples(t *testing.T) {
	tests := map[string]struct {
		test, heading, want string
	}{
		"nccl_allreduce.log":        {cluster.NCCLTest, "", "pass 235.3 GB/s, expected 228.0"},
		"gpu_burn.log":              {cluster.BurnTest, "", "pass 16.9 TFLOP/s, expected 17.0"},
		"ib_loopback_8M_size.log":   {cluster.RailTest, "rail ib0 200\n", "pass 201.8 Gb/s, expected 175.0"},
		"ib_loopback_all_sizes.log": {cluster.RailTest, "rail ib0 200\n", "pass 195.0 Gb/s, expected 175.0"},
	}
	a := assess("NVIDIA A100-SXM4-40GB", 8)
	for name, c := range tests {
		clustertest.EachSample(t, "fleet/benchmarks/"+name, func(t *testing.T, s clustertest.Sample) {
			judge := func(text string) cluster.TestResult {
				return a.JudgeTests(ended("n1", cluster.CommandOutput{Name: c.test, Stdout: c.heading + text}))[0]
			}
			r := judge(s.Text)
			expect.Equal(t, fmt.Sprintf("%s %.1f %s, expected %.1f", r.Verdict, r.Value, r.Unit, r.Expected), c.want)
			check(t, judge(s.Text[:len(s.Text)/3]), "unknown")
		})
	}
}

func FuzzJudge(f *testing.F) {
	a := assess(h100, 2)
	clustertest.FuzzText(f, func(t *testing.T, text string) {
		for _, test := range []string{cluster.DiagTest, cluster.NCCLTest, cluster.BurnTest, cluster.RailTest} {
			results := a.JudgeTests(ended("n1", cluster.CommandOutput{Name: test, Stdout: text}))
			expect.Finite(t, results)
			if len(results) == 0 {
				t.Errorf("%s has no result", test)
			}
			if r := a.JudgeTests(ended("n1", cluster.CommandOutput{Name: test, Stdout: text, Code: 1}))[0]; r.Verdict == cluster.TestPass {
				t.Errorf("%s passes in spite of its exit code", test)
			}
		}
	}, diag3, diag4([3]string{"Hardware", "memory", `"status": "Pass"`}), allReduce(2, 300), burn(350000, 340000, 1), rail("mlx5_0", 390))
}
