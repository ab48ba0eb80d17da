package findings

import (
	"cmp"
	"fmt"

	"gpuctl/cluster/textfmt"
)

func rails(f *Finding) []string  { return f.shares }
func leaves(f *Finding) []string { return []string{f.Node.Switch} }

func railScopes(f *Finding, leaf string) (scopes []scope) {
	for _, rail := range f.shares {
		if f.part == fabricPart {
			scopes = append(scopes, scope{leaf: leaf, rail: rail})
		}
	}
	return scopes
}

// spans reports whether several rails, or several switches, each have more than one of the findings.
func spans(parts []*Finding, of func(*Finding) []string) bool {
	counts := map[string]int{}
	for _, f := range parts {
		for _, s := range of(f) {
			counts[s]++
		}
	}
	several := 0
	for _, n := range counts {
		if n >= 2 {
			several++
		}
	}
	return several >= 2
}

// byRail groups the faults of one rail under several switches.
func (a *assessor) byRail() grouping {
	s := a.byRailAlone()
	s.enough = func(p scope, parts []*Finding) bool {
		return spans(parts, leaves) && !spans(parts, rails) && a.failedTogether(p, parts)
	}
	return s
}

// bySwitch groups the faults of several rails under one switch.
func (a *assessor) bySwitch() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.part != fabricPart || f.Node.Switch == "" {
				return nil
			}
			return []scope{{leaf: f.Node.Switch}}
		},
		enough:   func(p scope, parts []*Finding) bool { return spans(parts, rails) && a.failedTogether(p, parts) },
		describe: describeSwitch,
	}
}

// bySwitchAndRail groups faults in a fabric where each rail of a group of nodes has its own leaf switch.
func (a *assessor) bySwitchAndRail() grouping {
	return grouping{
		scopes: func(f *Finding) []scope {
			if f.Node.Switch == "" {
				return nil
			}
			return railScopes(f, f.Node.Switch)
		},
		enough: a.failedTogether, describe: describeSwitch,
	}
}

// byRailAlone groups faults by rail when the topology is unknown. The nodes of one leaf switch are then only a small part of the rail.
func (a *assessor) byRailAlone() grouping {
	const nodesPerLeaf = 8
	all := 0 // counts the faults on all rails, because unrelated faults are spread over them
	for _, f := range a.found {
		if f.part == fabricPart {
			all++
		}
	}
	return grouping{
		scopes: func(f *Finding) []scope { return railScopes(f, "") },
		enough: func(p scope, parts []*Finding) bool {
			return parts[0].Node.Switch == "" && (a.failedTogether(p, parts) || len(parts) >= max(nodesPerLeaf, a.TogetherNodes, all/2))
		},
		describe: describeSwitch,
	}
}

// portProblems words each port rule for the summary of a switch fault.
var portProblems = map[string]string{PortDown: "down", PortFlapping: "flapping", PortSlow: "slow", PortErrors: "with errors"}

func describeSwitch(p scope, f *Finding) {
	byRule, ports := map[string]int{}, 0
	for _, part := range f.Parts {
		byRule[part.Rule] += len(part.shares)
		ports += len(part.shares)
	}
	commonest := PortDown
	for _, rule := range portRules {
		if byRule[rule.name] > byRule[commonest] {
			commonest = rule.name
		}
	}
	f.Rule, f.Shared = SwitchFault, cmp.Or(p.leaf, "rail "+p.rail)
	f.Summary = fmt.Sprintf("%s %s on %s", textfmt.Count(ports, "port"),
		portProblems[commonest], textfmt.Count(len(f.Members), "node"))
	if p.leaf != "" && p.rail != "" {
		f.Shared, f.Summary = p.leaf+" "+p.rail, "switch fault: "+f.Summary
	} else if p.leaf != "" {
		f.Summary = "switch fault: " + f.Summary
	}
	f.fix = "Check the switch, its power and the subnet manager. The fault is probably there, so draining these nodes will not fix it."
	f.effect = max(f.effect, risksJobs)
}
