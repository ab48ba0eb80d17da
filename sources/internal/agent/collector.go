// Package agent runs gpuctl-agent on a node that has it, and reads its stream.
package agent

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/limit"
	"gpuctl/formats/linux"
	"gpuctl/formats/stream"
	"gpuctl/sources/internal/shell"
)

const source = "agent"

// oneSampleCommand is the command with which a person can take the same readings.
const oneSampleCommand = "gpuctl-agent --count 1"

// A Collector reads one node.
type Collector struct {
	path    string
	timeout time.Duration
	hung    bool
}

// NewCollector returns a collector. It looks for the agent at path, if that is given, and then on the PATH.
func NewCollector(path string, timeout time.Duration) *Collector {
	return &Collector{path: path, timeout: timeout}
}

// find is shell code that sets $agent, and succeeds if there is one. A shared path may be on a mount that hangs.
func (c *Collector) find() string {
	onPath := "agent=$(command -v gpuctl-agent)"
	if c.path == "" {
		return onPath
	}
	return "{ agent=" + shell.Quote(c.path) + `; timeout -s KILL 2 test -x "$agent" || ` + onPath + "; }"
}

// Ask adds this visit's command to s. It sets $rc to 0 if the agent has read the node, or has hung.
func (c *Collector) Ask(s *shell.Script) {
	command := c.find() + " || exit 127\n"
	command += "! " + linux.ResettingCommand() + " || exit 1\n" // an old agent does not know about resets
	if c.hung {                                                 // an agent that is stuck in the driver cannot be killed, so do not add more and more
		command += `[ "$(ps -C gpuctl-agent -o stat= | grep -c '^[DZ]')" -lt 3 ] || exit 0` + "\n"
	}
	// The agent is not waited for, since a GPU that has hung can keep it from exiting.
	s.Add("agent", command+fmt.Sprintf(`line=$( (timeout -k 1 %[1]s "$agent" --count 1 --timeout %[2]v 2>&1 &) | `+
		`timeout %[1]s grep -a -m 1 -e %[3]s -e ^gpuctl-agent: -e 'not found')
c=$?; printf '%%s\n' "$line"; case $c$line in 124 | 0%[3]s*) ;; *) exit 1 ;; esac`,
		shell.Seconds(c.timeout+time.Second), max(c.timeout/3, time.Second), shell.Quote(stream.Prefix)))
}

// Read turns the results into reports of the GPUs and the fabric. It returns none if the agent is absent or cannot start.
// The node must then be read without the agent.
func (c *Collector) Read(results shell.Results, stamp cluster.Origin) []cluster.Report {
	r := results.Get("agent")
	if r.Err != nil {
		return nil
	}
	stamp.Source, stamp.Via, stamp.Exact = source, oneSampleCommand, oneSampleCommand
	line := strings.TrimSpace(r.Stdout)
	c.hung = line == ""
	if c.hung {
		problem := "gpuctl-agent did not answer in " + textfmt.Duration(c.timeout) + "; look for driver errors in the node's kernel log"
		return []cluster.Report{{Origin: &stamp, Hung: true, Problem: problem}}
	}
	sample, err := stream.Parse(line)
	if err != nil {
		return []cluster.Report{{Origin: &stamp, Problem: err.Error()}}
	}
	c.hung = slices.ContainsFunc(sample.GPUs, func(g stream.GPU) bool { return g.Readings["hung"] > 0 })
	return reports(sample, &stamp)
}

// Follow runs the agent until ctx ends or the agent stops, and calls emit with the reports of each sample.
func (c *Collector) Follow(ctx context.Context, r shell.Runner, stamp func() cluster.Origin, emit func([]cluster.Report)) error {
	const maxLineBytes limit.Bytes = 4 << 20
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	out, in := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- r.Run(ctx, c.find()+` && echo && exec "$agent"`, in)
		_ = in.Close() // it cannot fail
	}()
	var err error
	lines := bufio.NewScanner(out)
	for lines.Buffer(nil, int(maxLineBytes)); err == nil && lines.Scan(); {
		if !strings.HasPrefix(lines.Text(), stream.Prefix) {
			continue
		}
		var sample *stream.Sample
		sample, err = stream.Parse(lines.Text())
		if err == nil {
			o := stamp()
			o.Source, o.Via, o.Exact = source, "gpuctl-agent", oneSampleCommand
			emit(reports(sample, &o))
		}
	}
	cancel()
	_ = out.Close()
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		err = fmt.Errorf("read a line of gpuctl-agent: %w", maxLineBytes.Err())
	}
	return cmp.Or(err, lines.Err(), <-ended)
}

func reports(s *stream.Sample, o *cluster.Origin) []cluster.Report {
	gpus := cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: o, Partial: s.Partial, Job: s.Job}
	for i := range s.GPUs {
		gpus.GPUs = append(gpus.GPUs, gpuOf(&s.GPUs[i], s.Driver, o))
		if g := &s.GPUs[i]; g.Failed != "" && gpus.Gap == "" {
			gpus.Gap = fmt.Sprintf("gpuctl-agent: GPU %d: %s", g.Index, g.Failed)
		}
	}
	if s.Paused {
		gpus = cluster.Report{Subsystem: cluster.GPUSubsystem, Origin: o, Problem: linux.ResetProblem}
	}
	for _, x := range s.Xids {
		age := time.Duration(max(0, x.AgeSeconds) * float64(time.Second))
		gpus.Xids = append(gpus.Xids, cluster.Xid{At: o.At.Add(-age), Code: x.Code, UUID: x.UUID, Origin: o})
	}
	fabric := cluster.Report{Subsystem: cluster.FabricSubsystem, Origin: o}
	if s.Ports == nil {
		fabric.Problem = "the fabric's adapters did not answer gpuctl-agent"
	}
	for _, sampled := range s.Ports {
		p := cluster.Port{Device: sampled.Device, Number: sampled.Number, LinkLayer: sampled.LinkLayer, Adapter: sampled.Adapter, Firmware: sampled.Firmware}
		stream.Fill(stream.PortFields, sampled.Readings, p.Readings[:], o)
		fabric.Ports = append(fabric.Ports, p)
	}
	return []cluster.Report{gpus, fabric}
}

func gpuOf(sampled *stream.GPU, driver string, o *cluster.Origin) cluster.GPU {
	g := cluster.GPU{
		Index: sampled.Index, UUID: sampled.UUID, Model: sampled.Model, Serial: sampled.Serial, BusID: cluster.BusID(sampled.BusID),
		Driver: driver, VBIOS: sampled.VBIOS, Domain: sampled.Domain,
	}
	if sampled.Minor != nil {
		g.Minor = o.Read(float64(*sampled.Minor))
	}
	stream.Fill(stream.GPUFields, sampled.Readings, g.Readings[:], o)
	if sampled.Processes == nil && sampled.Slices == nil {
		return g
	}
	g.Contents = &cluster.Contents{Origin: o}
	for _, p := range sampled.Processes {
		process := cluster.Process{PID: p.PID, Name: p.Name, Job: p.Job}
		if p.MemoryBytes != nil {
			process.MemoryBytes = o.Read(float64(*p.MemoryBytes))
		}
		g.Contents.Processes = append(g.Contents.Processes, process)
	}
	for _, s := range sampled.Slices {
		g.Contents.Slices = append(g.Contents.Slices, cluster.Slice(s))
	}
	return g
}
