package present

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// The documentation of the node fields that several reports share.
var (
	healthDoc = table.Text.Doc("gpuctl's verdict: `ok`, `watch` (shown as suspect), `drain` (shown as faulty), or `unknown` if it has not been read")
	stateDoc  = table.Text.Doc("the scheduler's state in one lower-case word, such as `idle` or `down`")
	drainDoc  = table.Text.Doc("`none`, `draining` while work remains, or `drained`")
)

// Nodes returns the columns of a node.
func Nodes() []table.Column[*scoring.Node] {
	type row = *scoring.Node
	host := func(key string, doc table.Doc, title string, m cluster.HostMetric) table.Column[row] {
		return table.Column[row]{
			Key: key, Doc: doc,
			Title: title, HideOrder: 6, Format: wholePercent,
			Get: func(n row) table.Value { return figure(n.HostFigure(m)) },
		}
	}
	return slices.Concat([]table.Column[row]{
		{
			Key: "name", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(n row) table.Value { return table.TextValue(n.Name) },
		},
		{Key: "health", Doc: healthDoc, Get: func(n row) table.Value { return verdict(n.Health) }},
		{Title: "HEALTH", Get: func(n row) table.Value { return health(n.Health) }},
		{
			Key: "state", Doc: stateDoc,
			Get: func(n row) table.Value { return table.OptionalText(n.State) },
		},
		{
			Key: "drain", Doc: drainDoc,
			Get: func(n row) table.Value { return table.TextValue(n.DrainState()) },
		},
		{Title: "STATE", Get: NodeState},
		{
			Key: "gpus_total", Doc: table.Number.Doc("how many GPUs it has, by the scheduler or else as seen"),
			Format: Whole,
			Get:    func(n row) table.Value { return table.IntValue(n.GPUCount()).If(hasGPUCount(n)) },
		},
		{
			Key: "gpus_allocated", Doc: table.Number.Doc("how many of them jobs hold"),
			Title: "GPUS", Format: Whole,
			Get: func(n row) table.Value {
				return table.IntValue(n.GPUsAllocated).StaleIf(n.Outdated).If(n.Scheduled && !n.UseUnknown)
			},
			Show: func(n row) string {
				if !n.Scheduled || n.UseUnknown {
					return table.Dash + "/" + Capacity(n)
				}
				return strconv.Itoa(n.GPUsAllocated) + "/" + Capacity(n)
			},
		},
	}, nodeMFUColumns(), []table.Column[row]{
		{
			Key: "util_percent", Doc: table.Number.Doc("its GPUs' mean utilisation"),
			Title: "UTIL", HideOrder: 3, Format: wholePercent,
			Get: func(n row) table.Value { return figure(n.UtilPercent) },
		},
		{
			Key: "power_watts", Doc: table.Number.Doc("the sum over its GPUs; unknown unless all of them report it"),
			Title: "POWER", HideOrder: 4, Format: watts,
			Get: func(n row) table.Value { return figure(n.PowerWatts) },
		},
		{
			Key: "temp_celsius", Doc: table.Number.Doc("its hottest GPU's temperature"),
			Title: "TEMP", HideOrder: 1, Format: celsius,
			Get: func(n row) table.Value { return figure(n.TempCelsius) },
		},
		{
			Key: "gpu_model", Doc: table.Text.Doc("the driver's name for its GPUs, or else the scheduler's"),
			Title: "MODEL", HideOrder: 7,
			Get:  func(n row) table.Value { return table.OptionalText(GPUModel(n)).WithTone(table.Quiet) },
			Show: func(n row) string { return shortModel(GPUModel(n)) },
		},
		{
			Key: "driver_version", Doc: table.Text.Doc("the version of its GPU driver"),
			Title: "DRIVER", HideOrder: 5,
			Get: func(n row) table.Value { return table.OptionalText(Driver(n)).WithTone(table.Quiet) },
		},
		{
			Key: "partitions", Doc: table.List.Doc("the partitions that it is in"),
			Title: "PARTITION", HideOrder: 8,
			Get: func(n row) table.Value { return table.ListValue(n.Partitions).WithTone(table.Quiet) },
		},
		{
			Key: "jobs", Doc: table.List.Doc("the jobs on it"),
			Title: "JOBS", HideOrder: 2,
			Get:  func(n row) table.Value { return jobIDs(n.Jobs) },
			Show: func(n row) string { return firstOf(jobIDs(n.Jobs).List) },
		},
		{
			Key: "users", Doc: table.List.Doc("their owners"),
			Title: "USER", HideOrder: 9,
			Get:  func(n row) table.Value { return users(n.Jobs) },
			Show: func(n row) string { return firstOf(users(n.Jobs).List) },
		},
		{
			Key: "switch", Doc: table.Text.Doc("its leaf switch, where the scheduler knows the topology"),
			Get: func(n row) table.Value { return table.OptionalText(n.Switch) },
		},
		{
			Key: "nvlink_domain", Doc: table.Text.Doc("the NVLink domain that it shares with other nodes"),
			Get: func(n row) table.Value { return table.OptionalText(n.Domain) },
		},
		host("cpu_percent", table.Number.Doc("how busy its CPUs are"), "CPU", cluster.CPUPercent),
		host("iowait_percent", table.Number.Doc("their time in I/O wait"), "", cluster.IOWaitPercent),
		host("memory_total_bytes", table.Number.Doc("the host's memory"), "", cluster.RAMTotalBytes),
		host("memory_available_bytes", table.Number.Doc("how much of that is available"), "", cluster.RAMAvailableBytes),
		{
			Key: "reason", Doc: table.Text.Doc("why it is out of service"),
			Title: "REASON", Flexible: true,
			Get: func(n row) table.Value { return table.TextValue(n.Reason) },
		},
		{
			Key: "reason_by", Doc: table.Text.Doc("who set that reason"),
			Get: func(n row) table.Value { return table.OptionalText(n.ReasonBy) },
		},
		{
			Key: "reason_time", Doc: table.Time.Doc("when"),
			Get: func(n row) table.Value { return table.TimeValue(n.ReasonAt) },
		},
	})
}

