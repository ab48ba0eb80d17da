package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
)

const (
	repairRights, nodeTests = "right to repair", "node tests"

	rightsFix      = "add the sudo rules in docs/operate/repair.md#rights"
	noRemedy       = "a repair cannot collect evidence, reset a GPU or test a node"
	inspectTimeout = 30 * time.Second
)

// costOfRight says what a repair loses without a right.
var costOfRight = map[string]string{
	cluster.ResetRight:       "a repair cannot reset a GPU",
	cluster.PersistenceRight: "a reset may be refused while persistence mode is on",
	cluster.KernelLogRight:   "vendor tickets will not have the kernel log",
	cluster.BugReportRight:   "vendor tickets will not have NVIDIA's bug report",
	cluster.FabricRight:      "vendor tickets will not name the switch and port at the other end of a cable",
}

// An inspected node is what a login on it can do, or why that is not known.
type inspected struct {
	cluster.Inspection
	node string
	err  error
}

// repairChecks says what a repair could not do on a few nodes. No check fails, because gpuctl works without repairs.
// It logs in only for a user who may drain, because sudo logs each question about a right.
func (t Target) repairChecks(ctx context.Context, mayDrain bool) []Check {
	nodes := t.nodesToInspect()
	switch {
	case !mayDrain:
		return []Check{{repairRights, Missing, "not checked, because a repair needs the right to drain", "gpuctl cannot repair a node", ""}}
	case t.Inspector == nil:
		return []Check{{repairRights, Missing, "gpuctl does not log in to the nodes", noRemedy, "see nodes.via and docs/operate/repair.md#rights"}}
	case len(nodes) == 0:
		return []Check{{Name: repairRights, State: Missing, Detail: "not checked, because no node with GPUs is up"}}
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	all := make([]inspected, len(nodes))
	var inspecting sync.WaitGroup
	for i, node := range nodes {
		inspecting.Go(func() {
			found, err := t.Inspector.Inspect(ctx, node)
			all[i] = inspected{found, node, err}
		})
	}
	inspecting.Wait()
	answered := slices.DeleteFunc(slices.Clone(all), func(n inspected) bool { return n.err != nil })
	if len(answered) == 0 {
		return []Check{{repairRights, Missing, all[0].node + ": " + all[0].err.Error(), noRemedy, "allow logins on nodes; see docs/operate/repair.md#rights"}}
	}
	return []Check{rightsCheck(all), t.testsCheck(answered)}
}

// nodesToInspect returns the first, the middle and the last of the GPU nodes that are up.
func (t Target) nodesToInspect() []string {
	var up []string
	for _, n := range t.Nodes {
		if n.MayHaveGPUs() && !n.Down && !n.Off && !n.PoweringUp && !n.Unresponsive() {
			up = append(up, n.Name)
		}
	}
	if len(up) == 0 {
		return nil
	}
	return slices.Compact([]string{up[0], up[len(up)/2], up[len(up)-1]})
}

// rightsCheck needs no right for a program that is not installed, but names it.
func rightsCheck(all []inspected) Check {
	var answered, order, unread, costs []string
	denied, absent := map[string][]string{}, map[string][]string{}
	for _, n := range all {
		if n.err != nil {
			unread = append(unread, fmt.Sprintf("%s was not checked (%v)", n.node, n.err))
			continue
		}
		answered = append(answered, n.node)
		for _, r := range n.Rights {
			if !slices.Contains(order, r.Name) {
				order = append(order, r.Name)
			}
			if !r.Installed {
				absent[r.Name] = append(absent[r.Name], n.node)
			} else if !r.Allowed {
				denied[r.Name] = append(denied[r.Name], n.node)
			}
		}
	}
	var missing, notInstalled []string
	for _, name := range order {
		if nodes := denied[name]; nodes != nil {
			missing, costs = append(missing, "you may not "+name+" on "+hostlist.Fold(nodes)), append(costs, costOfRight[name])
		}
		if nodes := absent[name]; nodes != nil {
			notInstalled = append(notInstalled, "nothing is installed to "+name+" on "+hostlist.Fold(nodes))
		}
	}
	switch others := slices.Concat(notInstalled, unread); {
	case missing != nil:
		return Check{repairRights, Missing, strings.Join(append(missing, others...), "; "), strings.Join(costs, "; "), rightsFix}
	case unread != nil:
		return Check{repairRights, Missing, strings.Join(others, "; "), "on such a node, " + noRemedy, "allow a login on it; see docs/operate/repair.md#rights"}
	default:
		granted := "granted on the nodes checked: " + hostlist.Fold(answered)
		return Check{Name: repairRights, State: OK, Detail: strings.Join(append([]string{granted}, others...), "; ")}
	}
}

func (t Target) testsCheck(answered []inspected) Check {
	var nodes, bare, tests []string
	for _, n := range answered {
		nodes, tests = append(nodes, n.node), append(tests, n.Tests...)
		if len(n.Tests) == 0 {
			bare = append(bare, n.node)
		}
	}
	slices.Sort(tests)
	found := cmp.Or(strings.Join(slices.Compact(tests), ", "), "no built-in test") + " found on " + hostlist.Fold(nodes)
	if t.HasSiteTests {
		found += "; the config adds the site's own tests"
	}
	return missingUnless(bare == nil || t.HasSiteTests, nodeTests, found, "no active test is installed on "+hostlist.Fold(bare),
		"a repair stops at needs-person, because a node must pass a test to return to service",
		"install DCGM, nccl-tests or gpu-burn on the nodes, or set tests in the config")
}
