package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// When many nodes fail in the same way, the cause is probably something that they share.
// Draining them all would cost a lot and fix nothing. Their findings are therefore merged into one, with the verdict watch.

// A scope identifies something that nodes share. An empty field matches every node.
type scope struct{ leaf, rail, domain, mount string }

func (p scope) contains(n *fleet.Node) bool {
	return (p.leaf == "" || n.Switch == p.leaf) && (p.domain == "" || n.Domain == p.domain) && n.GPUCount() > 0 && !n.Off
}

// A grouping describes one kind of common cause of findings.
type grouping struct {
	scopes   func(f *Finding) []scope // returns the scopes of f, or nil if this grouping does not apply to f
	enough   func(p scope, parts []*Finding) bool
	describe func(p scope, f *Finding) // sets the rule, the name, the summary and the advice
}

func (a *assessor) mergeShared() {
	for _, s := range []grouping{
		a.byIMEXDomain(), a.byRail(), a.bySwitch(), a.bySwitchAndRail(), a.byRailAlone(), a.byMount(), a.byDomain(),
		a.byPowerAndCooling(),
	} {
		groups := map[scope][]*Finding{}
		for _, f := range a.found {
			if f.Node == nil {
				continue
			}
			for _, p := range s.scopes(f) {
				groups[p] = append(groups[p], f)
			}
		}
		taken := map[*Finding]bool{}
		for _, p := range slices.SortedFunc(maps.Keys(groups), func(p, q scope) int {
			return cmp.Or(len(groups[q])-len(groups[p]), strings.Compare(fmt.Sprint(p), fmt.Sprint(q)))
		}) {
			parts := slices.DeleteFunc(groups[p], func(f *Finding) bool { return taken[f] })
			parts = withoutOutliers(parts, a.TogetherNodes)
			if len(parts) == 0 || !s.enough(p, parts) {
				continue
			}
			for _, f := range parts {
				taken[f] = true
			}
			f := merge(parts)
			s.describe(p, f)
			f.ID = f.Rule + "/" + strings.TrimPrefix(strings.ReplaceAll(f.Shared, " ", "/"), "/")
			a.report(f)
		}
		a.found = slices.DeleteFunc(a.found, func(f *Finding) bool { return taken[f] })
	}
}

// withoutOutliers removes each severe fault that too few nodes have.
// Otherwise a dead port would be hidden among old, minor errors of its neighbours.
func withoutOutliers(parts []*Finding, fewest int) []*Finding {
	byRule, severe := map[string]int{}, 0
	for _, f := range parts {
		// These two rules have the verdict watch at first, and drain if the fault lasts.
		if f.Verdict == fleet.Drain || f.Rule == PortDown || f.Rule == Slowdown {
			byRule[f.Rule]++
			severe++
		}
	}
	return slices.DeleteFunc(parts, func(f *Finding) bool {
		return f.Verdict == fleet.Drain && f.part != storagePart && byRule[f.Rule] < max(2, fewest) && severe < len(parts)
	})
}

// quotedNodes is the number of nodes whose evidence is quoted in a finding about many nodes.
const quotedNodes = 4

func merge(parts []*Finding) *Finding {
	f := &Finding{Verdict: fleet.Watch, Parts: parts, Members: nodesOf(parts), part: parts[0].part, intermittent: true}
	seen := map[*fleet.Job]bool{}
	for i, p := range parts {
		f.effect = max(f.effect, p.effect)
		if p.disables() && (f.disabled == nil || f.disabled[len(f.disabled)-1] != p.Node) {
			f.disabled = append(f.disabled, p.Node)
		}
		if i < quotedNodes {
			f.Evidence = append(f.Evidence, Evidence{p.Node.Name + ": " + p.Evidence[0].Text, p.Evidence[0].Origin})
		}
		for _, j := range p.Jobs {
			if !seen[j] {
				seen[j] = true
				f.Jobs = append(f.Jobs, j)
			}
		}
	}
	return f
}

// nodesOf returns the findings' nodes without duplicates. The findings of each node must be adjacent.
func nodesOf(parts []*Finding) (nodes []*fleet.Node) {
	for _, f := range parts {
		nodes = append(nodes, f.Node)
	}
	return slices.Compact(nodes)
}

// failedTogether reports whether enough nodes have failed, and they either make up half of the scope or failed at about the same time.
func (a *assessor) failedTogether(p scope, parts []*Finding) bool {
	const window = 2 * time.Minute
	failing, size := len(nodesOf(parts)), 0
	if failing < max(2, a.TogetherNodes) {
		return false
	}
	for _, n := range a.Nodes {
		if p.contains(n) {
			size++
		}
	}
	return 2*failing >= size || slices.ContainsFunc(parts, func(f *Finding) bool {
		simultaneous := slices.DeleteFunc(slices.Clone(parts), func(other *Finding) bool { return other.onset.Sub(f.onset).Abs() > window })
		return !f.onset.IsZero() && len(nodesOf(simultaneous)) >= a.TogetherNodes && 2*len(simultaneous) > len(parts)
	})
}

func (a *assessor) byMount() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.part != storagePart || f.shares == nil {
				return nil
			}
			return []scope{{mount: f.shares[0], rail: f.Rule}}
		},
		enough: func(_ scope, parts []*Finding) bool { return len(parts) >= 2 || parts[0].Rule == MountFull },
		describe: func(p scope, f *Finding) {
			f.Rule, f.Shared, f.Summary = StorageStalled, p.mount, "file system does not answer on "+textfmt.Count(len(f.Members), "node")
			f.fix = "Check the file servers and the network to them. The fault is in the file system, so draining these nodes will not fix it."
			if first := f.Parts[0]; first.Rule == MountFull {
				f.Rule, f.Summary, f.fix, f.Evidence = StorageFull, "file system"+strings.TrimPrefix(first.Summary, p.mount), first.fix, first.Evidence
			}
		},
	}
}

// byDomain groups NVLink faults in a rack whose GPUs share NVSwitch trays.
func (a *assessor) byDomain() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.Node.Domain == "" || !slices.Contains([]string{NVLinkDown, NVLinkErrors, SwitchFabric}, f.Rule) {
				return nil
			}
			return []scope{{domain: f.Node.Domain}}
		},
		enough: func(_ scope, parts []*Finding) bool { return len(nodesOf(parts)) >= max(2, a.TogetherNodes) },
		describe: func(p scope, f *Finding) {
			f.Rule, f.Shared, f.Summary = SwitchFault, p.domain, "NVLink faults on "+textfmt.Count(len(f.Members), "node")
			f.fix = "Check the rack's NVSwitch trays and its fabric manager first. When this many nodes fail together, the nodes are rarely the cause."
		},
	}
}

// byPowerAndCooling groups hot or slowed GPUs by switch, because the nodes under one switch probably share power and cooling.
func (a *assessor) byPowerAndCooling() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.Rule != Slowdown && f.Rule != Hot {
				return nil
			}
			return []scope{{leaf: f.Node.Switch}}
		},
		enough: a.failedTogether,
		describe: func(p scope, f *Finding) {
			f.Rule, f.Shared, f.Summary = SharedFault, cmp.Or(p.leaf, wholeCluster), "GPUs hot or throttled on "+textfmt.Count(len(f.Members), "node")
			f.fix = "Check the cooling and power that these nodes share first. When this many nodes fail together, the nodes are rarely the cause."
		},
	}
}
