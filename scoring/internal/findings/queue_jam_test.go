package findings

import (
	"testing"

	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/pending"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestTheOutlookOfTheFirstJobInAStalledQueue(t *testing.T) {
	for _, c := range []struct {
		jam               jam
		partition, reason string
		want              pending.Outlook
	}{
		{jam{"batch", "n1", true}, "batch", "Resources", pending.Stuck},
		{jam{"batch", "n1", true}, "batch,spare", "Resources", pending.Uncertain},
		{jam{"batch", "n1", false}, "batch", "Resources", pending.Uncertain},
		{jam{"batch", "", false}, "batch", "Resources", pending.Uncertain},
		{jam{"batch", "n1", true}, "spare", "Resources", pending.Clears},
		{jam{"batch", "n1", true}, "batch", "BeginTime", pending.Clears},
	} {
		j, e := fleet.NewJob(clustertest.Job("1", "n1")), &pending.Explanation{Outlook: pending.Clears}
		j.Partition, j.Reason = c.partition, c.reason
		ExplainStalledQueue([]*Finding{{Jobs: []*fleet.Job{j}, jam: &c.jam}}, j, e)
		expect.Equal(t, e.Outlook, c.want)
	}
}
