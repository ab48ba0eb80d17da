package scoring

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/nodetests"
)

// JudgeTests returns a result for each test of each run. A tool that is not installed has no result, but a node that has no test
// to put load on its GPUs gets one that is unknown. Give it only the client's run of a pair, and it returns a result for both nodes.
//
// Speeds are compared with those of the other runs, with the stored results of like nodes, and with published figures.
func (a *Assessment) JudgeTests(runs ...cluster.TestRun) []cluster.TestResult {
	return nodetests.Judge(a.fleet, a.Settings.Declared.References, runs)
}
