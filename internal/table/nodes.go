package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// Nodes returns the columns of a node.
func Nodes() []Column[*scoring.Node] {
	type row = *scoring.Node
	host := func(key, title string, m cluster.HostMetric) Column[row] {
		return Column[row]{Key: key, Title: title, Spare: 6, Format: wholePercent, Get: func(n row) Value { return figure(n.HostFigure(m)) }}
	}
	return []Column[row]{
		{Key: "name", Title: "NODE", Get: func(n row) Value { return text(n.Name) }},
		{Key: "health", Title: "HEALTH", Get: func(n row) Value { return health(n.Health) }},
		{Key: "state", Get: func(n row) Value { return Known(n.State) }},
		{Key: "drain", Get: func(n row) Value { return text(n.DrainState()) }},
		{Title: "STATE", Get: NodeState},
		{Key: "gpus_total", Format: Whole, Get: func(n row) Value { return count(n.GPUCount()).when(sized(n)) }},
		{
			Key: "gpus_allocated", Title: "GPUS", Format: Whole, Get: func(n row) Value {
				return count(n.GPUsAllocated).outdated(n.Outdated).when(n.Scheduled && !n.UseUnknown)
			},
			Show: func(n row) string {
				if !n.Scheduled || n.UseUnknown {
					return Dash + "/" + strconv.Itoa(n.GPUCount())
				}
				return strconv.Itoa(n.GPUsAllocated) + "/" + Capacity(n)
			},
		},
		{Key: "mfu_percent", Title: "MFU", Format: Estimate, Get: func(n row) Value { return figure(n.MFUPercent) }},
		{Key: "util_percent", Title: "UTIL", Spare: 2, Format: wholePercent, Get: func(n row) Value { return figure(n.UtilPercent) }},
		{Key: "power_watts", Title: "POWER", Spare: 4, Format: watts, Get: func(n row) Value { return figure(n.PowerWatts) }},
		{Key: "temp_celsius", Title: "TEMP", Spare: 1, Format: celsius, Get: func(n row) Value { return figure(n.TempCelsius) }},
		{Key: "gpu_model", Title: "MODEL", Spare: 7, Get: func(n row) Value { return Known(GPUModel(n)).in(Quiet) }, Show: func(n row) string { return ShortModel(GPUModel(n)) }},
		{Key: "partitions", Title: "PARTITION", Spare: 8, Get: func(n row) Value { return list(n.Partitions).in(Quiet) }},
		{Key: "jobs", Title: "JOBS", Spare: 3, Get: func(n row) Value { return jobIDs(n.Jobs) }, Show: func(n row) string { return firstOf(jobIDs(n.Jobs).List) }},
		{Key: "users", Title: "USER", Spare: 9, Get: func(n row) Value { return users(n.Jobs) }, Show: func(n row) string { return firstOf(users(n.Jobs).List) }},
		{Key: "switch", Get: func(n row) Value { return Known(n.Switch) }},
		{Key: "nvlink_domain", Get: func(n row) Value { return Known(n.Domain) }},
		host("cpu_percent", "CPU", cluster.CPUPercent), host("iowait_percent", "", cluster.IOWaitPercent),
		host("memory_total_bytes", "", cluster.RAMTotalBytes), host("memory_available_bytes", "", cluster.RAMAvailableBytes),
		{Key: "reason", Title: "REASON", Elastic: true, Get: func(n row) Value { return text(n.Reason) }},
		{Key: "reason_by", Get: func(n row) Value { return Known(n.ReasonBy) }},
		{Key: "reason_time", Get: func(n row) Value { return moment(n.ReasonAt) }},
	}
}

func sized(n *scoring.Node) bool { return !n.TotalUnknown && (n.Scheduled || len(n.GPUs) > 0) }

// Capacity writes how many GPUs a node has.
func Capacity(n *scoring.Node) string {
	if !sized(n) {
		return Dash
	}
	return strconv.Itoa(n.GPUCount())
}

// NodeState sums up a node's standing in a word or two.
func NodeState(n *scoring.Node) Value {
	v := Known(n.State)
	switch {
	case n.Reboot && n.Down:
		v = text("rebooting").in(Warning)
	case n.Reboot:
		v = text("to reboot").in(Warning)
	case n.Down && n.Drain:
		v = text("down, drained").in(Broken)
	case n.Down:
		v = text("down").in(Broken)
	case n.Drain:
		v = text(n.DrainState()).in(Warning)
	case n.Failing:
		v = text("failing").in(Warning)
	case n.Off:
		v = text("off").in(Quiet)
	case n.PoweringUp:
		v = text("powering up")
	case n.Silent:
		v = text(n.State + ", unconfirmed") // as for a moment after any return to service
	}
	return v.outdated(n.Outdated)
}

// GPUModel returns the driver's name for a node's GPUs, or failing that the scheduler's.
func GPUModel(n *scoring.Node) string {
	if len(n.GPUs) > 0 {
		return cmp.Or(n.GPUs[0].Model, n.GPUType)
	}
	return n.GPUType
}

// ShortModel drops the maker and the memory from a GPU's name.
func ShortModel(model string) string {
	return strings.TrimSuffix(strings.TrimPrefix(model, "NVIDIA "), " 80GB HBM3")
}

func jobIDs(jobs []*scoring.Job) Value {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return list(ids)
}

func users(jobs []*scoring.Job) Value {
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.User
	}
	slices.Sort(names)
	return list(slices.Compact(names))
}

func firstOf(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return names[0] + " +" + strconv.Itoa(len(names)-1)
}

// Unread reports whether a node's health is unknown, though it has GPUs and takes work.
func Unread(n *scoring.Node) bool {
	return n.Health == scoring.HealthUnknown && n.InService() && !n.Off && !n.PoweringUp && n.MayHaveGPUs()
}
