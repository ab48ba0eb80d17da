package probes

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

func ncclRules() []rule {
	return []rule{{
		id: "networking.roce-gid", aboutJobs: true, probes: []cluster.Probe{adapters, environment, libraries},
		remedy: "With NCCL 2.21 or later, leave NCCL_IB_GID_INDEX unset. With an older one, set it in /etc/nccl.conf to the RoCE v2 entry, usually 3.",
		judge:  func(s *site) judge.Outcome { return s.onNodes("NCCL uses a RoCE v2 address", adapters, s.roceGID) },
	}, {
		id: "networking.nccl-untouched", aboutJobs: true, probes: []cluster.Probe{environment},
		remedy: "Remove NCCL_ALGO, NCCL_PROTO and NCCL_MIN_NCHANNELS from /etc/nccl.conf, ~/.nccl.conf and login profiles, including your own.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("nothing overrides NCCL's algorithm, protocol or channels", environment, func(r reply) judge.Outcome {
				for _, name := range []string{"NCCL_ALGO", "NCCL_PROTO", "NCCL_MIN_NCHANNELS"} {
					if r.first(name) != "" {
						return r.fail("%s is set to %s", name, excerpt(r.first(name)))
					}
				}
				if r.has("unreadable") {
					return r.unknown("%s cannot be read", r.first("unreadable"))
				}
				return r.pass("")
			})
		},
	}, {
		id: "networking.nccl-telemetry", probes: []cluster.Probe{environment, libraries},
		remedy: "Install a profiler plugin, such as NCCL Inspector, and name it with NCCL_PROFILER_PLUGIN in /etc/nccl.conf.",
		judge: func(s *site) judge.Outcome {
			return s.onNodes("NCCL has a profiler plugin", environment, func(n *fleet.Node, r reply) judge.Outcome {
				if plugin := r.first("NCCL_PROFILER_PLUGIN"); plugin != "" && !strings.EqualFold(plugin, "none") {
					return r.pass("")
				}
				return s.ask(n, libraries).then(func(r reply) judge.Outcome {
					if _, ok := library(r, "libnccl-profiler"); ok {
						return r.pass("")
					}
					return r.unknown("the host has no NCCL profiler plugin, though jobs' images may")
				})
			})
		},
	}}
}

func (s *site) roceGID(n *fleet.Node, r reply) judge.Outcome {
	rails := r.rails
	switch {
	case !slices.ContainsFunc(r.ports, func(p port) bool { return p.layer == "Ethernet" }):
		return r.exempt("there is no RoCE")
	case slices.ContainsFunc(rails, port.infiniBand):
		return r.exempt("the fabric is InfiniBand")
	case len(rails) == 0 || rdmaActive(r).Result != judge.Pass:
		return r.unknown("no RoCE v2 fabric is known to be active")
	}
	return s.ask(n, environment).then(func(env reply) judge.Outcome {
		index := env.first("NCCL_IB_GID_INDEX")
		wrong := slices.IndexFunc(rails, func(p port) bool { return !slices.Contains(p.roceV2, index) })
		switch {
		case index == "" && env.has("unreadable"):
			return env.unknown("%s cannot be read", env.first("unreadable"))
		case index == "" || index == "-1":
			return s.ask(n, libraries).then(choosesGID)
		case wrong >= 0 && !slices.ContainsFunc(rails, func(p port) bool { return slices.Contains(p.roceV2, index) }):
			return env.fail("NCCL_IB_GID_INDEX is %s, which is not a RoCE v2 entry", excerpt(index))
		case index != "3":
			return env.fail("NCCL_IB_GID_INDEX is %s and not 3; that is a RoCE v2 entry too, so consider a waiver", index)
		case wrong >= 0:
			return env.unknown("entry 3 is not RoCE v2 on %s, which NCCL may or may not use", rails[wrong].name)
		default:
			return env.pass("")
		}
	})
}

// choosesGID follows NCCL's troubleshooting guide: from 2.21, NCCL chooses the GID entry itself.
func choosesGID(r reply) judge.Outcome {
	switch v, _ := library(r, "libnccl.so."); {
	case len(numbers(v)) < 2:
		return r.unknown("NCCL_IB_GID_INDEX is unset, which suits NCCL 2.21 and later, and the host shows no NCCL version")
	case slices.Compare(numbers(v), []int{2, 21}) < 0:
		return r.fail("NCCL_IB_GID_INDEX is unset, and NCCL %s does not choose one automatically", v)
	default:
		return r.pass("")
	}
}
