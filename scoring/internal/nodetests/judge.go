// Package nodetests judges the output of the tests that gpuctl runs on a node. It never trusts a tool's exit code alone:
// dcgmi exits with 0 when it skipped everything, gpu_burn with a faulty GPU, and nccl-tests when it is slow.
package nodetests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// The exit codes that a shell and timeout(1) reserve.
const (
	codeTimedOut    = 124
	codeCannotStart = 126
	codeNotFound    = 127
	codeKilled      = 137
	codeTerminated  = 143
)

// A subject is what a judge knows about the node and the run.
type subject struct {
	level    cluster.TestLevel
	gpus     int    // how many the node has; 0 if unknown
	model    string // the driver's name for its GPUs; empty if they have not been read
	gpuType  string // the scheduler's name for them
	rails    []string
	declared judge.References
}

// An outcome is a result whose speed has not been compared yet.
type outcome struct {
	cluster.TestResult
	published reference // zero if there is none
	ownGPUs   reference // for gpu-burn: the speed of the node's other GPUs
}

func conclude(verdict cluster.TestVerdict, format string, args ...any) *outcome {
	return &outcome{TestResult: cluster.TestResult{Verdict: verdict, Detail: fmt.Sprintf(format, args...)}}
}

func pass(format string, args ...any) *outcome { return conclude(cluster.TestPass, format, args...) }
func fail(format string, args ...any) *outcome { return conclude(cluster.TestFail, format, args...) }

func unknown(format string, args ...any) *outcome {
	return conclude(cluster.TestUnknown, format, args...)
}

// A test judges the output of one command. Its judge returns nil if the node has nothing for it to test.
type test struct {
	name      string
	judge     func(*subject, *cluster.CommandOutput) *outcome
	loadsGPUs bool
}

var builtIn = []test{
	{cluster.DiagTest, judgeDiag, true},
	{cluster.NCCLTest, judgeNCCL, true},
	{cluster.BurnTest, judgeBurn, true},
	{cluster.RailTest, judgeRails, false},
}

// Judge returns a result for each test of each run. It compares each speed with those of the other runs and of the stored results.
func Judge(f *fleet.Fleet, declared judge.References, runs []cluster.TestRun) []cluster.TestResult {
	var outcomes []*outcome
	for i := range runs {
		run := &runs[i]
		s := newSubject(f.Node(run.Task.Node), run.Task.Tests.Level, declared)
		judgeRun := s.judgeNode
		if run.Task.Tests.Pair != nil {
			judgeRun = s.judgePair
		}
		for _, o := range judgeRun(run) {
			o.Node, o.At = cmp.Or(o.Node, run.Task.Node), run.At
			outcomes = append(outcomes, o)
		}
	}
	peers := speedsOf(f, outcomes)
	results := make([]cluster.TestResult, len(outcomes))
	for i, o := range outcomes {
		o.compare(peers)
		results[i] = o.TestResult
	}
	return results
}

func newSubject(n *fleet.Node, level cluster.TestLevel, declared judge.References) *subject {
	s := &subject{level: level, declared: declared}
	if n == nil {
		return s
	}
	s.gpus, s.gpuType = len(n.GPUs), n.GPUType
	if !n.HasMIG() {
		s.gpus = max(s.gpus, n.GPUsTotal)
	}
	if len(n.GPUs) > 0 {
		s.model = n.GPUs[0].Model
	}
	for _, p := range n.Rails() {
		s.rails = append(s.rails, p.Device)
	}
	return s
}

func (s *subject) judgeNode(run *cluster.TestRun) (outcomes []*outcome) {
	if len(run.Status.Outputs) == 0 {
		return []*outcome{notRun(run.Status).named(cluster.AllTests)}
	}
	tests := slices.DeleteFunc(slices.Clone(builtIn), func(t test) bool { return !installed(run.Status, t.name) })
	for _, site := range run.Task.Tests.Site {
		tests = append(tests, test{site.Name, judgeSiteTest, true})
	}
	for _, t := range tests {
		if o := s.judgeOutput(t, run.Status); o != nil {
			outcomes = append(outcomes, o.named(t.name))
		}
	}
	switch {
	case !slices.ContainsFunc(tests, func(t test) bool { return t.loadsGPUs }):
		const advice = "install dcgmi, all_reduce_perf or gpu_burn on the node, or add a test under `tests` in the config"
		outcomes = append(outcomes, unknown("no active test is installed; %s", advice).named(cluster.AllTests))
	case run.Status.State != cluster.TaskEnded:
		outcomes = append(outcomes, unknown("the tests were interrupted").named(cluster.AllTests))
	}
	return outcomes
}

// judgeOutput judges one test. A failure counts even if the test was then cut short.
func (s *subject) judgeOutput(t test, status cluster.TaskStatus) *outcome {
	out := status.Output(t.name)
	switch {
	case out == nil:
		return unknown("it did not finish%s", because(status.Log))
	case out.Code == cluster.TestDeclined:
		return unknown("it did not run%s", because(out.Stdout+"\n"+out.Stderr))
	case out.Code == codeCannotStart || out.Code == codeNotFound:
		return unknown("it could not start%s", because(out.Stdout+"\n"+out.Stderr))
	}
	o := t.judge(s, out)
	if cutShort(out) && (o == nil || o.Verdict != cluster.TestFail) {
		return unknown("it was stopped, or reached its time limit")
	}
	return o
}

func cutShort(out *cluster.CommandOutput) bool {
	return out.Code == codeTimedOut || out.Code == codeKilled || out.Code == codeTerminated
}

func judgeSiteTest(_ *subject, out *cluster.CommandOutput) *outcome {
	switch {
	case cutShort(out):
		return nil
	case out.Code != 0:
		return fail("it exited with %d%s", out.Code, because(out.Stdout))
	}
	return pass("%s", cmp.Or(lastLine(out.Stdout), "it exited with 0"))
}

func installed(status cluster.TaskStatus, name string) bool {
	list := status.Output(cluster.InstalledOutput)
	return status.Output(name) != nil || list != nil && slices.Contains(strings.Fields(list.Stdout), name)
}

func notRun(status cluster.TaskStatus) *outcome {
	return unknown("the tests did not run%s", because(status.Log))
}

func (o *outcome) named(test string) *outcome {
	o.Test = test
	return o
}

// missedGPUs returns an unknown outcome if a test covered fewer GPUs than the node has, and otherwise nil.
func (s *subject) missedGPUs(what string, tested int) *outcome {
	if tested < max(1, s.gpus) {
		return unknown("%s covered %d of the node's %d GPUs", what, tested, s.gpus)
	}
	return nil
}
