package scoring_test

import (
	"regexp"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// nodeStates change the state of n1. Each key is how the advice for a finding on n1 then begins.
var nodeStates = map[string]func(*world){
	"The node is draining.":        func(w *world) { w.machines[0].NodeState = cluster.NodeState{State: "mixed", Drain: true, Busy: true} },
	"The node is already drained.": func(w *world) { w.machines[0].NodeState = cluster.NodeState{State: "idle", Drain: true} },
	"The node is down.":            func(w *world) { w.machines[0].NodeState = cluster.NodeState{State: "down", Down: true, Drain: true} },
	"A repair (owner: olga) is in progress": func(w *world) {
		w.repairNode(0, time.Minute, cluster.Repair, cluster.Collect)
	},
	"A repair (owner: olga) has stopped": func(w *world) {
		w.repairNode(0, time.Minute, cluster.Repair, cluster.Escalate)
	},
}

// nodeFaults break n1 in a way that raises the finding in their key.
func nodeFaults() map[string]func(*world) {
	gpu := func(m cluster.GPUMetric, v float64) func(*world) {
		return func(w *world) { w.set("n1", readings{m: v}, 0) }
	}
	port := func(m cluster.PortMetric, v float64) func(*world) {
		return func(w *world) { w.setPort("n1", m, v) }
	}
	logged := func(code int) func(*world) { return func(w *world) { w.log(nil, xid(code, 0, "")) } }
	return map[string]func(*world){
		"drain gpu-lost":            gpu(cluster.Lost, 1),
		"drain remap-failed":        gpu(cluster.RemapFailed, 1),
		"drain sram-threshold":      gpu(cluster.SRAMThresholdExceeded, 1),
		"drain memory-unrepairable": gpu(cluster.Unrepairable, 1),
		"drain ecc-uncorrectable":   gpu(cluster.ECCUncorrected, 1),
		"drain remap-pending":       gpu(cluster.RemapPending, 1),
		"drain repair-pending":      gpu(cluster.RepairPending, 1),
		"drain gpu-needs-reset":     gpu(cluster.NeedsReset, float64(cluster.RecoveryReboot)),
		"drain gpu-unhealthy":       gpu(cluster.Healthy, 0),
		"drain driver-hung":         gpu(cluster.Hung, 1),
		"drain hw-slowdown":         gpu(cluster.ClockReasons, 0x8),
		"drain nvswitch-fabric":     gpu(cluster.SwitchFabric, float64(cluster.FabricUnhealthy)),
		"watch inforom-corrupt":     gpu(cluster.InfoROMValid, 0),
		"watch gpu-hot":             gpu(cluster.ClockReasons, 0x20),
		"drain port-down":           port(cluster.PortState, 1),
		"drain port-slow":           port(cluster.RateGbps, 100),
		"drain port-flapping":       port(cluster.LinkDowned, 3),
		"drain xid":                 logged(119),
		"watch xid":                 logged(999),
		"drain gpu-missing": func(w *world) {
			w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.GPUs = gpus.GPUs[:7] }
		},
		"drain driver-down": func(w *world) {
			w.alter["n1"] = func(gpus, _ *cluster.Report) { gpus.Problem, gpus.DriverDown = "version mismatch", true }
		},
	}
}

func TestAdviceFollowsTheNodesState(t *testing.T) {
	asksForDrain := regexp.MustCompile(`(?i)\bdrain\b`)
	for name, breakNode := range nodeFaults() {
		for opening, changeState := range nodeStates {
			t.Run(name+"/"+opening, func(t *testing.T) {
				w := newWorld()
				w.look(0)
				breakNode(w)
				a := w.watch(3 * time.Minute)
				expect.Equal(t, found(a), []string{name + "/n1"})
				inService := a.Findings[0].Advice
				expect.Equal(t, asksForDrain.MatchString(inService), name[:5] == "drain")

				changeState(w)
				advice := w.look(time.Second).Findings[0].Advice
				expect.Contains(t, advice, opening)
				expect.Equal(t, asksForDrain.FindString(advice), "")

				w.machines[0].NodeState = cluster.NodeState{State: "idle"}
				expect.Equal(t, w.look(time.Second).Findings[0].Advice, inService)
			})
		}
	}
}

func TestAdviceNamesTheNextStep(t *testing.T) {
	const (
		lost     = "If the GPU does not come back, reseat or replace it."
		replace  = "Replace the GPU. A reset will not fix it."
		requeue  = "Requeue job 1, stalled by this fault. "
		afterFix = " After the fix, run `gpuctl repair n1 --remedy none` to test the node and return it to service."
	)
	for _, c := range []struct {
		fault, state string
		hasJob       bool
		want         string
	}{
		{"drain gpu-lost", "", true, "Drain the node. " + requeue + "Then run `gpuctl repair n1` to reboot and test the node. " + lost},
		{
			"drain gpu-lost", "The node is draining.", true,
			"The node is draining. " + requeue + "Run `gpuctl repair n1` to reboot and test the node once it is empty. " + lost,
		},
		{"drain gpu-lost", "The node is already drained.", false, "The node is already drained. Run `gpuctl repair n1` to reboot and test the node. " + lost},
		{
			"drain gpu-lost", "A repair (owner: olga) is in progress", true,
			"A repair (owner: olga) is in progress: see `gpuctl repairs`. " + requeue + lost,
		},
		{
			"drain gpu-lost", "A repair (owner: olga) has stopped", false,
			"A repair (owner: olga) has stopped, and `gpuctl repairs` says why. The node needs a reboot. " + lost + afterFix,
		},
		{"drain remap-failed", "", true, "Drain the node. " + replace},
		{"drain remap-failed", "The node is already drained.", false, "The node is already drained. " + replace + afterFix},
	} {
		w := newWorld()
		if c.hasJob {
			w = newWorld(clustertest.Job("1", "n1"))
			w.jobs[0].Key.Scheduler = "slurm"
		}
		nodeFaults()[c.fault](w)
		if c.state != "" {
			nodeStates[c.state](w)
		}
		expect.Equal(t, w.look(0).Findings[0].Advice, c.want)
	}
}

func TestAClearingFindingsAdviceFollowsTheNodesState(t *testing.T) {
	w := newWorld()
	w.set("n1", readings{cluster.Hung: 1}, 0)
	expect.Contains(t, w.watch(3 * time.Minute).Findings[0].Advice, "Drain the node.")
	w.set("n1", readings{cluster.Hung: 0}, 0)
	nodeStates["The node is already drained."](w)
	f := w.look(time.Second).Findings[0]
	expect.Equal(t, f.Easing, true)
	expect.Equal(t, f.Advice, "The node is already drained. Run `gpuctl repair n1` to reboot and test the node. "+
		"Look for Xid errors in the node's kernel log. If the driver keeps hanging, the node needs a reboot.")
}
