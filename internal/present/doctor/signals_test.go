package doctor

import (
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

func TestUnreadGPUsPointToAFailedScheduler(t *testing.T) {
	slurm := cluster.SourceStatus{Name: "slurm", Role: cluster.SchedulerRole, State: cluster.SourceFailed}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(cluster.Update{Status: &slurm}), scoring.DefaultSettings())
	expect.Contains(t, signalChecks(a)[0].Fix, "fix slurm first")
}
