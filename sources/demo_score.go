package sources

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/demo"
)

// DemoAttestations returns the text of the simulated cluster's attestation file, with dates shortly before now.
func DemoAttestations(now time.Time) (string, error) { return demo.AttestationFile(now) }

// DemoBenchmarks returns the output of the benchmarks that were run on the simulated cluster, shortly before now.
func DemoBenchmarks(now time.Time) []cluster.ResultFile { return demo.BenchmarkFiles(now) }
