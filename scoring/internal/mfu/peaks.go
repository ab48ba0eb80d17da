package mfu

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// peaksTSV lists dense TFLOP/s for each visible device, never the doubled
// figures that assume sparsity. "|" separates names, rated_mhz is the clock at
// which the peak holds, and "unverified" lists the cells that no source confirms.
//
//go:embed peaks.tsv
var peaksTSV string

// A Peak is the most that a model of GPU can do.
type Peak struct {
	Key      string  // such as "h100-sxm"
	TFLOPS   float64 // dense bf16, or fp16 on a GPU without it
	RatedMHz float64 // 0 if unknown
	Watts    float64 // its usual power limit
}

var peaks = sync.OnceValue(func() map[string]Peak {
	header, rows, _ := strings.Cut(peaksTSV, "\n")
	columns := strings.Split(header, "\t")
	byName := map[string]Peak{}
	for row := range strings.Lines(rows) {
		cells := strings.Split(row, "\t")
		cell := func(column string) string { return cells[slices.Index(columns, column)] }
		number := func(column string) float64 {
			v, _ := strconv.ParseFloat(cell(column), 64) // blank is 0
			return v
		}
		for name := range strings.SplitSeq(cell("device_names"), "|") {
			peak := Peak{Key: cell("key"), TFLOPS: cmp.Or(number("bf16"), number("fp16")), RatedMHz: number("rated_mhz"), Watts: number("tdp_w")}
			byName[name], byName[strings.ToLower(name)] = peak, peak
		}
	}
	return byName
})

// PeakOf looks a GPU up by its whole name, in any case. Parts of names collide
// (H20 and H200, A10 and A100), so an unknown name has no peak, not a near one.
func PeakOf(model string) (Peak, bool) {
	peak, ok := peaks()[model]
	if !ok {
		peak, ok = peaks()[strings.ToLower(model)]
	}
	return peak, ok
}
