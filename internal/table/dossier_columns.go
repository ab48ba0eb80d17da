package table

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// Dossiers returns the columns of a job's report, for programs: those of [Jobs], and more.
func Dossiers(a *scoring.Assessment) []Column[*scoring.Dossier] {
	type row = *scoring.Dossier
	field := func(key string, get func(row) Value) Column[row] { return Column[row]{Key: key, Get: get} }
	own := func(key string, get func(*scoring.MFUEstimate) Value) Column[row] {
		return field(key, func(d row) Value { return get(&d.MFU.MFUEstimate).when(d.MFU.Err == nil) })
	}
	logged := func(key string, get func(*cluster.JobLog) Value) Column[row] {
		return field(key, func(d row) Value { return get(cmp.Or(d.Log, new(cluster.JobLog))).when(d.Log != nil) })
	}
	some := func(d time.Duration) Value { return number(d.Seconds()).when(d > 0) }
	return slices.Concat(
		through(Jobs(func() time.Time { return a.Snapshot.Time }), func(d row) *scoring.Job { return d.Job }),
		[]Column[row]{
			field("end_time", func(d row) Value { return moment(d.End) }),
			field("gpu_model", func(d row) Value { return Known(d.MFU.GPUModel) }),
			own("tflops_per_gpu", func(e *scoring.MFUEstimate) Value { return number(e.TFLOPSPerGPU) }),
			own("peak_tflops", func(e *scoring.MFUEstimate) Value { return number(e.PeakTFLOPS) }),
			own("precision", func(e *scoring.MFUEstimate) Value { return text(e.Precision) }),
			own("formula", func(e *scoring.MFUEstimate) Value { return text(e.Formula) }),
			own("mfu_working", func(e *scoring.MFUEstimate) Value { return text(e.Working) }),
			field("mfu_stale", func(d row) Value { return flag(d.MFUPercent.Stale).when(d.MFUPercent.Known) }),
			field("counters_mfu_percent", func(d row) Value { return figure(d.CountersMFU) }),
			field("mfu_notes", func(d row) Value { return list(mfuNotes(d)) }),
			field("step_seconds", func(d row) Value { return some(d.Past.Pace) }),
			field("checkpoint_interval_seconds", func(d row) Value { return some(d.Saves.Interval) }),
			field("save_seconds", func(d row) Value { return some(d.Saves.Each).when(d.Saves.Measured) }),
			field("best_checkpoint_seconds", func(d row) Value { return some(d.Saves.Best) }),
			field("cpu_efficiency_percent", func(d row) Value { return figure(d.Host.CPUPercent) }),
			field("memory_efficiency_percent", func(d row) Value { return figure(d.Host.MemoryPercent) }),
			field("fabric_node_tx_bytes_per_second", func(d row) Value { return figure(d.Fabric.BytesPerSecond) }),
			field("energy_kwh", func(d row) Value { return figure(d.Past.KWh) }),
			field("odd_gpu", func(d row) Value {
				if g := d.Odd.GPU; g != nil {
					return text(g.Node.Name + " " + g.Label() + ": " + d.Odd.Why)
				}
				return Value{}
			}),
			logged("log_path", func(l *cluster.JobLog) Value { return Known(l.Path) }),
			logged("log_format", func(l *cluster.JobLog) Value { return Known(l.Format) }),
			logged("log_problem", func(l *cluster.JobLog) Value { return Known(l.Problem) }),
		},
		through(tallyColumns(), func(d row) *scoring.Tally { return d.Goodput }),
		[]Column[row]{
			Nested("attempts", Attempts(), func(d row) []*scoring.Attempt { return d.Run }),
			Nested("advice", []Column[scoring.Advice]{
				{Key: "evidence", Get: func(a scoring.Advice) Value { return text(a.Evidence) }},
				{Key: "advice", Get: func(a scoring.Advice) Value { return text(a.Do) }},
			}, func(d row) []scoring.Advice { return d.Advice }),
			Nested("waiting", ExplanationColumns(), func(d row) []*scoring.Explanation {
				return slices.DeleteFunc([]*scoring.Explanation{a.Explain(d.Job)}, func(e *scoring.Explanation) bool { return e == nil })
			}),
		})
}

func mfuNotes(d *scoring.Dossier) []string {
	notes := append(slices.Clip(d.MFU.Warnings), d.Disagreement)
	if d.MFU.Err != nil {
		notes = append(notes, d.MFU.Err.Error())
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// through gives a row the keyed columns of one of its parts, which are missing where it lacks that part.
func through[T, P any](columns []Column[*P], part func(T) *P) (outer []Column[T]) {
	for _, c := range keyed(columns) {
		outer = append(outer, Column[T]{Key: c.Key, Get: func(row T) Value {
			if p := part(row); p != nil {
				return c.Get(p)
			}
			return Value{}
		}})
	}
	return outer
}
