package present

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// GPURows returns every node's GPUs.
func GPURows(a *scoring.Assessment) (gpus []*scoring.GPU) {
	for _, n := range a.Nodes {
		gpus = append(gpus, n.Devices...)
	}
	return gpus
}

// GPUs returns the columns of a GPU. now tells which readings are stale.
func GPUs(now func() time.Time) []table.Column[*scoring.GPU] {
	type row = *scoring.GPU
	values, provenance := metricColumns(cluster.GPUMetrics(), func(g row, m cluster.GPUMetric) cluster.Reading { return g.Readings.Of(m) }, now)
	return slices.Concat([]table.Column[row]{
		{Key: "node", Doc: table.Text.Doc("the node's name"), Title: "NODE", Get: func(g row) table.Value { return table.TextValue(g.Node.Name) }},
		{
			Key: "index", Doc: table.Number.Doc("its number on the node, as the driver has it"),
			Title: "GPU", Format: Whole, Get: func(g row) table.Value { return table.IntValue(g.Index).If(g.Index >= 0) },
		},
		{Key: "uuid", Doc: table.Text.Doc("its UUID"), Get: func(g row) table.Value { return table.OptionalText(g.UUID) }},
		{Key: "serial", Doc: table.Text.Doc("its serial number"), Get: func(g row) table.Value { return table.OptionalText(g.Serial) }},
		{Key: "pci_bus_id", Doc: table.Text.Doc("its address on the PCI bus"), Get: func(g row) table.Value { return table.OptionalText(g.BusID) }},
		{Key: "driver_version", Doc: table.Text.Doc("the driver's version"), Get: func(g row) table.Value { return table.OptionalText(g.Driver) }},
		{Key: "vbios_version", Doc: table.Text.Doc("its VBIOS's version"), Get: func(g row) table.Value { return table.OptionalText(g.VBIOS) }},
		{
			Key: "mig_profiles", Doc: table.List.Doc("the profile of each of its MIG devices"),
			Get: func(g row) table.Value { return table.ListValue(Slices(g)).If(g.Contents != nil) },
		},
		{
			Key: "model", Doc: table.Text.Doc("the driver's name for it"),
			Title: "MODEL", HideOrder: 8,
			Get:  func(g row) table.Value { return table.OptionalText(g.Model).WithTone(table.Quiet) },
			Show: func(g row) string { return shortModel(g.Model) },
		},
		{Key: "health", Doc: healthDoc, Get: func(g row) table.Value { return verdict(g.Health) }},
		{Title: "HEALTH", Get: func(g row) table.Value { return health(g.Health) }},
		{
			Key: "jobs", Doc: table.List.Doc("the jobs that hold it"),
			Title: "JOB", HideOrder: 1,
			Get:  func(g row) table.Value { return jobIDs(g.Jobs) },
			Show: func(g row) string { return firstOf(jobIDs(g.Jobs).List) },
		},
		{
			Key: "mfu_percent", Doc: table.Number.Doc("its MFU, estimated from its counters"), Title: "MFU", Format: Estimate,
			Get: func(g row) table.Value { return figure(g.MFUPercent) },
		},
	}, values, provenance, []table.Column[row]{
		{
			Key: "problem", Doc: table.Text.Doc("what is wrong with it"), Title: "PROBLEM", Flexible: true,
			Get: func(g row) table.Value { return problem(g.Problem(), g.Health) },
		},
	})
}

func problem(what string, h scoring.Health) table.Value {
	return table.TextValue(what).WithTone(max(table.Warning, HealthTone(h)))
}

// Slices returns the profiles of a GPU's MIG devices.
func Slices(g *scoring.GPU) (profiles []string) {
	if g.Contents != nil {
		for _, s := range g.Contents.Slices {
			profiles = append(profiles, s.Profile)
		}
	}
	return profiles
}

// Processes returns the columns of a process on a GPU. now tells which readings are stale.
func Processes(now func() time.Time) []table.Column[cluster.Process] {
	type row = cluster.Process
	return []table.Column[row]{
		{Title: "PID", Format: func(v float64) string { return fixed(v, 0) }, Get: func(p row) table.Value { return table.IntValue(p.PID) }},
		{Title: "JOB", Get: func(p row) table.Value { return table.OptionalText(p.Job) }},
		{Title: "MEMORY", Format: gibibytes, Unit: gibibyte, Get: func(p row) table.Value { return reading(p.MemoryBytes, now()) }},
		{Title: "NAME", Flexible: true, Get: func(p row) table.Value { return table.OptionalText(p.Name) }},
	}
}

// MFUFormula shows how a GPU's MFU was computed, or why it is unknown.
func MFUFormula(g *scoring.GPU) string {
	tensor, clock := g.Readings.Of(cluster.TensorRatio), g.Readings.Of(cluster.ClockMHz)
	switch {
	case g.MFUPercent.Known:
		return fmt.Sprintf("%s = tensor activity %s × clock %s ÷ %s, at which the peak is %v TFLOP/s",
			Estimate(g.MFUPercent.Value), ratio(tensor.Value), megahertz(clock.Value), megahertz(g.RatedMHz), g.PeakTFLOPS)
	case g.Health == scoring.HealthDrain:
		return "unknown while the GPU is faulty"
	case g.PeakTFLOPS == 0:
		return "unknown: gpuctl has no peak for a GPU named " + g.Model
	case !tensor.Known():
		return "unknown: no tensor activity, which needs a Hopper or later GPU without MIG, or DCGM's profiling series"
	case !clock.Known() || g.RatedMHz == 0:
		return "unknown: the clock has not been read"
	default:
		return "unknown until the GPU is read again, since its job started after the last reading"
	}
}

// GPUReadings lists all that can be read of a GPU.
func GPUReadings(g *scoring.GPU) []Reading {
	return readingRows(labelled(cluster.GPUMetrics()), func(m cluster.GPUMetric) cluster.Reading { return g.Readings.Of(m) })
}
