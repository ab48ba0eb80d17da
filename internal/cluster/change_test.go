package cluster_test

import (
	"testing"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
)

func TestWhoResumesAfterAReboot(t *testing.T) {
	const reason = cluster.ReasonPrefix + "Xid 79 on GPU 5"
	mendable, worn := cluster.Diagnosis{Reasons: []string{reason}}, cluster.Diagnosis{Reasons: []string{reason}, NeedsRepair: true}
	for name, c := range map[string]struct {
		diagnosis cluster.Diagnosis
		before    cluster.Standing
		want      bool
	}{
		"in service":             {cluster.Diagnosis{}, cluster.Standing{}, true},
		"drained on a finding":   {mendable, cluster.Standing{Drain: true, Reason: reason}, true},
		"with a note added":      {mendable, cluster.Standing{Drain: true, Reason: reason + ", RMA 4411"}, false},
		"with a GPU to replace":  {worn, cluster.Standing{Drain: true, Reason: reason}, false},
		"in service, but unwell": {worn, cluster.Standing{}, false},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, c.diagnosis.Resumes(c.before), c.want) })
	}
}
