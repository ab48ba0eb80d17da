package slurmpods

import (
	"fmt"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func machine(name string, gpus int) cluster.Machine {
	return cluster.Machine{Name: name, GPUsTotal: gpus}
}

func rows(j *Joined) string {
	var text []string
	for _, m := range j.Machines {
		text = append(text, fmt.Sprintf("%s@%s:%d", m.Name, m.RunsOn, m.GPUsTotal))
	}
	return strings.Join(text, " ")
}

func TestJoin(t *testing.T) {
	type machines = []cluster.Machine
	pod := func(node, on, namespace string) Worker {
		return Worker{Operator: Slinky, Node: node, Machine: on, Namespace: namespace}
	}
	two := machines{machine("a", 8), machine("b", 8), machine("control", 0)}
	for name, c := range map[string]struct {
		nodes        machines
		workers      []Worker
		before       map[string]Worker
		want, hidden string
	}{
		"a machine beside Slurm": {nodes: machines{machine("w0", 8)}, workers: []Worker{pod("w0", "a", "")}, want: "w0@a:8 b@:8"},
		"slurmd on the host":     {nodes: machines{machine("a", 8)}, want: "a@a:8 b@:8"},
		"an unrelated Slurm":     {nodes: machines{machine("w0", 8)}, want: "w0@:8"},
		"part of a machine": {
			nodes: machines{machine("w0", 2), machine("w1", 2)}, workers: []Worker{pod("w0", "a", ""), pod("w1", "a", "")},
			want: "w0@:2 w1@:2 b@:8", hidden: "4 GPUs on a",
		},
		"another Slurm's namesake": {
			nodes: machines{{Name: "w0", GPUsTotal: 8, Addr: "w0.workers.blue.svc"}}, workers: []Worker{pod("w0", "a", "red"), pod("w0", "b", "blue")},
			want: "w0@b:8", hidden: "8 GPUs on a",
		},
		"names that cross": {
			nodes: machines{machine("a", 8), machine("b", 8)}, workers: []Worker{pod("a", "b", "")},
			want: "a@b:8 b@:8", hidden: "8 GPUs on a",
		},
		"a pod that has gone": {nodes: machines{machine("w0", 8)}, before: map[string]Worker{"w0": pod("w0", "a", "")}, want: "w0@a:8 b@:8"},
		"its machine taken": {
			nodes: machines{machine("w0", 8), machine("w1", 8)}, workers: []Worker{pod("w1", "a", "")}, before: map[string]Worker{"w0": pod("w0", "a", "")},
			want: "w0@:8 w1@a:8 b@:8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := Join(c.nodes, &Platform{Workers: c.workers, Machines: two}, c.before)
			expect.Equal(t, rows(j), c.want)
			expect.Equal(t, j.Hidden == "", c.hidden == "")
			expect.Contains(t, j.Hidden, c.hidden)
			expect.Equal(t, c.nodes[0].RunsOn, "")
		})
	}
}

func TestWarnings(t *testing.T) {
	drain := func(reason string) cluster.Change { return cluster.Change{Action: cluster.Drain, Reason: reason} }
	undrain := func(reason string) cluster.Change {
		return cluster.Change{Action: cluster.Undrain, Before: cluster.NodeState{Drain: true, Reason: reason}}
	}
	for i, c := range []struct {
		operator Operator
		change   cluster.Change
		want     string
	}{
		{SUNK, drain("k8s: fan"), "undo it"},
		{SUNK, drain("ask k8s: fan"), ""},
		{SUNK, drain("fan (sunk:verify-undrain)"), "next health test"},
		{SUNK, drain("Kill task failed"), ""},
		{SUNK, undrain("k8s: cordon"), "set it again"},
		{Slinky, drain("slurm-operator: fan"), "undo it"},
		{Slinky, undrain("slurm-operator: Node was cordoned"), "set it again"},
		{Slinky, undrain("fan"), ""},
		{Soperator, drain("gpuctl: Xid 79 on GPU 5"), ""},
		{Soperator, drain("again: Kill task failed"), "reboot"},
		{Soperator, drain("[compute_maintenance] node reboot process"), "reboot"},
		{Soperator, drain("[compute_maintenance] node replacement process"), "undo it"},
		{Soperator, drain("[user_problem] boot_disk_full"), "one of its checks"},
		{Soperator, cluster.Change{Action: cluster.Reboot, Reason: "[node_problem] gpu: lost; fan"}, "replaced"},
		{Soperator, cluster.Change{Action: cluster.Undo, Target: cluster.NodeState{Drain: true, Reason: "[hardware_problem]"}}, "replaced"},
		{Soperator, undrain("Kill task failed"), ""},
		{"", drain("Kill task failed"), ""},
	} {
		c.change.Node = "w0"
		got := (&Joined{Workers: map[string]Worker{"w0": {Operator: c.operator}}}).Warnings([]cluster.Change{c.change})
		if (got == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("case %d: %q, want %q", i, got, c.want)
		}
	}
	both := []cluster.Change{drain("Kill task failed"), drain("Kill task failed")}
	both[0].Node, both[1].Node = "w0", "w1"
	expect.Equal(t, new(Joined).Warnings(both), []string{
		`w[0-1]: gpuctl cannot see what runs its pod, and soperator reads "Kill task failed" in the reason as a command: ` +
			`it will reboot the machine once its jobs end`,
	})
}
