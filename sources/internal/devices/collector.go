// Package devices reads a node's GPUs and fabric in the best way that the node allows: with the agent,
// or else from sysfs and with nvidia-smi or amd-smi.
package devices

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/agent"
	"gpuctl/sources/internal/amdsmi"
	"gpuctl/sources/internal/infiniband"
	"gpuctl/sources/internal/nvsmi"
	"gpuctl/sources/internal/shell"
)

// These commands succeed if gpuctl is resetting one of the node's GPUs, at the start and at the end of a visit.
const resetBefore, resetAfter = "reset before", "reset after"

// A Collector reads one node.
type Collector struct {
	agent  *agent.Collector // nil if it is not to be used
	ports  *infiniband.Collector
	nvidia *nvsmi.Collector
	amd    *amdsmi.Collector

	hasAgent  bool
	unmanaged atomic.Bool // the fabric manager had stopped at the last visit
}

// Options configure a collector.
type Options struct {
	Timeout   time.Duration // of one call of a driver's tool
	UseAgent  bool
	AgentPath string
}

// NewCollector returns a collector.
func NewCollector(opts Options) *Collector {
	p := &Collector{ports: infiniband.NewCollector(), nvidia: nvsmi.NewCollector(opts.Timeout), amd: amdsmi.NewCollector(opts.Timeout)}
	if opts.UseAgent {
		p.agent = agent.NewCollector(opts.AgentPath, opts.Timeout)
	}
	return p
}

// Ask adds this visit's commands to s. The other tools run only if the agent is absent or fails.
func (c *Collector) Ask(s *shell.Script, now time.Time) {
	s.Add(resetBefore, linux.ResettingCommand())
	c.askTools(s, now)
	s.Add(resetAfter, linux.ResettingCommand())
}

func (c *Collector) askTools(s *shell.Script, now time.Time) {
	if c.agent != nil {
		c.agent.Ask(s)
		s.Line("if [ $rc = 0 ]; then")
		nvsmi.AskFabricManager(s)
		s.Line("else")
		defer s.Line("fi")
	}
	c.ports.Ask(s, now)
	s.Line("PATH=$PATH:/opt/rocm/bin")
	s.Line("if [ -e /dev/kfd ] || ! command -v nvidia-smi >/dev/null && command -v amd-smi >/dev/null && [ ! -e /dev/nvidiactl ]; then")
	c.amd.Ask(s, now)
	s.Line("else")
	c.nvidia.Ask(s, now)
	s.Line("fi")
}

// Read turns the results into reports of the GPUs and the fabric. stamp gives the time and the TTL.
// What the tools said of the GPUs during a reset is discarded, because a GPU that is being reset can look lost or hung.
func (c *Collector) Read(results shell.Results, stamp cluster.Origin) []cluster.Report {
	reports := c.readTools(results, stamp)
	if results.Get(resetBefore).Err == nil || results.Get(resetAfter).Err == nil {
		reports[0] = cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: reports[0].Origin, Xids: reports[0].Xids, Problem: linux.ResetProblem}
		c.nvidia.ReadAllNext()
	}
	return reports
}

func (c *Collector) readTools(results shell.Results, stamp cluster.Origin) (reports []cluster.Report) {
	if c.agent != nil {
		reports = c.agent.Read(results, stamp)
	}
	c.hasAgent = reports != nil && reports[0].Problem == ""
	switch {
	case reports != nil:
		c.unmanaged.Store(nvsmi.FabricManagerStopped(results))
		reports[0].Gap = cmp.Or(reports[0].Gap, nvsmi.FabricManagerGap(results))
		return c.withFabricManager(reports)
	case c.amd.Ran(results):
		return []cluster.Report{c.amd.Read(results, stamp), c.ports.Read(results, stamp)}
	default:
		return []cluster.Report{c.nvidia.Read(results, stamp), c.ports.Read(results, stamp)}
	}
}

// CanFollow reports whether the agent worked on the last visit, and so can stream its samples.
func (c *Collector) CanFollow() bool { return c.hasAgent }

// Follow runs the agent until ctx ends or the agent stops, and calls emit with the reports of each sample.
func (c *Collector) Follow(ctx context.Context, r shell.Runner, stamp func() cluster.Origin, emit func([]cluster.Report)) error {
	return c.agent.Follow(ctx, r, stamp, func(reports []cluster.Report) { emit(c.withFabricManager(reports)) })
}

// withFabricManager adds the fabric manager's state to the agent's reports, because NVML does not report it.
func (c *Collector) withFabricManager(reports []cluster.Report) []cluster.Report {
	if c.unmanaged.Load() {
		nvsmi.MarkUnmanaged(reports[0].GPUs, reports[0].Origin)
	}
	return reports
}
