package slurm

import (
	"slices"
	"strconv"
	"strings"

	"gpuctl/internal/cluster"
)

// gpuGres is the GPUs in a list of generic resources.
type gpuGres struct {
	count   int
	types   []string
	indices []int // nil unless every GPU counted has one
}

// parseGres reads a node's Gres or GresUsed, a job's detail, or a request in
// any release's spelling: gpu:2, gres:gpu:a100:2, gres/gpu=2, gpu:h100:3(IDX:0,2-3).
func parseGres(list string) gpuGres {
	var g gpuGres
	for _, item := range cluster.SplitOutside(list, '(', ')') {
		item = strings.Replace(item, ":(null)", "", 1) // "no type", through 23.02
		item, detail, _ := strings.Cut(strings.TrimSuffix(item, ")"), "(")
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
		parts := strings.Split(strings.Replace(item, "=", ":", 1), ":")
		if parts[0] != "gpu" { // gpumem, gpuutil, shard and mps are not GPUs
			continue
		}
		count := 1
		if counted, ok := strings.CutPrefix(detail, "CNT:"); ok {
			count = number(counted)
		} else if n, ok := parseCount(parts[len(parts)-1]); ok {
			count, parts = n, parts[:len(parts)-1]
		}
		g.count += count
		if len(parts) > 1 && parts[1] != "no_consume" && !slices.Contains(g.types, parts[1]) {
			g.types = append(g.types, parts[1])
		}
		if indices, ok := strings.CutPrefix(detail, "IDX:"); ok {
			g.indices = append(g.indices, parseIndices(indices)...)
		}
	}
	if slices.Sort(g.indices); len(g.indices) != g.count {
		g.indices = nil
	}
	return g
}

// parseCount reads a count, which from 1,024 up may be written as "1K".
func parseCount(s string) (int, bool) {
	digits, kibi := strings.CutSuffix(s, "K")
	n, err := strconv.ParseUint(digits, 10, 24)
	if kibi {
		n *= 1024
	}
	return int(n), err == nil
}

func parseIndices(list string) []int {
	const most = 1024
	var indices []int
	for part := range strings.SplitSeq(text(list), ",") {
		low, high, isRange := strings.Cut(part, "-")
		if !isRange {
			high = low
		}
		for i := number(low); part != "" && i <= min(number(high), most) && len(indices) < most; i++ {
			indices = append(indices, i)
		}
	}
	return indices
}

// gpusInTRES counts the GPUs in a list such as cpu=32,gres/gpu=4,gres/gpu:a100=4.
// The untyped entry is the total; only without it are the typed ones added up.
func gpusInTRES(list string) int {
	typed := 0
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		if name == "gres/gpu" {
			n, _ := parseCount(value)
			return n
		}
		if strings.HasPrefix(name, "gres/gpu:") {
			n, _ := parseCount(value)
			typed += n
		}
	}
	return typed
}
