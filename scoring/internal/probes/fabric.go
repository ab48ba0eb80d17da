package probes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// The files are those of the kernel's Documentation/ABI/stable/sysfs-class-infiniband. An unused GID cannot be read.
var adapters = script("adapters", cluster.OnNodes, `
[ ! -e /sys/class/infiniband ] && [ -x /sys/class ] || ls /sys/class/infiniband >/dev/null || exit
for d in /sys/class/infiniband/*; do
  [ -e "$d" ] || continue
  fw=; read -r fw _ <"$d/fw_ver"
  echo "device=${d##*/} $fw"
  for p in "$d"/ports/*; do
    read -r layer <"$p/link_layer" && read -r _ state <"$p/state" || exit
    rate=0 gids=; read -r rate _ <"$p/rate"
    [ "$layer" = Ethernet ] && gids=$(grep -ls 'RoCE v2' "$p"/gid_attrs/types/* | sed 's,.*/,,' | tr '\n' ' ')
    echo "port=${d##*/}/${p##*/} $layer $state $rate $gids"
  done
done`)

type port struct {
	name, layer string
	active      bool
	rateGbps    float64
	roceV2      []string // the indices of its RoCE v2 GIDs
}

func (p port) infiniBand() bool { return p.layer == "InfiniBand" }

func parsePorts(lines []string) (all []port) {
	for _, line := range lines {
		w := words(line, 5)
		rate, _ := strconv.ParseFloat(w[3], 64)
		all = append(all, port{w[0], w[1], w[2] == "ACTIVE", rate, strings.Fields(w[4])})
	}
	return all
}

// portsWhere filters ports. It avoids a copy in the usual case that it keeps them all.
func portsWhere(ports []port, keep func(port) bool) []port {
	drop := func(p port) bool { return !keep(p) }
	if !slices.ContainsFunc(ports, drop) {
		return ports
	}
	return slices.DeleteFunc(slices.Clone(ports), drop)
}

// fastestActive returns the rails. Slower ports serve storage, the front end or the NVSwitches.
func fastestActive(ports []port) []port {
	active := portsWhere(ports, func(p port) bool { return p.active })
	var fastest float64
	for _, p := range active {
		fastest = max(fastest, p.rateGbps)
	}
	return portsWhere(active, func(p port) bool { return p.rateGbps >= fastest })
}

// kernelDeviceName matches the names that the kernel's drivers give their devices, before udev renames them.
var kernelDeviceName = regexp.MustCompile(`^(mlx[45]_(bond_)?|bnxt_re(_bond)?|efa_|erdma_|hfi1_|ionic_|irdma|mana_|qedr)\d+$`)

func fabricRules() []rule {
	return []rule{{
		id: "networking.rdma-fabric", probes: []cluster.Probe{adapters},
		remedy: "Give every GPU node an active InfiniBand or RoCE v2 port, or drain those that have none.",
		judge: func(s *site) judge.Outcome {
			return judge.EveryNode(s.Fleet, "InfiniBand or RoCE v2 is active", func(n *fleet.Node) judge.Outcome {
				for _, p := range n.Rails() {
					if p.Active() && p.LinkLayer == "InfiniBand" {
						return s.emptyReply(p.Readings.Of(cluster.PortState).Origin).pass("InfiniBand is active")
					}
				}
				return s.ask(n, adapters).then(rdmaActive)
			})
		},
	}, {
		id: "networking.adapter-names", slurm: true, probes: []cluster.Probe{adapters},
		remedy: "Keep the driver's names, such as mlx5_0, with NAME_KERNEL in udev's rdma_rename rule, and give nodes of the same type the same adapters.",
		judge: func(s *site) judge.Outcome {
			return s.consistent("the adapters have the usual names for the node type", adapters, func(n *fleet.Node, r reply) (trait, judge.Outcome) {
				names := distinct(r.facts["device"], func(device string) string { return words(device, 2)[0] })
				if names == nil {
					return trait{}, r.exempt("there is no RDMA adapter")
				}
				if i := slices.IndexFunc(names, func(name string) bool { return !kernelDeviceName.MatchString(name) }); i >= 0 {
					return trait{}, r.fail("%s is not a name that its driver gives", names[i])
				}
				return trait{n.GPUType + "/" + strconv.Itoa(n.GPUsTotal), hostlist.Fold(names)}, r.pass("")
			})
		},
	}}
}

func rdmaActive(r reply) judge.Outcome {
	rails := r.rails
	switch {
	case !r.has("port"):
		return r.fail("it has no RDMA adapter")
	case len(rails) == 0:
		return r.fail("none of its %s is active", textfmt.Count(len(r.facts["port"]), "RDMA port"))
	case slices.ContainsFunc(rails, port.infiniBand):
		return r.pass("InfiniBand is active")
	case !slices.ContainsFunc(rails, func(p port) bool { return len(p.roceV2) > 0 }):
		return r.unknown("%s is active, but shows neither InfiniBand nor RoCE v2", rails[0].name)
	case len(rails) < len(portsWhere(r.ports, func(p port) bool { return !p.active && p.infiniBand() })):
		return r.unknown("its InfiniBand ports are down, and %s may only be its front-end network", rails[0].name)
	default:
		return r.pass("RoCE v2 is active")
	}
}
