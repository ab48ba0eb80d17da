package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// A component is one kind of software on one kind of hardware.
type component struct {
	what, hardware string
	subsystem      cluster.Subsystem
}

type version struct {
	nodes  []*fleet.Node
	origin *cluster.Origin
}

// appendVersions appends the versions of a node's drivers and firmware, without duplicates.
func appendVersions(versions []installedVersion, n *fleet.Node) []installedVersion {
	add := func(c component, name string) {
		if v := (installedVersion{c, name}); name != "" && c.hardware != "" && !slices.Contains(versions, v) {
			versions = append(versions, v)
		}
	}
	for i, g := range n.Devices {
		if i == 0 || g.GPUInfo != n.Devices[i-1].GPUInfo {
			add(component{"driver", g.Model, cluster.GPUSubsystem}, g.Driver)
			add(component{"VBIOS", g.Model, cluster.GPUSubsystem}, g.VBIOS)
		}
	}
	for i, p := range n.Links {
		if i == 0 || p.AdapterInfo != n.Links[i-1].AdapterInfo {
			add(component{"firmware", p.Adapter, cluster.FabricSubsystem}, p.Firmware)
		}
	}
	return versions
}

// judgeDrift finds the few nodes whose versions differ from the rest.
// It ignores an even split, which means that an upgrade is in progress or that the difference is intended.
func (a *assessor) judgeDrift() {
	versions := map[component]map[string]*version{}
	var last *profile
	var ofLast []*version
	for i, n := range a.Nodes {
		if !n.InService() {
			continue
		}
		if a.profiles[i] != last {
			last, ofLast = a.profiles[i], ofLast[:0]
			for _, v := range last.versions {
				if versions[v.component] == nil {
					versions[v.component] = map[string]*version{}
				}
				if versions[v.component][v.name] == nil {
					versions[v.component][v.name] = &version{origin: n.BestRead(v.component.subsystem, a.Now).Origin}
				}
				ofLast = append(ofLast, versions[v.component][v.name])
			}
		}
		for _, v := range ofLast {
			v.nodes = append(v.nodes, n)
		}
	}
	for c, byName := range versions {
		if len(byName) > 1 {
			a.reportDrift(c, byName)
		}
	}
}

func (a *assessor) reportDrift(c component, versions map[string]*version) {
	names := slices.SortedFunc(maps.Keys(versions), func(x, y string) int {
		return cmp.Or(len(versions[y].nodes)-len(versions[x].nodes), strings.Compare(x, y))
	})
	f := &Finding{
		ID: Drift + "/" + strings.ReplaceAll(c.what+"/"+c.hardware, " ", "-"), Rule: Drift, Verdict: fleet.Watch, Shared: c.what,
		fix: "Install the same version on these nodes when they are empty. Mixed versions cause faults that appear on only some nodes.",
	}
	for _, name := range names[1:] {
		outliers := &Finding{Shared: c.what, Members: versions[name].nodes}
		f.Members = append(f.Members, outliers.Members...)
		f.Evidence = append(f.Evidence, Evidence{
			fmt.Sprintf("%s %s on %s (%s)", c.what, name, hostlist.Fold(outliers.Nodes()), c.hardware), versions[name].origin,
		})
	}
	slices.SortFunc(f.Members, func(a, b *fleet.Node) int { return textfmt.CompareNames(a.Name, b.Name) })
	f.Members = slices.Compact(f.Members)
	if usual := len(versions[names[0]].nodes); usual >= 3*len(f.Members) {
		outliers, other := textfmt.Count(len(f.Members), "node"), "other versions"
		if len(f.Members) == 1 {
			outliers = f.Members[0].Name
		}
		if len(names) == 2 {
			other = names[1]
		}
		f.Summary = fmt.Sprintf("%s on %s, but %s on %s", other, outliers, names[0], textfmt.Count(usual, "other node"))
		a.report(f)
	}
}
