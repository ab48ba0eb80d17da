package probes

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// A key's top bit marks full membership, and the other fifteen name the partition: 0 is none, and 0x7fff the default. This
// probe is separate from the adapters probe, because reading each of the many entries is a call to the firmware.
var partitionKeys = script("partition-keys", cluster.OnNodes, `
for p in /sys/class/infiniband/*/ports/*; do
  grep -qs InfiniBand "$p/link_layer" && grep -q ACTIVE "$p/state" || continue
  keys=$(cat "$p"/pkeys/*) || exit
  d=${p%/ports/*}
  echo "${d##*/}/${p##*/}=$(echo "$keys" | grep -v '^0x[08]000$' | tr '\n' ' ')"
done`)

func partitionRules() []rule {
	return []rule{{
		id: "security.ib-partitions", probes: []cluster.Probe{adapters, partitionKeys},
		remedy: "Give each tenant a partition key in the subnet manager, and make hosts only limited members of the default partition.",
		judge: func(s *site) judge.Outcome {
			if s.declared.Profile.Tenants == "one" {
				return attested(judge.Exempt(nil, "the cluster is declared to have one tenant"))
			}
			return s.onNodes("every port has a tenant's key, and none is a full member of the default partition", adapters, s.partitioned)
		},
	}, {
		id: "reliability.pkey-agreement", probes: []cluster.Probe{adapters, partitionKeys},
		remedy: "In the subnet manager, add the port GUIDs of the nodes that differ to the same partitions as the other nodes.",
		judge: func(s *site) judge.Outcome {
			o := s.consistent("the rails hold the same partition keys", adapters, s.railKeys)
			if o.Result == judge.Fail && s.declared.Profile.Tenants == "many" {
				return judge.Undecided("the keys differ, as those of different tenants would: %s", o.Evidence)
			}
			return o
		},
	}}
}

func (s *site) partitioned(n *fleet.Node, r reply) judge.Outcome {
	infiniBand := portsWhere(r.ports, port.infiniBand)
	if len(infiniBand) == 0 {
		return r.exempt("there is no InfiniBand")
	}
	return s.ask(n, partitionKeys).then(func(keys reply) judge.Outcome {
		parts := make([]judge.Outcome, 0, 16)
		for _, p := range infiniBand {
			if p.active {
				parts = append(parts, s.portPartitioned(keys, p, p.rateGbps <= 100 && p.rateGbps < r.rails[0].rateGbps))
			}
		}
		if len(parts) == 0 {
			return r.unknown("no InfiniBand port is active, so none has been given its keys")
		}
		return all(parts...)
	})
}

// portPartitioned does not fail a slow secondary port. Blackwell boards manage their NVSwitches over such ports, in a separate subnet.
func (s *site) portPartitioned(r reply, p port, secondary bool) judge.Outcome {
	var fault string
	switch keys := strings.Fields(r.first(p.name)); {
	case len(keys) == 0:
		return r.unknown("the keys of %s could not be read", p.name)
	case slices.Contains(keys, "0xffff"):
		fault = "is a full member of the default partition"
	case !slices.ContainsFunc(keys, func(key string) bool { return key != "0x7fff" }):
		fault = "has no key but the default"
	default:
		return r.pass("it has a tenant's key")
	}
	switch {
	case secondary:
		return r.unknown("%s %s, but is slow, and may not be on the tenants' fabric", p.name, fault)
	case s.declared.Profile.Tenants == "":
		return r.unknown("%s %s, which is a fault with many tenants; declare profile.tenants", p.name, fault)
	default:
		return r.fail("%s %s", p.name, fault)
	}
}

func (s *site) railKeys(n *fleet.Node, r reply) (trait, judge.Outcome) {
	rails := portsWhere(r.rails, port.infiniBand)
	if !slices.ContainsFunc(r.ports, port.infiniBand) {
		return trait{}, r.exempt("there is no InfiniBand")
	}
	if len(rails) == 0 {
		return trait{}, r.unknown("none of its fastest active ports is InfiniBand")
	}
	var t trait
	o := s.ask(n, partitionKeys).then(func(keys reply) judge.Outcome {
		tables := distinct(rails, func(p port) string { return keys.first(p.name) })
		if slices.Contains(tables, "") {
			return keys.unknown("the keys of a rail could not be read")
		}
		slices.Sort(tables)
		t.value = strings.Join(tables, " and ")
		return keys.pass("")
	})
	return t, o
}
