package openstack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// counts returns the GPUs of each machine, by its name.
//
// Nova tells Placement of passthrough devices only if it is asked to, and by default it is not. So
// a host with no GPU there has none only on a cloud that is seen to report them, on every host that uses them.
// vGPUs prove nothing: Placement always has those.
func (v *survey) counts(r *Rules) map[string]count {
	asked, passthrough := map[string]count{}, map[string]bool{}
	for _, i := range v.sorted {
		if i.placed() {
			c := asked[i.Host]
			asked[i.Host], passthrough[i.Host] = count{used: c.used + i.gpus, model: max(c.model, i.model)}, passthrough[i.Host] || i.passthrough
		}
	}
	counts := make(map[string]count, len(v.hosts)+len(v.metal))
	var reported, unreported bool
	for _, h := range v.hosts {
		c := count{unknown: h.cutOff()}
		for _, hypervisor := range h.hypervisors {
			stocked, listed := v.stocked[hypervisor.ID]
			c.total, c.used, c.model = c.total+stocked.total, c.used+stocked.used, max(c.model, stocked.model)
			c.unknown, reported = c.unknown || stocked.unknown || !listed, reported || stocked.passthrough
		}
		if declared, ok := r.Hosts[h.Host]; ok && (c.total == 0 || c.unknown) {
			c.total, c.unknown, c.useUnknown = declared, false, declared > 0 && (v.ownOnly || v.specsHidden)
		}
		c.used, c.model = max(c.used, asked[h.Host].used), cmp.Or(c.model, asked[h.Host].model)
		if c.used > c.total && !c.unknown {
			c.unknown, unreported = true, unreported || passthrough[h.Host]
		}
		counts[h.Host] = c
	}
	for name, c := range counts {
		if _, declared := r.Hosts[name]; c.total == 0 && !declared && (unreported || !reported && len(r.Hosts) == 0) {
			counts[name] = count{used: c.used, model: c.model, unknown: true}
		}
	}
	for i := range v.metal {
		counts[v.metal[i].Name] = v.metal[i].count(r)
	}
	return counts
}

// hidden says what this user is not told, and what OpenStack tells nobody.
func (v *survey) hidden(who *session, counts map[string]count) string {
	var withheld, sentences []string
	for what, is := range map[string]bool{
		"the hosts": v.hostsHidden, "the hosts' GPUs": forbidden(v.placementErr), "the bare-metal nodes": v.metalHidden,
		"other projects' instances": v.ownOnly, "the GPUs of flavors": v.specsHidden,
	} {
		if is {
			withheld = append(withheld, what)
		}
	}
	if withheld != nil {
		sentences = append(sentences, fmt.Sprintf("OpenStack hides %s from %s; the cloud's administrators can grant more", inWords(withheld), who.User.Name))
	}
	if v.hostsHidden {
		sentences = append(sentences, "Each GPU instance is shown as a node")
	}
	if (v.placementErr == nil || absent(v.placementErr)) && slices.ContainsFunc(v.hosts, func(h host) bool { return counts[h.Host].unknown && !h.cutOff() }) {
		sentences = append(sentences, "Placement has not given the GPUs of every host; set [pci] report_in_placement in nova.conf, or openstack.host_gpus")
	}
	var classes, aliases []string
	for _, n := range v.metal {
		if counts[n.Name].unknown {
			classes = append(classes, cmp.Or(n.Class, "no class"))
		}
	}
	if classes != nil {
		sentences = append(sentences, "Ironic does not count the GPUs of "+inWords(classes)+"; set openstack.bare_metal_gpus")
	}
	for _, i := range v.sorted {
		aliases = append(aliases, i.doubtful...)
	}
	if aliases != nil {
		sentences = append(sentences, "PCI devices named "+inWords(aliases)+" are not counted as GPUs; set openstack.gpu_aliases")
	}
	if sentences == nil {
		return ""
	}
	return strings.Join(sentences, ". ") + "."
}

// inWords lists names once each: "a, b and c".
func inWords(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	last := len(names) - 1
	return strings.TrimPrefix(strings.Join(names[:last], ", ")+" and "+names[last], " and ")
}
