package probes

import (
	"regexp"
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

func firmwareRules() []rule {
	return []rule{{
		id: "security.driver-floor", probes: []cluster.Probe{driver},
		remedy: "Install the latest driver of a supported branch, and reboot each node once it is drained.",
		judge: func(s *site) judge.Outcome {
			return s.eachVersion("the loaded driver has its branch's fixes", cluster.GPUSubsystem, seenDrivers,
				func(r reply, v string) judge.Outcome { return s.patched(r, "driver", v) },
				func(n *fleet.Node) judge.Outcome {
					return s.withDriver(n, func(r reply) judge.Outcome { return s.patched(r, "driver", driverVersion(r)) })
				})
		},
	}, {
		id: "security.nic-firmware-floor", probes: []cluster.Probe{adapters},
		remedy: "Update each adapter to the latest firmware of its release line, with mlxfwmanager or the server maker's tool.",
		judge: func(s *site) judge.Outcome {
			return s.eachVersion("every adapter's firmware has the fixes", cluster.FabricSubsystem, seenFirmware, s.firmware,
				func(n *fleet.Node) judge.Outcome {
					return s.ask(n, adapters).then(func(r reply) judge.Outcome {
						parts := []judge.Outcome{r.exempt("there is no RDMA adapter")}
						for _, v := range distinct(r.facts["device"], func(device string) string { return words(device, 2)[1] }) {
							parts = append(parts, s.firmware(r, v))
						}
						return all(parts...)
					})
				})
		},
	}}
}

func seenDrivers(n *fleet.Node) []string {
	return distinct(n.Devices, func(g *fleet.GPU) string { return g.Driver })
}

func seenFirmware(n *fleet.Node) []string {
	return distinct(n.Links, func(p *fleet.Port) string { return p.Firmware })
}

func distinct[T any](items []T, value func(T) string) (values []string) {
	for _, item := range items {
		if v := value(item); !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}

// eachVersion checks the versions that telemetry reports, because it is newer than a probe and needs no access to the node. It
// falls back to the probe for a node whose telemetry lacks a version.
func (s *site) eachVersion(
	passed string, sub cluster.Subsystem, seen func(*fleet.Node) []string,
	check func(reply, string) judge.Outcome, probed func(*fleet.Node) judge.Outcome,
) judge.Outcome {
	type observation struct {
		version string
		origin  *cluster.Origin
	}
	judged := map[observation]judge.Outcome{}
	return judge.EveryNode(s.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		l, versions := n.BestRead(sub, s.Now), seen(n)
		if l == nil || versions == nil || slices.Contains(versions, "") {
			return probed(n)
		}
		var parts []judge.Outcome
		for _, v := range versions {
			o, ok := judged[observation{v, l.Origin}]
			if !ok {
				o = check(s.emptyReply(l.Origin), v)
				judged[observation{v, l.Origin}] = o
			}
			parts = append(parts, o)
		}
		return all(parts...)
	})
}

// The first field names the model: 12 is ConnectX-4, 14 its Lx, and 28 ConnectX-7. Older ones have no floor.
var connectXFirmware = regexp.MustCompile(`^(1[2-9]|[2-9]\d)\.(\d\d\.\d{4})$`)

func (s *site) firmware(r reply, reported string) judge.Outcome {
	m := connectXFirmware.FindStringSubmatch(reported)
	if m == nil {
		return r.unknown("firmware %q is not that of a ConnectX-4 or later, and has no floor", excerpt(reported))
	}
	component := "connectx"
	switch m[1] {
	case "12":
		component = "connectx-4"
	case "14":
		component = "connectx-4-lx"
	}
	return s.patchedAs(r, component, reported, m[2])
}
