package sources

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/devices"
	"gpuctl/sources/internal/host"
	"gpuctl/sources/internal/kernellog"
	"gpuctl/sources/internal/nodetask"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/sweep"
)

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (o *opener) addNodes(context.Context) error {
	if o.Nodes.Via == "none" || o.Nodes.Via == "srun" {
		return nil
	}
	if o.conn == nil && o.overAPI() && o.Nodes.Via != "login" {
		return nil // there is no sign that this machine can reach the nodes
	}
	if o.conn == nil && len(o.set.Feeds) == 0 {
		if !slices.ContainsFunc([]string{"nvidia-smi", "amd-smi"}, installed) {
			return nil // this machine has nothing to visit
		}
	}
	if o.conn == nil && o.Nodes.Via == "direct" {
		return errors.New("nodes.via: direct tunnels through a login node; give one with --ssh, or use nodes.via: login")
	}
	o.visitsNodes = true
	o.addTasks()
	o.add(Feed{
		Source: withNodeNames{names: &o.names, nodeSource: sweep.New(sweep.Options{
			Collectors: o.collectors, Routes: o.routes, Self: o.runner, Visit: o.Nodes.Visit, Concurrency: o.Nodes.Concurrency, Rate: o.Nodes.Rate,
			Streams: o.Agent.Streams, HasPrometheus: o.Prometheus.URL != "",
			Interval: o.Poll.Nodes, FocusInterval: o.Poll.Focus, Deadline: 3*o.Nodes.Timeout + 2*o.Nodes.MountTimeout + 15*time.Second,
		})},
		Name: "nodes", Role: cluster.TelemetryRole, Reads: "GPUs, fabric, kernel log, hosts", Interval: time.Second, Timeout: time.Hour,
	})
	return nil
}

func (o *opener) addTasks() {
	opts := nodetask.Options{Routes: o.routes, Login: o.runner}
	if o.slurm != nil {
		opts.Environment = o.slurm.Environment
	}
	o.set.Tasks = nodetask.New(opts)
}

// collectors returns the collectors in the order that they run. Those that may hang come last.
func (o *opener) collectors() []sweep.Collector {
	return []sweep.Collector{
		kernellog.NewCollector(), host.NewCollector(o.Nodes.MountTimeout),
		devices.NewCollector(devices.Options{Timeout: o.Nodes.Timeout, UseAgent: o.Agent.Use, AgentPath: o.Agent.Path}),
	}
}

func (o *opener) routes(node string) []shell.Runner {
	if err := o.ambiguous(node); err != nil {
		return []shell.Runner{noRoute{err}}
	}
	relay := func(name string) shell.Runner {
		if o.conn == nil {
			return shell.Relay{Through: o.runner, Node: name, ConfigFile: o.SSH.Config, Options: o.Nodes.SSHOptions}
		}
		return shell.Relay{Through: o.conn.Shared(), Node: name, Options: o.Nodes.SSHOptions}
	}
	var routes []shell.Runner
	if o.Nodes.Via != "direct" {
		routes = append(routes, byAnyName{&o.names, node, relay})
	}
	if o.Nodes.Via != "login" && o.conn != nil {
		routes = append(routes, byAnyName{&o.names, node, o.conn.Node})
	}
	return routes
}

// ambiguous returns an error if a node must not be reached by its name.
func (o *opener) ambiguous(node string) error {
	if o.slurm == nil {
		return nil
	}
	return o.slurm.Ambiguous(node)
}

// noRoute is a runner that always fails, for a node that must not be reached.
type noRoute struct{ why error }

func (r noRoute) Run(context.Context, string, io.Writer) error { return r.why }
