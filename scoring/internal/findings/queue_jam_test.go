package findings

import (
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/pending"
	"gpuctl/test/expect"
)

func TestTheOutlookOfTheFirstJobInAStalledQueue(t *testing.T) {
	batch := []string{"batch"}
	for _, c := range []struct {
		jam               jam
		partition, reason string
		want              pending.Outlook
	}{
		{jam{batch, "n1", true}, "batch", "Resources", pending.Stuck},
		{jam{batch, "n1", false}, "batch", "Resources", pending.Uncertain},
		{jam{batch, "", false}, "batch", "Resources", pending.Uncertain},
		{jam{batch, "n1", true}, "spare", "Resources", pending.Clears},
		{jam{batch, "n1", true}, "batch", "BeginTime", pending.Clears},
	} {
		j, e := fleet.NewJob(&cluster.Job{GPUs: 8, Partition: c.partition, Reason: c.reason}), &pending.Explanation{Outlook: pending.Clears}
		ExplainStalledQueue([]*Finding{{Jobs: []*fleet.Job{j}, jam: &c.jam}}, j, e)
		expect.Equal(t, e.Outlook, c.want)
	}
}
