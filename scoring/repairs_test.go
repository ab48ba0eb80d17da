package scoring_test

import (
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// repairNode journals the steps of a repair a minute apart, and gives the node the state that they leave it in.
// The first step was ago before now.
func (w *world) repairNode(node int, ago time.Duration, steps ...cluster.Action) {
	m := &w.machines[node]
	workflow := &cluster.Workflow{ID: "AAAAAA", Kind: cluster.Repair}
	reason := "gpuctl: Xid 48; " + cluster.RepairClaim{Kind: cluster.Repair, ID: workflow.ID, Owner: "olga"}.String()
	for i, action := range steps {
		at := w.now.Add(time.Duration(i)*time.Minute - ago)
		r := cluster.JournalRecord{Time: at, User: "olga", Action: action, Node: m.Name, Effect: cluster.Done, Workflow: workflow}
		switch action {
		case cluster.Repair:
			r.Reason, r.ReasonAfter = reason, reason
			m.NodeState = cluster.NodeState{State: "idle", Drain: true, Reason: reason, ReasonBy: "root", ReasonAt: at}
		case cluster.Escalate:
			r.Reason, r.ReasonBefore, r.ReasonAfter = "dcgmi failed", reason, reason
		case cluster.Undrain:
			m.NodeState = cluster.NodeState{State: "idle"}
		}
		w.journal = append(w.journal, r)
	}
}

func TestRepairsListThoseThatNeedAPersonFirstAndReturnedNodesLast(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1")) // it started an hour ago, after n1 had returned
	w.repairNode(0, 2*time.Hour, cluster.Repair, cluster.Collect, cluster.Test, cluster.Undrain)
	w.machines[1].NodeState = cluster.NodeState{State: "idle", Drain: true, Reason: "fan", ReasonAt: w.now.Add(-5 * time.Hour)}
	w.repairNode(2, time.Hour, cluster.Repair, cluster.Collect, cluster.Reset, cluster.Test, cluster.Escalate)
	w.repairNode(3, 25*time.Hour, cluster.Repair, cluster.Collect, cluster.Test, cluster.Undrain)

	type row struct {
		Node  string
		Stage cluster.Stage
		Lost  float64
	}
	var got []row
	for _, a := range w.look(0).Repairs() {
		r := row{Node: a.Name, Lost: a.LostGPUHours.Value}
		if a.Repair != nil {
			r.Stage = a.Repair.Stage
		}
		got = append(got, r)
	}
	expect.Equal(t, got, []row{{"n3", cluster.NeedsPerson, 8}, {"n2", "", 40}, {"n1", cluster.Returned, 0.4}})
}

func TestALaterReasonDoesNotShortenARepair(t *testing.T) {
	w := newWorld()
	w.repairNode(0, time.Hour, cluster.Repair, cluster.Collect, cluster.Reboot)
	w.machines[0].ReasonAt = w.now
	expect.Equal(t, w.look(0).Repairs()[0].Lasted, time.Hour)
}

func TestOnlyTheStartTheRemedyAndTheEndOfARepairAreEvents(t *testing.T) {
	w := newWorld()
	w.repairNode(0, time.Hour, cluster.Repair, cluster.Collect, cluster.Reset, cluster.Test, cluster.Undrain)
	w.repairNode(1, 30*time.Minute, cluster.Repair, cluster.Collect, cluster.Escalate)
	w.repairNode(2, 10*time.Minute, cluster.Repair, cluster.Reboot)
	w.machines[2].ReasonAt = w.now // the reboot set the reason again
	running := &w.journal[len(w.journal)-1]
	running.Effect, running.Detail = cluster.Unconfirmed, cluster.NoOutcome

	var got []string
	for _, e := range slices.Backward(w.look(0).Events()) {
		got = append(got, e.Subject+" "+e.Kind+": "+e.Summary)
	}
	expect.Equal(t, got, []string{
		"n1 repair: gpuctl: Xid 48", "n1 reset: for a repair", "n1 return: passed its tests after a repair",
		"n2 repair: gpuctl: Xid 48", "n2 escalate: needs a person: dcgmi failed",
		"n3 repair: gpuctl: Xid 48", "n3 reboot: for a repair",
	})
}

func TestTheOwnerOfARepairThroughSudoStaysTheAuthorOfItsReason(t *testing.T) {
	w := newWorld()
	w.repairNode(0, time.Hour, cluster.Repair, cluster.Collect, cluster.Reset, cluster.Test, cluster.Escalate)
	expect.Equal(t, w.look(0).Node("n1").ReasonBy, "olga")
}

func TestOnlyARepairOfAFaultCountsAgainstANode(t *testing.T) {
	w := newWorld()
	for i, state := range []cluster.NodeState{
		{Reason: "gpuctl: Xid 79; gpuctl repair AAAAAA by olga", Reboot: true},
		{Reason: "fix the ECC bug; gpuctl roll BBBBBB by olga"},
		{Reason: "gpuctl repair CCCCCC by olga"},
	} {
		state.State, state.Drain, state.ReasonAt = "idle", true, w.now.Add(-time.Duration(i+1)*time.Hour)
		w.machines[i].NodeState = state
	}
	var lemons []string
	for _, l := range w.look(0).Lemons() {
		lemons = append(lemons, l.Name)
	}
	expect.Equal(t, lemons, []string{"n1"})
}
