package doctor

import (
	"context"
	"errors"
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// inspections refuses the login on a node that it does not list.
type inspections map[string]cluster.Inspection

func (all inspections) Inspect(_ context.Context, node string) (cluster.Inspection, error) {
	found, ok := all[node]
	if !ok {
		return found, errors.New("permission denied")
	}
	return found, nil
}

func TestWhatARepairLacksIsNamedAndFailsNothing(t *testing.T) {
	inventory := &cluster.Inventory{Origin: clustertest.Origin("slurm", clustertest.Noon())}
	inventory.Machines = []cluster.Machine{clustertest.Machine("n1"), clustertest.Machine("n2")}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(cluster.Update{Inventory: inventory}), scoring.DefaultSettings())
	ready := cluster.Inspection{Tests: []string{"dcgm"}, Rights: []cluster.Right{
		{Name: cluster.ResetRight, Installed: true, Allowed: true}, {Name: cluster.FabricRight},
	}}
	bare := cluster.Inspection{Rights: []cluster.Right{{Name: cluster.ResetRight, Installed: true}}}

	for name, c := range map[string]struct {
		target   Target
		readOnly bool
		states   []State
		says     string
	}{
		"all is there": {
			target: Target{Inspector: inspections{"n1": ready, "n2": ready}},
			states: []State{OK, OK}, says: "granted on the nodes checked: n[1-2]; nothing is installed",
		},
		"one node is bare": {
			target: Target{Inspector: inspections{"n1": ready, "n2": bare}},
			states: []State{Missing, Missing}, says: "you may not reset a GPU on n2",
		},
		"the site's tests": {
			target: Target{Inspector: inspections{"n1": bare, "n2": bare}, HasSiteTests: true},
			states: []State{Missing, OK}, says: "repair.md#rights",
		},
		"one refuses": {
			target: Target{Inspector: inspections{"n1": ready}},
			states: []State{Missing, OK}, says: "n2 was not checked (permission denied)",
		},
		"all refuse": {
			target: Target{Inspector: inspections{}},
			states: []State{Missing}, says: "n1: permission denied",
		},
		"no logins": {states: []State{Missing}, says: "does not log in"},
		"read-only": {
			target: Target{Inspector: inspections{}}, readOnly: true,
			states: []State{Missing}, says: "needs the right to drain",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.target.Assessment = a
			checks := c.target.repairChecks(t.Context(), !c.readOnly)
			var states []State
			for _, check := range checks {
				states = append(states, check.State)
			}
			expect.Equal(t, states, c.states)
			expect.Contains(t, checks[0].String(), c.says)
		})
	}
}
