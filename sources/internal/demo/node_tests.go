package demo

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
)

// The tests print what their tools would on the simulated hardware. Scoring judges that output, as it does a real node's.

func installedTests() []string {
	return []string{cluster.DiagTest, cluster.NCCLTest, cluster.BurnTest, cluster.RailTest}
}

// tests returns the commands of a test task.
func (s *Sim) tests(n *node, plan cluster.TestPlan) []command {
	installed := command{cluster.InstalledOutput, time.Second, func() cluster.CommandOutput {
		return cluster.CommandOutput{Stdout: strings.Join(installedTests(), "\n") + "\n"}
	}}
	if pair := plan.Pair; pair != nil {
		return []command{installed, {cluster.PairTest, 45 * time.Second, func() cluster.CommandOutput {
			if n.name == pair.Server {
				return cluster.CommandOutput{}
			}
			return s.perftest(n, s.nodeNamed(pair.Server))
		}}}
	}
	diagTime, ncclTime, burnTime := 70*time.Second, 15*time.Second, 35*time.Second
	if plan.Level == cluster.FullTests {
		diagTime, ncclTime, burnTime = 15*time.Minute, time.Minute, 10*time.Minute
	}
	return []command{
		installed,
		{cluster.DiagTest, diagTime, func() cluster.CommandOutput { return s.dcgmDiag(n, plan.Level) }},
		{cluster.NCCLTest, ncclTime, func() cluster.CommandOutput { return s.allReduce(n) }},
		{cluster.BurnTest, burnTime, func() cluster.CommandOutput { return s.gpuBurn(n) }},
		{cluster.RailTest, 15 * time.Second, func() cluster.CommandOutput { return s.perftest(n, n) }},
	}
}

// A testedGPU is a GPU as a test finds it.
type testedGPU struct {
	cluster.GPU
	speed float64 // the share of its normal speed at which it computes
}

func (g *testedGPU) has(m cluster.GPUMetric) bool { return g.Readings[m].Value != 0 }

// usableGPUs returns the GPUs of a node that CUDA can open.
func (s *Sim) usableGPUs(n *node) (usable []testedGPU) {
	for _, read := range s.readNow(n).gpus() {
		g := testedGPU{GPU: read, speed: 1 + 0.015*s.noise(n.index, read.Index, 2)}
		if g.has(cluster.Lost) || g.has(cluster.Hung) {
			continue
		}
		g.speed *= n.slowedTo(func(f *fault) bool { return f.onGPU != nil && !f.ofNVLink && (f.everyGPU || f.gpu == g.Index) })
		usable = append(usable, g)
	}
	return usable
}

// slowedTo returns the share of its normal speed at which a part of the node runs, given which faults affect that part.
func (n *node) slowedTo(affects func(*fault) bool) float64 {
	speed := 1.0
	for _, f := range n.faults {
		if f.speed != nil && affects(f) {
			speed = min(speed, f.speed(f))
		}
	}
	return speed
}

func hasBadMemory(gpus []testedGPU) bool {
	return slices.ContainsFunc(gpus, func(g testedGPU) bool { return g.has(cluster.ECCUncorrected) })
}
