package action

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// repeatWindow is how long a repair counts against a node. A fault that comes back sooner needs a person.
const repeatWindow = 7 * 24 * time.Hour

// remedyOrder lists the remedies of findings, mildest first.
var remedyOrder = []cluster.Remedy{cluster.NoRemedy, cluster.ResetRemedy, cluster.RebootRemedy, cluster.HandsRemedy}

// diagnose returns the faults of a node and the remedy that they call for. If some findings call for a drain, only those count.
func diagnose(a *scoring.Assessment, node string) cluster.Workflow {
	w, worst := cluster.Workflow{Remedy: cluster.NoRemedy}, WorstFinding(a, node)
	for _, f := range a.Findings {
		if f.Node == nil || f.Node.Name != node || f.Verdict < worst.Verdict || !f.OfHardware() {
			continue
		}
		remedy := f.Remedy()
		if w.Faults == nil || slices.Index(remedyOrder, remedy) > slices.Index(remedyOrder, w.Remedy) {
			w.Remedy, w.Summary = remedy, f.Summary
		}
		w.Faults, w.GPUs = append(w.Faults, f.Rule), append(w.GPUs, f.GPUIDs()...)
	}
	slices.Sort(w.GPUs)
	w.GPUs = slices.Compact(w.GPUs)
	return w
}

// chooseRemedy returns the workflow of a new repair. earlier has the node's other workflows.
func (e *Executor) chooseRemedy(req cluster.Request, node string, earlier []*cluster.RepairStatus) (cluster.Workflow, error) {
	a := e.opts.Assessment()
	w := diagnose(a, node)
	w.Kind, w.Asked, w.Level, w.Ticket = cluster.Repair, req.Remedy, req.Level, req.Ticket
	if req.Remedy != cluster.AutoRemedy {
		w.Remedy = req.Remedy
	}
	if w.Remedy == cluster.ResetRemedy && w.GPUs == nil {
		w.GPUs = allGPUs(a.Node(node))
		if w.GPUs == nil {
			return w, fmt.Errorf("the GPUs of %s could not be read, so they cannot be reset; try --remedy reboot", node)
		}
	}
	beyondRepair := slices.ContainsFunc(a.Findings, func(f *scoring.Finding) bool { return f.Node == a.Node(node) && f.NeedsRepair() })
	switch repeated := lastRepairFor(earlier, w.Faults); {
	case w.Remedy == cluster.NoRemedy:
	case w.Remedy == cluster.HandsRemedy, beyondRepair && !req.Forced:
		w.Stop = "a reset or a reboot cannot fix this fault, so a person must check the hardware: " + w.Summary
	case repeated != nil && e.opts.Now().Sub(repeated.Time) < repeatWindow && !req.Forced:
		w.Stop = fmt.Sprintf("the node already had a %s for this fault %s ago: %s",
			repeated.Action, textfmt.Duration(max(0, e.opts.Now().Sub(repeated.Time))), w.Summary)
	}
	return w, nil
}

func allGPUs(n *scoring.Node) (ids []string) {
	if n == nil {
		return nil
	}
	for _, g := range n.Devices {
		if !strings.HasPrefix(g.UUID, "GPU-") { // only NVIDIA's GPUs can be reset
			return nil
		}
		ids = append(ids, g.UUID)
	}
	return ids
}

// lastRepairFor returns the latest reset or reboot for one of the faults, or nil. One that failed at once changed nothing.
func lastRepairFor(workflows []*cluster.RepairStatus, faults []string) (last *cluster.JournalRecord) {
	for _, w := range workflows {
		if !slices.ContainsFunc(w.Faults, func(rule string) bool { return slices.Contains(faults, rule) }) {
			continue
		}
		for _, step := range w.Steps {
			if (step.Action == cluster.Reset || step.Action == cluster.Reboot) && step.Effect != cluster.NotDone {
				last = step
			}
		}
	}
	return last
}

// describeRemedy says what a new repair will do after the node is empty.
func describeRemedy(w cluster.Workflow) string {
	switch {
	case w.Stop != "":
		return "write a vendor ticket and stop, because " + w.Stop
	case w.Remedy == cluster.ResetRemedy && w.Asked == cluster.AutoRemedy:
		return "reset " + textfmt.Count(len(w.GPUs), "GPU") + ", and reboot if that does not fix it"
	case w.Remedy == cluster.ResetRemedy:
		return "reset " + textfmt.Count(len(w.GPUs), "GPU")
	case w.Remedy == cluster.RebootRemedy:
		return "reboot"
	default:
		return "none; only run the tests"
	}
}
