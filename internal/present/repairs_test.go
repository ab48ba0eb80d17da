package present_test

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestWhoOwnsANodeThatIsOutOfService(t *testing.T) {
	now := clustertest.Noon()
	inventory := &cluster.Inventory{Origin: clustertest.Origin("slurm", now)}
	for _, out := range [][2]string{
		{"n1", "fan"}, {"n2", "fan"}, {"n3", "Xid 48; gpuctl repair AAAAAA by olga"}, {"n4", "Xid 48; gpuctl repair BBBBBB by ravi"},
	} {
		m := clustertest.Machine(out[0])
		m.NodeState = cluster.NodeState{State: "idle", Drain: true, Reason: out[1], ReasonBy: "admin", ReasonAt: now.Add(-time.Hour)}
		inventory.Machines = append(inventory.Machines, m)
	}
	workflow := &cluster.Workflow{ID: "AAAAAA", Kind: cluster.Repair, Ticket: "RMA-7"}
	journal := &cluster.Journal{Records: []cluster.JournalRecord{
		{Time: now, User: "bo", Action: cluster.Claim, Node: "n2"},
		{Time: now, User: "bo", Action: cluster.Claim, Node: "n3"},
		{Time: now, User: "olga", Action: cluster.Repair, Node: "n3", Effect: cluster.Done, Workflow: workflow},
		{Time: now, User: "olga", Action: cluster.Reset, Node: "n3", Effect: cluster.Done, Workflow: workflow},
	}}
	s := new(cluster.Snapshot).Merge(cluster.Update{At: now, Inventory: inventory, Journal: journal})
	a, _ := scoring.Assess(scoring.State{}, s, scoring.DefaultSettings())

	var got [][]string
	for _, row := range a.Repairs() {
		var cells []string
		for _, c := range table.Pick(present.Repairs(func() time.Time { return now }), "node", "stage", "attempts", "owner", "ticket", "detail") {
			_, text := c.Cell(row)
			cells = append(cells, text)
		}
		got = append(got, cells)
	}
	const null = table.Dash
	expect.Equal(t, got, [][]string{
		{"n1", "drained", null, "admin", null, "fan"},
		{"n2", "drained", null, "bo", null, "fan"},
		{"n3", "fixing", "1", "olga", "RMA-7", "resetting the GPU (0s)"},
		{"n4", null, null, "ravi", null, "the steps of this repair are in ravi's journal"},
	})
}
