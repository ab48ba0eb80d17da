package present

import (
	"strings"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// MFUEstimates returns the columns of an MFU that was computed from a log or a model.
func MFUEstimates() []table.Column[scoring.MFUEstimate] {
	type row = scoring.MFUEstimate
	tflops := func(v float64) string { return fixed(v, 1) + " TFLOP/s per GPU" }
	return []table.Column[row]{
		{
			Key: "mfu_percent", Doc: table.Number.Doc("achieved FLOP/s as a share of the peak"),
			Title: "MFU", Format: Percent,
			Get: func(e row) table.Value { return table.NumberValue(e.Percent) },
		},
		{
			Key: "tflops_per_gpu", Doc: table.Number.Doc("the model TFLOP/s that each GPU achieves"),
			Title: "ACHIEVED", Format: tflops,
			Get: func(e row) table.Value { return table.PreciseValue(e.TFLOPSPerGPU) },
		},
		{
			Key: "peak_tflops", Doc: table.Number.Doc("one GPU's dense peak"),
			Title: "PEAK", Format: tflops,
			Get: func(e row) table.Value { return table.NumberValue(e.PeakTFLOPS) },
		},
		{
			Key: "precision", Doc: table.Text.Doc("the precision of that peak"),
			Title: "PRECISION",
			Get:   func(e row) table.Value { return table.TextValue(e.Precision) },
		},
		{
			Key: "formula", Doc: table.Text.Doc("how the FLOPs were counted"),
			Title: "FORMULA",
			Get:   func(e row) table.Value { return table.TextValue(e.Formula) },
			Show: func(e row) string {
				return strings.Replace(e.Formula, "as logged", "the one that the training framework uses", 1)
			},
		},
		{
			Key: "mfu_basis", Doc: table.Text.Doc("where the FLOPs come from: `log` or `model`"),
			Title: "FLOPS FROM",
			Get:   func(e row) table.Value { return table.TextValue(e.Basis) },
		},
		{
			Key: "mfu_working", Doc: table.Text.Doc("the calculation, in words"),
			Title: "CALCULATION", Flexible: true,
			Get: func(e row) table.Value { return table.TextValue(e.Working) },
		},
		{
			Key: "warnings", Doc: table.List.Doc("reasons to doubt the figure"),
			Get: func(e row) table.Value { return table.ListValue(e.Warnings) },
		},
	}
}

// mfuStale returns the JSON field that says whether the MFU is stale. On screen a mark says that.
func mfuStale[T any](mfu func(T) scoring.Figure) table.Column[T] {
	return table.Column[T]{
		Key: "mfu_stale", Doc: table.Bool.Doc("whether the MFU is out of date"),
		Get: func(row T) table.Value { return table.BoolValue(mfu(row).Stale).If(mfu(row).Known) },
	}
}

// A listedMFU is the MFU of a job or a node, with what a list needs to show it.
type listedMFU struct {
	latest scoring.Figure
	recent scoring.Recent
	exact  bool // latest is from a log or a model, and so is already the median of several steps
}

func listedJobMFU(j *scoring.Job) listedMFU {
	return listedMFU{latest: j.MFUPercent, recent: j.Recent, exact: j.MFUBasis == scoring.MFUBasisLog || j.MFUBasis == scoring.MFUBasisModel}
}

func listedNodeMFU(n *scoring.Node) listedMFU {
	return listedMFU{latest: n.MFUPercent, recent: n.Recent}
}

// value returns what a list sorts and filters by. A stalled or idle job counts as 0.
// A job that saves and a node without a job have no value, so that a search for a low MFU does not find them.
func (m listedMFU) value() table.Value {
	switch activity := m.recent.Activity; {
	case activity == scoring.ActivityStalled:
		return table.NumberValue(0).WithTone(table.Warning)
	case activity == scoring.ActivityIdle:
		return table.NumberValue(0)
	case activity != "":
		return table.Value{}
	case m.recent.MFUPercent.Known && !m.exact:
		return figure(m.recent.MFUPercent)
	default:
		return figure(m.latest)
	}
}

// text returns the activity if it is known, and otherwise the value. It returns "" if neither is known.
func (m listedMFU) text() string {
	switch v := m.value(); {
	case m.recent.Activity != "":
		return strings.ReplaceAll(string(m.recent.Activity), "-", " ")
	case v.Kind == table.Missing:
		return ""
	case m.exact:
		return Percent(v.Number)
	default:
		return Estimate(v.Number)
	}
}

// listedMFUColumn returns the column of MFU that people see in a list of jobs or nodes.
func listedMFUColumn[T any](of func(T) listedMFU) table.Column[T] {
	return table.Column[T]{
		Title: "MFU", Format: Estimate,
		Get:  func(row T) table.Value { return of(row).value() },
		Show: func(row T) string { return of(row).text() },
	}
}

// mfuColumns returns the MFU of a job or a node: one column for people, and the figures behind it for programs.
// latestDoc describes mfu_percent, and activities lists the values that activity can have.
func mfuColumns[T any](of func(T) listedMFU, latestDoc, activities string) []table.Column[T] {
	return []table.Column[T]{
		listedMFUColumn(of),
		{
			Key: "mfu_percent", Doc: table.Number.Doc(latestDoc), Format: Estimate,
			Get: func(row T) table.Value { return figure(of(row).latest) },
		},
		mfuStale(func(row T) scoring.Figure { return of(row).latest }),
		{
			Key: "mfu_mean_percent", Format: Estimate,
			Doc: table.Number.Doc("the mean MFU from counters over the last few minutes, without saves; it needs a minute of readings"),
			Get: func(row T) table.Value { return figure(of(row).recent.MFUPercent) },
		},
		{
			Key: "mfu_mean_seconds", Doc: table.Number.Doc("the time that this mean covers"), Format: formatSeconds,
			Get: func(row T) table.Value { return table.SecondsValue(of(row).recent.Over).If(of(row).recent.Over > 0) },
		},
		{
			Key: "activity", Doc: table.Text.Doc("why its GPUs do not compute now, if that is known: " + activities),
			Get: func(row T) table.Value { return table.OptionalText(string(of(row).recent.Activity)) },
		},
	}
}

func jobMFUColumns() []table.Column[*scoring.Job] {
	return mfuColumns(listedJobMFU, "its latest model FLOPs utilisation", "`saving`, `stalled` or `idle`")
}

func nodeMFUColumns() []table.Column[*scoring.Node] {
	return mfuColumns(listedNodeMFU, "the latest MFU of all its GPUs, estimated from their counters", "`saving`, `stalled`, `idle` or `no-job`")
}

// listedMFUMeaning explains the MFU column of the lists of jobs and nodes.
func listedMFUMeaning() string {
	return "Lists of jobs and nodes show the mean of the last " + textfmt.Duration(scoring.RecentSpan) + ", without the time spent saving checkpoints. " +
		"Until gpuctl has a minute of readings, they show the latest one. " +
		"A figure without ~ is from the job's log, and is the median of its last steps. If gpuctl knows why the GPUs do not compute, " +
		"it shows saving (a checkpoint), stalled, idle or no job."
}
