package table

import "gpuctl/scoring"

// MFUEstimates returns the columns of an MFU that was worked out from a log or a model.
func MFUEstimates() []Column[scoring.MFUEstimate] {
	type row = scoring.MFUEstimate
	tflops := func(v float64) string { return fixed(v, 1) + " TFLOP/s per GPU" }
	return []Column[row]{
		{Key: "mfu_percent", Title: "MFU", Format: Percent, Get: func(e row) Value { return number(e.Percent) }},
		{Key: "tflops_per_gpu", Title: "ACHIEVED", Format: tflops, Get: func(e row) Value { return number(e.TFLOPSPerGPU) }},
		{Key: "peak_tflops", Title: "PEAK", Format: tflops, Get: func(e row) Value { return number(e.PeakTFLOPS) }},
		{Key: "precision", Title: "PRECISION", Get: func(e row) Value { return text(e.Precision) }},
		{Key: "formula", Title: "FORMULA", Get: func(e row) Value { return text(e.Formula) }},
		{Key: "basis", Title: "BASIS", Get: func(e row) Value { return text(e.Basis) }},
		{Key: "working", Title: "WORKING", Elastic: true, Get: func(e row) Value { return text(e.Working) }},
		{Key: "warnings", Get: func(e row) Value { return list(e.Warnings) }},
	}
}
