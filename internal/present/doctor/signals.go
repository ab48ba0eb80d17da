package doctor

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// A signal is a kind of data that every GPU node should provide.
type signal struct {
	name      string
	has       func(*scoring.Node) bool
	cost, fix string
}

func everyGPU(m cluster.GPUMetric) func(*scoring.Node) bool {
	return func(n *scoring.Node) bool {
		return !slices.ContainsFunc(n.Devices, func(g *scoring.GPU) bool {
			return !g.Readings.Of(m).Known() && g.Health <= scoring.HealthOK && !g.Readings.Of(cluster.MIGEnabled).Set()
		})
	}
}

func signalChecks(a *scoring.Assessment) (checks []Check) {
	var all, read []*scoring.Node
	for _, n := range a.Nodes {
		if n.MayHaveGPUs() && !n.Off && !n.Down {
			all = append(all, n)
			if len(n.GPUs) > 0 {
				read = append(read, n)
			}
		}
	}
	gpus := signal{
		"gpus", func(n *scoring.Node) bool { return len(n.GPUs) > 0 },
		"gpuctl cannot show MFU or find faults on these nodes", "use --prometheus, or get SSH to the nodes and set nodes.visit to all",
	}.check(all)
	if s := a.Snapshot.Source(cluster.SchedulerRole); len(all) == 0 && s != nil && s.State == cluster.SourceFailed {
		gpus.Fix = "fix " + s.Name + " first, because it lists the nodes"
	}
	if len(read) == 0 {
		if slices.ContainsFunc(a.Snapshot.Sources, func(s cluster.SourceStatus) bool {
			return s.Role == cluster.TelemetryRole && s.State != cluster.SourceAbsent
		}) {
			gpus.State = Failed
		}
		return []Check{gpus}
	}
	wasRead := func(sub cluster.Subsystem) func(*scoring.Node) bool {
		return func(n *scoring.Node) bool { return n.BestRead(sub, a.Snapshot.Time) != nil }
	}
	const orAdd = "read the nodes over SSH, run gpuctl-agent --listen, or add to dcgm-exporter's list: "
	checks = []Check{gpus}
	for _, s := range []signal{
		{
			"tensor activity", everyGPU(cluster.TensorRatio), "no MFU",
			"on Hopper and later, " + orAdd + "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, which older GPUs need",
		},
		{"clock reasons", everyGPU(cluster.ClockReasons), "gpuctl cannot tell when heat or power throttles a GPU", orAdd + "DCGM_FI_DEV_CLOCKS_EVENT_REASONS"},
		{"ecc", everyGPU(cluster.ECCUncorrected), "gpuctl will miss memory errors", "turn ECC on; " + orAdd + "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"},
		{"row remaps", everyGPU(cluster.RemapPending), "gpuctl will miss pending remaps", "on Ampere and later, " + orAdd + "DCGM_FI_DEV_ROW_REMAP_PENDING"},
		{
			"nvlink", everyGPU(cluster.NVLinksUp), "gpuctl will miss NVLinks that are down, if the GPUs have any",
			"read the nodes over SSH, or run gpuctl-agent --listen",
		},
		{
			"kernel log", wasRead(cluster.KernelSubsystem), "gpuctl will miss Xid errors, or see only the last of several",
			"read the nodes over SSH, as a member of adm or systemd-journal or with kernel.dmesg_restrict=0",
		},
		{
			"fabric", wasRead(cluster.FabricSubsystem), "gpuctl will miss port and switch faults",
			"read the nodes over SSH, or scrape node_exporter with its infiniband collector",
		},
		{
			"hosts", wasRead(cluster.HostSubsystem), "gpuctl will miss stalled or full file systems, and jobs that wait for data",
			"read the nodes over SSH, or scrape node_exporter",
		},
		{
			"gpu numbering", func(n *scoring.Node) bool {
				return !n.Scheduled || n.Attributed() || n.HasMIG() || len(n.GPUs) != n.GPUsTotal
			},
			"on a shared node, gpuctl can match a GPU to its job only through its processes",
			"set slurm.gpu_numbering: index if gres.conf has AutoDetect=nvml, and otherwise minor, for which Prometheus needs DCGM_FI_DEV_MINOR_NUMBER",
		},
	} {
		checks = append(checks, s.check(read))
	}
	return checks
}

func (s signal) check(nodes []*scoring.Node) Check {
	var lacking []string
	for _, n := range nodes {
		if !s.has(n) {
			lacking = append(lacking, n.Name)
		}
	}
	missingDetail := "not known on any node"
	if len(lacking) < len(nodes) {
		missingDetail = "not known on " + hostlist.Fold(lacking)
	}
	return missingUnless(lacking == nil && len(nodes) > 0, s.name, "read on "+textfmt.Count(len(nodes), "node"), missingDetail, s.cost, s.fix)
}
