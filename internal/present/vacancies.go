package present

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Vacancies returns the columns of a partition's free GPUs.
// The snapshot says whether the counts are stale, and whether the user can see all pending jobs.
func Vacancies(snapshot func() *cluster.Snapshot) []table.Column[*scoring.Vacancy] {
	type row = *scoring.Vacancy
	free := func(n int) table.Value {
		return table.IntValue(n).StaleIf(!snapshot().Inventory.Fresh(snapshot().Time))
	}
	waiting := func(n int) table.Value {
		return table.IntValue(n).If(snapshot().Queue != nil && !snapshot().Site.OwnJobsOnly)
	}
	return []table.Column[row]{
		{
			Key: "partition", Doc: table.Text.Doc("the partition"),
			Title: "PARTITION",
			Get:   func(v row) table.Value { return table.TextValue(v.Partition) },
		},
		{
			Key: "gpu_type", Doc: table.Text.Doc("the scheduler's type of GPU"),
			Title: "TYPE",
			Get:   func(v row) table.Value { return table.OptionalText(v.GPUType) },
		},
		{
			Key: "free_gpus", Doc: table.Number.Doc("GPUs that no job holds"),
			Title: "FREE", Format: Whole,
			Get: func(v row) table.Value { return free(v.GPUs) },
		},
		{
			Key: "whole_nodes", Doc: table.Number.Doc("nodes on which nothing runs"),
			Title: "WHOLE NODES", Format: Whole,
			Get: func(v row) table.Value { return free(v.WholeNodes) },
		},
		{
			Key: "most_on_node_gpus", Doc: table.Number.Doc("the most that are free on one node"),
			Title: "MOST ON A NODE", Format: Whole,
			Get: func(v row) table.Value { return free(v.MostOnNode()) },
		},
		{
			Key: "waiting_jobs", Doc: table.Number.Doc("eligible jobs in this partition, or in one that shares a free node with it"),
			Title: "WAITING", Format: Whole,
			Get: func(v row) table.Value { return waiting(v.WaitingJobs) },
		},
		{
			Key: "waiting_gpus", Doc: table.Number.Doc("the GPUs that they want"),
			Title: "GPUS WANTED", HideOrder: 1, Format: Whole,
			Get: func(v row) table.Value { return waiting(v.WaitingGPUs) },
		},
		{
			Key: "nodes", Doc: table.List.Doc("the nodes with a free GPU, most first"),
			Title: "NODES", HideOrder: 2, Flexible: true,
			Get:  func(v row) table.Value { return table.ListValue(v.Nodes) },
			Show: func(v row) string { return hostlist.Fold(v.Nodes) },
		},
	}
}

// VacanciesFor is like [Vacancies], but adds how many nodes a job with the given number of GPUs would span.
func VacanciesFor(snapshot func() *cluster.Snapshot, gpus int) []table.Column[*scoring.Vacancy] {
	columns := Vacancies(snapshot)
	at := slices.IndexFunc(columns, func(c table.Column[*scoring.Vacancy]) bool { return c.Key == "waiting_jobs" })
	return slices.Insert(columns, at, table.Column[*scoring.Vacancy]{
		Key: "needed_nodes", Doc: table.Number.Doc("the fewest nodes that have the GPUs asked for between them"),
		Title: "NODES NEEDED", Format: Whole,
		Get: func(v *scoring.Vacancy) table.Value {
			nodes, fits := v.NodesFor(gpus)
			return table.IntValue(nodes).If(fits)
		},
	})
}

// VacancyRows returns the vacancies with at least the given number of GPUs.
func VacancyRows(a *scoring.Assessment, gpus int) []*scoring.Vacancy {
	return slices.DeleteFunc(a.Vacancies(), func(v *scoring.Vacancy) bool { return v.GPUs < gpus })
}

// WhyNoVacancies says why it is not known where GPUs are free, or "" if it is.
func WhyNoVacancies(a *scoring.Assessment) string {
	if a.Snapshot.Layout == nil || a.Snapshot.Inventory == nil {
		return "the scheduler's nodes, partitions and reservations could not all be read"
	}
	return ""
}

// VacancyCaveat qualifies the result of a search for free GPUs. If the search finds nothing, it says what is free instead.
func VacancyCaveat(a *scoring.Assessment, gpus int) string {
	all := a.Vacancies()
	switch none := "no partition has " + textfmt.Count(gpus, "GPU") + " free now"; {
	case (a.GPUs.Unsized || a.GPUs.UseUnknown) && (len(all) == 0 || all[0].GPUs < gpus):
		return "it is not known whether a partition has " + textfmt.Count(gpus, "GPU") + " free now"
	case len(all) == 0 || all[0].GPUs == 0:
		return none
	case all[0].GPUs < gpus:
		return none + "; the most is " + textfmt.Thousands(all[0].GPUs) + ", in " + all[0].Partition
	default:
		return "jobs already waiting come first, and a job also needs free CPUs and memory, and room under its limits"
	}
}