func hasGPUCount(n *scoring.Node) bool { return !n.TotalUnknown && (n.Scheduled || len(n.GPUs) > 0) }

// Capacity formats the number of GPUs in a node.
func Capacity(n *scoring.Node) string {
	if !hasGPUCount(n) {
		return table.Dash
	}
	return strconv.Itoa(n.GPUCount())
}

// NodeState describes a node's state in a word or two.
func NodeState(n *scoring.Node) table.Value {
	v := table.OptionalText(n.State)
	switch {
	case n.Reboot && n.Down:
		v = table.TextValue("rebooting").WithTone(table.Warning)
	case n.Reboot:
		v = table.TextValue("to reboot").WithTone(table.Warning)
	case n.Down && n.Drain:
		v = table.TextValue("down, drained").WithTone(table.Broken)
	case n.Down:
		v = table.TextValue("down").WithTone(table.Broken)
	case n.Drain:
		v = table.TextValue(n.DrainState()).WithTone(table.Warning)
	case n.Failing:
		v = table.TextValue("failing").WithTone(table.Warning)
	case n.Maintenance:
		v = table.TextValue("maintenance").WithTone(table.Warning)
	case n.Off:
		v = table.TextValue("off").WithTone(table.Quiet)
	case n.PoweringUp:
		v = table.TextValue("powering up")
	case n.NotResponding:
		v = table.TextValue(n.State + ", unconfirmed") // a node is briefly in this state after any return to service
	}
	return v.StaleIf(n.Outdated)
}

// GPUModel returns the driver's name for a node's GPUs, or else the scheduler's.
func GPUModel(n *scoring.Node) string {
	if len(n.GPUs) > 0 {
		return cmp.Or(n.GPUs[0].Model, n.GPUType)
	}
	return n.GPUType
}

// Driver returns the version of a node's GPU driver, or "" if no GPU reports it.
func Driver(n *scoring.Node) string {
	for i := range n.GPUs {
		if version := n.GPUs[i].Driver; version != "" {
			return version
		}
	}
	return ""
}

// shortModel drops the vendor and the memory size from a GPU's name.
func shortModel(model string) string {
	return strings.TrimSuffix(strings.TrimPrefix(model, "NVIDIA "), " 80GB HBM3")
}

func jobIDs(jobs []*scoring.Job) table.Value {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return table.ListValue(ids)
}

func users(jobs []*scoring.Job) table.Value {
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.User
	}
	slices.Sort(names)
	return table.ListValue(slices.Compact(names))
}

func firstOf(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return names[0] + " +" + strconv.Itoa(len(names)-1)
}

// Absences returns the columns of a node that is out of service.
func Absences() []table.Column[*scoring.Absence] {
	type row = *scoring.Absence
	return []table.Column[row]{
		{
			Key: "name", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(a row) table.Value { return table.TextValue(a.Name) },
		},
		{
			Key: "state", Doc: stateDoc,
			Get: func(a row) table.Value { return table.OptionalText(a.State) },
		},
		{
			Key: "drain", Doc: drainDoc,
			Get: func(a row) table.Value { return table.TextValue(a.DrainState()) },
		},
		{Title: "STATE", Get: func(a row) table.Value { return NodeState(a.Node) }},
		{
			Key: "gpus_total", Doc: table.Number.Doc("how many GPUs it has"),
			Title: "GPUS", HideOrder: 1, Format: Whole,
			Get: func(a row) table.Value { return table.IntValue(a.GPUsTotal).If(!a.TotalUnknown) },
		},
		{
			Key: "out_seconds", Doc: table.Number.Doc("how long it has been out of service"),
			Title: "OUT FOR", Format: formatSeconds,
			Get: func(a row) table.Value { return table.SecondsValue(a.Lasted).If(!a.Out.From.IsZero()) },
		},
		{
			Key: "lost_gpu_hours", Doc: table.Number.Doc("all since then, less what jobs used"),
			Title:  "GPU-HOURS LOST",
			Format: func(v float64) string { return "~" + Hours(v) },
			Get:    func(a row) table.Value { return figure(a.LostGPUHours) },
		},
		{
			Key: "reason_by", Doc: table.Text.Doc("who took it out"),
			Title: "WHO",
			Get:   func(a row) table.Value { return table.OptionalText(a.ReasonBy) },
		},
		OwnerColumn(func(a row) *cluster.JournalRecord { return a.Owner }),
		{
			Key: "reason", Doc: table.Text.Doc("why"),
			Title: "WHY", Flexible: true,
			Get: func(a row) table.Value { return table.TextValue(a.Reason) },
		},
		{
			Key: "reason_time", Doc: table.Time.Doc("when"),
			Get: func(a row) table.Value { return table.TimeValue(a.ReasonAt) },
		},
	}
}
