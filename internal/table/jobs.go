package table

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// JobRows returns the jobs in their usual order: those that run, largest first, and then the queue.
func JobRows(a *scoring.Assessment) []*scoring.Job {
	rank := func(j *scoring.Job) (waits int, weight int64) {
		if j.State == cluster.Pending {
			return 1, j.Priority
		}
		return 0, int64(j.GPUs)
	}
	jobs := slices.Clone(a.Jobs)
	slices.SortFunc(jobs, func(a, b *scoring.Job) int {
		aWaits, aWeight := rank(a)
		bWaits, bWeight := rank(b)
		if c := cmp.Or(cmp.Compare(aWaits, bWaits), cmp.Compare(bWeight, aWeight)); c != 0 {
			return c
		}
		return cluster.CompareNames(a.ID, b.ID)
	})
	return jobs
}

// Jobs returns the columns of a job. now measures how long it has run or waited.
func Jobs(now func() time.Time) []Column[*scoring.Job] {
	type row = *scoring.Job
	return []Column[row]{
		{Key: "id", Title: "JOB", Get: func(j row) Value { return text(j.ID) }},
		{Key: "name", Title: "NAME", Elastic: true, Get: func(j row) Value { return text(j.Name) }},
		{Key: "user", Title: "USER", Get: func(j row) Value { return text(j.User) }},
		{Key: "account", Title: "ACCOUNT", Spare: 8, Get: func(j row) Value { return Known(j.Account).in(Quiet) }},
		{Key: "partition", Title: "PARTITION", Spare: 6, Get: func(j row) Value { return text(j.Partition).in(Quiet) }},
		{Key: "qos", Get: func(j row) Value { return Known(j.QOS) }},
		{Key: "state", Title: "STATE", Get: JobState},
		{
			Key: "gpus", Title: "GPUS", Format: Whole, Get: func(j row) Value { return count(j.GPUs) },
			Show: func(j row) string {
				if j.Tasks > 1 {
					return strconv.Itoa(j.Tasks) + "×" + strconv.Itoa(j.GPUs)
				}
				return cluster.Thousands(j.GPUs)
			},
		},
		{Key: "tasks", Format: Whole, Get: func(j row) Value { return count(j.Tasks) }},
		{Key: "mfu_percent", Title: "MFU", Format: Estimate, Get: func(j row) Value { return figure(j.MFUPercent) }},
		{Key: "mfu_basis", Get: func(j row) Value { return text("counters").when(j.MFUPercent.Known) }},
		{Key: "mfu_gpus", Format: Whole, Get: func(j row) Value { return count(j.MFUGPUs).when(j.MFUPercent.Known) }},
		{Key: "util_percent", Title: "UTIL", Spare: 2, Format: wholePercent, Get: func(j row) Value { return figure(j.UtilPercent) }},
		{Key: "elapsed_seconds", Title: "TIME", Spare: 1, Format: brief, Get: func(j row) Value {
			return seconds(max(0, now().Sub(j.Start))).outdated(j.Outdated).when(!j.Start.IsZero())
		}},
		{Key: "wait_seconds", Title: "WAIT", Spare: 4, Format: brief, Get: func(j row) Value {
			wait := cmp.Or(j.Start, now()).Sub(j.Eligible)
			return seconds(wait).when(!j.Eligible.IsZero() && wait >= 0)
		}},
		{Key: "submit_time", Get: func(j row) Value { return moment(j.Submit) }},
		{Key: "start_time", Get: func(j row) Value { return moment(j.Start) }},
		{Key: "restarts", Format: Whole, Get: func(j row) Value { return count(j.Restarts) }},
		{Key: "nodes", Title: "NODES", Spare: 3, Elastic: true, Get: func(j row) Value { return list(j.Nodes) }, Show: func(j row) string { return cluster.FoldHosts(j.Nodes) }},
		{Key: "reason", Title: "REASON", Spare: 5, Elastic: true, Get: func(j row) Value { return text(j.Reason) }},
	}
}

// Attempts returns the columns of one of accounting's records. now measures those that still run.
func Attempts(now func() time.Time) []Column[*cluster.Job] {
	type row = *cluster.Job
	return []Column[row]{
		{Title: "JOB", Get: func(j row) Value { return text(j.ID) }},
		{Title: "NAME", Elastic: true, Get: func(j row) Value { return text(j.Name) }},
		{Title: "USER", Spare: 3, Get: func(j row) Value { return text(j.User) }},
		{Title: "STATE", Get: func(j row) Value { return text(string(j.State)) }},
		{Title: "GPUS", Format: Whole, Get: func(j row) Value { return count(j.GPUs) }},
		{Title: "STARTED", Spare: 1, Get: func(j row) Value { return moment(j.Start) }},
		{Title: "TIME", Format: brief, Get: func(j row) Value { return seconds(max(0, cmp.Or(j.End, now()).Sub(j.Start))) }},
		{Title: "NODES", Spare: 2, Elastic: true, Get: func(j row) Value { return list(j.Nodes) }, Show: func(j row) string { return cluster.FoldHosts(j.Nodes) }},
	}
}

// JobState returns a job's state, with the symbol of any finding that touches it.
func JobState(j *scoring.Job) Value {
	tone := Quiet
	switch {
	case j.Health > scoring.HealthOK:
		tone = HealthTone(j.Health)
	case j.State == cluster.Running:
		tone = Plain
	}
	return verdict(string(j.State), tone).outdated(j.Outdated)
}
