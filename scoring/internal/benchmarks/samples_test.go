package benchmarks_test

import (
	"slices"
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/benchmarks"
	"gpuctl/test/clustertest"
)

func TestSamples(t *testing.T) {
	// A file with a line of NCCL's log also gets this summary.
	const noSHARP = "it does not show that SHARP was requested; older NCCL does not log that without its SHARP plugin"
	// perftest's MB is 2^20 bytes, so 24,056.72 MB/s is 201.8 Gb/s and 23,240.68 is 195.
	want := map[string][]string{
		"ib_loopback_8M_size.log":   {"ib0 ib_write_bw 201.8 Gb/s, from a port to itself"},
		"ib_loopback_all_sizes.log": {"ib0 ib_write_bw 195 Gb/s, from a port to itself"},
		"nccl_allgather.log":        {"all-gather 223.4 GB/s at 8 GiB on 1 node", noSHARP},
		"nccl_allreduce.log":        {"all-reduce 235.3 GB/s at 8 GiB on 1 node", noSHARP},
		"nccl_alltoall.log":         {"all-to-all 224.3 GB/s at 8 GiB on 1 node"},
		"gpu_burn.log":              {"it is not the output of a benchmark that gpuctl knows"},
	}
	clustertest.EachSample(t, "fleet/benchmarks/*", func(t *testing.T, s clustertest.Sample) {
		results := benchmarks.Read([]cluster.ResultFile{{Name: s.Name, Text: s.Text}})
		if got := results.Summaries(); !slices.Equal(got, want[s.Name]) {
			t.Errorf("got %q; want %q", got, want[s.Name])
		}
	})
}
